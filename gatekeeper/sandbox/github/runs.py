"""A workflow run: its attempts, its jobs, and GitHub's rules for rerunning it."""

from __future__ import annotations

import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from io import BytesIO
from typing import TYPE_CHECKING

from gatekeeper.sandbox.github import views
from gatekeeper.sandbox.github.accounts import User
from gatekeeper.sandbox.github.changing import atomic
from gatekeeper.sandbox.github.checks import PASSING, Suite
from gatekeeper.sandbox.github.errors import Refused
from gatekeeper.sandbox.github.git import Commit
from gatekeeper.sandbox.github.jobs import STEPS, Job, Planned

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.actions import Workflow
    from gatekeeper.sandbox.github.pulls import PullRequest
    from gatekeeper.sandbox.github.repository import Repository

RERUN_WINDOW = timedelta(days=30)
MAX_RERUNS = 50


@dataclass(eq=False)
class Attempt:
    number: int
    actor: User
    started_at: datetime
    updated_at: datetime
    status: str = "queued"
    conclusion: str | None = None
    jobs: dict[str, Job] = field(default_factory=dict)


@dataclass(eq=False)
class Artifact:
    id: int
    name: str
    archive: bytes
    at: datetime
    expired: bool = False


class Run(Suite):
    """On GitHub every workflow run has a check suite of its own, so here they are one."""

    def __init__(
        self,
        repo: Repository,
        workflow: Workflow,
        sha: str,
        branch: str,
        event: str,
        by: str,
        plan: dict[str, Planned],
        pull: PullRequest | None,
        merge: str | None,
    ) -> None:
        repo.tick()
        self.github = repo.github
        super().__init__(repo, sha, self.github.app_named("github-actions"), branch)
        workflow.run_count += 1
        self.number = workflow.run_count
        self.workflow = workflow
        self.event = event
        self.pull = pull
        self.checked_out: Commit = repo.git.commit(merge or sha)
        self.attempts = [Attempt(1, self.github.add_user(by), self.created_at, self.created_at)]
        self.artifacts: list[Artifact] = []
        self.rerun_requests = 0
        self.on_rerun: Callable[[Run], object] | None = None
        self._plan = plan
        self._is_settling = False

    @property
    def html_url(self) -> str:
        return f"{self.repo.html_url}/actions/runs/{self.id}"

    @property
    def attempt(self) -> int:
        return len(self.attempts)

    @property
    def status(self) -> str:
        return self.attempts[-1].status

    @property
    def conclusion(self) -> str | None:
        return self.attempts[-1].conclusion

    @property
    def jobs(self) -> list[Job]:
        """The latest attempt's jobs. One that waits for others appears once they have ended."""
        return list(self.attempts[-1].jobs.values())

    @atomic
    def job(self, name: str) -> Job:
        """A job of the latest attempt. Asking for one that still waits starts it."""
        if name not in self._plan:
            raise KeyError(f"{self.workflow.name} has no job {name!r}, only {list(self._plan)}.")
        return self.attempts[-1].jobs.get(name) or self._start(name)

    @atomic
    def add_job(self, name: str, steps: Iterable[str] | None = None) -> Job:
        self._plan[name] = Planned(steps=tuple(steps or STEPS))
        self._set("in_progress", None)
        return self._start(name)

    @atomic
    def finish(self, failing: Mapping[str, str | bytes] | None = None) -> Run:
        """Fail the jobs named, each with its log, and pass all others that are unfinished."""
        failing = failing or {}
        if unknown := failing.keys() - self._plan.keys():
            raise KeyError(f"{self.workflow.name} has no job {unknown}, only {list(self._plan)}.")
        while unfinished := [job for job in self.jobs if job.status != "completed"]:
            for job in unfinished:
                if job.name in failing:
                    job.fail(failing[job.name])
                else:
                    job.succeed()
        self.settle()
        return self

    @atomic
    def cancel(self, superseded: bool = False, log: str = "") -> None:
        group = f"{self.workflow.name}-{self.branch}"
        reason = f"Canceling since a higher priority waiting request for {group} exists"
        while unfinished := [job for job in self.jobs if job.status != "completed"]:
            for job in unfinished:
                job.cancel(reason if superseded else None, log)

    @atomic
    def fail_to_start(self, conclusion: str = "startup_failure") -> None:
        """End as a broken workflow file does: with no job and no check run."""
        for job in self.jobs:
            self.runs.remove(job)
            del self.repo.checks.runs[job.id]
        self.attempts[-1].jobs.clear()
        self._set("completed", conclusion)

    @atomic
    def approve(self) -> None:
        if self.conclusion != "action_required":
            raise Refused(403, "This workflow run is not waiting for approval")
        self._begin()

    @atomic
    def add_artifact(
        self, name: str, files: Mapping[str, str | bytes], job: str | None = None
    ) -> Artifact:
        """The log of `job` then names the artifact, as actions/upload-artifact would."""
        artifact = Artifact(self.github.next_id(), name, zipped(files), self.repo.now())
        self.artifacts.append(artifact)
        if job:
            self.job(job).uploads += (artifact.id,)
        return artifact

    @atomic
    def rerun(self, failed_only: bool = True, job: str | None = None, by: str = "developer") -> Run:
        """Begin a new attempt. Jobs that it leaves out are copied, with new ids and old times."""
        previous = self.jobs
        failed = {each.name for each in previous if each.conclusion not in PASSING}
        chosen = {job} if job else failed if failed_only else set(self._plan)
        self._allow_rerun(chosen)
        while more := {n for n, p in self._plan.items() if chosen & set(p.needs)} - chosen:
            chosen |= more
        now = self.repo.tick()
        self.attempts.append(Attempt(self.attempt + 1, self.github.add_user(by), now, now))
        for kept in previous:
            if kept.name not in chosen:
                self._add(replace(kept, id=self.github.next_id(), attempt=self.attempt))
        self._begin()
        if react := self.on_rerun or self.repo.on_rerun:
            react(self)
        return self

    def request(self, needs_approval: bool) -> None:
        self._announce_run("requested")
        if needs_approval:
            self._set("completed", "action_required")
        else:
            self._begin()

    def settle(self) -> None:
        """Start or skip the jobs whose turn has come, and end the run after its last job."""
        attempt = self.attempts[-1]
        self.updated_at = attempt.updated_at = self.repo.now()
        if self._is_settling:
            return
        self._is_settling = True
        while len(attempt.jobs) < len(self._plan) and self._release_next():
            pass
        self._is_settling = False
        if attempt.jobs and all(job.conclusion for job in reversed(attempt.jobs.values())):
            seen = {job.conclusion for job in self.jobs}
            order = ("failure", "timed_out", "cancelled", "success")
            self._set("completed", next((each for each in order if each in seen), "skipped"))

    def announce_job(self, job: Job) -> None:
        by = self.attempts[-1].actor.login
        self.repo.emit("workflow_job", job.status, by, lambda: {"workflow_job": views.job(job)})

    def _allow_rerun(self, chosen: set[str]) -> None:
        if self.status != "completed":
            raise Refused(403, "This workflow is already running")
        if self.github.now() - self.created_at > RERUN_WINDOW:
            raise Refused(
                403, "Unable to retry this workflow run because it was created over a month ago"
            )
        if not chosen or not self.jobs or self.attempt > MAX_RERUNS:
            raise Refused(403, "This workflow run cannot be retried")

    def _begin(self) -> None:
        self._set("in_progress", None)
        self.settle()

    def _release_next(self) -> bool:
        jobs, count = self.attempts[-1].jobs, len(self.attempts[-1].jobs)
        for name, planned in self._plan.items():
            results = [jobs[need].conclusion if need in jobs else None for need in planned.needs]
            if name not in jobs and all(results):
                job = self._start(name)
                if not planned.always and any(result != "success" for result in results):
                    job.skip()
        return len(jobs) > count

    def _start(self, name: str) -> Job:
        identity = self.github.next_id(), self, name, self.repo.now(), "in_progress"
        return self._add(
            Job(*identity, run=self, attempt=self.attempt, steps=self._plan[name].steps)
        )

    def _add(self, job: Job) -> Job:
        self.attempts[-1].jobs[job.name] = job
        self.adopt(job)
        return job

    def _set(self, status: str, conclusion: str | None) -> None:
        attempt = self.attempts[-1]
        if (attempt.status, attempt.conclusion) == (status, conclusion):
            return
        attempt.status, attempt.conclusion = status, conclusion
        self.updated_at = attempt.updated_at = self.repo.tick() if conclusion else self.repo.now()
        self._announce_run(status)
        if status == "completed":
            self.announce("completed", attempt.actor.login)

    def _announce_run(self, action: str) -> None:
        def details() -> views.Json:
            workflow = views.workflow(self.repo, self.workflow)
            return {"workflow": workflow, "workflow_run": views.run(self)}

        self.repo.emit("workflow_run", action, self.attempts[-1].actor.login, details)


def zipped(files: Mapping[str, str | bytes]) -> bytes:
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return buffer.getvalue()
