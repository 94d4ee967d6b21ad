"""Rows as dataclasses, for tables whose columns are named after a dataclass's fields."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import Field, fields
from typing import Any, ClassVar, Protocol, TypeVar

import sqlalchemy as sa

from gatekeeper.store.writes import inserting_if_absent


class Record(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]


R = TypeVar("R", bound=Record)


def columns_of(shape: type[Record], table: sa.Table) -> sa.Select[Any]:
    return sa.select(*(table.c[field.name] for field in fields(shape)))


def load(conn: sa.Connection, shape: type[R], query: sa.Executable, **values: object) -> list[R]:
    """`values` are for a query that is built once, since building costs more than running it."""
    return [shape(**row._asdict()) for row in conn.execute(query, values).all()]


def load_one(
    conn: sa.Connection, shape: type[R], query: sa.Executable, **values: object
) -> R | None:
    return next(iter(load(conn, shape, query, **values)), None)


def values_of(record: Record, without: Sequence[str] = ()) -> dict[str, object]:
    """Unlike `asdict`, this leaves nested values for their columns to encode."""
    return {f.name: getattr(record, f.name) for f in fields(record) if f.name not in without}


def insert_new(conn: sa.Connection, table: sa.Table, rows: Iterable[Mapping[str, object]]) -> None:
    """Insert the rows that are not there yet."""
    # In key order, so that two transactions with the same rows cannot deadlock.
    key = table.primary_key.columns.keys()
    if ordered := sorted(rows, key=lambda row: [str(row[name]) for name in key]):
        conn.execute(inserting_if_absent(conn.dialect.name, table), ordered)
