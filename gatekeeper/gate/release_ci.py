"""CI on a release's own commit. It has no base to be compared with, so nothing is excused."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import filterfalse, takewhile

from gatekeeper.gate.codes import Code
from gatekeeper.gate.executions import run_ref
from gatekeeper.gate.expectations import not_started_items
from gatekeeper.gate.facts import CiFacts, Origin
from gatekeeper.gate.pipeline_items import pipeline_items
from gatekeeper.gate.policy import Policy, matches
from gatekeeper.gate.runs import ACTIONS, Job, Outcome, Run
from gatekeeper.gate.verdict import Item, Remedy
from gatekeeper.gate.workflows import Workflow, WorkflowJob
from gatekeeper.gate.workflows.names import name_pattern

_ASKS_US = re.compile(r"\bgatekeeper\s+release\b")
_FIX = "Fix it on the branch, get a rerun to pass, or have a release manager waive it."
_START = "Start it on this commit, or waive it for this commit."
_TEST_TREE = "Open an empty PR, so that CI tests this very tree, or waive it for this commit."


def release_ci_items(
    ci: CiFacts, skip_marker: str | None, policy: Policy, now: datetime
) -> Iterator[Item]:
    elsewhere = {run_ref(run): run.sha for run in ci.runs if run.sha != ci.head}
    for item in pipeline_items(ci, policy, now):
        if item.run in elsewhere:
            item = replace(item, ran_on=elsewhere[item.run])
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


def without_release_jobs(
    runs: Iterable[Run], workflows: Iterable[Workflow], own_run: str | None = None
) -> tuple[list[Run], list[Workflow]]:
    """Leaves out the jobs that ask whether the release is ready, and those that wait for them.

    `own_run` is the Actions run that is asking now. Its workflow is left out whole if the file does
    not show which job asks, as when a script or a called workflow does.
    """
    runs, files = list(runs), {each.path: each for each in workflows}
    waiting = {path: jobs for path, each in files.items() if (jobs := _waiting_jobs(each))}
    asking = {run.pipeline for run in runs if (run.provider, run.id) == (ACTIONS, own_run)}
    gone = asking - waiting.keys()
    gone |= {
        path
        for path, jobs in waiting.items()
        if len(jobs) == len(files[path].jobs) and not any(map(_tests_first, jobs))
    }
    kept = [
        _without(run, files[run.pipeline], waiting[run.pipeline], run.id == own_run)
        if run.provider == ACTIONS and run.pipeline in waiting
        else run
        for run in runs
        if run.provider != ACTIONS or run.pipeline not in gone
    ]
    left_out = {job for jobs in waiting.values() for job in jobs if not _tests_first(job)}
    return kept, [
        replace(each, jobs=tuple(job for job in each.jobs if job not in left_out))
        for path, each in files.items()
        if path not in gone
    ]


def _waiting_jobs(workflow: Workflow) -> list[WorkflowJob]:
    asking = {
        job.id for job in workflow.jobs if any(_ASKS_US.search(step.script) for step in job.steps)
    }
    return [job for job in workflow.jobs if asking and asking & {job.id, *workflow.upstream(job)}]


def _tests_first(job: WorkflowJob) -> bool:
    """Whether it asks, but only after testing or building something itself."""
    before = list(takewhile(lambda step: not _ASKS_US.search(step.script), job.steps))
    works = any(step.surely_tests or step.surely_builds for step in before)
    return works and len(before) < len(job.steps)


def _own_work(
    run: Run, workflow: Workflow, waiting: list[WorkflowJob], is_own: bool
) -> Iterator[Job]:
    for job in run.jobs:
        definition = workflow.job_named(job.name)
        if definition not in waiting:
            yield job
        elif definition and _tests_first(definition):
            yield _until_it_asks(job, definition, is_own)


def _until_it_asks(job: Job, definition: WorkflowJob, is_own: bool) -> Job:
    """It has passed once the steps before the one that asks have."""
    asking = next(step for step in definition.steps if _ASKS_US.search(step.script))
    pattern = name_pattern(asking.name, {})
    before = tuple(takewhile(lambda step: not matches(pattern, step.name), job.steps))
    if len(before) < len(job.steps):
        has_asked = all(step.outcome in (Outcome.PASSED, Outcome.SKIPPED) for step in before)
    else:
        # Even if its step can't be told by name, the job that is asking must not wait for itself.
        has_asked = is_own and bool(job.steps) and not job.outcome.ended
    return replace(job, outcome=Outcome.PASSED, steps=()) if has_asked else job


def _without(run: Run, workflow: Workflow, waiting: list[WorkflowJob], is_own: bool) -> Run:
    """The run as it would be without those jobs: it is over once the others are."""
    jobs = tuple(_own_work(run, workflow, waiting, is_own))
    latest: dict[str, Job] = {job.name: job for job in jobs}
    seen = [*filterfalse(_tests_first, waiting), *map(workflow.job_named, latest)]
    outcomes = {job.outcome for job in latest.values()}
    is_over = all(job in seen for job in workflow.jobs) and all(each.ended for each in outcomes)
    if not is_over or run.outcome is Outcome.PASSED:
        return replace(run, jobs=jobs)
    passed = outcomes <= {Outcome.PASSED, Outcome.SKIPPED}
    return replace(run, jobs=jobs, outcome=Outcome.PASSED if passed else Outcome.FAILED)
