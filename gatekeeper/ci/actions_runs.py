"""Workflow runs and their jobs, as the gate's runs and executions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count, groupby

from gatekeeper.gate.runs import ACTIONS, Job, Outcome, Run, Step
from gatekeeper.github.actions import WorkflowJob, WorkflowRun

_RERUN_WINDOW = timedelta(days=30)
_MAX_ATTEMPTS = 50


def to_run(run: WorkflowRun) -> Run:
    # GitHub also lists the PRs of other repositories that use this branch as their head.
    pulls = [pull for pull in run.pull_requests if pull.base_repo_id in (None, run.repo_id)]
    # The PRs are shown as they are now, so their base says nothing about an older head's run.
    bases = {pull.base_sha for pull in pulls if pull.head_sha == run.head_sha and pull.base_sha}
    # A called or required workflow's path ends in the ref that it was taken from.
    path = run.path.partition("@")[0] or f"workflow {run.workflow_id}"
    return Run(
        provider=ACTIONS,
        pipeline=path,
        pipeline_id=str(run.workflow_id),
        title=run.name or path,
        id=str(run.id),
        sha=run.head_sha,
        outcome=run.outcome,
        created_at=run.created_at,
        started_at=run.run_started_at or run.created_at,
        attempt=run.run_attempt,
        event=run.event,
        branch=run.head_branch,
        url=run.html_url,
        head_repo_id=run.head_repo_id,
        pulls=tuple((pull.number, pull.base_ref) for pull in pulls),
        base_sha=bases.pop() if len(bases) == 1 and run.event == "pull_request" else None,
        actor=run.login,
        can_rerun=(
            run.conclusion not in ("startup_failure", "action_required")
            and run.run_attempt < _MAX_ATTEMPTS
            and datetime.now(UTC) - run.created_at < _RERUN_WINDOW
        ),
    )


def add_jobs(run: Run, listed: Sequence[WorkflowJob]) -> Run:
    """The run with the jobs that GitHub lists for all of its attempts."""
    newest = max((job.run_attempt for job in listed), default=0)
    if newest > run.attempt:
        # A rerun began between the two reads, so the run's result is out of date.
        run = replace(run, attempt=newest, outcome=Outcome.RUNNING)
    current = {_trace(job) for job in listed if job.run_attempt == run.attempt}
    jobs = (_to_job(run, job, name, _trace(job) in current) for job, name in _executions(listed))
    return replace(run, jobs=tuple(jobs))


def _executions(listed: Sequence[WorkflowJob]) -> Iterator[tuple[WorkflowJob, str]]:
    """Each job that is no copy, with a name that no other job of its attempt has.

    Without that, a namesake's pass would look like a successful rerun of a job that failed.
    """
    earlier: dict[object, list[str]] = {}
    ordered = sorted(listed, key=lambda job: (job.run_attempt, job.id))
    for _, attempt in groupby(ordered, key=lambda job: job.run_attempt):
        held: dict[str, WorkflowJob] = {}
        fresh = []
        for job in attempt:
            originals = [name for name in earlier.get(_trace(job), ()) if name not in held]
            if originals:
                held[originals[0]] = job
            else:
                fresh.append(job)
        for job in fresh:
            name = next(name for name in _numbered(job.name) if name not in held)
            held[name] = job
            if job.started_at and job.outcome.ended and job.outcome is not Outcome.SKIPPED:
                earlier.setdefault(_trace(job), []).append(name)
            yield job, name


def _trace(job: WorkflowJob) -> object:
    """What stays the same when a partial rerun copies a job under a new id."""
    return job.name, job.started_at, job.completed_at, job.conclusion


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name} (#{number})" for number in count(2))


def _to_job(run: Run, job: WorkflowJob, name: str, in_latest_attempt: bool) -> Job:
    outcome = job.outcome
    if not outcome.ended and (job.run_attempt < run.attempt or run.outcome is Outcome.CANCELLED):
        # GitHub can leave the jobs of a cancelled attempt queued for ever.
        outcome = Outcome.CANCELLED
    return Job(
        id=str(job.id),
        name=name,
        outcome=outcome,
        attempt=job.run_attempt,
        started_at=job.started_at,
        finished_at=job.completed_at,
        url=job.html_url,
        steps=tuple(Step(step.name, step.outcome) for step in job.steps),
        # A run passes over a failed job only by `continue-on-error`. A check that a step has
        # created is listed as a job with no steps, and has no bearing on its run's result.
        tolerated=(
            job.conclusion == "failure"
            and run.outcome is Outcome.PASSED
            and in_latest_attempt
            and bool(job.steps)
        ),
        check_name=job.name if name != job.name else "",
    )
