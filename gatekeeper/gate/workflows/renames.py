"""Pairs the workflows and jobs of two commits, following renames."""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import TypeVar

from gatekeeper.gate.workflows.model import Workflow, WorkflowJob

_Thing = TypeVar("_Thing")
# The share of their traits that two things must have in common to be one under a new name.
_ALIKE = 0.5


def pair_workflows(old: Sequence[Workflow], new: Sequence[Workflow]) -> dict[str, Workflow]:
    """What each old path has become. A path that has no successor is left out."""
    return _pair(
        {workflow.path: workflow for workflow in old},
        {workflow.path: workflow for workflow in new},
        lambda workflow: workflow.name,
        lambda workflow: {
            trait for job in workflow.jobs for trait in (f"job {job.id}", *job_traits(job))
        },
    )


def pair_jobs(old: Sequence[WorkflowJob], new: Sequence[WorkflowJob]) -> dict[str, WorkflowJob]:
    return _pair(
        {job.id: job for job in old},
        {job.id: job for job in new},
        lambda job: job.names.template,
        job_traits,
    )


def job_traits(job: WorkflowJob) -> set[str]:
    """What it does, leaving out the checkouts and uploads that all jobs share."""
    work = (step.action or step.script for step in job.steps if step.runs_tests)
    lines = (line.strip() for text in work for line in text.split("\n"))
    return {job.calls.partition("@")[0], *lines} - {""}


def _pair(
    old: Mapping[str, _Thing],
    new: Mapping[str, _Thing],
    title: Callable[[_Thing], str],
    traits: Callable[[_Thing], Set[str]],
) -> dict[str, _Thing]:
    pairs = {key: new[key] for key in old if key in new}
    gone = {key: traits(thing) for key, thing in old.items() if key not in new}
    added = {key: traits(thing) for key, thing in new.items() if key not in old}
    candidates = [
        (title(old[before]) == title(new[after]), _likeness(had, has), before, after)
        for before, had in gone.items()
        for after, has in added.items()
    ]
    for same_title, likeness, before, after in sorted(candidates, reverse=True):
        if (same_title or likeness >= _ALIKE) and before not in pairs and after in added:
            pairs[before] = new[after]
            del added[after]
    return pairs


def _likeness(one: Set[str], other: Set[str]) -> float:
    return len(one & other) / max(len(one), len(other), 1)
