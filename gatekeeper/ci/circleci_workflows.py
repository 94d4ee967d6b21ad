"""CircleCI's replies, and the outcomes that they stand for."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Generic, TypeVar

import yaml
from pydantic import AliasChoices, AwareDatetime, Field, RootModel

from gatekeeper.ci.copies import worst
from gatekeeper.ci.replies import Reply
from gatekeeper.gate.runs import Outcome, Step

# A status that is not listed counts as running, which is never green.
STATUSES = {
    "success": Outcome.PASSED,
    "failed": Outcome.FAILED,
    "error": Outcome.FAILED,
    "unauthorized": Outcome.FAILED,
    "timedout": Outcome.TIMED_OUT,
    "on_hold": Outcome.NEEDS_APPROVAL,
    "canceled": Outcome.CANCELLED,
    # CircleCI's own fault, which leaves the job untested and often leaves no log.
    "infrastructure_fail": Outcome.CANCELLED,
    "terminated-unknown": Outcome.CANCELLED,
    "retried": Outcome.CANCELLED,
    "not_run": Outcome.CANCELLED,
}

Item = TypeVar("Item")


class Page(Reply, Generic[Item]):
    items: list[Item]
    next_page_token: str = ""


class Identified(Reply):
    id: str


class JobDetails(Reply):
    pipeline: Identified


class Source(Reply):
    """What a pipeline built. The fields' names depend on how CircleCI is connected to GitHub."""

    commit: str = Field("", validation_alias=AliasChoices("revision", "checkout_sha"))
    branch: str = ""
    repository: str = Field(
        "", validation_alias=AliasChoices("target_repository_url", "repo_url", "checkout_url")
    )


class Triggers(Reply):
    git: Source = Source()
    github_app: Source = Source()


class Pipeline(Reply):
    id: str
    number: int
    created_at: AwareDatetime
    vcs: Source = Source()
    trigger_parameters: Triggers = Triggers()

    @property
    def source(self) -> Source:
        sources = (self.vcs, self.trigger_parameters.git, self.trigger_parameters.github_app)
        return next((each for each in sources if each.commit and each.repository), Source())


class WorkflowJob(Reply):
    id: str
    name: str
    status: str
    job_number: int | None = None
    started_at: AwareDatetime | None = None
    stopped_at: AwareDatetime | None = None


class Workflow(Reply):
    id: str
    name: str
    status: str
    pipeline_id: str
    created_at: AwareDatetime

    @property
    def outcome(self) -> Outcome:
        return STATUSES.get(self.status, Outcome.RUNNING)

    def outcome_of(self, job: WorkflowJob) -> Outcome:
        if job.status in ("blocked", "not_run"):
            # It waits for another job, and shares the workflow's fate.
            if not self.outcome.ended:
                return self.outcome
            return Outcome.SKIPPED if self.outcome is Outcome.PASSED else Outcome.CANCELLED
        outcome = STATUSES.get(job.status, Outcome.RUNNING)
        return Outcome.CANCELLED if self.outcome.ended and not outcome.ended else outcome


class Action(Reply):
    """One step on one of a job's parallel machines."""

    index: int
    step: int
    status: str = ""
    has_output: bool = False
    truncated: bool = False
    output_url: str = ""

    @property
    def outcome(self) -> Outcome:
        return STATUSES.get(self.status, Outcome.RUNNING)


class BuildStep(Reply):
    name: str
    actions: tuple[Action, ...] = ()


class Build(Reply):
    """A job in the older API, which alone has its steps."""

    oss: bool = False
    steps: tuple[BuildStep, ...] = ()

    def outcomes(self, planned: Sequence[str]) -> tuple[Step, ...]:
        """CircleCI lists only the steps that ran. The other planned ones were skipped."""
        ran = [Step(step.name, worst(each.outcome for each in step.actions)) for step in self.steps]
        skipped = Counter(planned) - Counter(step.name.strip() for step in self.steps)
        return (*ran, *(Step(name, Outcome.SKIPPED) for name in skipped))


class Config(Reply):
    compiled: str = ""

    @cached_property
    def _document(self) -> object:
        try:
            return yaml.load(self.compiled, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError):
            return None

    def commands(self, job: str) -> list[str]:
        """The names of a job's `run` steps. One without a name goes by its command."""
        steps = _inside(self._document, "jobs", job, "steps")
        runs = [_inside(step, "run") for step in steps] if isinstance(steps, list) else []
        names = (_inside(run, "name") or _inside(run, "command") or run for run in runs)
        return [name.strip() for name in names if isinstance(name, str)]


def _inside(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


class Message(Reply):
    message: str = ""


class Output(RootModel[list[Message]]):
    pass


class Test(Reply):
    classname: str = ""
    name: str = ""
    result: str
    message: str = ""
