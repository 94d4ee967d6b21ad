"""Keeps the known issues, their hits and the flakes' costs stored, so that pages only read them.

Each turn does a bounded share of the work, and only for findings whose sightings have changed.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime

from gatekeeper.gate.findings import Finding
from gatekeeper.gate.known_issues import KnownIssue
from gatekeeper.service.context import Repo, Service
from gatekeeper.service.gather.known_issues import open_known_issues
from gatekeeper.service.known_issues import settle_opening
from gatekeeper.service.policies import stored_rules
from gatekeeper.store import findings, flakes, history, known_issues
from gatekeeper.store.database import Connection
from gatekeeper.store.known_issues import QUIET_RUNS
from gatekeeper.store.leases import Lease
from gatekeeper.store.queue import mark_due
from gatekeeper.store.tallies import Tally

MOST_FINDINGS = 2_000
MOST_COMPARISONS = 100_000


def run(service: Service, lease: Lease) -> datetime | None:
    repo = service.repo(lease.task.repo_id)
    if repo is None:
        return None
    issues = open_known_issues(repo, stored_rules(repo.record).policy)
    with service.database.transaction() as conn:
        lease.hold(conn)
        for issue in known_issues.replace_all(conn, repo.id, issues):
            settle_opening(conn, repo.id, issue)
    if any([_count_changed_findings(repo, lease, issues), _try_new_issues(repo, lease)]):
        with service.database.transaction() as conn:
            mark_due(conn, lease.task, routine=True)
    else:
        _tally_issues(repo, lease)
    return None


def _count_changed_findings(repo: Repo, lease: Lease, issues: Sequence[KnownIssue]) -> bool:
    """Returns whether more are waiting."""
    with repo.database.reading() as conn:
        changed = findings.changed(conn, repo.id, _share(issues))
        marks = [each.finding.fingerprint for each in changed]
        tallies = flakes.count(conn, repo.id, marks)
    if not changed:
        return False
    found = list(_matches(issues, [each.finding for each in changed]))
    with repo.database.transaction() as conn:
        lease.hold(conn)
        findings.mark_counted(conn, repo.id, changed)
        flakes.save(conn, repo.id, marks, tallies)
        known_issues.add_matches(conn, repo.id, found)
        known_issues.mark_outdated(conn, repo.id, marks)
    return len(changed) == _share(issues)


def _try_new_issues(repo: Repo, lease: Lease) -> bool:
    """Match new and edited issues with the older findings. Returns whether more are waiting."""
    with repo.database.reading() as conn:
        new = [each for each in known_issues.of_repo(conn, repo.id) if each.counting]
        if not new:
            return False
        start = min(each.tried_up_to or "" for each in new)
        issues = [each.issue for each in new if each.tried_up_to == start]
        batch = findings.after(conn, repo.id, start, _share(issues))
    found = list(_matches(issues, batch))
    up_to = batch[-1].fingerprint if len(batch) == _share(issues) else None
    with repo.database.transaction() as conn:
        lease.hold(conn)
        known_issues.add_matches(conn, repo.id, found)
        known_issues.mark_tried(conn, repo.id, [each.number for each in issues], up_to)
    return up_to is not None or len(issues) < len(new)


def _tally_issues(repo: Repo, lease: Lease) -> None:
    changes = []
    with repo.database.reading() as conn:
        for each in known_issues.of_repo(conn, repo.id):
            number = each.issue.number
            hits = known_issues.count_hits(conn, repo.id, number) if each.outdated else each.tally
            quiet = 0 if each.issue.problem or each.counting else _quiet_runs(conn, repo, hits)
            if each.outdated or quiet != each.quiet_runs:
                changes.append((number, hits, quiet))
    with repo.database.transaction() as conn:
        lease.hold(conn)
        for change in changes:
            known_issues.save_tally(conn, repo.id, *change)


def _quiet_runs(conn: Connection, repo: Repo, hits: Tally) -> int:
    """Only runs that could have shown it count: a week of green lint jobs says nothing."""
    main = repo.record.default_branch
    if not hits.recent:
        return history.commits_tested(conn, repo.id, main, QUIET_RUNS)
    last = hits.recent[0]
    names = {hit.job for hit in hits.recent if hit.pipeline == last.pipeline}
    return history.runs_since(conn, repo.id, main, (last.pipeline, names), last.at, QUIET_RUNS)


def _matches(issues: Sequence[KnownIssue], found: Sequence[Finding]) -> Iterator[tuple[int, str]]:
    return ((i.number, each.fingerprint) for i in issues for each in found if i.matches(each))


def _share(issues: Sequence[KnownIssue]) -> int:
    return min(MOST_FINDINGS, MOST_COMPARISONS // max(1, len(issues)))
