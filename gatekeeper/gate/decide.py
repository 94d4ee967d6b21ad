"""From facts to a verdict. Pure: the same facts and policy always give the same verdict."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from gatekeeper.gate.blame import with_suspects
from gatekeeper.gate.codes import Code
from gatekeeper.gate.expectations import not_started_items
from gatekeeper.gate.facts import Facts, GroupFacts
from gatekeeper.gate.pick_items import pick_items
from gatekeeper.gate.pipeline_items import pipeline_items
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.pull_items import ci_skipped_item, pull_items, unreadable_item
from gatekeeper.gate.reruns import plan_reruns
from gatekeeper.gate.rows import headline
from gatekeeper.gate.verdict import Item, Rerun, Verdict, worst
from gatekeeper.gate.waivers import Waiver, apply_waivers


def decide(facts: Facts, policy: Policy) -> Verdict:
    ci, now = facts.ci, facts.now
    items = [
        *pull_items(facts, policy),
        *pick_items(facts, policy),
        *(with_suspects(item, facts.picks.picks) for item in pipeline_items(ci, policy, now)),
        *_absent_pipelines(facts, policy),
    ]
    items = apply_waivers(items, facts.waivers, ci.head, now)
    items, reruns = plan_reruns(items, ci, facts.reruns, policy, now)
    return verdict_of(ci.head, items, reruns)


def decide_group(facts: GroupFacts, policy: Policy) -> Verdict:
    """The group's own pipelines, and whatever else stands against its PR."""
    ci, now = facts.ci, facts.now
    of_pull = (item for item in facts.pull_verdict.open_items if item.job is None)
    items = [*pipeline_items(ci, policy, now), *not_started_items(ci, policy, now)]
    items += (item for item in of_pull if item.code is not Code.NOT_STARTED)
    return verdict_of(ci.head, apply_waivers(items, facts.waivers, ci.head, now))


def undecided(head: str, problem: str, waivers: Sequence[Waiver], now: datetime) -> Verdict:
    """The verdict when the facts could not be gathered. Only an override makes it green."""
    return verdict_of(head, apply_waivers([unreadable_item(problem)], waivers, head, now))


def verdict_of(head: str, items: Iterable[Item], reruns: tuple[Rerun, ...] = ()) -> Verdict:
    ranked = tuple(sorted(items, key=lambda item: item.rank))
    return Verdict(head, worst(item.state for item in ranked), headline(ranked), ranked, reruns)


def _absent_pipelines(facts: Facts, policy: Policy) -> list[Item]:
    absent = list(not_started_items(facts.ci, policy, facts.now))
    if facts.picks.conflicts:
        # GitHub starts nothing for a PR that conflicts, and the conflict blocks it already.
        return []
    return [ci_skipped_item(facts.skip_marker)] if absent and facts.skip_marker else absent
