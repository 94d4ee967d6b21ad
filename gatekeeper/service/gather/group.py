"""Gathers the facts about a merge queue's commit."""

from dataclasses import replace
from datetime import datetime

from gatekeeper.errors import Unavailable
from gatekeeper.gate.codes import Code
from gatekeeper.gate.facts import CiFacts, GroupFacts
from gatekeeper.gate.verdict import Remedy
from gatekeeper.gate.waivers import Waiver
from gatekeeper.gate.workflows import runs_on_merge_group
from gatekeeper.service.gather.ci import (
    Change,
    expected_workflows,
    required_pipelines,
    with_evidence,
)
from gatekeeper.service.gather.neighbours import Neighbours
from gatekeeper.service.gather.people import stored_waivers
from gatekeeper.service.gather.snapshot import Checkout, Snapshot
from gatekeeper.store import groups, pulls
from gatekeeper.store.groups import GroupRecord


def gather_group(snapshot: Snapshot, group: GroupRecord, now: datetime) -> GroupFacts:
    repo = snapshot.repo
    checkout = snapshot.checkout(group.branch, commits=[group.head])
    git = checkout.history
    fork_point = git.merge_base(checkout.tip, group.head) if git.has(group.head) else None
    if fork_point is None:
        raise Unavailable("The merge queue's commit could not be fetched yet.")
    numbers = _pulls_in(checkout, group)
    with repo.database.reading() as conn:
        verdicts = pulls.verdicts_of(conn, repo.id, numbers)
    if group.pull not in verdicts:
        raise Unavailable(f"#{group.pull} has not been judged yet.")
    if [item.key for item in verdicts[group.pull].open_items] == [Code.UNREADABLE]:
        # Passing on an outage's red would throw the PR out of the queue.
        raise Unavailable(f"#{group.pull} could not be judged just now.")

    workflows = checkout.workflows(group.head)
    ci = CiFacts(
        head=group.head,
        branch=group.branch,
        since=group.created_at,
        runs=tuple(repo.results.runs_on(group.head)),
        workflows={each.path: each for each in workflows},
    )
    triggered = [
        (each, frozenset({"merge_group"}))
        for each in workflows
        if each.tests_code and runs_on_merge_group(each, group.branch)
    ]
    expected = expected_workflows(repo, ci, triggered)
    expected += required_pipelines(repo, snapshot.policy, group.branch)
    picks = [item.pick for each in verdicts.values() for item in each.items if item.pick]
    change = Change(fork_point, picks, Neighbours(checkout, group.head, group.pull, now))
    waivers = [
        carried
        for number, verdict in verdicts.items()
        for waiver in stored_waivers(repo, group.branch, number)
        if (carried := _carried_over(waiver, verdict.head, group))
    ]
    ci = with_evidence(replace(ci, expected=tuple(expected)), checkout, now, change)
    return GroupFacts(now, ci, verdicts[group.pull], tuple(dict.fromkeys(waivers)))


def _pulls_in(checkout: Checkout, group: GroupRecord) -> list[int]:
    """Its own PR, and those ahead of it in the queue."""
    with checkout.repo.database.reading() as conn:
        queued = groups.of_repo(conn, group.repo_id)
    inside = set(checkout.history.commits_between(checkout.tip, group.head))
    return sorted({group.pull} | {each.pull for each in queued if each.head in inside})


def _carried_over(waiver: Waiver, pull_head: str, group: GroupRecord) -> Waiver | None:
    """What held for a PR's head holds for its group. An override holds for its own PR's only."""
    if waiver.head is None:
        return waiver
    if waiver.head != pull_head or (waiver.remedy is Remedy.OVERRIDE and waiver.pull != group.pull):
        return None
    return replace(waiver, head=group.head)
