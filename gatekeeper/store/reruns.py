"""Reruns. Each is claimed in a unique row before it is sent, so none is ever doubled."""

from dataclasses import asdict
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.facts import RerunRecord
from gatekeeper.gate.runs import JobKey
from gatekeeper.gate.verdict import RunRef
from gatekeeper.store.columns import Id, Json, Text, UtcDateTime, metadata
from gatekeeper.store.records import values_of
from gatekeeper.store.writes import insert_if_absent

# In place of a PR's number, for a rerun that a release's own checklist asked for.
NO_PULL = 0

reruns = sa.Table(
    "reruns",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    # The run, and the attempt of it that is to be followed by another.
    sa.Column("provider", Text, primary_key=True),
    sa.Column("id", Text, primary_key=True),
    sa.Column("attempt", sa.Integer, primary_key=True),
    sa.Column("pull", sa.Integer, nullable=False),
    sa.Column("head", Text, nullable=False),
    sa.Column("jobs", Json(tuple[JobKey, ...]), nullable=False),
    sa.Column("job_count", sa.Integer, nullable=False),
    sa.Column("requested_at", UtcDateTime, nullable=False),
    sa.Column("requested_by", Text),
    sa.Column("refusal", Text),
    sa.Index("ix_reruns_pull", "repo_id", "pull"),
    sa.Index("ix_reruns_head", "repo_id", "head"),
    sa.Index("ix_reruns_time", "repo_id", "requested_at"),
)


def claim(conn: Connection, repo_id: int, pull: int, record: RerunRecord) -> bool:
    """Whether the caller is the one to send it."""
    values = values_of(record, without=("run",)) | asdict(record.run)
    values |= {"repo_id": repo_id, "pull": pull, "job_count": len(record.jobs)}
    return insert_if_absent(conn, reruns, values)


def refuse(conn: Connection, repo_id: int, run: RunRef, refusal: str) -> None:
    conn.execute(reruns.update().filter_by(repo_id=repo_id, **asdict(run)).values(refusal=refusal))


def release(conn: Connection, repo_id: int, run: RunRef) -> None:
    """Give up the claim on a rerun that certainly did not start."""
    conn.execute(reruns.delete().filter_by(repo_id=repo_id, **asdict(run)))


def release_failed(conn: Connection, repo_id: int, run: RunRef, lost_before: datetime) -> None:
    """Give up a claim that was refused, or that is so old that it will not start any more."""
    failed = reruns.c.refusal.is_not(None) | (reruns.c.requested_at < lost_before)
    conn.execute(reruns.delete().filter_by(repo_id=repo_id, **asdict(run)).where(failed))


def of_pull(conn: Connection, repo_id: int, pull: int, head: str) -> list[RerunRecord]:
    """With those of any PR that shares its head."""
    query = reruns.select().filter_by(repo_id=repo_id)
    rows = conn.execute(query.where((reruns.c.pull == pull) | (reruns.c.head == head)))
    return [_record(row) for row in rows]


def find(
    conn: Connection, repo_id: int, head: str, run_id: str, attempt: int
) -> tuple[int, RerunRecord] | None:
    """A claim, with the PR that it was made for."""
    query = reruns.select().filter_by(repo_id=repo_id, head=head, id=run_id, attempt=attempt)
    row = conn.execute(query).first()
    return (row.pull, _record(row)) if row else None


def automatic_jobs_since(conn: Connection, repo_id: int, since: datetime) -> int:
    query = sa.select(sa.func.sum(reruns.c.job_count)).where(reruns.c.requested_at >= since)
    return int(conn.scalar(query.filter_by(repo_id=repo_id, requested_by=None, refusal=None)) or 0)


def _record(row: sa.Row[*tuple[object, ...]]) -> RerunRecord:
    run = RunRef(row.provider, row.id, row.attempt)
    return RerunRecord(run, row.head, row.jobs, row.requested_at, row.requested_by, row.refusal)
