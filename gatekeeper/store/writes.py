"""Inserts that expect to meet an existing row, for either database."""

from collections.abc import Mapping, Sequence
from functools import cache

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite


def conflict_aware_insert(dialect: str, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


def upsert(
    conn: sa.Connection, table: sa.Table, values: Mapping[str, object], key: Sequence[str] = ()
) -> None:
    """Insert a row, or update the given columns of the one with the same (primary) key."""
    key = tuple(key or table.primary_key.columns.keys())
    if changed := tuple(name for name in values if name not in key):
        conn.execute(_upserting(conn.dialect.name, table, key, changed), values)
    else:
        insert_if_absent(conn, table, values)


def insert_if_absent(conn: sa.Connection, table: sa.Table, values: Mapping[str, object]) -> bool:
    """Whether this call made the row. Of several that race, exactly one does."""
    insert = inserting_if_absent(conn.dialect.name, table)
    return conn.execute(insert, values, execution_options={"preserve_rowcount": True}).rowcount == 1


@cache
def _upserting(
    dialect: str, table: sa.Table, key: tuple[str, ...], changed: tuple[str, ...]
) -> sa.Executable:
    insert = conflict_aware_insert(dialect, table)
    changes = {name: insert.excluded[name] for name in changed}
    return insert.on_conflict_do_update(index_elements=key, set_=changes)


@cache
def inserting_if_absent(dialect: str, table: sa.Table) -> sa.Executable:
    return conflict_aware_insert(dialect, table).on_conflict_do_nothing()
