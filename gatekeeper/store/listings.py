"""The lists that the pages and the API show. Each takes one query, and reads only its page."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.runs import JobKey
from gatekeeper.store.audit import SERVICE, Entry, audit_entries
from gatekeeper.store.columns import Text
from gatekeeper.store.history import JobResult, job_results
from gatekeeper.store.pulls import PullRecord, pulls
from gatekeeper.store.records import columns_of, load

RECENT_RUNS = 16
MOST_JOBS = 25

_RESULTS = columns_of(JobResult, job_results)


@dataclass(frozen=True, slots=True)
class AuditFilter:
    actor: str | None = None
    action: str | None = None
    branch: str | None = None
    pull: int | None = None
    since: datetime | None = None
    until: datetime | None = None
    # Leaves out what the service did by itself.
    people_only: bool = False


def audit_page(
    conn: Connection, repo_id: int, wanted: AuditFilter, before: int | None, limit: int
) -> list[Entry]:
    """Newest first. `before` is the id of the last entry of the previous page."""
    entries = audit_entries.c
    conditions = (
        wanted.actor and entries.actor == _as_spelled(repo_id, wanted.actor),
        wanted.action and entries.action == wanted.action,
        wanted.branch and entries.branch == wanted.branch,
        wanted.pull and entries.pull == wanted.pull,
        wanted.since and entries.at >= wanted.since,
        wanted.until and entries.at < wanted.until,
        wanted.people_only and entries.actor != SERVICE,
        before and entries.id < before,
    )
    query = columns_of(Entry, audit_entries).filter_by(repo_id=repo_id)
    query = query.where(*(each for each in conditions if isinstance(each, sa.ColumnElement)))
    return load(conn, Entry, query.order_by(entries.id.desc()).limit(limit))


def pulls_page(
    conn: Connection,
    repo_id: int,
    base: str | None,
    status: str | None,
    before: int | None,
    limit: int,
) -> list[PullRecord]:
    """The highest number first. `before` is the number of the last PR of the previous page."""
    given = {name: value for name, value in (("base", base), ("status", status)) if value}
    query = columns_of(PullRecord, pulls).filter_by(repo_id=repo_id, **given)
    if before:
        query = query.where(pulls.c.number < before)
    return load(conn, PullRecord, query.order_by(pulls.c.number.desc()).limit(limit))


def recent_runs(
    conn: Connection, repo_id: int, jobs: Sequence[JobKey]
) -> dict[JobKey, list[JobResult]]:
    """How each of the first few jobs ended lately, on any branch or PR, oldest first."""

    def latest_of(job: JobKey) -> sa.Select[tuple[object, ...]]:
        query = _RESULTS.filter_by(repo_id=repo_id, **job._asdict())
        return query.order_by(job_results.c.at.desc()).limit(RECENT_RUNS).subquery().select()

    found: dict[JobKey, list[JobResult]] = {job: [] for job in [*dict.fromkeys(jobs)][:MOST_JOBS]}
    if found:
        results = load(conn, JobResult, sa.union_all(*map(latest_of, found)))
        for result in sorted(results, key=lambda each: each.at):
            found[JobKey(result.provider, result.pipeline, result.name)].append(result)
    return found


def _as_spelled(repo_id: int, login: str) -> sa.ColumnElement[str]:
    """Logins ignore case. The exact spelling is tried first, since an index finds that."""
    other = audit_entries.alias()
    actors = sa.select(other.c.actor).where(other.c.repo_id == repo_id).limit(1)
    return sa.func.coalesce(
        actors.where(other.c.actor == login).scalar_subquery(),
        actors.where(sa.func.lower(other.c.actor, type_=Text) == login.lower()).scalar_subquery(),
    )
