"""Judges a merge queue's commit, stores the verdict, and asks for it to be published."""

from datetime import datetime

from gatekeeper.gate.codes import State
from gatekeeper.gate.decide import decide_group, undecided
from gatekeeper.gate.verdict import Verdict
from gatekeeper.service import due
from gatekeeper.service.context import Repo, Service
from gatekeeper.service.gather.group import gather_group
from gatekeeper.service.gather.snapshot import take_snapshot
from gatekeeper.service.jobs.pull import describe_trouble, next_look
from gatekeeper.store import groups
from gatekeeper.store.columns import utc_now
from gatekeeper.store.groups import GroupRecord
from gatekeeper.store.leases import Lease
from gatekeeper.store.queue import mark_due


def run(service: Service, lease: Lease) -> datetime | None:
    repo = service.repo(lease.task.repo_id)
    with service.database.reading() as conn:
        group = groups.get(conn, lease.task.repo_id, lease.task.key)
    if repo is None or group is None:
        return None
    try:
        snapshot = take_snapshot(repo)
        if snapshot.tips.get(group.queue_branch) != group.head:
            with service.database.transaction() as conn:
                groups.remove(conn, repo.id, group.head)
            return None
        verdict = decide_group(gather_group(snapshot, group, utc_now()), snapshot.policy)
    except Exception as error:
        # A red would throw the PR out of the queue, so only a green is taken back.
        if group.verdict and group.verdict.state is State.READY:
            _store(
                repo, lease, group, undecided(group.head, describe_trouble(error), (), utc_now())
            )
        raise
    is_fresh = _store(repo, lease, group, verdict)
    return utc_now() if verdict.state is State.READY and not is_fresh else next_look(verdict)


def _store(repo: Repo, lease: Lease, group: GroupRecord, verdict: Verdict) -> bool:
    """Returns whether no event can have arrived while the facts were being read."""
    # Until a green is stored, the events that can only take one away wake nobody.
    was_green = group.verdict is not None and group.verdict.state is State.READY
    turns_green = verdict.state is State.READY and not was_green
    with repo.database.transaction() as conn:
        lease.hold(conn)
        is_fresh = not (turns_green or lease.superseded(conn))
        groups.save_verdict(conn, group, verdict, fresh=is_fresh)
        mark_due(conn, due.check(repo.id, group.head), cause=lease.cause)
    return is_fresh
