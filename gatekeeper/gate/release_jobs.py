"""Leaves the jobs that ask whether a release is ready out of the answer."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import takewhile

from gatekeeper.gate.policy import matches
from gatekeeper.gate.runs import ACTIONS, Job, Outcome, Run
from gatekeeper.gate.workflows import Workflow, WorkflowJob
from gatekeeper.gate.workflows.names import name_pattern

_ASKS_US = re.compile(r"\bgatekeeper\s+release\b")
_FINE = {Outcome.PASSED, Outcome.SKIPPED}

# The jobs that wait for the answer. One that first tests or builds something itself counts up to
# its step that asks, whose name it has here. The others have None, and don't count at all.
_Waiting = Mapping[WorkflowJob | None, str | None]


def without_release_jobs(
    runs: Iterable[Run], workflows: Iterable[Workflow], own_run: str | None = None
) -> tuple[list[Run], list[Workflow]]:
    """Leaves out the jobs that ask whether the release is ready, and those that wait for them.

    `own_run` is the Actions run that is asking now. Its workflow is left out whole if the file does
    not show which job asks, as when a script or a called workflow does.
    """
    runs, files = list(runs), {each.path: each for each in workflows}
    waiting = {path: jobs for path, each in files.items() if (jobs := _waiting_jobs(each))}
    left = files | {path: _that_count(files[path], jobs) for path, jobs in waiting.items()}
    asking = {run.pipeline for run in runs if (run.provider, run.id) == (ACTIONS, own_run)}
    gone = (asking - waiting.keys()) | {path for path in waiting if not left[path].jobs}
    kept = [
        _without(run, files[run.pipeline], waiting[run.pipeline], run.id == own_run)
        if run.provider == ACTIONS and run.pipeline in waiting
        else run
        for run in runs
        if run.provider != ACTIONS or run.pipeline not in gone
    ]
    return kept, [each for path, each in left.items() if path not in gone]


def _waiting_jobs(workflow: Workflow) -> _Waiting:
    asking: dict[str, str | None] = {}
    for job in workflow.jobs:
        before = list(takewhile(lambda step: not _ASKS_US.search(step.script), job.steps))
        if len(before) < len(job.steps):
            works = any(step.surely_tests or step.surely_builds for step in before)
            asking[job.id] = job.steps[len(before)].name if works else None
    return {
        job: asking.get(job.id)
        for job in workflow.jobs
        if asking and asking.keys() & {job.id, *workflow.upstream(job)}
    }


def _that_count(workflow: Workflow, waiting: _Waiting) -> Workflow:
    jobs = (job for job in workflow.jobs if job not in waiting or waiting[job])
    return replace(workflow, jobs=tuple(jobs))


def _without(run: Run, workflow: Workflow, waiting: _Waiting, is_own: bool) -> Run:
    """The run as it would be without those jobs: it is over once the others are."""
    jobs = tuple(_own_work(run, workflow, waiting, is_own))
    latest = {job.name: job.outcome for job in jobs}
    unseen = set(_that_count(workflow, waiting).jobs).difference(map(workflow.job_named, latest))
    if unseen or not all(each.ended for each in latest.values()) or run.outcome is Outcome.PASSED:
        return replace(run, jobs=jobs)
    passed = _FINE.issuperset(latest.values())
    return replace(run, jobs=jobs, outcome=Outcome.PASSED if passed else Outcome.FAILED)


def _own_work(run: Run, workflow: Workflow, waiting: _Waiting, is_own: bool) -> Iterator[Job]:
    for job in run.jobs:
        definition = workflow.job_named(job.name)
        if definition not in waiting:
            yield job
        elif asking_step := waiting[definition]:
            yield _until(job, asking_step, is_own)


def _until(job: Job, asking_step: str, is_own: bool) -> Job:
    """It has passed once the steps before the one that asks have."""
    pattern = name_pattern(asking_step, {})
    before = tuple(takewhile(lambda step: not matches(pattern, step.name), job.steps))
    if len(before) < len(job.steps):
        has_asked = all(step.outcome in _FINE for step in before)
    else:
        # Even if its step can't be told by name, the job that is asking must not wait for itself.
        has_asked = is_own and bool(job.steps) and not job.outcome.ended
    return replace(job, outcome=Outcome.PASSED, steps=()) if has_asked else job
