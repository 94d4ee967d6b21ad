"""Judges every pipeline that reported on a commit."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import PurePosixPath

from gatekeeper.gate.executions import Execution, JobHistory, Pipeline, pipelines
from gatekeeper.gate.facts import CiFacts
from gatekeeper.gate.job_items import JobJudge
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.run_items import run_items
from gatekeeper.gate.runs import ACTIONS, PULL_EVENTS, Job, Run
from gatekeeper.gate.verdict import Item
from gatekeeper.gate.workflows import file_names

# These wait for every other check, ours included, so waiting for them would never end.
OTHER_GATES = frozenset(
    {"tide", "kodiakhq: status", "Mergify Merge Protections", "Mergify Merge Queue"}
)
# Mergify names its checks after a project's own rules.
_MERGE_BOT = "check:mergify:"


def pipeline_items(ci: CiFacts, policy: Policy, now: datetime) -> Iterator[Item]:
    judged = judged_pipelines(ci, policy)
    files_and_titles = {(each.latest.pipeline, each.latest.title) for each in judged}
    for pipeline in judged:
        twins = [other for other in judged if _same_pipeline(pipeline, other)]
        namesakes = sum(title == pipeline.latest.title for _, title in files_and_titles)
        label = _label(pipeline.latest, by_file=namesakes > 1, by_event=len(twins) > 1)
        judge = JobJudge(pipeline, label, ci, policy, now)
        histories = judged_jobs(pipeline, policy)
        for history in histories:
            if not _run_for_pull_instead(history, twins):
                yield from judge.items(history)
        yield from judge.unlisted_items()
        yield from run_items(pipeline, histories, label, policy, now)


def judged_pipelines(ci: CiFacts, policy: Policy) -> list[Pipeline]:
    return [
        pipeline
        for pipeline in pipelines(ci.runs, ci.workflows)
        if not _pipeline_left_out(pipeline, policy)
    ]


def judged_jobs(pipeline: Pipeline, policy: Policy) -> list[JobHistory]:
    return [job for job in pipeline.jobs if not _job_left_out(pipeline, job.deciding, policy)]


def run_names(run: Run) -> list[str]:
    """What people may call a pipeline in the policy."""
    spellings = file_names(run.pipeline) if run.provider == ACTIONS else [run.pipeline]
    return [run.title, *spellings, *run.check_names]


def job_names(run: Run, job: Job) -> list[str]:
    return [job.name, job.check_name or job.name, f"{run.title} / {job.name}"]


def _pipeline_left_out(pipeline: Pipeline, policy: Policy) -> bool:
    run, workflow = pipeline.latest, pipeline.workflow
    if (workflow and workflow.waits_for_gatekeeper) or _is_other_gate(run):
        return True
    jobs = [name for each in pipeline.executions for name in job_names(each.run, each.job)]
    return policy.ignores(run_names(run)) and not policy.requires(jobs)


def _job_left_out(pipeline: Pipeline, execution: Execution, policy: Policy) -> bool:
    definition = pipeline.work(execution)
    names = [*run_names(execution.run), *job_names(execution.run, execution.job)]
    return bool(definition and definition.waits_for_gatekeeper) or policy.ignores(names)


def _is_other_gate(run: Run) -> bool:
    is_gate = run.title in OTHER_GATES or run.pipeline.startswith(_MERGE_BOT)
    return is_gate and run.provider != ACTIONS


def _same_pipeline(one: Pipeline, other: Pipeline) -> bool:
    a, b = one.latest, other.latest
    return (a.provider, a.pipeline) == (b.provider, b.pipeline)


def _label(run: Run, by_file: bool, by_event: bool) -> str:
    """The pipeline's title, with whatever tells it from another of that title."""
    details = [PurePosixPath(run.pipeline).name] if by_file and run.provider == ACTIONS else []
    if by_event and run.event != "pull_request":
        details.append(run.event)
    return f"{run.title} ({', '.join(details)})" if details else run.title


def _run_for_pull_instead(history: JobHistory, twins: list[Pipeline]) -> bool:
    """A concurrency group often cancels the push's run for the PR's, which tests more."""
    execution = history.deciding
    if execution.run.event != "push" or not (execution.cancelled or execution.never_began):
        return False
    return any(
        other.deciding.job.name == execution.job.name and not other.deciding.never_began
        for twin in twins
        if twin.latest.event in PULL_EVENTS
        for other in twin.jobs
    )
