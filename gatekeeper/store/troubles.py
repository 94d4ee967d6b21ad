"""What the queue can tell about the workers' health."""

from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.store.columns import utc_now
from gatekeeper.store.queue import Task, tasks


@dataclass(frozen=True, slots=True)
class Failing:
    task: Task
    failures: int
    error: str


def failing(conn: Connection, limit: int) -> list[Failing]:
    """Those that have failed most often in a row come first."""
    query = tasks.select().where(tasks.c.failures > 0).order_by(tasks.c.failures.desc())
    return [
        Failing(Task(row.kind, row.repo_id, row.key), row.failures, row.last_error or "")
        for row in conn.execute(query.limit(limit))
    ]


def running(conn: Connection) -> int:
    """The tasks that a worker has begun, and still holds the lease of."""
    is_held = tasks.c.started & (tasks.c.lease_until > utc_now())
    return conn.scalar(sa.select(sa.func.count()).select_from(tasks).where(is_held)) or 0
