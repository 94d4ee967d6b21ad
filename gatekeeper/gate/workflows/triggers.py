"""Which workflows GitHub starts for a PR, a push or a merge group."""

import re
from collections.abc import Sequence

from gatekeeper.gate.runs import PULL_EVENTS
from gatekeeper.gate.workflows.conditions import DRAFT, certain_context, event_context
from gatekeeper.gate.workflows.expressions import Context, holds
from gatekeeper.gate.workflows.model import Trigger, Workflow, WorkflowJob

_EACH_HEAD = frozenset({"opened", "synchronize"})
_SKIP_MARKER = re.compile(
    r"\[(?:skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true(?=\s*\Z)",
    re.IGNORECASE | re.MULTILINE,
)


def skips_ci(message: str) -> str | None:
    """The marker by which a commit message keeps workflows from starting."""
    marker = _SKIP_MARKER.search(message)
    return marker[0] if marker else None


def pull_events(workflow: Workflow) -> frozenset[str]:
    return frozenset(event for event in PULL_EVENTS if event in workflow.triggers)


def follows_pulls(trigger: Trigger) -> bool:
    """Without `opened` it misses a PR's first head, and without `synchronize` the others."""
    return not trigger.types or trigger.types >= _EACH_HEAD


def runs_on_pull(workflow: Workflow, base: str, changed_files: Sequence[str]) -> bool:
    return any(_starts(workflow, event, base, changed_files) for event in PULL_EVENTS)


def runs_on_push(workflow: Workflow, branch: str, changed_files: Sequence[str]) -> bool:
    return _starts(workflow, "push", branch, changed_files)


def runs_on_merge_group(workflow: Workflow, base: str) -> bool:
    return trigger_for(workflow, "merge_group", base) is not None


def filtered_out(workflow: Workflow, base: str, changed_files: Sequence[str]) -> bool:
    """Whether it tests PRs into this branch, and only its path filters keep it from this one."""
    return (
        workflow.tests_code
        and any(trigger_for(workflow, event, base) for event in PULL_EVENTS)
        and not runs_on_pull(workflow, base, changed_files)
    )


def expected_on_pull(
    merged: Sequence[Workflow],
    default_branch_workflows: Sequence[Workflow],
    base: str,
    changed_files: Sequence[str],
) -> list[Workflow]:
    """The workflows that must report on a PR. `merged` are those of the PR merged into `base`."""
    expected: dict[str, Workflow] = {}
    # `pull_request_target` reads the default branch's files, whatever the PR's base.
    for event, workflows in zip(PULL_EVENTS, (merged, default_branch_workflows), strict=True):
        for workflow in workflows:
            if workflow.tests_code and _starts(workflow, event, base, changed_files):
                expected.setdefault(workflow.path, workflow)
    return list(expected.values())


def expected_on_head_branch(workflows: Sequence[Workflow], head_branch: str) -> list[Workflow]:
    """Those that test a PR only through the pushes to its own branch.

    Path filters apply to each push, whose files are not known, so such a workflow is left out.
    """
    return [
        workflow
        for workflow in workflows
        if not pull_events(workflow)
        and runs_on_push(workflow, head_branch, ())
        and any(job.tests_code for job in jobs_that_may_run(workflow, "push", head_branch))
    ]


def trigger_for(workflow: Workflow, event: str, branch: str) -> Trigger | None:
    """The trigger by which it starts for this branch, path filters aside."""
    trigger = workflow.triggers.get(event)
    if trigger and trigger.covers(branch) and (event not in PULL_EVENTS or follows_pulls(trigger)):
        return trigger
    return None


def jobs_that_may_run(workflow: Workflow, event: str, branch: str) -> list[WorkflowJob]:
    """Those that no condition rules out, be it their own or that of a job which they need."""
    return _not_ruled_out(workflow, event_context(event, branch))


def never_runs(workflow: Workflow, job: WorkflowJob, event: str, branch: str) -> bool:
    """Whether conditions skip it for this event and branch, however the other jobs end."""
    return job not in _not_ruled_out(workflow, certain_context(event, branch))


def skips_drafts(workflow: Workflow, job: WorkflowJob, event: str, branch: str) -> bool:
    """Whether conditions skip it for a draft, be they its own or those of a job which it needs."""
    return job not in _not_ruled_out(workflow, {**certain_context(event, branch), DRAFT: True})


def _not_ruled_out(workflow: Workflow, context: Context) -> list[WorkflowJob]:
    off = {job.id for job in workflow.jobs if holds(job.condition, context) is False}
    return [
        job
        for job in workflow.jobs
        if job.id not in off
        and (not off or job.runs_after_failure or not off & workflow.upstream(job))
    ]


def _starts(workflow: Workflow, event: str, branch: str, changed_files: Sequence[str]) -> bool:
    trigger = trigger_for(workflow, event, branch)
    # GitHub filters on only the first 300 files of a diff (3,000 on github.com). A workflow that
    # it misses for that reason should still have tested the change, so every file counts here.
    return trigger is not None and (
        not trigger.paths or any(map(trigger.paths.allows, changed_files))
    )
