"""What CI providers report, in one shape for all of them."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from gatekeeper.gate.findings import Reading

ACTIONS = "github-actions"
# Any other check or status, known only from what GitHub holds.
REPORTED = "reported"
PULL_EVENTS = ("pull_request", "pull_request_target")


class Outcome(StrEnum):
    RUNNING = "running"
    NEEDS_APPROVAL = "needs_approval"
    PASSED = "passed"
    SKIPPED = "skipped"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    CANCELLED = "cancelled"

    @property
    def ended(self) -> bool:
        return self not in (Outcome.RUNNING, Outcome.NEEDS_APPROVAL)

    @property
    def failed(self) -> bool:
        return self in (Outcome.FAILED, Outcome.TIMED_OUT)

    @property
    def went_wrong(self) -> bool:
        return self.failed or self is Outcome.CANCELLED


class JobKey(NamedTuple):
    """Identifies a job across commits. A name alone never does."""

    provider: str
    pipeline: str
    name: str


@dataclass(frozen=True, slots=True)
class Step:
    name: str
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class Evidence:
    """Why one execution of a job failed or was cancelled, as far as that could be read."""

    # From the log and the test reports. None if they are out of reach; `problem` then says why.
    reading: Reading | None = None
    problem: str | None = None
    # Whether the problem may pass, as an outage does and an expired log does not.
    retry: bool = False
    # From the check's annotations or description: good to diagnose, never to excuse.
    notes: Reading = field(default_factory=Reading)
    # A hang that the provider records as a cancellation.
    timed_out: bool = False
    # From a CI that is not public, so its text must stay off public checks and pages.
    private: bool = False
    # Its provider says that it has no such log, as when it has expired.
    gone: bool = False


@dataclass(frozen=True, slots=True)
class Job:
    """One execution of a job. A copy that a partial rerun carried over is not another."""

    # Unique within its provider and repository; another execution has another id.
    id: str
    name: str
    outcome: Outcome
    attempt: int = 1
    started_at: datetime | None = None
    finished_at: datetime | None = None
    url: str = ""
    steps: tuple[Step, ...] = ()
    # The provider says that its pipeline is set to tolerate this failure.
    tolerated: bool = False
    # The name of its check or status on GitHub, where that is not `name`.
    check_name: str = ""
    evidence: Evidence | None = None


@dataclass(frozen=True, slots=True)
class Run:
    """One run of a pipeline on one commit, with the jobs of all its attempts, oldest first."""

    provider: str
    # The same on every commit and branch: for Actions, the workflow file's path.
    pipeline: str
    # What people call the pipeline.
    title: str
    id: str
    sha: str
    outcome: Outcome
    created_at: datetime
    # When its latest attempt started.
    started_at: datetime
    jobs: tuple[Job, ...] = ()
    attempt: int = 1
    event: str = ""
    branch: str = ""
    url: str = ""
    # The repository or fork that has `branch`, where the provider says so.
    head_repo_id: int | None = None
    # The PRs that the provider ties it to, each with its base branch if known. Empty for forks.
    pulls: tuple[tuple[int, str], ...] = ()
    # The base branch's commit that the PR was merged onto for this run, where that is known.
    base_sha: str | None = None
    # The GitHub user whose push started it, where GitHub says so.
    actor: str = ""
    # The names of the checks and statuses on GitHub that stand for the run as a whole.
    check_names: tuple[str, ...] = ()
    # The GitHub App that reported it. None for a commit status.
    app_id: int | None = None
    can_rerun: bool = False
    # Why its provider could not be asked, if that leaves the result in doubt.
    problem: str | None = None
    # The problem is that the build was discarded before it reported a result, so it has none.
    gone: bool = False
    # The provider's own id for the pipeline, where `pipeline` is not enough to ask about it.
    pipeline_id: str = ""
    # It began while its PR was a draft, which that PR no longer is.
    for_draft: bool = False
    # It may have been for a PR with the same head into another base, so it replaces no other run.
    contested: bool = False

    def key(self, job: Job) -> JobKey:
        return JobKey(self.provider, self.pipeline, job.name)
