"""Gated PRs, each with its latest verdict: the one that the check ought to show."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.verdict import Verdict
from gatekeeper.store.columns import Id, Json, Text, UtcDateTime, metadata
from gatekeeper.store.records import columns_of, load, load_one, values_of
from gatekeeper.store.writes import upsert

# `ungated` is an open PR that was retargeted, or whose branch the policy no longer gates.
Status = Literal["open", "merged", "closed", "ungated"]

pulls = sa.Table(
    "pulls",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("title", Text, nullable=False),
    sa.Column("author", Text, nullable=False),
    sa.Column("url", Text, nullable=False),
    sa.Column("base", Text, nullable=False),
    sa.Column("head", Text, nullable=False),
    sa.Column("draft", sa.Boolean, nullable=False),
    sa.Column("status", Text, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("head_seen_at", UtcDateTime, nullable=False),
    sa.Column("judged_at", UtcDateTime, nullable=False),
    sa.Column("state", Text, nullable=False),
    sa.Column("headline", Text, nullable=False),
    sa.Column("open_items", sa.Integer, nullable=False),
    sa.Column("fresh", sa.Boolean, nullable=False),
    sa.Column("closed_at", UtcDateTime),
    sa.Index("ix_pulls_head", "repo_id", "head"),
    sa.Index("ix_pulls_branch", "repo_id", "status", "base", "number"),
)

# Apart from `pulls`, so that lists and webhooks never touch these large rows.
verdicts = sa.Table(
    "verdicts",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("verdict", Json(Verdict), nullable=False),
)


@dataclass(frozen=True, slots=True)
class PullRecord:
    repo_id: int
    number: int
    title: str
    author: str
    url: str
    base: str
    head: str
    draft: bool
    status: Status
    created_at: datetime
    head_seen_at: datetime
    judged_at: datetime
    # The verdict's state, title and number of open rows.
    state: str
    headline: str
    open_items: int
    # False from an event that may change the verdict until it is judged again. No new green then.
    fresh: bool = True
    closed_at: datetime | None = None


_ALL = columns_of(PullRecord, pulls)
_OF_REPO = _ALL.filter_by(repo_id=sa.bindparam("repo_id"))
_OPEN = _OF_REPO.filter_by(status="open").order_by(pulls.c.number)
_OPEN_INTO = _OPEN.filter_by(base=sa.bindparam("base"))
_NUMBERED = _OF_REPO.filter_by(number=sa.bindparam("number"))
_WITH_HEAD = _OF_REPO.filter_by(head=sa.bindparam("head")).order_by(pulls.c.number)
_MARK_STALE = (
    pulls.update()
    .filter_by(repo_id=sa.bindparam("of_repo"), number=sa.bindparam("numbered"), fresh=True)
    .values(fresh=False)
)
# Webhooks ask this, and searching the JSON's text is far quicker than loading each verdict.
_EXCUSED = _OPEN.filter_by(state=State.READY.value).where(
    sa.exists().where(
        verdicts.c.repo_id == pulls.c.repo_id,
        verdicts.c.number == pulls.c.number,
        sa.or_(
            *(
                sa.type_coerce(verdicts.c.verdict, Text).contains(f'"code":"{code.value}"')
                for code in (Code.BROKEN_ON_BASE, Code.FIXED_ON_BASE, Code.FLAKY)
            )
        ),
    )
)


def save(conn: Connection, pull: PullRecord, verdict: Verdict) -> None:
    upsert(conn, pulls, values_of(pull))
    upsert(conn, verdicts, {"repo_id": pull.repo_id, "number": pull.number, "verdict": verdict})


def close(conn: Connection, repo_id: int, number: int, status: Status, at: datetime) -> None:
    """It keeps its last verdict."""
    query = pulls.update().filter_by(repo_id=repo_id, number=number)
    conn.execute(query.values(status=status, closed_at=at))


def mark_stale(conn: Connection, repo_id: int, number: int) -> None:
    conn.execute(_MARK_STALE, {"of_repo": repo_id, "numbered": number})


def get(conn: Connection, repo_id: int, number: int) -> PullRecord | None:
    return load_one(conn, PullRecord, _NUMBERED, repo_id=repo_id, number=number)


def open_pulls(conn: Connection, repo_id: int, base: str | None = None) -> list[PullRecord]:
    return load(conn, PullRecord, _OPEN if base is None else _OPEN_INTO, repo_id=repo_id, base=base)


def excused(conn: Connection, repo_id: int) -> list[PullRecord]:
    """The open PRs whose green rests on how a job ended elsewhere."""
    return load(conn, PullRecord, _EXCUSED, repo_id=repo_id)


def with_head(conn: Connection, repo_id: int, head: str) -> list[PullRecord]:
    """Whatever their status."""
    return load(conn, PullRecord, _WITH_HEAD, repo_id=repo_id, head=head)


def verdict_of(conn: Connection, repo_id: int, number: int) -> Verdict | None:
    return verdicts_of(conn, repo_id, [number]).get(number)


def verdicts_of(conn: Connection, repo_id: int, numbers: Collection[int]) -> dict[int, Verdict]:
    query = sa.select(verdicts).filter_by(repo_id=repo_id).where(verdicts.c.number.in_(numbers))
    return {row.number: row.verdict for row in conn.execute(query)}
