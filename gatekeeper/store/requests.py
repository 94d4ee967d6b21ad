"""The picks that were requested for each release, and those that a manager declined."""

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.commits import Commit
from gatekeeper.gate.ledger import Decline, Request, Via
from gatekeeper.store.columns import Id, Json, Text, UtcDateTime, metadata
from gatekeeper.store.records import columns_of, load, values_of
from gatekeeper.store.writes import insert_if_absent, upsert

requests = sa.Table(
    "requests",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("branch", Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("via", Json(Via), nullable=False),
    sa.Column("origin", Text, nullable=False),
    sa.Column("requested_at", UtcDateTime, nullable=False),
    sa.Column("title", Text, nullable=False),
    sa.Column("author", Text, nullable=False),
    sa.Column("base", Text, nullable=False),
    sa.Column("pending", sa.Boolean, nullable=False),
    sa.Column("commits", Json(tuple[Commit, ...]), nullable=False),
)

declines = sa.Table(
    "declines",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("branch", Text, primary_key=True),
    sa.Column("key", Text, primary_key=True),
    sa.Column("author", Text, nullable=False),
    sa.Column("reason", Text, nullable=False),
    sa.Column("at", UtcDateTime, nullable=False),
)


def add(conn: Connection, repo_id: int, branch: str, request: Request) -> bool:
    """Whether it is new."""
    return insert_if_absent(conn, requests, _key(repo_id, branch) | values_of(request))


def save(conn: Connection, repo_id: int, branch: str, request: Request) -> None:
    upsert(conn, requests, _key(repo_id, branch) | values_of(request))


def of_branch(conn: Connection, repo_id: int, branch: str) -> list[Request]:
    query = columns_of(Request, requests).filter_by(repo_id=repo_id, branch=branch)
    return load(conn, Request, query.order_by(requests.c.number))


def decline(conn: Connection, repo_id: int, branch: str, key: str, why: Decline) -> bool:
    """Whether it was not declined yet."""
    return insert_if_absent(conn, declines, _key(repo_id, branch) | {"key": key} | values_of(why))


def restore(conn: Connection, repo_id: int, branch: str, key: str) -> bool:
    """Whether it was declined."""
    query = declines.delete().filter_by(repo_id=repo_id, branch=branch, key=key)
    return bool(conn.execute(query).rowcount)


def declined(conn: Connection, repo_id: int, branch: str) -> dict[str, Decline]:
    """By the key of the ledger's entry."""
    query = declines.select().filter_by(repo_id=repo_id, branch=branch).order_by(declines.c.key)
    return {row.key: Decline(row.author, row.reason, row.at) for row in conn.execute(query)}


def _key(repo_id: int, branch: str) -> dict[str, object]:
    return {"repo_id": repo_id, "branch": branch}
