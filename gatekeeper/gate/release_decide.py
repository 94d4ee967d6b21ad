"""From facts to a release's readiness. Pure: the same facts and policy give the same checklist."""

from dataclasses import replace
from datetime import datetime

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.decide import verdict_of
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.pull_items import coverage_gap_items, invalid_policy_item, unreadable_item
from gatekeeper.gate.release import Release
from gatekeeper.gate.release_ci import release_ci_items
from gatekeeper.gate.release_facts import ReleaseFacts
from gatekeeper.gate.release_items import (
    is_for_another_release,
    issue_items,
    open_pull_items,
    request_items,
    step_items,
)
from gatekeeper.gate.release_picks import landed_items
from gatekeeper.gate.verdict import Section
from gatekeeper.gate.waivers import Waiver, apply_waivers


def decide_release(facts: ReleaseFacts, policy: Policy) -> Release:
    ci, now = facts.ci, facts.now
    owned = [
        *issue_items(facts),
        *landed_items(facts, policy),
        *open_pull_items(facts, policy),
        *request_items(facts),
    ]
    items = [
        *(item for item, _ in owned),
        *release_ci_items(ci, facts.skip_marker, policy, now),
        *coverage_gap_items(facts.coverage_gaps, ci.branch, policy),
        *step_items(facts, policy),
    ]
    if facts.policy_problem:
        items.append(replace(invalid_policy_item(facts.policy_problem), section=Section.RELEASE))
    # What was waived or overridden for one PR says nothing about the release.
    own_waivers = [waiver for waiver in facts.waivers if waiver.pull is None]
    verdict = verdict_of(ci.head, apply_waivers(items, own_waivers, ci.head, now))
    in_use = {each.waiver_id for item in verdict.items for each in item.cleared_by}
    return Release(
        branch=ci.branch,
        verdict=verdict,
        judged_at=now,
        # Nobody can ask a bot to act, so what it opened is up to the release managers.
        owners={item.key: owner for item, owner in owned if owner and not owner.endswith("[bot]")},
        pulls=facts.pulls,
        ledger=facts.survey.ledger,
        next_round=facts.survey.next_round,
        last_tag=facts.last_tag,
        tagged_as=facts.tagged_as,
        sources=facts.sources,
        waivers=tuple(
            replace(waiver, findings=())
            for waiver in facts.waivers
            if waiver.id in in_use or _is_since_last_tag(waiver, facts)
        ),
    )


def undecided_release(last: Release, problem: str, now: datetime) -> Release:
    """When the facts can't be gathered, what was open stays open, and nothing is green."""
    unreadable = replace(
        unreadable_item(problem),
        section=Section.RELEASE,
        subject=last.branch,
        next_step="It keeps trying. Until then, the rest of this checklist may be out of date.",
    )
    kept = (
        replace(item, changes_at=None)
        for item in last.verdict.open_items
        if (item.section, item.code) != (Section.RELEASE, Code.UNREADABLE)
    )
    verdict = verdict_of(last.verdict.head, [unreadable, *kept])
    title = verdict_of(last.verdict.head, [unreadable]).title
    verdict = replace(verdict, state=State.BLOCKED, title=title)
    return replace(last, verdict=verdict, judged_at=now, next_round=None)


def _is_since_last_tag(waiver: Waiver, facts: ReleaseFacts) -> bool:
    tag = facts.last_tag
    if tag is None:
        return True
    # What cleared the last release was given after its commit, yet belongs to it.
    if waiver.head == tag.sha or is_for_another_release(waiver.item_key, facts):
        return False
    return waiver.created_at >= tag.at
