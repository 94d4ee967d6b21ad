"""Judges the commits that have landed on a release branch."""

from collections.abc import Iterator
from dataclasses import replace

from gatekeeper.gate.codes import TICKED_BY_REVIEW, Code, State
from gatekeeper.gate.commits import Pick
from gatekeeper.gate.pick_items import items_of_pick
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.release_facts import Arrival, ReleaseFacts
from gatekeeper.gate.verdict import Clearance, Item, Reach, Remedy, Section
from gatekeeper.gate.waivers import apply_waivers

_SIGN_OFF = "have a release manager sign it off."
_NEXT_STEPS = {
    Code.ADAPTED: f"Once they have read the resolution, {_SIGN_OFF}",
    Code.ALTERED: f"Revert it and pick it again as it is. If the difference is meant, {_SIGN_OFF}",
    Code.RELEASE_ONLY: f"Once they have read it, {_SIGN_OFF}",
    Code.REVERTED: f"Revert it here too, or {_SIGN_OFF}",
    Code.UNREADABLE: f"Once they have read it, {_SIGN_OFF}",
}


def landed_items(facts: ReleaseFacts, policy: Policy) -> Iterator[tuple[Item, str]]:
    """Each with its owner. Follow-ups are left to the ledger, from which they can be picked."""
    for pick in facts.survey.doubtful:
        arrival = facts.arrivals.get(pick.commit.sha)
        # Main can revert a source at any time. All else was settled by the gate, or has shipped.
        is_settled = arrival is None or arrival.passed_gate
        for item in _items(pick, facts.ci.branch):
            if item.open and (item.code is Code.REVERTED or not is_settled):
                item = _described(item, pick, arrival, facts.repository_url)
                arrival = arrival or Arrival()
                yield _cleared(item, arrival, facts, policy), arrival.login


def _items(pick: Pick, branch: str) -> Iterator[Item]:
    if Code.UNREADABLE not in pick.codes:
        yield from items_of_pick(pick, branch)
        return
    yield Item(
        key=f"pick:{Code.UNREADABLE}:{pick.commit.sha}",
        section=Section.PICKS,
        code=Code.UNREADABLE,
        state=State.BLOCKED,
        subject=pick.commit.short,
        summary=f"It can't be compared with its source. {pick.difference}",
        remedy=Remedy.SIGN_OFF,
    )


def _described(item: Item, pick: Pick, arrival: Arrival | None, repository_url: str) -> Item:
    summary = item.summary
    if arrival and item.code is not Code.REVERTED:
        summary += (
            f" It came with #{arrival.pull}, which the gate is not known to have passed."
            if arrival.pull
            else " It was pushed straight to the branch."
        )
    return replace(
        item,
        summary=summary,
        next_step=_NEXT_STEPS.get(item.code, item.next_step),
        url=f"{repository_url}/commit/{pick.commit.sha}",
        reach=Reach.RELEASE,
    )


def _cleared(item: Item, arrival: Arrival, facts: ReleaseFacts, policy: Policy) -> Item:
    clearance = arrival.approval if item.code in TICKED_BY_REVIEW else None
    is_own_work = item.code is Code.RELEASE_ONLY and arrival.pushed_by_manager
    if is_own_work and not policy.second_person:
        clearance = Clearance(arrival.login, "Pushed it as a release manager.")
    if clearance:
        return replace(item, state=State.READY, next_step="", cleared_by=(clearance,))
    # The key stands for the change itself, so a sign-off on a PR that held it counts too.
    sign_offs = [each for each in facts.waivers if each.remedy is Remedy.SIGN_OFF]
    return apply_waivers([item], sign_offs, facts.ci.head, facts.now)[0]
