"""How jobs have ended, and where each finding has been seen: on PRs, main and release branches."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.findings import Finding
from gatekeeper.gate.runs import JobKey, Outcome
from gatekeeper.store.columns import Id, Json, Text, UtcDateTime, metadata, utc_now
from gatekeeper.store.records import insert_new, values_of

job_results = sa.Table(
    "job_results",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("provider", Text, primary_key=True),
    sa.Column("job_id", Text, primary_key=True),
    sa.Column("pipeline", Text, nullable=False),
    sa.Column("name", Text, nullable=False),
    sa.Column("run_id", Text, nullable=False),
    sa.Column("sha", Text, nullable=False),
    sa.Column("branch", Text, nullable=False),
    sa.Column("pull", sa.Integer),
    sa.Column("outcome", Text, nullable=False),
    sa.Column("at", UtcDateTime, nullable=False, index=True),
    sa.Column("seconds", sa.Integer, nullable=False),
    sa.Column("url", Text, nullable=False),
    sa.Index("ix_job_results_job", "repo_id", "pipeline", "name", "at"),
    sa.Index("ix_job_results_pull", "repo_id", "pull", "outcome"),
)

sightings = sa.Table(
    "sightings",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("fingerprint", Text, primary_key=True),
    sa.Column("provider", Text, primary_key=True),
    sa.Column("job_id", Text, primary_key=True),
    sa.Column("pull", sa.Integer),
    sa.Column("at", UtcDateTime, nullable=False, index=True),
    # The job passed when it was run again on the same commit.
    sa.Column("flaky", sa.Boolean, nullable=False),
)

# The first sighting's text, once for each fingerprint.
findings = sa.Table(
    "findings",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("fingerprint", Text, primary_key=True),
    sa.Column("private", sa.Boolean, nullable=False),
    sa.Column("finding", Json(Finding), nullable=False),
)

# The outside pipelines that reported on a commit whose CI is over, as (pipeline, title).
reported_pipelines = sa.Table(
    "reported_pipelines",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("sha", Text, primary_key=True),
    sa.Column("at", UtcDateTime, nullable=False, index=True),
    sa.Column("pipelines", Json(dict[str, str]), nullable=False),
)


@dataclass(frozen=True, slots=True)
class JobResult:
    repo_id: int
    provider: str
    job_id: str
    pipeline: str
    name: str
    run_id: str
    sha: str
    # For a PR's run, its base.
    branch: str
    pull: int | None
    outcome: str
    at: datetime
    seconds: int
    url: str


@dataclass(frozen=True, slots=True)
class Sighting:
    result: JobResult
    finding: Finding
    flaky: bool
    private: bool


def record(conn: Connection, results: Iterable[JobResult], seen: Collection[Sighting]) -> None:
    insert_new(conn, job_results, map(values_of, results))
    insert_new(conn, sightings, (_key(each) | _place(each) for each in seen))
    texts = {each.finding.fingerprint: each for each in seen}.values()
    insert_new(conn, findings, map(_text, texts))
    for result in {each.result for each in seen if each.flaky}:
        marks = [each.finding.fingerprint for each in seen if each.result == result]
        query = sightings.update().where(sightings.c.fingerprint.in_(marks))
        query = query.filter_by(repo_id=result.repo_id, provider=result.provider, flaky=False)
        conn.execute(query.filter_by(job_id=result.job_id).values(flaky=True))


def flaky_elsewhere(
    conn: Connection, repo_id: int, fingerprints: Collection[str], pull: int | None, since: datetime
) -> frozenset[str]:
    """Those that went away on a retry. A PR's own runs are never evidence for it."""
    query = sa.select(sightings.c.fingerprint).distinct().filter_by(repo_id=repo_id, flaky=True)
    query = query.where(sightings.c.fingerprint.in_(fingerprints), sightings.c.at >= since)
    if pull is not None:
        query = query.where(sightings.c.pull.is_distinct_from(pull))
    return frozenset(conn.scalars(query))


def failed_on_other_heads(
    conn: Connection, repo_id: int, pull: int, head: str
) -> frozenset[JobKey]:
    results = job_results.c
    query = sa.select(results.provider, results.pipeline, results.name).distinct()
    failed = results.outcome.in_([Outcome.FAILED.value, Outcome.TIMED_OUT.value])
    query = query.filter_by(repo_id=repo_id, pull=pull).where(failed, results.sha != head)
    return frozenset(JobKey(*row) for row in conn.execute(query))


def pipelines_on(conn: Connection, repo_id: int, sha: str) -> dict[str, str] | None:
    query = sa.select(reported_pipelines.c.pipelines).filter_by(repo_id=repo_id, sha=sha)
    found: dict[str, str] | None = conn.scalar(query)
    return found


def save_pipelines_on(conn: Connection, repo_id: int, sha: str, titles: dict[str, str]) -> None:
    row = {"repo_id": repo_id, "sha": sha, "at": utc_now(), "pipelines": titles}
    insert_new(conn, reported_pipelines, [row])


def _key(seen: Sighting) -> dict[str, object]:
    return {"repo_id": seen.result.repo_id, "fingerprint": seen.finding.fingerprint}


def _place(seen: Sighting) -> dict[str, object]:
    result = seen.result
    where = {"provider": result.provider, "job_id": result.job_id, "pull": result.pull}
    return {**where, "at": result.at, "flaky": seen.flaky}


def _text(seen: Sighting) -> dict[str, object]:
    return _key(seen) | {"private": seen.private, "finding": seen.finding}
