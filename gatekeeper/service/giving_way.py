"""Which work waits when GitHub's limits run short, so that the rest can go on.

Work that waits changes nothing, whereas work that fails takes its green away. So whatever may
have to take a green back never waits: if it can't read, it withdraws the green from the reserve.
"""

import random
from datetime import datetime, timedelta
from typing import NamedTuple

from gatekeeper.gate.codes import State
from gatekeeper.gate.verdict import Verdict
from gatekeeper.github.limits import Priority
from gatekeeper.service.context import Repo
from gatekeeper.store import groups, pulls, releases
from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Connection
from gatekeeper.store.leases import Lease
from gatekeeper.store.pulls import PullRecord

# Tasks that one limit held back come back over this many seconds, the most pressing soonest.
SPREAD = {
    Priority.EVENT: 10,
    Priority.FIRST_SIGHT: 30,
    Priority.WATCH: 60,
    Priority.ROUTINE: 120,
    Priority.BACKGROUND: 240,
}


class Turn(NamedTuple):
    # None if the task may run now.
    put_off_until: datetime | None = None
    may_use_reserve: bool = False


def turn_of(repo: Repo, lease: Lease) -> Turn:
    with repo.database.reading() as conn:
        priority, green = _standing(conn, lease)
    if priority is None:
        return Turn()
    if not (wait := repo.github.wait_for(priority)):
        # It may be the first to learn that the quota is spent, which is no reason to lose a green.
        return Turn(may_use_reserve=green is not None)
    until = utc_now() + timedelta(seconds=wait + random.uniform(0, SPREAD[priority]))
    if green and green.changes_at:
        return Turn(min(until, green.changes_at) if green.changes_at > utc_now() else None)
    return Turn(until)


def _standing(conn: Connection, lease: Lease) -> tuple[Priority | None, Verdict | None]:
    """The task's priority, which is None if it never waits, and the green that it watches."""
    match lease.task.kind:
        case "pull":
            return _of_pull(conn, lease)
        case "group":
            group = groups.get(conn, lease.task.repo_id, lease.task.key)
            return (
                (Priority.WATCH, _green(group.verdict)) if group and group.fresh else (None, None)
            )
        case "release":
            return _of_release(conn, lease)
        case "sweep" | "lost_commands":
            return Priority.WATCH, None
        case "history" | "known_issues":
            return Priority.BACKGROUND if lease.routine else Priority.EVENT, None
    return None, None


def _of_pull(conn: Connection, lease: Lease) -> tuple[Priority | None, Verdict | None]:
    repo_id, number = lease.task.repo_id, int(lease.task.key)
    records = {each.number: each for each in pulls.open_pulls(conn, repo_id)}
    record = records.get(number)
    if record and record.fresh:
        green = _stored_green(conn, record)
        return Priority.WATCH if green else Priority.ROUTINE, green
    if lease.routine:
        # No event is behind it, so a PR that is not fresh only awaits its second look.
        return Priority.EVENT if record else Priority.FIRST_SIGHT, _stored_green(conn, record)
    # The green in doubt is this PR's own, or else may be on a commit that this PR now shares.
    return None if any(map(_is_doubted, records.values())) else Priority.EVENT, None


def _of_release(conn: Connection, lease: Lease) -> tuple[Priority | None, Verdict | None]:
    release = releases.get(conn, lease.task.repo_id, lease.task.key)
    has_news = not lease.routine or lease.cause
    if release is None:
        return Priority.FIRST_SIGHT if lease.routine else Priority.EVENT, None
    if green := _green(release.verdict):
        return None if has_news else Priority.WATCH, green
    return Priority.EVENT if has_news else Priority.ROUTINE, None


def _stored_green(conn: Connection, pull: PullRecord | None) -> Verdict | None:
    if pull and pull.state == State.READY:
        return pulls.verdict_of(conn, pull.repo_id, pull.number)
    return None


def _is_doubted(pull: PullRecord) -> bool:
    return pull.state == State.READY and not pull.fresh


def _green(verdict: Verdict | None) -> Verdict | None:
    return verdict if verdict and verdict.state is State.READY else None
