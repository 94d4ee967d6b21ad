"""What stands against a PR as a whole: the policy, a freeze, and what it does to its own CI."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.facts import Facts, Freeze
from gatekeeper.gate.policy import POLICY_PATH, Policy
from gatekeeper.gate.verdict import Item, Reach, Remedy, Section
from gatekeeper.gate.workflows import Removal, Workflow


def pull_items(facts: Facts, policy: Policy) -> Iterator[Item]:
    branch = facts.ci.branch
    if facts.policy_problem:
        yield invalid_policy_item(facts.policy_problem)
    if facts.freeze or policy.is_frozen(branch):
        yield _frozen(branch, facts.freeze)
    if policy.require_up_to_date and not facts.up_to_date:
        summary = f"{branch} has moved on, and the policy wants PRs tested on its tip."
        item = _blocker(Code.OUT_OF_DATE, branch, summary, f"Update this PR from {branch}.")
        yield replace(item, offers_update=True)
    yield from (_ci_changed(removal) for removal in facts.removals)
    yield from coverage_gap_items(facts.coverage_gaps, branch, policy)


def invalid_policy_item(problem: str) -> Item:
    next_step = "Correct the file on the default branch."
    return _blocker(Code.INVALID_POLICY, POLICY_PATH, problem, next_step)


def unreadable_item(problem: str) -> Item:
    summary = f"Gatekeeper could not read what it needs. {problem}"
    next_step = (
        "It keeps trying. In an emergency, a manager comments “/gatekeeper override REASON”."
    )
    return _blocker(Code.UNREADABLE, "This PR", summary, next_step)


def ci_skipped_item(marker: str) -> Item:
    item = _blocker(
        Code.CI_SKIPPED,
        "The last commit",
        f"Its message says “{marker}”, so CI will not test this PR.",
        "Push a commit without that marker, or have a release manager sign it off.",
    )
    return replace(item, section=Section.PIPELINES, remedy=Remedy.SIGN_OFF)


def coverage_gap_items(gaps: Iterable[Workflow], branch: str, policy: Policy) -> Iterator[Item]:
    for workflow in gaps:
        if policy.ignores(workflow.names):
            continue
        yield Item(
            key=f"coverage_gap:{workflow.path}",
            section=Section.PIPELINES,
            code=Code.COVERAGE_GAP,
            state=State.BLOCKED,
            subject=workflow.name,
            summary=f"{workflow.path} tests PRs into main, but not PRs into {branch}.",
            next_step=f"Make it run for {branch}, or have a manager sign it off for this release.",
            remedy=Remedy.SIGN_OFF,
            reach=Reach.RELEASE,
            cause="coverage_gap",
        )


def _frozen(branch: str, freeze: Freeze | None) -> Item:
    why = f"{freeze.author} froze it: {freeze.reason}" if freeze else f"{POLICY_PATH} freezes it."
    next_step = "Wait for the thaw, or have a release manager sign off this commit as an exception."
    return replace(_blocker(Code.FROZEN, branch, why, next_step), remedy=Remedy.SIGN_OFF)


def _ci_changed(removal: Removal) -> Item:
    file = removal.path.rpartition("/")[2]
    return Item(
        key=f"ci_changed:{removal.path}:{removal.job or ''}:{removal.how}",
        section=Section.PIPELINES,
        code=Code.CI_CHANGED,
        state=State.BLOCKED,
        subject=f"{file} / {removal.job}" if removal.job else file,
        summary=f"This PR weakens its own CI: the {'job' if removal.job else 'workflow'} "
        f"{removal.how}.",
        next_step="Restore it, or have a release manager sign it off.",
        remedy=Remedy.SIGN_OFF,
        reach=Reach.PULL,
    )


def _blocker(code: Code, subject: str, summary: str, next_step: str) -> Item:
    return Item(code.value, Section.PULL, code, State.BLOCKED, subject, summary, next_step)
