"""Adds up the failed jobs in which any of some fingerprints was seen."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.store.history import job_results, sightings
from gatekeeper.store.records import load

RECENT_HITS = 20


@dataclass(frozen=True, slots=True)
class Hit:
    at: datetime
    # For a PR's run, its base.
    branch: str
    pull: int | None
    pipeline: str
    job: str
    url: str
    # The job passed when it was run again.
    flaky: bool


@dataclass(frozen=True, slots=True)
class Tally:
    """A job counts once, however many of the fingerprints it holds."""

    hits: int = 0
    passed_on_retry: int = 0
    pulls: int = 0
    branches: tuple[str, ...] = ()
    seconds: int = 0
    first_seen: datetime | None = None
    # The newest first.
    recent: tuple[Hit, ...] = ()

    @property
    def last_seen(self) -> datetime | None:
        return self.recent[0].at if self.recent else None

    @property
    def minutes(self) -> int:
        return round(self.seconds / 60)


def tally(conn: Connection, repo_id: int, fingerprints: list[str] | sa.Select[str]) -> Tally:
    seen, results = sightings.c, job_results.c
    flaky = sa.func.max(sa.cast(seen.flaky, sa.Integer)).label("flaky")
    jobs = (
        sa.select(seen.provider, seen.job_id, flaky)
        .where(seen.repo_id == repo_id, seen.fingerprint.in_(fingerprints))
        .group_by(seen.job_id, seen.provider)
        .subquery()
    )
    same_job = (results.provider == jobs.c.provider) & (results.job_id == jobs.c.job_id)
    # An outer join makes SQLite start from the few sightings, and not from all results.
    hits = jobs.outerjoin(job_results, (results.repo_id == repo_id) & same_job)
    query = sa.select(
        results.at,
        results.branch,
        results.pull,
        results.pipeline,
        results.name.label("job"),
        results.url,
        (jobs.c.flaky == 1).label("flaky"),
    ).select_from(hits)
    recent = load(conn, Hit, query.order_by(results.at.desc().nulls_last()).limit(RECENT_HITS))
    if not recent:
        return Tally()
    per_branch = sa.select(
        results.branch,
        sa.func.count().label("hits"),
        sa.func.sum(jobs.c.flaky).label("flaky"),
        sa.func.count(results.pull.distinct()).label("pulls"),
        sa.func.sum(results.seconds).label("seconds"),
        sa.func.min(results.at).label("earliest"),
    ).select_from(hits)
    rows = conn.execute(per_branch.group_by(results.branch).order_by(results.branch)).all()
    return Tally(
        hits=sum(row.hits for row in rows),
        passed_on_retry=sum(row.flaky for row in rows),
        pulls=sum(row.pulls for row in rows),
        branches=tuple(row.branch for row in rows),
        seconds=sum(row.seconds for row in rows),
        first_seen=min(row.earliest for row in rows),
        recent=tuple(recent),
    )
