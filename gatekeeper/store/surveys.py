"""What git last said about each release, kept so that a quiet one costs no replays."""

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.release_facts import Survey
from gatekeeper.store.columns import Id, Json, Text, metadata
from gatekeeper.store.writes import upsert

surveys = sa.Table(
    "surveys",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("branch", Text, primary_key=True),
    # A digest of all that it was made from.
    sa.Column("basis", Text, nullable=False),
    sa.Column("survey", Json(Survey), nullable=False),
)


def find(conn: Connection, repo_id: int, branch: str, basis: str) -> Survey | None:
    query = sa.select(surveys.c.survey).filter_by(repo_id=repo_id, branch=branch, basis=basis)
    survey: Survey | None = conn.scalar(query)
    return survey


def save(conn: Connection, repo_id: int, branch: str, basis: str, survey: Survey) -> None:
    upsert(conn, surveys, {"repo_id": repo_id, "branch": branch, "basis": basis, "survey": survey})
