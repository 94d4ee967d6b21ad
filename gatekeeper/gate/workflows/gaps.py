"""Finds the workflows that test PRs into main but not into a release branch."""

from collections.abc import Sequence

from gatekeeper.gate.runs import PULL_EVENTS
from gatekeeper.gate.workflows.model import Trigger, Workflow, WorkflowJob
from gatekeeper.gate.workflows.renames import job_traits, pair_workflows
from gatekeeper.gate.workflows.triggers import jobs_that_may_run, runs_on_pull


def coverage_gaps(
    main: Sequence[Workflow],
    branch_workflows: Sequence[Workflow],
    default_branch: str,
    branch: str,
    changed_files: Sequence[str] = (),
) -> list[Workflow]:
    """Main's copies of them.

    One that the branch lacks may be for newer code, so its path filters must match the change.
    """
    copies = pair_workflows(main, branch_workflows)
    here = [job for workflow in branch_workflows for job in _testing(workflow, branch)]
    release_only = [
        job
        for workflow in branch_workflows
        if not _testing(workflow, default_branch)
        for job in _testing(workflow, branch)
    ]

    def is_gap(workflow: Workflow) -> bool:
        if copy := copies.get(workflow.path):
            left_out = _left_out(workflow, copy, default_branch, branch)
            called = _is_called(copy, branch_workflows, branch)
            return not called and _any_undone(left_out, release_only)
        if not runs_on_pull(workflow, default_branch, changed_files):
            return False
        from_main = _testing(workflow, branch, ("pull_request_target",))
        return _any_undone(_testing(workflow, default_branch), [*here, *from_main])

    return list(filter(is_gap, main))


def _any_undone(jobs: Sequence[WorkflowJob], others: Sequence[WorkflowJob]) -> bool:
    return any(not any(_same_work(job, other) for other in others) for job in jobs)


def _left_out(
    on_main: Workflow, copy: Workflow, default_branch: str, branch: str
) -> list[WorkflowJob]:
    for_main = _testing(on_main, default_branch)
    # `pull_request_target` reads main's file even for a PR into the branch.
    for_branch = {
        job.id
        for event, workflow in zip(PULL_EVENTS, (copy, on_main), strict=True)
        for job in _testing(workflow, branch, (event,))
    }
    if not for_main:
        return []
    # Judge by the branch's own file where it can tell, as main's has gained jobs since.
    as_cut = _testing(copy, default_branch)
    if for_branch or as_cut:
        # As where PRs into main build a few targets, and PRs into a release build them all.
        instead = [job_traits(job) for job in _testing(copy, branch) if job not in as_cut]
        return [
            job
            for job in as_cut
            if job.id not in for_branch and not any(job_traits(job) <= work for work in instead)
        ]
    return for_main


def _testing(
    workflow: Workflow, base: str, events: Sequence[str] = PULL_EVENTS
) -> list[WorkflowJob]:
    """The jobs that test ordinary PRs into `base`."""
    return [
        job
        for event in events
        if (trigger := workflow.triggers.get(event)) and _follows_code(trigger, base)
        for job in jobs_that_may_run(workflow, event, base)
        if job.tests_code
    ]


def _follows_code(trigger: Trigger, base: str) -> bool:
    """A nightly that a PR starts only by editing the workflow, or by a label, does not."""
    return (
        trigger.covers(base)
        and (not trigger.types or "synchronize" in trigger.types)
        and any(
            trigger.paths.allows(path) and not path.startswith(".github/")
            for path in trigger.paths.examples()
        )
    )


def _is_called(called: Workflow, workflows: Sequence[Workflow], branch: str) -> bool:
    return "workflow_call" in called.triggers and any(
        job.calls == f"./{called.path}"
        for workflow in workflows
        for job in _testing(workflow, branch)
    )


def _same_work(job: WorkflowJob, other: WorkflowJob) -> bool:
    return job.id == other.id and job_traits(job) <= job_traits(other)
