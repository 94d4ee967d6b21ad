"""What the gate asks of a CI provider."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.findings import LogRule
from gatekeeper.gate.runs import Evidence, Job, Outcome, Run


class RerunRefused(GatekeeperError):
    """The provider certainly did not start the rerun."""


class RerunNotSent(RerunRefused):
    """It was out of reach or rate-limited. Nothing started, and it is worth asking again."""

    def __init__(self, message: str, retry_after: float | None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@dataclass(frozen=True, slots=True)
class Report:
    """GitHub's copy of an outside result: one check run or commit status. It is untrusted."""

    id: str
    name: str
    sha: str
    outcome: Outcome
    started_at: datetime
    finished_at: datetime | None = None
    url: str = ""
    description: str = ""
    # The reporting App's slug and id. A commit status has neither.
    app: str = ""
    app_id: int | None = None
    external_id: str = ""
    annotation_count: int = 0


class Provider(Protocol):
    """Any method but `claims` may raise `Unavailable`, with the cause."""

    name: str

    def claims(self, report: Report) -> bool:
        """Whether the report is this provider's. Makes no request."""

    def runs(self, sha: str, reports: Sequence[Report]) -> list[Run]:
        """The runs behind the claimed reports of one commit, superseded ones included."""

    def read(self, run: Run, job: Job, rules: Sequence[LogRule]) -> Evidence:
        """The log and test reports of a job that has ended."""

    def branch_runs(self, run: Run, branch: str, since: datetime) -> list[Run]:
        """The same pipeline's runs on a branch's own commits, newest first, without jobs."""

    def with_jobs(self, run: Run) -> Run:
        """A run from `branch_runs`, with the jobs of all its attempts."""

    def rerun(self, run: Run, jobs: Sequence[Job]) -> None:
        """Run these jobs of an ended run again, with one request that is never repeated.

        Raises `RerunRefused` if nothing started, and `Unavailable` if that is uncertain.
        """


class OutsideProvider(Provider, Protocol):
    def copies(self, reports: Sequence[Report]) -> list[Run]:
        """The runs as GitHub shows them, named as `runs` would name them. Makes no request."""
