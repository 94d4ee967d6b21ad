"""Removes old rows, a batch at a time. Waivers and the audit trail are never touched."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.store import history, known_issues
from gatekeeper.store.evidence import evidence
from gatekeeper.store.flakes import flakes
from gatekeeper.store.history import (
    findings,
    history_reads,
    job_results,
    reported_pipelines,
    sightings,
)
from gatekeeper.store.inbox import commands, deliveries
from gatekeeper.store.pulls import pulls, verdicts
from gatekeeper.store.repositories import repositories
from gatekeeper.store.reruns import reruns
from gatekeeper.store.shown import shown_heads

BATCH = 500
# GitHub can deliver a comment again for this long, and only its row tells that it is done.
REDELIVERY = timedelta(days=7)

_INSTALLED = sa.select(repositories.c.id).where(repositories.c.installation_id.is_not(None))

Condition = sa.ColumnElement[bool]
# Removes one batch, and says how many rows that was.
Removal = Callable[[Connection], int]


def removals(before: datetime) -> list[Removal]:
    """Each is to be used up before the next. What an open PR's verdict rests on is kept."""
    results = job_results.c
    of_open_pull = _is_open(results.repo_id, results.pull)
    long_closed = sa.exists().where(
        pulls.c.repo_id == verdicts.c.repo_id,
        pulls.c.number == verdicts.c.number,
        pulls.c.status != "open",
        pulls.c.closed_at < before,
    )
    finished = commands.c.done_at.is_not(None) | commands.c.repo_id.not_in(_INSTALLED)
    expired: dict[sa.Table, list[Condition]] = {
        evidence: [evidence.c.read_at < before, ~_has_result(evidence, of_open_pull)],
        job_results: [results.at < before, ~of_open_pull],
        reruns: [reruns.c.requested_at < before, ~_is_open(reruns.c.repo_id, reruns.c.pull)],
        shown_heads: [
            shown_heads.c.since < before,
            ~_is_open(shown_heads.c.repo_id, shown_heads.c.number),
        ],
        verdicts: [long_closed],
        history_reads: [history_reads.c.at < before],
        reported_pipelines: [reported_pipelines.c.at < before],
        deliveries: [deliveries.c.received_at < before],
        commands: [commands.c.received_at < before - REDELIVERY, finished],
        known_issues.openings: [known_issues.openings.c.at < before],
    }
    plain = (partial(_remove, table=table, where=where) for table, where in expired.items())
    return [partial(_remove_sightings, before=before), *plain]


def repositories_in_use(conn: Connection, since: datetime) -> set[int]:
    """Those with a gated PR that is open, or was judged since then."""
    busy = (pulls.c.status == "open") | (pulls.c.judged_at >= since)
    return set(conn.scalars(sa.select(pulls.c.repo_id).distinct().where(busy)))


def _is_open(repo_id: sa.Column[int], number: sa.Column[int]) -> Condition:
    return sa.exists().where(
        pulls.c.repo_id == repo_id,
        pulls.c.number == number,
        pulls.c.status == "open",
        pulls.c.repo_id.in_(_INSTALLED),
    )


def _has_result(table: sa.Table, condition: Condition) -> Condition:
    same_job = (job_results.c[name] == table.c[name] for name in ("repo_id", "provider", "job_id"))
    return sa.exists().where(*same_job, condition)


def _remove(conn: Connection, table: sa.Table, where: list[Condition]) -> int:
    return len(_take(conn, table, where))


def _take(conn: Connection, table: sa.Table, where: list[Condition]) -> Sequence[sa.RowMapping]:
    """Row by row, since SQLite scans a whole repository's rows for `(key) IN (SELECT ...)`."""
    key = table.primary_key.columns
    chosen = conn.execute(sa.select(*key).where(*where).limit(BATCH)).mappings().all()
    if chosen:
        by_key = (column == sa.bindparam(column.name) for column in key)
        conn.execute(table.delete().where(*by_key), [dict(row) for row in chosen])
    return chosen


def _remove_sightings(conn: Connection, before: datetime) -> int:
    """With the findings that they leave unseen. The others are counted again."""
    removed = _take(conn, sightings, [sightings.c.at < before])
    for repo_id in sorted({row["repo_id"] for row in removed}):
        marks = {row["fingerprint"] for row in removed if row["repo_id"] == repo_id}
        history.mark_changed(conn, repo_id, marks)
        known_issues.mark_outdated(conn, repo_id, marks)
        for table in (findings, flakes, known_issues.matches):
            mark = table.c.fingerprint
            seen = sa.exists().where(
                sightings.c.repo_id == repo_id, sightings.c.fingerprint == mark
            )
            conn.execute(table.delete().filter_by(repo_id=repo_id).where(mark.in_(marks), ~seen))
    return len(removed)
