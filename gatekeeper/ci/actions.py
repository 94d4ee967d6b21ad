"""GitHub Actions as a CI provider."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile

from gatekeeper.ci.actions_reports import Reports, note_uploads
from gatekeeper.ci.actions_runs import add_jobs, to_run
from gatekeeper.ci.annotations import failure_messages
from gatekeeper.ci.github_reruns import refusals_as_certain
from gatekeeper.ci.provider import Report, RerunRefused
from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.gate.findings import Kind, LogRule, Reading
from gatekeeper.gate.runs import ACTIONS, Evidence, Job, Outcome, Run
from gatekeeper.github.actions import WorkflowRun
from gatekeeper.github.checks import CheckSuite
from gatekeeper.github.errors import Gone, NotFound
from gatekeeper.github.parallel import in_parallel
from gatekeeper.github.repos import RepoApi
from gatekeeper.logs import combine, read_log, read_notes

MAX_HISTORY = 300
MAX_RECENT = 100
# Runs for other events are filed under a branch's tip while they test something else.
_BRANCH_EVENTS = ("push", "schedule", "workflow_dispatch", "dynamic")
_HANG = "exceeded the maximum execution time"
# A log appears some time after its job has ended.
_LOG_DELAY = timedelta(minutes=10)


class ActionsProvider:
    name = ACTIONS

    def __init__(self, repo: RepoApi) -> None:
        self._repo = repo
        self._reports = Reports(repo.actions)

    def claims(self, report: Report) -> bool:
        """Never: its jobs are read as jobs, and a check that a workflow creates has no log."""
        return False

    def runs(self, sha: str, reports: Sequence[Report] = ()) -> list[Run]:
        return in_parallel(self.with_jobs, map(to_run, self.listed(sha)))

    def listed(self, sha: str) -> list[WorkflowRun]:
        """Oldest first."""
        try:
            return sorted(self._repo.actions.runs_on(sha), key=lambda run: run.id)
        except NotFound:
            # An Enterprise Server may have no Actions.
            return []

    def whole(self, run: WorkflowRun, suite: CheckSuite | None) -> Run:
        """With its jobs, which `suite` repeats as checks."""
        return add_jobs(to_run(run), self._repo.actions.jobs_of(run, suite))

    def with_jobs(self, run: Run) -> Run:
        return add_jobs(run, self._repo.actions.jobs(int(run.id)))

    def branch_runs(self, run: Run | None, branch: str, since: datetime) -> list[Run]:
        """With no run, those of every workflow."""
        listed = self._history(run, branch, since, MAX_HISTORY)
        return [to_run(each) for each in listed if _tests_branch(each, branch)]

    def recent_runs(self, run: Run, since: datetime) -> list[Run]:
        return [to_run(each) for each in self._history(run, None, since, MAX_RECENT)]

    def _history(
        self, run: Run | None, branch: str | None, since: datetime, most: int
    ) -> list[WorkflowRun]:
        workflow = (run.pipeline_id or run.pipeline.rpartition("/")[2]) if run else None
        listed = islice(self._repo.actions.history(workflow, branch), most)
        try:
            # A run that begins meanwhile pushes another onto the next page, where it shows again.
            recent = {each.id: each for each in takewhile(lambda r: r.created_at >= since, listed)}
        except NotFound:
            return []
        return list(recent.values())

    def read(self, run: Run, job: Job, rules: Sequence[LogRule]) -> Evidence:
        if job.outcome is Outcome.CANCELLED:
            return self._read_cancelled(run, job, rules)
        evidence = self._read_log(run, job, rules)
        is_diagnosed = evidence.reading and evidence.reading.kind is not Kind.UNKNOWN
        if is_diagnosed or job.outcome is Outcome.PASSED:
            return evidence
        # Only the annotations tell of a runner that was lost, or never came.
        try:
            return replace(evidence, notes=read_notes(self._messages(job)))
        except GatekeeperError as error:
            return replace(evidence, retry=evidence.retry or isinstance(error, Unavailable))

    def rerun(self, run: Run, jobs: Sequence[Job]) -> None:
        if not run.outcome.ended:
            raise RerunRefused(f"{run.title} has not ended. Rerun it once it has.")
        actions = self._repo.actions
        ran = [job for job in jobs if job.outcome is not Outcome.SKIPPED]
        with refusals_as_certain(run):
            if len(jobs) == len(ran) == 1 and jobs[0].attempt == run.attempt:
                actions.rerun_job(int(jobs[0].id))
            elif _has_failed_jobs(run) and all(job.outcome is not Outcome.PASSED for job in jobs):
                actions.rerun_failed_jobs(int(run.id))
            else:
                actions.rerun(int(run.id))

    def _read_cancelled(self, run: Run, job: Job, rules: Sequence[LogRule]) -> Evidence:
        """Only an annotation tells a hang from a cancellation, whose log would add nothing."""
        try:
            messages = self._messages(job)
        except GatekeeperError as error:
            return _trouble(error)
        hung = any(_HANG in message for message in messages)
        failed_first = any(step.outcome.failed for step in job.steps)
        evidence = Evidence(Reading())
        if hung or failed_first or (job.steps and not messages):
            evidence = self._read_log(run, job, rules)
        hung = hung or bool(evidence.reading and _tells_of_hang(evidence.reading))
        return replace(evidence, notes=read_notes(messages), timed_out=hung)

    def _read_log(self, run: Run, job: Job, rules: Sequence[LogRule]) -> Evidence:
        uploads: set[int] = set()
        passed = job.outcome is Outcome.PASSED
        try:
            chunks = note_uploads(self._repo.actions.log(int(job.id)), uploads)
            reading = read_log(chunks, rules, passed=passed)
        except Gone:
            return Evidence(problem="Its log has expired on GitHub.", gone=True)
        except NotFound:
            fresh = not job.finished_at or datetime.now(UTC) - job.finished_at < _LOG_DELAY
            retry = fresh and bool(job.steps)
            return Evidence(problem="GitHub has no log for it.", retry=retry, gone=True)
        except GatekeeperError as error:
            return _trouble(error)
        if passed:
            return Evidence(reading)
        try:
            reports = self._reports.of(run, job, uploads)
        except Unavailable as error:
            # The reports may hold a failure that the log does not show.
            cause = f"Its test reports could not be fetched. {error}"
            return Evidence(replace(reading, partial=cause), problem=cause, retry=True)
        return Evidence(combine(reading, *reports) if reports else reading)

    def _messages(self, job: Job) -> list[str]:
        return failure_messages(self._repo.checks, int(job.id))


def _tests_branch(run: WorkflowRun, branch: str) -> bool:
    ours = run.head_repo_id == run.repo_id
    return ours and run.head_branch == branch and run.event in _BRANCH_EVENTS


def _has_failed_jobs(run: Run) -> bool:
    latest = {job.name: job.outcome for job in run.jobs}
    return any(outcome.went_wrong for outcome in latest.values())


def _tells_of_hang(reading: Reading) -> bool:
    return any(_HANG in finding.text for finding in reading.findings)


def _trouble(error: GatekeeperError) -> Evidence:
    # A missing permission may be granted, just as an outage may end.
    return Evidence(problem=str(error), retry=True)
