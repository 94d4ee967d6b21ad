"""Finds the pipelines that should have reported on a commit, and have not."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.deadlines import waiting_until
from gatekeeper.gate.executions import Pipeline
from gatekeeper.gate.facts import CiFacts, Expectation, Origin
from gatekeeper.gate.pipeline_items import OTHER_GATES, job_names, judged_pipelines, run_names
from gatekeeper.gate.policy import POLICY_PATH, Policy, matches
from gatekeeper.gate.runs import ACTIONS, REPORTED, Run
from gatekeeper.gate.verdict import Item, Reach, Remedy, Section
from gatekeeper.gate.workflows import file_names, is_paperwork

_SUMMARIES = {
    Origin.WORKFLOW: "Its triggers match this commit, but it has not reported.",
    Origin.UNREAD_WORKFLOW: "It has not reported, and its file can't be read to tell if it should.",
    Origin.SHARED_BRANCH: "Its run may have been for another PR with the same head.",
    Origin.POLICY: f"{POLICY_PATH} requires it, but it has not reported.",
    Origin.BRANCH_RULE: "The branch's rules require it, but it has not reported.",
    Origin.LEARNED: "It reported on all recent PRs, but not on this one.",
    Origin.OLD_BASE: "It had not passed when the PR was retargeted, and has not run since.",
}
_WAY_OUT = "Start it, by closing and reopening the PR if need be, or waive it for this commit."
# What may well be expected in error is dismissed once, for the whole release.
_DISMISSALS = {
    Origin.LEARNED: "Start it. If it is not for this branch, have a release manager dismiss it.",
    Origin.UNREAD_WORKFLOW: "Correct the file, or have a release manager dismiss it.",
}


def not_started_items(ci: CiFacts, policy: Policy, now: datetime) -> Iterator[Item]:
    deadline = _start_deadline(ci, policy)
    missing = [each for each in ci.expected if _is_missing(each, ci, policy)]
    for expected in missing:
        dismissal = _DISMISSALS.get(expected.origin)
        item = _not_started(
            key=f"expected:{expected.origin}:{expected.name}",
            subject=expected.title,
            summary=_SUMMARIES[expected.origin],
            remedy=Remedy.SIGN_OFF if dismissal else Remedy.WAIVER,
            reach=Reach.RELEASE if dismissal else Reach.COMMIT,
        )
        yield waiting_until(item, deadline, now, dismissal or _WAY_OUT)
    if not (missing or ci.filtered_out or _anything_tests(ci, policy)):
        summary = "No pipeline that tests the code has reported on this commit."
        item = _not_started("expected:anything", "CI", summary, Remedy.WAIVER, Reach.COMMIT)
        yield waiting_until(item, deadline, now, _WAY_OUT)


def _not_started(key: str, subject: str, summary: str, remedy: Remedy, reach: Reach) -> Item:
    return Item(
        key=key,
        section=Section.PIPELINES,
        code=Code.NOT_STARTED,
        state=State.WAITING,
        subject=subject,
        summary=summary,
        next_step="Wait for it to start.",
        remedy=remedy,
        reach=reach,
        pipeline=subject,
    )


def _start_deadline(ci: CiFacts, policy: Policy) -> datetime:
    """One pipeline may start another, so the short clock runs only once all is quiet."""
    runs = [run for pipeline in judged_pipelines(ci, policy) for run in pipeline.runs]
    if not all(run.outcome.ended for run in runs):
        return ci.since + timedelta(hours=policy.deadline_hours)
    ends = [job.finished_at or run.started_at for run in runs for job in run.jobs]
    return max([ci.since, *ends]) + timedelta(minutes=policy.start_deadline_minutes)


def _is_missing(expected: Expectation, ci: CiFacts, policy: Policy) -> bool:
    if any(_meets(run, expected) for run in ci.runs):
        return False
    if expected.origin is Origin.POLICY:
        return True
    is_file = expected.origin in (Origin.WORKFLOW, Origin.UNREAD_WORKFLOW, Origin.SHARED_BRANCH)
    names = file_names(expected.name) if is_file else [expected.name]
    return not policy.ignores([expected.title, *names]) and expected.title not in OTHER_GATES


def _meets(run: Run, expected: Expectation) -> bool:
    match expected.origin:
        case Origin.WORKFLOW:
            is_it = (run.provider, run.pipeline) == (ACTIONS, expected.name)
            # A workflow that can't start is reported under whatever event found that out.
            return is_it and (run.event in expected.events or (run.outcome.failed and not run.jobs))
        case Origin.SHARED_BRANCH:
            return False
        case Origin.LEARNED | Origin.OLD_BASE | Origin.UNREAD_WORKFLOW:
            return run.pipeline == expected.name
        case Origin.POLICY:
            names = run_names(run) + [name for job in run.jobs for name in job_names(run, job)]
            return any(matches(expected.name, name) for name in names)
        case Origin.BRANCH_RULE:
            checks = [*run.check_names, *(job.check_name or job.name for job in run.jobs)]
            impostor = expected.app_id and run.app_id and run.app_id != expected.app_id
            return expected.name in checks and not impostor


def _anything_tests(ci: CiFacts, policy: Policy) -> bool:
    return any(map(_tests_code, judged_pipelines(ci, policy)))


def _tests_code(pipeline: Pipeline) -> bool:
    if pipeline.workflow:
        return pipeline.workflow.tests_code
    run = pipeline.latest
    # GitHub's own runs, such as those of CodeQL and Copilot, have no file.
    return run.event != "dynamic" and not (run.provider == REPORTED and is_paperwork(run.title))
