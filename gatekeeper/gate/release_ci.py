"""CI on a release's own commit. It has no base to be compared with, so nothing is excused."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from gatekeeper.gate.codes import Code
from gatekeeper.gate.executions import run_ref
from gatekeeper.gate.expectations import not_started_items
from gatekeeper.gate.facts import CiFacts, Origin
from gatekeeper.gate.pipeline_items import pipeline_items
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.verdict import Item, Remedy

_FIX = "Fix it on the branch, get a rerun to pass, or have a release manager waive it."
_START = "Start it on this commit, or waive it for this commit."
_FOR_DRAFT = "The PR that tested this tree skipped it, as a draft."
_TEST_TREE = "Open an empty PR, so that CI tests this very tree, or waive it for this commit."


def release_ci_items(
    ci: CiFacts, skip_marker: str | None, policy: Policy, now: datetime
) -> Iterator[Item]:
    elsewhere = {run_ref(run): run.sha for run in ci.runs if run.sha != ci.head}
    for item in pipeline_items(ci, policy, now):
        if item.run in elsewhere:
            item = replace(item, ran_on=elsewhere[item.run])
        if item.code is Code.UNTESTED and item.cause.startswith("draft:"):
            item = replace(item, summary=_FOR_DRAFT, next_step=_TEST_TREE)
        yield _as_failure(item, ci.branch) if item.code is Code.NEW_FAILURE else item
    absent = [_as_absent(item) for item in not_started_items(ci, policy, now)]
    if absent and skip_marker:
        summary = f"The commit's message says “{skip_marker}”, so it was not started."
        # No deadline is waited out for what will never come.
        overdue = not_started_items(ci, policy, datetime.max.replace(tzinfo=now.tzinfo))
        absent = [
            replace(_as_absent(item), code=Code.CI_SKIPPED, summary=summary, cause="ci_skipped")
            for item in overdue
        ]
    yield from absent


def _as_failure(item: Item, branch: str) -> Item:
    if not item.job_id:
        return item
    uncompared = f" There is no recent run on {branch} to compare it with."
    return replace(item, summary=item.summary.removesuffix(uncompared), next_step=_FIX)


def _as_absent(item: Item) -> Item:
    if item.key.startswith(f"expected:{Origin.LEARNED}:"):
        # Dismissing it here must not dismiss it for PRs, which it may still test.
        summary = item.summary.replace("all recent PRs", "the last commits")
        return replace(item, key=f"release:{item.key}", summary=summary)
    is_overdue = item.changes_at is None and item.remedy is Remedy.WAIVER
    way_out = _TEST_TREE if item.key == "expected:anything" else _START
    return replace(item, next_step=way_out) if is_overdue else item
