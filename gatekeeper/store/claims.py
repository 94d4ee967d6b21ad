"""Whose turn it is: urgent work before routine, and repositories in rotation."""

import secrets
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.store.columns import utc_now
from gatekeeper.store.queue import tasks

ROUTINE_TURN = 8
# A repository with this many jobs running leaves the last free worker to the others.
FAIR_SHARE = 2

_IS_DUE = (tasks.c.due_at <= sa.bindparam("due_by")) & tasks.c.lease_token.is_(None)
_ANY_DUE = sa.select(tasks.c.due_at).where(_IS_DUE).order_by(tasks.c.due_at).limit(1)
# Unlike IS NOT NULL, this makes SQLite use the index.
_IS_LEASED = tasks.c.lease_token > ""
_RUNNING = sa.select(tasks.c.repo_id).where(_IS_LEASED)
_IN_TRANSIT = sa.select(sa.func.count()).where(_IS_LEASED, ~tasks.c.started)
_NEXT_IN_ROTATION = (
    sa.select(*tasks.primary_key.columns)
    .where(
        _IS_DUE,
        tasks.c.routine == sa.bindparam("is_routine"),
        tasks.c.repo_id > sa.bindparam("after"),
        tasks.c.repo_id.not_in(sa.bindparam("passed_over", expanding=True)),
    )
    .order_by(tasks.c.repo_id, tasks.c.due_at)
    .limit(1)
    .with_for_update(skip_locked=True)
)
_BEFORE_ALL = -(2**63)


def any_due(conn: Connection) -> bool:
    return conn.execute(_ANY_DUE, {"due_by": utc_now()}).first() is not None


def in_transit(conn: Connection) -> int:
    """How many claims are on their way to a worker."""
    return conn.execute(_IN_TRANSIT).scalar_one()


class Claimer:
    """One dispatcher's place in the rotation. Any number of them can claim side by side."""

    def __init__(self, seconds_to_start: float) -> None:
        self._time_to_start = timedelta(seconds=seconds_to_start)
        self._turn = 1
        self._last_served = {False: _BEFORE_ALL, True: _BEFORE_ALL}

    def claim(self, conn: Connection, *, last_worker: bool = False) -> str | None:
        """Reserve the next task, and return the token with which a worker can start it."""
        now = utc_now()
        for search in self._searches(Counter(conn.scalars(_RUNNING)), last_worker):
            if row := conn.execute(_NEXT_IN_ROTATION, search | {"due_by": now}).first():
                self._turn += 1
                self._last_served[bool(search["is_routine"])] = row.repo_id
                token = secrets.token_hex(16)
                conn.execute(
                    tasks.update()
                    .filter_by(**row._asdict())
                    .values(
                        lease_token=token,
                        lease_until=now + self._time_to_start,
                        claimed_due_at=tasks.c.due_at,
                        due_at=None,
                    )
                )
                return token
        return None

    def _searches(self, running: Counter[int], last_worker: bool) -> Iterator[dict[str, object]]:
        """Where to look, best first. Repositories with nothing running go before the others."""
        busy = list(running)
        sated = [repo for repo in busy if last_worker and running[repo] >= FAIR_SHARE]
        routine_first = self._turn % ROUTINE_TURN == 0
        for routine in (routine_first, not routine_first):
            for passed_over in [busy] if busy == sated else [busy, sated]:
                for after in dict.fromkeys([self._last_served[routine], _BEFORE_ALL]):
                    yield {"is_routine": routine, "passed_over": passed_over, "after": after}
