"""A build and its jobs, as a test or the demo drives them. Each stand-in shows them its own way."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Literal
from uuid import uuid4

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.pulls import PullRequest
    from gatekeeper.sandbox.providers.site import StandIn

# A blocked job never ran because another failed; a skipped one was skipped by its own condition.
State = Literal[
    "running", "held", "passed", "failed", "timed_out", "cancelled", "skipped", "blocked"
]
STEPS = ("Checkout", "Build", "Test")


@dataclass(eq=False)
class Job:
    """One attempt of a job."""

    name: str
    number: int
    started: datetime
    attempt: int = 1
    id: str = field(default_factory=lambda: str(uuid4()))
    state: State = "running"
    finished: datetime | None = None
    log: str = ""
    step: str = STEPS[-1]
    tests: Mapping[str, str] = field(default_factory=dict)
    errors: tuple[str, ...] = ()
    tolerated: bool = False

    @property
    def ran(self) -> bool:
        return self.state not in ("held", "skipped", "blocked")

    @property
    def went_wrong(self) -> bool:
        return self.state in ("failed", "timed_out", "cancelled", "blocked") and not self.tolerated

    def steps(self) -> list[tuple[str, State]]:
        names = STEPS if self.step in STEPS else (*STEPS[:-1], self.step, STEPS[-1])
        stop = names.index(self.step)
        later: State = "passed" if self.state == "passed" else "skipped"
        return [
            (name, "passed" if place < stop else self.state if place == stop else later)
            for place, name in enumerate(names)
        ]


class Build:
    def __init__(
        self,
        ci: StandIn,
        pipeline: str,
        jobs: Iterable[str],
        pull: PullRequest | None,
        branch: str,
        sha: str,
        rerun_of: Build | None = None,
    ) -> None:
        self.ci = ci
        self.pipeline = pipeline
        self.pull = pull
        self.branch = branch
        self.sha = sha
        self.rerun_of = rerun_of
        self.repository = ci.repo.full_name
        self.base = pull.base if pull else ""
        self.base_sha = ci.repo.tip(pull.base) if pull else ""
        self.id = str(uuid4())
        self.number = ci.next_number()
        self.created = self.changed = ci.now()
        self.crashed: str | None = None
        # Every attempt of every job, oldest first.
        self.attempts = [Job(name, ci.next_number(), ci.now()) for name in jobs]

    @property
    def jobs(self) -> dict[str, Job]:
        return {job.name: job for job in self.attempts}

    @property
    def state(self) -> State:
        if self.crashed is not None:
            return "failed"
        states = {job.state for job in self.jobs.values() if not job.tolerated}
        if "timed_out" in states:
            states.add("failed")
        worst_first: tuple[State, ...] = ("running", "held", "failed", "cancelled")
        return next((state for state in worst_first if state in states), "passed")

    @property
    def finished(self) -> datetime | None:
        return None if self.state in ("running", "held") else self.changed

    def succeed(self, job: str, log: str = "") -> None:
        self.jobs[job].log = log or self.jobs[job].log
        self._set(job, "passed")

    def fail(
        self,
        job: str,
        log: str,
        *,
        step: str = STEPS[-1],
        tests: Mapping[str, str] | None = None,
        errors: Iterable[str] = (),
        tolerated: bool = False,
    ) -> None:
        """`tests` maps failed tests to their errors. Azure shows `errors` as annotations."""
        failed = self.jobs[job]
        failed.log, failed.step, failed.tests = log, step, tests or {}
        failed.errors, failed.tolerated = tuple(errors), tolerated
        self._set(job, "failed")

    def time_out(self, job: str, log: str) -> None:
        self.jobs[job].log = log
        self._set(job, "timed_out")

    def cancel(self, job: str) -> None:
        self.jobs[job].log = "The job was stopped.\n"
        self._set(job, "cancelled")

    def skip(self, job: str) -> None:
        self._set(job, "skipped")

    def block(self, job: str) -> None:
        self._set(job, "blocked")

    def hold(self, job: str) -> None:
        self._set(job, "held")

    def finish(self) -> None:
        """Pass whatever has not ended."""
        for job in self.jobs.values():
            if job.finished is None:
                self.succeed(job.name)

    def crash(self, message: str) -> None:
        """Fail with no failed job, as when the pipeline's file is invalid."""
        self.attempts = [job for job in self.attempts if job.finished]
        self.crashed, self.changed = message, self.ci.now()
        self.ci.tell_github(self, [])

    def retry(self, jobs: Iterable[Job]) -> None:
        """Start another attempt of these jobs within this build."""
        self.crashed, self.changed = None, self.ci.now()
        again = [Job(j.name, self.ci.next_number(), self.changed, j.attempt + 1) for j in jobs]
        self.attempts += again
        self.ci.tell_github(self, again)

    def _set(self, name: str, state: State) -> None:
        job = self.jobs[name]
        self.changed = self.ci.now()
        job.state, job.finished = state, None if state == "held" else self.changed
        self.ci.tell_github(self, [job])
