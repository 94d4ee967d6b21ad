"""CircleCI's replies, and the outcomes that they stand for."""

from typing import Generic, TypeVar

from pydantic import AwareDatetime, RootModel

from gatekeeper.ci.copies import worst
from gatekeeper.ci.replies import Reply
from gatekeeper.gate.runs import Outcome, Step

# A status that is not listed counts as running, which is never green.
STATUSES = {
    "success": Outcome.PASSED,
    "failed": Outcome.FAILED,
    "error": Outcome.FAILED,
    "infrastructure_fail": Outcome.FAILED,
    "terminated-unknown": Outcome.FAILED,
    "unauthorized": Outcome.FAILED,
    "timedout": Outcome.TIMED_OUT,
    "on_hold": Outcome.NEEDS_APPROVAL,
    "canceled": Outcome.CANCELLED,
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


class Vcs(Reply):
    revision: str = ""
    branch: str = ""
    target_repository_url: str = ""


class AppTrigger(Reply):
    """Takes the place of `vcs` in a project that CircleCI's GitHub App connects."""

    commit_sha: str = ""
    branch: str = ""
    repo_url: str = ""


class Triggers(Reply):
    github_app: AppTrigger = AppTrigger()


class Pipeline(Reply):
    id: str
    number: int
    created_at: AwareDatetime
    vcs: Vcs = Vcs()
    trigger_parameters: Triggers = Triggers()

    @property
    def commit(self) -> str:
        return self.vcs.revision or self.trigger_parameters.github_app.commit_sha

    @property
    def branch(self) -> str:
        return self.vcs.branch or self.trigger_parameters.github_app.branch

    @property
    def repository(self) -> str:
        return self.vcs.target_repository_url or self.trigger_parameters.github_app.repo_url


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

    def outcomes(self) -> tuple[Step, ...]:
        return tuple(
            Step(step.name, worst(action.outcome for action in step.actions)) for step in self.steps
        )


class Message(Reply):
    message: str = ""


class Output(RootModel[list[Message]]):
    pass


class Test(Reply):
    classname: str = ""
    name: str = ""
    result: str
    message: str = ""
