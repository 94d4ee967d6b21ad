"""Waivers, sign-offs and overrides. They are revoked, and never deleted."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.codes import Code
from gatekeeper.gate.findings import Finding
from gatekeeper.gate.verdict import Remedy
from gatekeeper.gate.waivers import Waiver
from gatekeeper.store.columns import Id, Json, Text, UtcDateTime, metadata
from gatekeeper.store.records import columns_of, load, load_one, values_of

waivers = sa.Table(
    "waivers",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("repo_id", Id, nullable=False),
    sa.Column("remedy", Json(Remedy), nullable=False),
    sa.Column("author", Text, nullable=False),
    sa.Column("reason", Text, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("branch", Text, nullable=False),
    sa.Column("item_key", Text, nullable=False),
    sa.Column("subject", Text, nullable=False),
    sa.Column("code", Json(Code), nullable=False),
    sa.Column("pull", sa.Integer),
    sa.Column("head", Text),
    sa.Column("findings", Json(tuple[Finding, ...]), nullable=False),
    sa.Column("stopped_early", sa.Boolean, nullable=False),
    sa.Column("private", sa.Boolean, nullable=False),
    sa.Column("expires_at", UtcDateTime),
    sa.Column("revoked_by", Text),
    sa.Column("revoked_at", UtcDateTime),
    sa.Index("ix_waivers_scope", "repo_id", "branch", "pull"),
)

_ALL = columns_of(Waiver, waivers).order_by(waivers.c.id)


def add(conn: Connection, repo_id: int, waiver: Waiver) -> int:
    values = values_of(waiver, without=("id",)) | {"repo_id": repo_id}
    return int(conn.execute(waivers.insert().returning(waivers.c.id), values).scalar_one())


def revoke(conn: Connection, repo_id: int, waiver_id: int, login: str, at: datetime) -> bool:
    """Whether it was still in force."""
    query = waivers.update().filter_by(repo_id=repo_id, id=waiver_id, revoked_at=None)
    return bool(conn.execute(query.values(revoked_by=login, revoked_at=at)).rowcount)


def get(conn: Connection, repo_id: int, waiver_id: int) -> Waiver | None:
    return load_one(conn, Waiver, _ALL.filter_by(repo_id=repo_id, id=waiver_id))


def bearing_on(conn: Connection, repo_id: int, branch: str, pull: int | None) -> list[Waiver]:
    """A PR's own and its whole release's, oldest first, with those that no longer hold."""
    scope = waivers.c.pull.is_(None) | (waivers.c.pull == pull)
    return load(conn, Waiver, _ALL.filter_by(repo_id=repo_id, branch=branch).where(scope))


def of_branch(conn: Connection, repo_id: int, branch: str, since: datetime | None) -> list[Waiver]:
    query = _ALL.filter_by(repo_id=repo_id, branch=branch)
    return load(conn, Waiver, query.where(waivers.c.created_at >= since) if since else query)
