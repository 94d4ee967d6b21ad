"""A lease is the sole right to run a task. Its token, not any clock, decides who holds it."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.store.columns import UtcDateTime, utc_now
from gatekeeper.store.queue import Task, tasks

LONGEST_BACK_OFF_SECONDS = 600
LONGEST_RETRY_AFTER_SECONDS = 2 * 3600
LONGEST_ERROR = 1000
_UNLEASED = {"lease_token": None, "lease_until": None, "claimed_due_at": None, "started": False}


class LeaseLost(Exception):
    """Another worker may have the task by now, so this one must neither store nor publish."""


@dataclass(frozen=True)
class Lease:
    task: Task
    token: str
    generation: int
    cause: str | None
    failures: int
    seconds: float
    routine: bool = False

    def hold(self, conn: Connection) -> None:
        """Renew the lease, and keep others from taking it until this transaction ends."""
        until = utc_now() + timedelta(seconds=self.seconds)
        if not conn.execute(_update(self.token).values(lease_until=until)).rowcount:
            raise LeaseLost(str(self.task))

    def superseded(self, conn: Connection) -> bool:
        """Whether the task was marked since this run began, so that its facts may be stale."""
        generation = conn.scalar(sa.select(tasks.c.generation).filter_by(lease_token=self.token))
        return bool(generation != self.generation)


def start(conn: Connection, token: str, seconds: float) -> Lease | None:
    """Take up a claim. None if it has lapsed, or if it was delivered twice."""
    starting = _update(token).filter_by(started=False).values(started=True).returning(tasks)
    row = conn.execute(starting).first()
    if row is None:
        return None
    # A long call into libgit2 stops the heartbeat, so a task that failed gets more room.
    seconds *= 2 ** min(row.failures, 3)
    task = Task(row.kind, row.repo_id, row.key)
    lease = Lease(task, token, row.generation, row.cause, row.failures, seconds, row.routine)
    lease.hold(conn)
    return lease


def finish(conn: Connection, lease: Lease, next_due: datetime | None = None) -> None:
    lease.hold(conn)
    if next_due is None:
        done = tasks.delete().filter_by(lease_token=lease.token, due_at=None)
        if conn.execute(done).rowcount:
            return
    # A second look that follows at once still belongs to the same webhook.
    goes_on = next_due is not None and next_due <= utc_now()
    is_marked = tasks.c.generation != lease.generation
    conn.execute(
        _update(lease.token).values(
            **_UNLEASED,
            due_at=_no_later_than(next_due) if next_due else tasks.c.due_at,
            cause=tasks.c.cause if goes_on else sa.case((is_marked, tasks.c.cause)),
            failures=0,
            last_error=None,
        )
    )


def fail(conn: Connection, token: str, error: str, retry_after: float | None = None) -> None:
    """Give the task back, to be tried after a pause that doubles with each failure in a row."""
    failures = conn.scalar(sa.select(tasks.c.failures).filter_by(lease_token=token))
    if failures is None:
        return
    # The jitter keeps tasks that one outage failed from all returning together.
    pause = min(2 ** min(failures, 20), LONGEST_BACK_OFF_SECONDS) * random.uniform(0.75, 1)
    pause += min(max(retry_after or 0, 0), LONGEST_RETRY_AFTER_SECONDS)
    conn.execute(
        _update(token).values(
            **_UNLEASED,
            due_at=_no_later_than(utc_now() + timedelta(seconds=pause)),
            failures=failures + 1,
            last_error=error[:LONGEST_ERROR],
        )
    )


def release(conn: Connection, token: str) -> None:
    """Give the task back through no fault of its own. It keeps its place in the queue."""
    conn.execute(_update(token).values(**_UNLEASED, due_at=tasks.c.claimed_due_at))


def any_expired(conn: Connection) -> bool:
    return conn.execute(_expired().limit(1)).first() is not None


def reclaim_expired(conn: Connection) -> int:
    """Take back the tasks of dead and frozen workers, and those that reached no worker."""
    expired = conn.execute(_expired().with_for_update(skip_locked=True)).all()
    for row in expired:
        if row.started:
            fail(conn, row.lease_token, "The worker stopped answering.")
        else:
            release(conn, row.lease_token)
    return len(expired)


def _expired() -> sa.Select[str, bool]:
    return sa.select(tasks.c.lease_token, tasks.c.started).where(tasks.c.lease_until < utc_now())


def _update(token: str) -> sa.Update:
    return tasks.update().filter_by(lease_token=token)


def _no_later_than(moment: datetime) -> sa.ColumnElement[datetime]:
    return sa.case((tasks.c.due_at < moment, tasks.c.due_at), else_=sa.literal(moment, UtcDateTime))
