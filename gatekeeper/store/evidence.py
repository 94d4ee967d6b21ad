"""What was read from logs, kept so that none is fetched twice."""

from collections.abc import Collection, Mapping

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.runs import Evidence
from gatekeeper.store.columns import Id, Json, Text, UtcDateTime, metadata, utc_now
from gatekeeper.store.records import insert_new

# A provider, and its id for one execution of a job.
ExecutionId = tuple[str, str]

evidence = sa.Table(
    "evidence",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("job_id", Text, primary_key=True),
    sa.Column("provider", Text, primary_key=True),
    # Names the rules that it was read with, since fingerprints from other rules don't compare.
    sa.Column("reader", Text, primary_key=True),
    sa.Column("read_at", UtcDateTime, nullable=False, index=True),
    sa.Column("evidence", Json(Evidence), nullable=False),
)


def save(conn: Connection, repo_id: int, reader: str, read: Mapping[ExecutionId, Evidence]) -> None:
    shared = {"repo_id": repo_id, "reader": reader, "read_at": utc_now()}
    rows = [
        shared | {"provider": provider, "job_id": job_id, "evidence": found}
        for (provider, job_id), found in read.items()
    ]
    insert_new(conn, evidence, rows)


def find(
    conn: Connection, repo_id: int, reader: str, wanted: Collection[ExecutionId]
) -> dict[ExecutionId, Evidence]:
    query = evidence.select().filter_by(repo_id=repo_id, reader=reader)
    rows = conn.execute(query.where(evidence.c.job_id.in_({job_id for _, job_id in wanted})))
    return {(row.provider, row.job_id): row.evidence for row in rows}
