"""Which of a job's executions on one commit decides."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from gatekeeper.gate.policy import matches
from gatekeeper.gate.runs import ACTIONS, Job, JobKey, Outcome, Run
from gatekeeper.gate.verdict import RunRef
from gatekeeper.gate.workflows import Place, Workflow, WorkflowJob, names_testing, places_of
from gatekeeper.gate.workflows.names import name_pattern


@dataclass(frozen=True, slots=True)
class Execution:
    run: Run
    job: Job

    @property
    def key(self) -> JobKey:
        return self.run.key(self.job)

    @property
    def order(self) -> tuple[datetime, datetime, str, int]:
        return *run_order(self.run), self.job.attempt

    @property
    def timed_out(self) -> bool:
        evidence = self.job.evidence
        return self.job.outcome is Outcome.TIMED_OUT or bool(evidence and evidence.timed_out)

    @property
    def failed(self) -> bool:
        return self.job.outcome.failed or self.timed_out

    @property
    def cancelled(self) -> bool:
        return self.job.outcome is Outcome.CANCELLED and not self.timed_out

    @property
    def passed(self) -> bool:
        return self.job.outcome is Outcome.PASSED

    @property
    def never_began(self) -> bool:
        dropped = self.cancelled and self.run.provider == ACTIONS and not self.job.steps
        return self.job.outcome is Outcome.SKIPPED or dropped


@dataclass(frozen=True, slots=True)
class JobHistory:
    """One job's executions on one commit."""

    deciding: Execution
    # The failures that came before the deciding execution.
    failures: tuple[Execution, ...]


@dataclass(frozen=True)
class Pipeline:
    """One pipeline's runs on one commit for one event, in the order that they last started."""

    runs: tuple[Run, ...]
    # All of the commit's, by path. Empty for other CI.
    workflows: Mapping[str, Workflow]
    _places: dict[str, list[Place]] = field(default_factory=dict, compare=False)

    @property
    def latest(self) -> Run:
        return self.runs[-1]

    @property
    def workflow(self) -> Workflow | None:
        return self.workflows.get(self.latest.pipeline)

    @cached_property
    def executions(self) -> list[Execution]:
        every = (Execution(run, job) for run in self.runs for job in run.jobs)
        return sorted(every, key=lambda execution: execution.order)

    @cached_property
    def jobs(self) -> list[JobHistory]:
        # Two jobs of one attempt can share a name, and neither stands for the other.
        by_name: dict[str, dict[tuple[str, int], list[Execution]]] = {}
        for each in self.executions:
            attempts = by_name.setdefault(each.job.name, {})
            attempts.setdefault((each.run.id, each.job.attempt), []).append(each)
        histories = [
            history for attempts in by_name.values() for history in _histories(attempts.values())
        ]
        return [history for history in histories if not self._was_expanded(history.deciding)]

    def unreported(self) -> list[WorkflowJob]:
        """The workflow's jobs of which no run lists any execution."""
        seen = {self.definition(execution) for execution in self.executions}
        if self.workflow is None or None in seen:
            return []
        return [job for job in self.workflow.jobs if job not in seen]

    def definition(self, execution: Execution) -> WorkflowJob | None:
        """In the pipeline's own file, where it may only call another workflow."""
        return self.workflow.job_named(execution.job.name) if self.workflow else None

    def places(self, execution: Execution) -> list[Place]:
        name = execution.job.name
        if name not in self._places:
            self._places[name] = places_of(name, self.latest.pipeline, self.workflows)
        return self._places[name]

    def work(self, execution: Execution) -> WorkflowJob | None:
        """The definition that holds its steps, or else the last caller that is known."""
        job = next((place.job for place in reversed(self.places(execution))), None)
        if job and not (job.tests_code or job.only_on_failure) and self.is_unseen(execution):
            # A caller that is named like a chore may still test before it publishes.
            called = self.places(execution)[-1].called_name
            return replace(job, tests_code=True) if names_testing(called) else job
        return job

    def is_unseen(self, execution: Execution) -> bool:
        """Whether it is of a called workflow that can't be read, such as another repository's."""
        return any(place.called_name for place in self.places(execution)[-1:])

    def needs(self, execution: Execution, other: Execution) -> bool:
        """Whether the first job may have waited for the other. In doubt, it did."""
        shared = None
        for mine, theirs in zip(self.places(execution), self.places(other), strict=False):
            if mine.job is not theirs.job:
                return theirs.job.id in mine.workflow.upstream(mine.job)
            shared = mine
        # What the jobs of a workflow that can't be read need of each other is not known.
        return shared is None or " / " in shared.name

    def being_repeated(self, execution: Execution) -> Run | None:
        """A later run or attempt that is under way, and may yet replace this execution."""
        for run in reversed(self.runs):
            later = (*run_order(run), run.attempt) > execution.order
            if later and run.outcome is Outcome.RUNNING:
                return run
        return None

    def _was_expanded(self, placeholder: Execution) -> bool:
        """A matrix or called workflow that never starts reports one job, under its bare name."""
        if not placeholder.never_began:
            return False
        name = placeholder.job.name
        bare = placeholder.job.outcome is Outcome.SKIPPED or "${{" in name
        return any(
            other.job.name.startswith((f"{name} (", f"{name} / "))
            or (bare and self._is_cell_of(placeholder, other))
            for other in self.executions
            if other.order > placeholder.order and not other.never_began
        )

    def _is_cell_of(self, placeholder: Execution, other: Execution) -> bool:
        if self.is_unseen(placeholder):
            return matches(name_pattern(placeholder.job.name, {}), other.job.name)
        mine, theirs = ([place.job for place in self.places(e)] for e in (placeholder, other))
        return bool(mine) and mine == theirs[: len(mine)]


def run_order(run: Run) -> tuple[datetime, datetime, str]:
    return run.started_at, run.created_at, run.id.zfill(24)


def run_ref(run: Run) -> RunRef:
    return RunRef(run.provider, run.id, run.attempt)


def pipelines(runs: Iterable[Run], workflows: Mapping[str, Workflow]) -> list[Pipeline]:
    groups: dict[tuple[str, str, str, str], list[Run]] = {}
    for run in sorted(runs, key=run_order):
        apart = run.id if run.contested else ""
        group = groups.setdefault((run.provider, run.pipeline, run.event, apart), [])
        if not (group and _is_dropped_duplicate(run, group[-1])):
            group.append(run)
    return [
        Pipeline(tuple(group), workflows if provider == ACTIONS else {})
        for (provider, *_), group in sorted(groups.items())
    ]


def with_workflow_names(runs: Iterable[Run], workflows: Mapping[str, Workflow]) -> tuple[Run, ...]:
    """GitHub names a run after its `run-name`, which a PR's title or branch may fill in."""
    names = {path: each.name for path, each in workflows.items() if each.jobs}
    return tuple(
        replace(run, title=names.get(run.pipeline, run.title)) if run.provider == ACTIONS else run
        for run in runs
    )


def _is_dropped_duplicate(run: Run, earlier: Run) -> bool:
    """It was cancelled before any job began, and the earlier run had left it nothing to do."""
    began = any(not Execution(run, job).never_began for job in run.jobs)
    if began or run.provider != ACTIONS or run.outcome is not Outcome.CANCELLED:
        return False
    skipped = any(job.outcome is Outcome.SKIPPED for job in earlier.jobs)
    return earlier.outcome is Outcome.PASSED and bool(earlier.jobs) and not skipped


def _histories(attempts: Iterable[list[Execution]]) -> Iterator[JobHistory]:
    """The histories of the jobs with one name. Namesakes are paired by position, failures first."""
    worst_first = [sorted(group, key=lambda each: (each.passed, each.job.id)) for group in attempts]
    for position in range(max(map(len, worst_first))):
        yield _history([group[position] for group in worst_first if position < len(group)])


def _history(executions: Sequence[Execution]) -> JobHistory:
    deciding = executions[0]
    for later in executions[1:]:
        if _replaces(later, deciding):
            deciding = later
    earlier = executions[: executions.index(deciding)]
    return JobHistory(deciding, tuple(each for each in earlier if each.failed))


def _replaces(later: Execution, earlier: Execution) -> bool:
    if later.never_began:
        return earlier.job.outcome is Outcome.SKIPPED
    if later.cancelled:
        return not earlier.failed
    if later.passed:
        # A pass that skipped the very step that failed, or was cut short, has shown nothing.
        stopped_in = {step.name for step in earlier.job.steps if step.outcome.went_wrong}
        skipped = {step.name for step in later.job.steps if step.outcome is Outcome.SKIPPED}
        return earlier.passed or not stopped_in & skipped
    return True
