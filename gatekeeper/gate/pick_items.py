"""Judges a PR's commits: is each the change that was reviewed on main?"""

from collections.abc import Iterator
from dataclasses import replace

from gatekeeper.gate.codes import TICKED_BY_REVIEW, Code, State
from gatekeeper.gate.commits import IncompleteSource, Pick, PickReport
from gatekeeper.gate.facts import Facts
from gatekeeper.gate.policy import POLICY_PATH, Policy
from gatekeeper.gate.verdict import Clearance, Item, Reach, Remedy, Section
from gatekeeper.gate.words import count, listing, name_commits, pick_command, shorten

_READY = (Code.FAITHFUL, Code.ALREADY_PRESENT, Code.MISSING_FOLLOW_UP)
_SIGN_OFF = "have a release manager sign it off or approve the PR"
_NEXT_STEPS = {
    Code.ADAPTED: "Have a release manager read the resolution, and sign it off or approve the PR.",
    Code.ALTERED: f"Pick it again unchanged. If the difference is meant, {_SIGN_OFF}.",
    Code.RELEASE_ONLY: f"If it is a pick, redo it with git cherry-pick -x. If not, {_SIGN_OFF}.",
    Code.NOT_ON_MAIN: "Land it on main first, or have a release manager sign it off.",
    Code.REVERTED: "Drop it, or have a release manager sign it off.",
    Code.CONFLICT_MARKERS: "Resolve the conflict, or have a release manager sign the markers off.",
    Code.MISSING_FOLLOW_UP: "Pick that too, here or in the next round.",
}


def pick_items(facts: Facts, policy: Policy) -> Iterator[Item]:
    report = facts.picks
    if report.conflicts:
        yield _conflict(report, facts.ci.branch)
    for pick in report.picks:
        for item in items_of_pick(pick, facts.ci.branch):
            clearance = _cleared_on_github(item, pick, facts, policy)
            yield _ticked(item, clearance) if clearance else _with_doubt(item, facts)
        if unrequested := [each for each in pick.sources if each.sha in facts.unrequested]:
            yield replace(
                _pick_item(pick, Code.NOT_REQUESTED),
                summary=f"Nobody requested {name_commits(unrequested)} for {facts.ci.branch}.",
                next_step=f"Comment “/gatekeeper pick {facts.ci.branch}” on its PR into main, "
                "or have a release manager sign it off.",
            )
    yield from map(_incomplete, report.incomplete)


def items_of_pick(pick: Pick, branch: str) -> Iterator[Item]:
    """One item for each of a commit's codes, whether it is in a PR or has landed."""
    for code in pick.codes:
        item = replace(
            _pick_item(pick, code),
            summary=_summary(pick, code, branch),
            next_step=_NEXT_STEPS.get(code, ""),
        )
        if code is Code.MISSING_FOLLOW_UP:
            item = replace(item, command=pick_command(pick.missing_follow_ups))
        if code is Code.REVERTED:
            # A sign-off was for the reverts that its author saw.
            item = replace(item, key=":".join([item.key, *(c.sha for c in pick.reverted_by)]))
        yield replace(item, state=State.READY, remedy=None) if code in _READY else item


def _pick_item(pick: Pick, code: Code) -> Item:
    return Item(
        key=f"pick:{code}:{pick.change_id or pick.commit.sha}",
        section=Section.PICKS,
        code=code,
        state=State.BLOCKED,
        subject=f"{pick.commit.short} {shorten(pick.commit.subject, 100)}",
        summary="",
        remedy=Remedy.SIGN_OFF,
        reach=Reach.PULL,
        pick=pick,
    )


def _summary(pick: Pick, code: Code, branch: str) -> str:
    if code in (Code.ADAPTED, Code.ALTERED) and not pick.sources:
        return "This merge holds changes that neither of its parents has."
    if code is Code.RELEASE_ONLY and pick.merged_from_main:
        return f"It brings in {count(pick.merged_from_main, 'commit')} of main, not a pick of them."
    sources = name_commits(pick.sources) or listing(sha[:10] for sha in pick.unlanded) or "a commit"
    collisions = listing(conflict.path for conflict in pick.replay_conflicts)
    return {
        Code.FAITHFUL: f"It is the same change as {sources}.",
        Code.ALREADY_PRESENT: f"It changes nothing: {branch} has it already.",
        Code.MISSING_FOLLOW_UP: f"Main later fixed it, in {name_commits(pick.missing_follow_ups)}.",
        Code.ADAPTED: f"It picks {sources}, resolving a conflict in {collisions or branch}.",
        Code.ALTERED: f"It differs from a clean pick of {sources}.",
        Code.RELEASE_ONLY: "It has no source on main, so it was not reviewed there.",
        Code.NOT_ON_MAIN: f"It is picked from {sources}, which has not landed on main.",
        Code.REVERTED: f"Main has reverted its source, in {name_commits(pick.reverted_by)}.",
        Code.CONFLICT_MARKERS: f"It adds conflict markers to {listing(pick.marker_files)}.",
        Code.INCOMPLETE: "It holds only part of what its source PR landed.",
    }[code]


def _cleared_on_github(item: Item, pick: Pick, facts: Facts, policy: Policy) -> Clearance | None:
    if item.code not in TICKED_BY_REVIEW:
        return None
    for approval in facts.approvals:
        fresh = facts.rewritten_at is None or approval.at > facts.rewritten_at
        if fresh and approval.role_known and approval.commit == facts.ci.head:
            return Clearance(approval.login, "Approved this commit in a review.")
    pusher = facts.pushed_by_managers.get(pick.commit.sha)
    if pusher and item.code is Code.RELEASE_ONLY and not policy.second_person:
        return Clearance(pusher, "Pushed it as a release manager.")
    return None


def _with_doubt(item: Item, facts: Facts) -> Item:
    unknown = listing(each.login for each in facts.approvals if not each.role_known)
    if not (unknown and item.code in TICKED_BY_REVIEW):
        return item
    doubt = (
        f"The approval by {unknown} does not count, as this token may not read roles. "
        f"Use one with write access, or name the managers in {POLICY_PATH}."
    )
    return replace(item, next_step=f"{doubt} {item.next_step}")


def _ticked(item: Item, clearance: Clearance) -> Item:
    return replace(item, state=State.READY, next_step="", cleared_by=(clearance,))


def _conflict(report: PickReport, branch: str) -> Item:
    needed, paths = report.prerequisites, [conflict.path for conflict in report.conflicts]
    next_step = f"Rebase it onto {branch}, and resolve the conflict."
    if needed.commits:
        next_step = f"Pick {name_commits(needed.commits)} first: replay shows that it then applies."
    elif needed.cut_short:
        next_step += " The search for a missing earlier commit was cut short."
    if needed.blamed:
        next_step += f" On main, it builds on {name_commits(needed.blamed)}."
    return Item(
        key="conflict",
        section=Section.PICKS,
        code=Code.CONFLICT,
        state=State.BLOCKED,
        subject=listing(paths),
        summary=f"The PR does not merge into the tip of {branch}: "
        f"it conflicts in {count(len(paths), 'file')}.",
        next_step=next_step,
        conflicts=report.conflicts,
        prerequisites=needed,
        command=needed.command,
    )


def _incomplete(source: IncompleteSource) -> Item:
    name = f"#{source.number}" if source.number else "The list of picks"
    return Item(
        key=":".join([f"incomplete:{source.number}", *(each.sha for each in source.missing)]),
        section=Section.PICKS,
        code=Code.INCOMPLETE,
        state=State.BLOCKED,
        subject=name,
        summary=f"{name} includes {name_commits(source.missing)}, which this PR lacks.",
        next_step="Pick the rest, or have a release manager sign it off.",
        remedy=Remedy.SIGN_OFF,
        reach=Reach.PULL,
        command=pick_command(source.missing),
    )
