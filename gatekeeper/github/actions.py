"""GitHub Actions: workflows, their runs and jobs, logs, artifacts and reruns."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated

from gatekeeper.github import pages
from gatekeeper.github.checks import CheckSuite
from gatekeeper.github.models import MaybeTime, Model, NullIsEmpty, Sha, Text, Time, at, parse_all
from gatekeeper.github.outcomes import Concluding
from gatekeeper.github.paths import Subject, full_sha, segment

# A run's list of jobs can lag behind the run itself, though by far less than this.
SETTLED_AFTER = timedelta(minutes=5)


class Workflow(Model):
    id: int
    name: Text = ""
    path: str
    state: str

    @property
    def active(self) -> bool:
        # An unknown state counts as active, so that the workflow is still awaited.
        return not self.state.startswith(("disabled", "deleted"))


class LinkedPull(Model):
    """The PR as it is now, which may not be as it was when the run started."""

    number: int
    head_sha: Text = at("head.sha", "")
    base_ref: Text = at("base.ref", "")
    base_sha: Text = at("base.sha", "")
    base_repo_id: int | None = at("base.repo.id", None)


class WorkflowRun(Concluding):
    id: int
    workflow_id: int
    path: Text = ""
    name: Text = ""
    event: Text = ""
    head_sha: Sha
    head_branch: Text = ""
    run_attempt: int = 1
    check_suite_id: int | None = None
    created_at: Time
    run_started_at: MaybeTime = None
    updated_at: MaybeTime = None
    html_url: Text = ""
    # Who started the first attempt. Whoever asks for a rerun is not named here.
    login: Text = at("actor.login", "")
    repo_id: int | None = at("repository.id", None)
    head_repo_id: int | None = at("head_repository.id", None)
    pull_requests: Annotated[tuple[LinkedPull, ...], NullIsEmpty] = ()


class WorkflowStep(Concluding):
    name: Text = ""


class WorkflowJob(Concluding):
    """Its id is also that of its check run."""

    id: int
    name: str
    run_attempt: int = 1
    started_at: MaybeTime = None
    completed_at: MaybeTime = None
    html_url: Text = ""
    steps: Annotated[tuple[WorkflowStep, ...], NullIsEmpty] = ()


class Artifact(Model):
    id: int
    name: str
    size_in_bytes: int
    expired: bool = False
    created_at: MaybeTime = None


class Actions(Subject):
    def workflows(self) -> list[Workflow]:
        return pages.counted(self._http, Workflow, f"{self._root}/actions/workflows", "workflows")

    def run(self, run_id: int) -> WorkflowRun:
        return self._http.get(WorkflowRun, f"{self._root}/actions/runs/{run_id}")

    def runs_on(self, sha: str) -> list[WorkflowRun]:
        path, query = f"{self._root}/actions/runs", {"head_sha": full_sha(sha)}
        return pages.counted(self._http, WorkflowRun, path, "workflow_runs", query)

    def history(self, workflow: str | None, branch: str | None) -> Iterator[WorkflowRun]:
        """Runs of one workflow (its id or file name) or all, on one branch or all, newest first.

        There is no filter by date, since a moving date in the URL would defeat its ETag.
        """
        scope = f"/workflows/{segment(workflow)}" if workflow else ""
        path = f"{self._root}/actions{scope}/runs"
        return pages.each(self._http, WorkflowRun, path, {"branch": branch}, "workflow_runs")

    def jobs(self, run_id: int) -> list[WorkflowJob]:
        """Of every attempt, with the copies that partial reruns make."""
        path = f"{self._root}/actions/runs/{run_id}/jobs"
        return pages.counted(self._http, WorkflowJob, path, "jobs", {"filter": "all"})

    def jobs_of(self, run: WorkflowRun, suite: CheckSuite | None) -> list[WorkflowJob]:
        """`jobs`, with no request if the run ended a while ago and nothing has touched it since."""
        if not (suite and _has_settled(run, suite)):
            return self.jobs(run.id)
        state = run.model_dump_json(include={"id", "run_attempt", "conclusion", "updated_at"})
        key = f"{self._root} {state} {suite.model_dump_json()} {list(WorkflowJob.model_fields)}"
        if isinstance(known := self._http.recall(key), list):
            return parse_all(WorkflowJob, known)
        jobs = self.jobs(run.id)
        if len(jobs) >= (suite.run_count or 0) and _are_final(jobs, run):
            self._http.remember(key, jobs)
        return jobs

    def log(self, job_id: int) -> Iterator[bytes]:
        return self._http.download(f"{self._root}/actions/jobs/{job_id}/logs")

    def artifacts(self, run_id: int) -> list[Artifact]:
        path = f"{self._root}/actions/runs/{run_id}/artifacts"
        return pages.counted(self._http, Artifact, path, "artifacts")

    def artifact_zip(self, artifact_id: int) -> Iterator[bytes]:
        return self._http.download(f"{self._root}/actions/artifacts/{artifact_id}/zip")

    def rerun(self, run_id: int) -> None:
        self._http.write("POST", f"{self._root}/actions/runs/{run_id}/rerun")

    def rerun_failed_jobs(self, run_id: int) -> None:
        """Cancelled jobs, and the jobs that depend on either kind, run again too."""
        self._http.write("POST", f"{self._root}/actions/runs/{run_id}/rerun-failed-jobs")

    def rerun_job(self, job_id: int) -> None:
        """The job must belong to its run's latest attempt."""
        self._http.write("POST", f"{self._root}/actions/jobs/{job_id}/rerun")


def _has_settled(run: WorkflowRun, suite: CheckSuite) -> bool:
    if not (run.outcome.ended and suite.outcome.ended and run.updated_at and suite.updated_at):
        return False
    return max(run.updated_at, suite.updated_at) < datetime.now(UTC) - SETTLED_AFTER


def _are_final(jobs: list[WorkflowJob], run: WorkflowRun) -> bool:
    """A check that a step has created is listed as a job with no steps, and can change any time."""
    return max((job.run_attempt for job in jobs), default=0) == run.run_attempt and all(
        job.conclusion == "skipped" or (job.outcome.ended and job.steps) for job in jobs
    )
