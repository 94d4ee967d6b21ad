"""Due marks: one row for each task, however many events ask for it."""

from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cache

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.store.columns import Id, Text, UtcDateTime, metadata, utc_now
from gatekeeper.store.writes import conflict_aware_insert

tasks = sa.Table(
    "tasks",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("kind", Text, primary_key=True),
    sa.Column("key", Text, primary_key=True),
    # Claiming moves `due_at` to `claimed_due_at`, which leaves room for a mark in mid-run.
    sa.Column("due_at", UtcDateTime, index=True),
    sa.Column("claimed_due_at", UtcDateTime),
    sa.Column("routine", sa.Boolean, nullable=False),
    sa.Column("generation", Id, nullable=False, default=1),
    sa.Column("cause", Text),
    sa.Column("lease_token", Text, index=True),
    sa.Column("lease_until", UtcDateTime, index=True),
    sa.Column("started", sa.Boolean, nullable=False, default=False),
    sa.Column("failures", sa.Integer, nullable=False, default=0),
    sa.Column("last_error", Text),
    sa.Index("ix_tasks_turn", "routine", "repo_id", "due_at"),
)


@dataclass(frozen=True)
class Task:
    kind: str
    repo_id: int
    key: str = ""

    def __str__(self) -> str:
        return f"{self.kind}:{self.repo_id}:{self.key}"


@dataclass(frozen=True)
class TaskStatus:
    due_at: datetime | None
    running: bool
    failures: int
    last_error: str | None


@dataclass(frozen=True)
class QueueFigures:
    due: int
    running: int
    failing: int
    scheduled: int
    lag_seconds: float


def mark_due(
    conn: Connection,
    task: Task,
    at: datetime | None = None,
    cause: str | None = None,
    routine: bool = False,
) -> None:
    """Have the task run no later than `at` (now), even if it is running at this moment.

    `cause` is the delivery that the job's log lines will name. Routine work yields to the rest.
    """
    values = vars(task) | {"due_at": at or utc_now(), "cause": cause, "routine": routine}
    conn.execute(_marking(conn.dialect.name), values)


@cache
def _marking(dialect: str) -> sa.Executable:
    """Built once, because building it costs more than running it, and every webhook does."""
    insert = conflict_aware_insert(dialect, tasks)
    old, new = tasks.c, insert.excluded
    is_earlier = old.due_at <= new.due_at
    return insert.on_conflict_do_update(
        index_elements=tasks.primary_key.columns,
        set_={
            "due_at": sa.case((is_earlier, old.due_at), else_=new.due_at),
            "routine": sa.case((is_earlier, old.routine & new.routine), else_=new.routine),
            "cause": sa.func.coalesce(new.cause, old.cause),
            "generation": old.generation + 1,
        },
    )


def bring_forward(conn: Connection, due_by: datetime) -> None:
    """Make due at once whatever would be by that time."""
    now = utc_now()
    conn.execute(tasks.update().where(tasks.c.due_at.between(now, due_by)).values(due_at=now))


def forget(conn: Connection, task: Task) -> None:
    """Drop a task. If it is running, it loses its lease."""
    conn.execute(tasks.delete().filter_by(**asdict(task)))


def forget_repository(conn: Connection, repo_id: int) -> None:
    """Drop a repository's tasks. Those that are running lose their leases."""
    conn.execute(tasks.delete().filter_by(repo_id=repo_id))


def status(conn: Connection, task: Task) -> TaskStatus | None:
    row = conn.execute(tasks.select().filter_by(**asdict(task))).first()
    if row is None:
        return None
    return TaskStatus(row.due_at, row.lease_token is not None, row.failures, row.last_error)


def figures(conn: Connection) -> QueueFigures:
    now = utc_now()
    is_due = (tasks.c.due_at <= now) & tasks.c.lease_token.is_(None)
    due, running, failing, scheduled, oldest = conn.execute(
        sa.select(
            sa.func.count().filter(is_due),
            sa.func.count(tasks.c.lease_token),
            sa.func.count().filter(tasks.c.failures > 0),
            sa.func.count().filter(tasks.c.due_at > now),
            sa.func.min(tasks.c.due_at).filter(is_due),
        )
    ).one()
    return QueueFigures(due, running, failing, scheduled, (now - (oldest or now)).total_seconds())
