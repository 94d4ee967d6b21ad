"""How jobs have ended, and where each finding has been seen: on PRs, main and release branches."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.findings import Finding
from gatekeeper.gate.runs import JobKey, Outcome
from gatekeeper.store.columns import Id, Json, Text, UtcDateTime, metadata, utc_now
from gatekeeper.store.records import columns_of, insert_new, load, values_of
from gatekeeper.store.writes import upsert

# Well under what either database takes in one statement.
MOST_PARAMETERS = 10_000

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
    sa.Index("ix_sightings_job", "provider", "job_id"),
)

# The first sighting's text, once for each fingerprint.
findings = sa.Table(
    "findings",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("fingerprint", Text, primary_key=True),
    sa.Column("private", sa.Boolean, nullable=False),
    sa.Column("finding", Json(Finding), nullable=False),
    sa.Column("first_seen", UtcDateTime, nullable=False),
    # How often its sightings have changed since they were last counted.
    sa.Column("changes", sa.Integer, nullable=False, default=0),
    sa.Index("ix_findings_changes", "repo_id", "changes"),
    sa.Index("ix_findings_first_seen", "repo_id", "first_seen"),
)

# The runs and commits of branches that have been read into the history.
history_reads = sa.Table(
    "history_reads",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("key", Text, primary_key=True),
    sa.Column("at", UtcDateTime, nullable=False, index=True),
    # Reading it again would add nothing.
    sa.Column("complete", sa.Boolean, nullable=False),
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


@dataclass(frozen=True, slots=True)
class Read:
    key: str
    at: datetime
    complete: bool


def record(conn: Connection, results: Sequence[JobResult], seen: Collection[Sighting]) -> None:
    """All of one repository. What is recorded already is not counted again."""
    insert_new(conn, job_results, map(values_of, _unrecorded(conn, results)))
    if not (seen := _news(conn, seen)):
        return
    insert_new(conn, sightings, (_key(each) | _place(each) for each in seen))
    texts = {each.finding.fingerprint: each for each in seen}.values()
    insert_new(conn, findings, map(_text, texts))
    for result in {each.result for each in seen if each.flaky}:
        marks = [each.finding.fingerprint for each in seen if each.result == result]
        query = sightings.update().where(sightings.c.fingerprint.in_(marks))
        query = query.filter_by(repo_id=result.repo_id, provider=result.provider, flaky=False)
        conn.execute(query.filter_by(job_id=result.job_id).values(flaky=True))
    mark_changed(conn, seen[0].result.repo_id, {each.finding.fingerprint for each in seen})


def mark_changed(conn: Connection, repo_id: int, fingerprints: Collection[str]) -> None:
    query = findings.update().filter_by(repo_id=repo_id, fingerprint=sa.bindparam("mark"))
    # In order, so that two transactions cannot deadlock.
    rows = [{"mark": each} for each in sorted(fingerprints)]
    conn.execute(query.values(changes=findings.c.changes + 1), rows)


def flaky_elsewhere(
    conn: Connection, repo_id: int, fingerprints: Collection[str], pull: int | None, since: datetime
) -> frozenset[str]:
    """Those that went away on a retry. A PR's own runs are never evidence for it."""
    query = sa.select(sightings.c.fingerprint).distinct().filter_by(repo_id=repo_id, flaky=True)
    query = query.where(sightings.c.at >= since)
    if pull is not None:
        query = query.where(sightings.c.pull.is_distinct_from(pull))
    marks = list(fingerprints)
    parts = (marks[at : at + MOST_PARAMETERS] for at in range(0, len(marks), MOST_PARAMETERS))
    queries = (query.where(sightings.c.fingerprint.in_(part)) for part in parts)
    return frozenset(mark for each in queries for mark in conn.scalars(each))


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


def reads(conn: Connection, repo_id: int, keys: Collection[str]) -> dict[str, Read]:
    query = columns_of(Read, history_reads).filter_by(repo_id=repo_id)
    return {each.key: each for each in load(conn, Read, query.where(history_reads.c.key.in_(keys)))}


def save_read(conn: Connection, repo_id: int, read: Read) -> None:
    upsert(conn, history_reads, {"repo_id": repo_id} | values_of(read))


def runs_since(
    conn: Connection,
    repo_id: int,
    branch: str,
    jobs: tuple[str, Collection[str]],
    since: datetime,
    most: int,
) -> int:
    """The branch's own runs in which one of a pipeline's jobs passed, or had its failure read."""
    results, (pipeline, names) = job_results.c, jobs
    same_job = (sightings.c.provider == results.provider) & (sightings.c.job_id == results.job_id)
    was_read = sa.exists().where(same_job, sightings.c.repo_id == repo_id)
    query = sa.select(results.run_id).filter_by(repo_id=repo_id, pipeline=pipeline, branch=branch)
    # A plain IS NULL tempts SQLite to go through all results of all branches.
    not_of_pull = sa.func.coalesce(results.pull, 0) == 0
    query = query.where(results.name.in_(names), results.at > since, not_of_pull)
    query = query.where((results.outcome == Outcome.PASSED.value) | was_read)
    return len(conn.scalars(query.distinct().limit(most)).all())


def commits_tested(conn: Connection, repo_id: int, branch: str, most: int) -> int:
    query = sa.select(job_results.c.sha).filter_by(repo_id=repo_id, pull=None, branch=branch)
    query = query.filter_by(outcome=Outcome.PASSED.value)
    return len(conn.scalars(query.distinct().limit(most)).all())


def _unrecorded(conn: Connection, results: Sequence[JobResult]) -> list[JobResult]:
    """Each look at a commit brings all its jobs again, and asking is far cheaper than inserting."""
    if not 0 < len(results) <= MOST_PARAMETERS:
        return list(results)
    stored = job_results.c
    query = sa.select(stored.provider, stored.job_id).filter_by(repo_id=results[0].repo_id)
    query = query.where(
        stored.provider.in_({each.provider for each in results}),
        stored.job_id.in_({each.job_id for each in results}),
    )
    known = set(map(tuple, conn.execute(query)))
    return [each for each in results if (each.provider, each.job_id) not in known]


def _news(conn: Connection, seen: Collection[Sighting]) -> list[Sighting]:
    """Those that are not stored, or that have turned out flaky since."""
    if not seen:
        return []
    stored = sightings.c
    query = sa.select(stored.repo_id, stored.provider, stored.job_id, stored.fingerprint)
    query = query.add_columns(stored.flaky).where(
        stored.provider.in_({each.result.provider for each in seen}),
        stored.job_id.in_({each.result.job_id for each in seen}),
    )
    known = {tuple(row[:-1]): row.flaky for row in conn.execute(query)}

    def is_news(each: Sighting) -> bool:
        result = each.result
        key = (result.repo_id, result.provider, result.job_id, each.finding.fingerprint)
        return key not in known or (each.flaky and not known[key])

    return list(filter(is_news, seen))


def _key(seen: Sighting) -> dict[str, object]:
    return {"repo_id": seen.result.repo_id, "fingerprint": seen.finding.fingerprint}


def _place(seen: Sighting) -> dict[str, object]:
    result = seen.result
    where = {"provider": result.provider, "job_id": result.job_id, "pull": result.pull}
    return {**where, "at": result.at, "flaky": seen.flaky}


def _text(seen: Sighting) -> dict[str, object]:
    text = {"private": seen.private, "finding": seen.finding, "first_seen": seen.result.at}
    return _key(seen) | text
