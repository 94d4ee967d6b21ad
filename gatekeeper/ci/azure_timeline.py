"""Turns an Azure build's timeline, a flat list of stages, phases, jobs and tasks, into jobs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pydantic import AwareDatetime

from gatekeeper.ci.copies import distinct
from gatekeeper.ci.replies import CamelReply
from gatekeeper.gate.grouping import grouped
from gatekeeper.gate.runs import Outcome, Step

UNNAMED = "__default"
RESULTS = {
    "succeeded": Outcome.PASSED,
    "skipped": Outcome.SKIPPED,
    "canceled": Outcome.CANCELLED,
    "abandoned": Outcome.CANCELLED,
}


class Issue(CamelReply):
    type: str = ""
    message: str = ""


class Log(CamelReply):
    id: int


class Task(CamelReply):
    name: str = ""


class PreviousAttempt(CamelReply):
    timeline_id: str
    record_id: str


class Record(CamelReply):
    id: str
    parent_id: str = ""
    type: str
    name: str = ""
    identifier: str = ""
    attempt: int = 1
    order: int = 0
    state: str
    result: str = ""
    start_time: AwareDatetime | None = None
    finish_time: AwareDatetime | None = None
    log: Log | None = None
    task: Task = Task()
    issues: tuple[Issue, ...] = ()
    previous_attempts: tuple[PreviousAttempt, ...] = ()

    @property
    def errors(self) -> list[str]:
        return [issue.message for issue in self.issues if issue.type == "error"]

    @property
    def tolerated(self) -> bool:
        return self.result == "succeededWithIssues"

    @property
    def outcome(self) -> Outcome:
        if self.state != "completed":
            return Outcome.RUNNING
        outcome = RESULTS.get(self.result, Outcome.FAILED)
        if outcome.went_wrong and any("longer than the maximum time" in e for e in self.errors):
            return Outcome.TIMED_OUT
        return outcome

    @property
    def awaits_a_person(self) -> bool:
        gate = self.type in ("Checkpoint.Approval", "Checkpoint.Authorization")
        return self.state == "inProgress" and (gate or self.task.name == "ManualValidation")


@dataclass(frozen=True, slots=True)
class Execution:
    """One attempt of a job, or a phase or stage that never got as far as having jobs."""

    name: str
    record: Record
    outcome: Outcome
    tasks: tuple[Record, ...]

    @property
    def key(self) -> str:
        return f"{self.record.id}/{self.record.attempt}"

    @property
    def started(self) -> bool:
        return self.record.type == "Job" and self.record.result != "skipped"

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(Step(task.name, _step_outcome(task)) for task in self.tasks)


def _step_outcome(task: Record) -> Outcome:
    if task.tolerated:
        # The job went on, so the steps that it skips later were not held back by this one.
        return Outcome.PASSED
    never_ran = task.result == "abandoned" and task.start_time is None
    return Outcome.SKIPPED if never_ran else task.outcome


class Timeline(CamelReply):
    records: tuple[Record, ...]

    @cached_property
    def children(self) -> dict[str, list[Record]]:
        ids = {record.id for record in self.records}
        ordered = sorted(self.records, key=lambda record: (record.order, record.identifier))
        return grouped(ordered, lambda record: record.parent_id if record.parent_id in ids else "")

    @cached_property
    def on_hold(self) -> bool:
        """Whether nothing runs, and nothing will until a person approves."""
        waiting = [record for record in self.records if record.awaits_a_person]
        paused = {record.parent_id for record in waiting}
        return bool(waiting) and not any(
            record.type == "Job" and record.state == "inProgress" and record.id not in paused
            for record in self.records
        )

    def executions(self) -> list[Execution]:
        leaves = [leaf for top in self.children.get("", ()) for leaf in self._leaves(top, "", 3)]
        failures = [
            record for _, record in leaves if record.outcome.went_wrong and not record.tolerated
        ]
        return [
            self.execution(name, record, self._outcome(record, failures))
            for name, (_, record) in zip(distinct(name for name, _ in leaves), leaves, strict=True)
        ]

    def execution(self, name: str, record: Record, outcome: Outcome) -> Execution:
        tasks = (task for task in self.children.get(record.id, ()) if task.type == "Task")
        return Execution(name, record, outcome, tuple(tasks))

    def _leaves(self, record: Record, stage: str, depth: int) -> Iterator[tuple[str, Record]]:
        """The jobs under a record, named as in their checks: the stage, then the job."""
        if record.type not in ("Stage", "Phase", "Job") or not depth:
            return
        own = "" if record.name == UNNAMED else record.name
        inner_stage = own if record.type == "Stage" else stage
        children = self.children.get(record.id, ())
        below = [leaf for child in children for leaf in self._leaves(child, inner_stage, depth - 1)]
        yield from below or [(f"{stage} {own}".strip() or "Job", record)]

    def _outcome(self, record: Record, failures: list[Record]) -> Outcome:
        if record.outcome is Outcome.RUNNING and self.on_hold:
            return Outcome.NEEDS_APPROVAL
        # A timeline names no dependencies. Only a skip that came before every failure is
        # certain to be by the job's own condition.
        if record.outcome is Outcome.SKIPPED and any(
            not (record.finish_time and failure.finish_time)
            or failure.finish_time <= record.finish_time
            for failure in failures
        ):
            return Outcome.CANCELLED
        return record.outcome
