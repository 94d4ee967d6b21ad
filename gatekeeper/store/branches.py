"""The gated branches of each repository, and their freezes."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.facts import Freeze
from gatekeeper.store.columns import Id, Text, metadata
from gatekeeper.store.records import columns_of, load, load_one, values_of
from gatekeeper.store.writes import upsert

branches = sa.Table(
    "branches",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("name", Text, primary_key=True),
    sa.Column("tip", Text, nullable=False),
    sa.Column("active", sa.Boolean, nullable=False),
)

freezes = sa.Table(
    "freezes",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("branch", Text, primary_key=True),
    sa.Column("author", Text, nullable=False),
    sa.Column("reason", Text, nullable=False),
)


@dataclass(frozen=True, slots=True)
class BranchRecord:
    repo_id: int
    name: str
    tip: str
    # False for an old release line that nothing happens on.
    active: bool = True


def save(conn: Connection, branch: BranchRecord) -> None:
    upsert(conn, branches, values_of(branch))


def set_active(conn: Connection, repo_id: int, name: str, active: bool) -> None:
    conn.execute(branches.update().filter_by(repo_id=repo_id, name=name).values(active=active))


def remove(conn: Connection, repo_id: int, names: Collection[str]) -> None:
    conn.execute(branches.delete().filter_by(repo_id=repo_id).where(branches.c.name.in_(names)))


def of_repo(conn: Connection, repo_id: int) -> list[BranchRecord]:
    query = columns_of(BranchRecord, branches).filter_by(repo_id=repo_id)
    return load(conn, BranchRecord, query.order_by(branches.c.name))


def freeze_of(conn: Connection, repo_id: int, branch: str) -> Freeze | None:
    query = columns_of(Freeze, freezes).filter_by(repo_id=repo_id, branch=branch)
    return load_one(conn, Freeze, query)


def set_freeze(conn: Connection, repo_id: int, branch: str, freeze: Freeze | None) -> None:
    if freeze:
        upsert(conn, freezes, {"repo_id": repo_id, "branch": branch} | values_of(freeze))
    else:
        conn.execute(freezes.delete().filter_by(repo_id=repo_id, branch=branch))
