"""From when each repository's comments are searched for commands whose webhooks were lost."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.store.columns import Id, UtcDateTime, metadata, utc_now
from gatekeeper.store.repositories import RepoRecord
from gatekeeper.store.writes import upsert

comment_marks = sa.Table(
    "comment_marks",
    metadata,
    sa.Column("repo_id", Id, primary_key=True, autoincrement=False),
    # Another one means that the App was away in between, even if nobody noticed.
    sa.Column("installation_id", Id),
    sa.Column("since", UtcDateTime, nullable=False),
)


def begin(conn: Connection, repo: RepoRecord) -> None:
    """Set the mark to now, unless this installation has one."""
    key = {"repo_id": repo.id, "installation_id": repo.installation_id}
    if conn.scalar(sa.select(comment_marks.c.since).filter_by(**key)) is None:
        upsert(conn, comment_marks, key | {"since": utc_now().replace(microsecond=0)})


def get(conn: Connection, repo_id: int) -> datetime | None:
    since: datetime | None = conn.scalar(
        sa.select(comment_marks.c.since).filter_by(repo_id=repo_id)
    )
    return since


def advance(conn: Connection, repo_id: int, since: datetime) -> None:
    query = comment_marks.update().filter_by(repo_id=repo_id).where(comment_marks.c.since < since)
    conn.execute(query.values(since=since))


def forget(conn: Connection, repo_id: int) -> None:
    """No comment from before the next mark will then be taken for a command."""
    conn.execute(comment_marks.delete().filter_by(repo_id=repo_id))
