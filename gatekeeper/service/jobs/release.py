"""Brings a release's checklist and ledger up to date, or finds that its line is idle."""

from datetime import datetime, timedelta

import structlog

from gatekeeper.gate.codes import State
from gatekeeper.gate.decide import verdict_of
from gatekeeper.gate.release import Release
from gatekeeper.gate.release_decide import undecided_release
from gatekeeper.gate.release_names import version_of
from gatekeeper.service import due
from gatekeeper.service.context import Repo, Service
from gatekeeper.service.gather.release import judge_release
from gatekeeper.service.gather.snapshot import Snapshot, take_snapshot
from gatekeeper.service.jobs.pull import describe_trouble, next_look
from gatekeeper.service.policies import Rules, stored_rules
from gatekeeper.store import branches, pulls, releases, requests
from gatekeeper.store.branches import BranchRecord
from gatekeeper.store.columns import utc_now
from gatekeeper.store.leases import Lease
from gatekeeper.store.queue import mark_due

IDLE_AFTER = timedelta(days=90)

log = structlog.get_logger()


def run(service: Service, lease: Lease) -> datetime | None:
    repo, branch = service.repo(lease.task.repo_id), lease.task.key
    if repo is None:
        return None
    try:
        snapshot = take_snapshot(repo)
        if not _is_watched(snapshot, branch):
            _retire(snapshot, lease, branch)
            return None
        release = judge_release(snapshot, branch, utc_now())
    except Exception as error:
        # Whatever the cause, the last checklist may no longer be true.
        if last := _last_known(repo, branch):
            undecided = undecided_release(last, describe_trouble(error), utc_now())
            _store(repo, lease, undecided, stored_rules(repo.record), is_read=False)
        raise
    superseded = _store(repo, lease, release, Rules(snapshot.policy, snapshot.policy_problem))
    log.info("judged", release=branch, head=release.verdict.head, state=release.state.value)
    return utc_now() if superseded and release.state is State.READY else next_look(release.verdict)


def _is_watched(snapshot: Snapshot, branch: str) -> bool:
    if branch not in snapshot.tips or not snapshot.policy.gates(branch):
        return False
    return not _is_idle(snapshot, branch) and snapshot.gates(branch)


def _is_idle(snapshot: Snapshot, branch: str) -> bool:
    """It costs no quota, as a repository may have a hundred old lines."""
    repo, since = snapshot.repo, utc_now() - IDLE_AFTER
    versions = (version_of(name) for name in snapshot.tips if snapshot.policy.gates(name))
    if version_of(branch) in ((), max(versions)):
        return False
    with repo.database.reading() as conn:
        if pulls.open_pulls(conn, repo.id, branch):
            return False
        if any(each.requested_at > since for each in requests.of_branch(conn, repo.id, branch)):
            return False
    # One fetch of them all spares each of the others its own.
    names = [name for name in snapshot.tips if snapshot.policy.gates(name)]
    git = repo.mirror.sync(
        repo.record.clone_url, repo.github.token, branches=names, have=snapshot.tips
    )
    tip = git.tip(branch)
    return tip is None or git.committed_at(tip) < since


def _retire(snapshot: Snapshot, lease: Lease, branch: str) -> None:
    repo = snapshot.repo
    with repo.database.transaction() as conn:
        lease.hold(conn)
        branches.set_active(conn, repo.id, branch, False)
        releases.remove(conn, repo.id, branch)


def _last_known(repo: Repo, branch: str) -> Release | None:
    with repo.database.reading() as conn:
        if last := releases.get(conn, repo.id, branch):
            return last
        tips = {each.name: each.tip for each in branches.of_repo(conn, repo.id) if each.active}
    return Release(branch, verdict_of(tips[branch], ()), utc_now()) if branch in tips else None


def _store(repo: Repo, lease: Lease, release: Release, rules: Rules, is_read: bool = True) -> bool:
    """Returns whether an event arrived while the facts were being read."""
    branch = release.branch
    with repo.database.transaction() as conn:
        lease.hold(conn)
        superseded = lease.superseded(conn)
        releases.save(conn, repo.id, release)
        if is_read:
            branches.save(conn, BranchRecord(repo.id, branch, release.verdict.head))
            mark_due(conn, due.history(repo.id, branch), cause=lease.cause, routine=True)
        # An invalid policy names no channel, yet a green that was posted must be taken back.
        if rules.policy.slack.channel or rules.problem:
            mark_due(conn, due.report(repo.id, branch), cause=lease.cause, routine=True)
    return superseded
