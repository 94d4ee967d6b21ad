"""Finds what no webhook told of, by having everything in a repository looked at again.

What has not changed costs no quota: git is free, and so is a reply that an ETag revalidates.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from gatekeeper.service import due, mirrors
from gatekeeper.service.context import Repo, Service
from gatekeeper.service.gather.snapshot import Snapshot, take_snapshot
from gatekeeper.store import branches, groups, inbox, pulls
from gatekeeper.store.branches import BranchRecord
from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Connection
from gatekeeper.store.leases import Lease
from gatekeeper.store.queue import Task, mark_due, status

# With more release branches than this, one list of all open PRs takes fewer requests.
MOST_LISTED_APART = 5
# The list of repositories may show a rename late, and is not asked in a tight loop.
LISTING_LAG = timedelta(seconds=30)


def run(service: Service, lease: Lease) -> datetime | None:
    repo = service.repo(lease.task.repo_id)
    if repo is None:
        return None
    if _has_lost_its_name(repo, lease):
        return None
    snapshot = take_snapshot(repo)
    gated = _gated_branches(snapshot)
    found = _open_pulls(snapshot, gated)
    next_sweep = utc_now() + timedelta(seconds=service.settings.sweep_seconds)
    with service.database.transaction() as conn:
        lease.hold(conn)
        stored = {each.number for each in pulls.open_pulls(conn, repo.id)}
        tasks = [due.pull(repo.id, number) for number in sorted(found.keys() | stored)]
        tasks = [task for task in tasks if not _is_batched(conn, task, next_sweep)]
        tasks += _record_branches(conn, snapshot, gated, busy=set(found.values()))
        tasks += _record_groups(conn, snapshot, gated)
        tasks += _stranded_commands(conn, repo.id)
        if gated:
            tasks.append(due.history(repo.id, snapshot.default_branch))
            tasks.append(due.lost_commands(repo.id))
        for task in tasks:
            mark_due(conn, task, cause=lease.cause, routine=True)
    mirrors.remove_old_daily(service)
    return next_sweep


def _has_lost_its_name(repo: Repo, lease: Lease) -> bool:
    """If no webhook told of a rename, the old name may be another's, and that one private."""
    if repo.api.get().id == repo.id:
        return False
    with repo.database.transaction() as conn:
        # That starts the sweeps again.
        mark_due(conn, due.INSTALLATIONS, utc_now() + LISTING_LAG, lease.cause)
    return True


def _stranded_commands(conn: Connection, repo_id: int) -> list[Task]:
    """Those that came before the repository was stored, or outlasted an uninstall."""
    tasks = (due.command(repo_id, each) for each in inbox.pending_ids(conn, repo_id))
    return [task for task in tasks if status(conn, task) is None]


def _is_batched(conn: Connection, task: Task, until: datetime) -> bool:
    """Whether it will be looked at before the next sweep anyway."""
    waiting = status(conn, task)
    return bool(waiting and waiting.due_at and waiting.due_at <= until)


def _gated_branches(snapshot: Snapshot) -> set[str]:
    """Telling a proposal from a release takes a request, so it is done once for each branch."""
    with snapshot.repo.database.reading() as conn:
        old = {each.name for each in branches.of_repo(conn, snapshot.repo.id) if not each.active}
    named = (name for name in snapshot.tips if snapshot.policy.gates(name))
    return {name for name in named if name in old or snapshot.gates(name)}


def _open_pulls(snapshot: Snapshot, gated: set[str]) -> dict[int, str]:
    """Each with its base."""
    api = snapshot.repo.api
    bases = [None] if len(gated) > MOST_LISTED_APART else [*sorted(gated)]
    listed = (pull for base in bases for pull in api.pulls.each(base=base))
    return {pull.number: pull.base_ref for pull in listed if pull.base_ref in gated}


def _record_branches(
    conn: Connection, snapshot: Snapshot, gated: set[str], busy: set[str]
) -> Iterator[Task]:
    repo_id = snapshot.repo.id
    known = {each.name: each for each in branches.of_repo(conn, repo_id)}
    branches.remove(conn, repo_id, known.keys() - gated)
    for name in sorted(gated):
        old, tip = known.get(name), snapshot.tips[name]
        if old is None or old.tip != tip or old.active or name in busy:
            branches.save(conn, BranchRecord(repo_id, name, tip))
            yield due.release(repo_id, name)
            if old and old.active:
                yield due.history(repo_id, name)


def _record_groups(conn: Connection, snapshot: Snapshot, gated: set[str]) -> Iterator[Task]:
    repo_id = snapshot.repo.id
    for name, tip in snapshot.tips.items():
        if (group := groups.queued_group(repo_id, name, tip)) and group.branch in gated:
            groups.add(conn, group)
    return (due.group(repo_id, group.head) for group in groups.of_repo(conn, repo_id))
