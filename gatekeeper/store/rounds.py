"""The round that was last asked for on each release, and what came of it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.store.columns import Id, Text, UtcDateTime, metadata
from gatekeeper.store.records import columns_of, load_one, values_of
from gatekeeper.store.writes import upsert

rounds = sa.Table(
    "rounds",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("branch", Text, primary_key=True),
    sa.Column("digest", Text, nullable=False),
    sa.Column("requested_by", Text, nullable=False),
    sa.Column("requested_at", UtcDateTime, nullable=False),
    sa.Column("status", Text, nullable=False),
    sa.Column("pull", sa.Integer),
    sa.Column("url", Text, nullable=False),
    sa.Column("problem", Text, nullable=False),
)


@dataclass(frozen=True, slots=True)
class RoundRecord:
    repo_id: int
    branch: str
    digest: str
    requested_by: str
    requested_at: datetime
    status: Literal["pending", "opened", "failed"] = "pending"
    pull: int | None = None
    url: str = ""
    # Why it failed.
    problem: str = ""


def save(conn: Connection, record: RoundRecord) -> None:
    upsert(conn, rounds, values_of(record))


def latest(conn: Connection, repo_id: int, branch: str) -> RoundRecord | None:
    query = columns_of(RoundRecord, rounds).filter_by(repo_id=repo_id, branch=branch)
    return load_one(conn, RoundRecord, query)
