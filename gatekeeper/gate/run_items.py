"""What a run says that none of its jobs does: it is not over, can't start, or can't be read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.deadlines import waiting_until
from gatekeeper.gate.executions import Execution, JobHistory, Pipeline, run_order, run_ref
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.runs import ACTIONS, JobKey, Outcome, Run
from gatekeeper.gate.verdict import Item, Remedy, Section


def run_items(
    pipeline: Pipeline, judged: Sequence[JobHistory], label: str, policy: Policy, now: datetime
) -> Iterator[Item]:
    deciding = [history.deciding for history in judged]
    for run in pipeline.runs:
        item = _blank_item(run, label)
        if run.problem:
            yield replace(
                item,
                summary=f"Its result is in doubt: {run.problem}",
                next_step="Gatekeeper keeps trying. Fix the cause, or waive it for this commit.",
                cause=f"unreadable:{run.problem}",
                retry=True,
            )
        elif _is_superseded(run, pipeline):
            continue
        elif run.outcome.ended:
            yield from _ended(item, run, pipeline)
        elif _may_hold_more_jobs(run, pipeline, deciding):
            yield unfinished(item, run.outcome, run.started_at, policy, now)


def unfinished(
    item: Item, outcome: Outcome, since: datetime, policy: Policy, now: datetime
) -> Item:
    if outcome is Outcome.NEEDS_APPROVAL:
        way_out = "Ask a maintainer to approve it."
        item = replace(
            item,
            code=Code.NEEDS_APPROVAL,
            summary="It is on hold until someone approves it.",
            next_step=way_out,
        )
    else:
        way_out = "Cancel and rerun it, or waive it for this commit."
        item = replace(
            item,
            code=Code.RUNNING,
            summary="It has not finished.",
            next_step="Wait for it.",
            remedy=None,
        )
    item = replace(item, cause=f"{item.code}:{item.pipeline}")
    return waiting_until(item, since + timedelta(hours=policy.deadline_hours), now, way_out)


def _blank_item(run: Run, label: str) -> Item:
    return Item(
        key=f"run:{run.provider}:{run.pipeline}:{run.event}",
        section=Section.PIPELINES,
        code=Code.UNREADABLE,
        state=State.BLOCKED,
        subject=label,
        summary="",
        url=run.url,
        remedy=Remedy.WAIVER,
        pipeline=label,
        job=JobKey(run.provider, run.pipeline, ""),
        run=run_ref(run),
        can_rerun=run.can_rerun,
    )


def _ended(item: Item, run: Run, pipeline: Pipeline) -> Iterator[Item]:
    own = [Execution(run, job) for job in run.jobs]
    standing = [job.deciding for job in pipeline.jobs if job.deciding.run is run]
    # A job that an earlier attempt left red accounts for the run's end only while it stands.
    last = [each for each in own if each.job.attempt == run.attempt] + standing
    if any(each.failed or each.cancelled for each in last):
        return
    if run.outcome.failed:
        what = "failed, though none of its jobs did" if own else "could not start"
        yield replace(
            item,
            code=Code.NEW_FAILURE,
            summary=f"The pipeline {what}.",
            next_step="Open the run to see why; an invalid pipeline file is the usual cause.",
        )
    elif run.outcome is Outcome.CANCELLED:
        yield replace(
            item,
            code=Code.UNTESTED,
            summary="The run was cancelled before all of its jobs began, and nothing replaced it.",
            next_step="Rerun it.",
        )
    elif not pipeline.executions and run is pipeline.latest:
        yield _without_jobs(item, run)


def _without_jobs(item: Item, run: Run) -> Item:
    ready = replace(item, state=State.READY, remedy=None, cause=item.pipeline)
    if run.outcome is Outcome.SKIPPED:
        return replace(ready, code=Code.SKIPPED, summary="Skipped by its own condition.")
    if run.provider != ACTIONS:
        return replace(ready, code=Code.PASSED, summary="Passed.")
    return replace(
        item,
        summary="GitHub calls the run a success, but lists none of its jobs.",
        next_step="Rerun it, or waive it for this commit.",
    )


def _is_superseded(run: Run, pipeline: Pipeline) -> bool:
    """Whether a later run does, or did, all that this one would have."""
    for later in pipeline.runs:
        if run_order(later) <= run_order(run):
            continue
        if run.outcome.ended and not later.outcome.ended:
            return True
        began = {job.name for job in later.jobs if not Execution(later, job).never_began}
        wanted = {job.name for job in run.jobs if not Execution(run, job).never_began}
        skips = any(job.outcome is Outcome.SKIPPED for job in later.jobs)
        if began and wanted <= began and not (skips and run.outcome is Outcome.RUNNING):
            return True
    return False


def _may_hold_more_jobs(run: Run, pipeline: Pipeline, judged: Sequence[Execution]) -> bool:
    """Whether an unfinished run needs an item of its own: jobs appear only as they are queued."""
    outcomes = {each.job.outcome for each in judged if each.run is run}
    if run.outcome is Outcome.NEEDS_APPROVAL and Outcome.RUNNING in outcomes:
        return Outcome.NEEDS_APPROVAL not in outcomes
    if not all(outcome.ended for outcome in outcomes):
        return False
    own = [Execution(run, job) for job in run.jobs]
    if all(each.job.outcome.ended for each in own) or not pipeline.workflow:
        return True
    # Only jobs that are left out still run, and the run may never end while they wait for us.
    seen = {definition.id for each in own if (definition := pipeline.definition(each))}
    return any(job.id not in seen for job in pipeline.workflow.jobs)
