"""The provider of last resort: any check or status, judged from what GitHub holds of it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from gatekeeper.ci.annotations import failure_messages
from gatekeeper.ci.provider import Report, RerunRefused
from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.findings import LogRule, Reading
from gatekeeper.gate.grouping import grouped
from gatekeeper.gate.runs import REPORTED, Evidence, Job, Run
from gatekeeper.github.checks import CheckRun, CheckSuite, Status
from gatekeeper.github.repos import RepoApi
from gatekeeper.logs import read_notes

_CHECK = "check-"
_STATUS = "status-"
_NEVER = datetime.max.replace(tzinfo=UTC)


def check_report(check: CheckRun, suite: CheckSuite) -> Report:
    return Report(
        id=f"{_CHECK}{check.id}",
        name=check.name,
        sha=check.head_sha,
        outcome=check.outcome,
        started_at=check.started_at or check.completed_at or suite.created_at or datetime.now(UTC),
        finished_at=check.completed_at if check.outcome.ended else None,
        url=_web_link(check.details_url) or _web_link(check.html_url),
        description="\n".join(filter(None, (check.title, check.summary, check.text))),
        # A deleted App leaves its checks behind, and they must not look like statuses.
        app=check.app_slug or "unknown",
        app_id=check.app_id,
        external_id=check.external_id,
        annotation_count=check.annotation_count,
    )


def status_report(status: Status, sha: str) -> Report:
    posted = status.created_at or datetime.now(UTC)
    return Report(
        id=f"{_STATUS}{status.id}",
        name=status.context,
        sha=sha,
        outcome=status.outcome,
        started_at=posted,
        finished_at=posted if status.outcome.ended else None,
        url=_web_link(status.target_url),
        description=status.description,
    )


class ReportedProvider:
    """It never fetches a report's URL, which anyone who can post a status may choose."""

    name = REPORTED

    def __init__(self, repo: RepoApi, reports_on: Callable[[str], Sequence[Report]]) -> None:
        self._repo = repo
        self._reports_on = reports_on

    def claims(self, report: Report) -> bool:
        return True

    def runs(self, sha: str, reports: Sequence[Report]) -> list[Run]:
        """One run for each name of each reporter. The reports come in the order they were made."""
        groups = grouped(reports, _pipeline)
        return [_run(pipeline, _attempts(group)) for pipeline, group in groups.items()]

    def read(self, run: Run, job: Job, rules: Sequence[LogRule]) -> Evidence:
        try:
            notes = self.notes(run, job)
        except GatekeeperError as error:
            return Evidence(problem=str(error), retry=True)
        problem = run.problem or "Its log is kept outside GitHub, by a CI that is not set up here."
        return Evidence(problem=problem, retry=bool(run.problem), notes=notes)

    def notes(self, run: Run, job: Job) -> Reading:
        """What GitHub's copy says about a job of any provider."""
        report = _report_of(job, self._reports_on(run.sha))
        if report is None:
            return Reading()
        messages = []
        if report.annotation_count:
            messages = failure_messages(self._repo.checks, int(report.id.removeprefix(_CHECK)))
        # A check's own text mostly counts its annotations, so it serves only in their absence.
        return read_notes(messages or [report.description])

    def branch_runs(self, run: Run, branch: str, since: datetime) -> list[Run]:
        """None: with no log to compare, a result on the branch could excuse nothing."""
        return []

    def with_jobs(self, run: Run) -> Run:
        return run

    def rerun(self, run: Run, jobs: Sequence[Job]) -> None:
        """GitHub lets only the App that made a check ask for it again."""
        raise RerunRefused(f"GitHub cannot rerun {run.title}. Rerun it in its own CI.")


def _web_link(url: str) -> str:
    return url if url.lower().startswith(("https://", "http://")) else ""


def _pipeline(report: Report) -> str:
    # GitHub takes contexts that differ only in case for one.
    return f"check:{report.app}:{report.name}" if report.app else f"status:{report.name.lower()}"


def _attempts(reports: Sequence[Report]) -> list[Report]:
    """One report for each execution, ending with the one that decides."""
    return _check_attempts(reports) if reports[0].app else _status_attempts(reports)


def _check_attempts(checks: Sequence[Report]) -> list[Report]:
    # An App that creates a check for each update leaves the earlier ones unfinished.
    kept = [check for check in checks[:-1] if check.outcome.ended] + [checks[-1]]
    return sorted(kept, key=lambda check: check.finished_at or _NEVER)


def _status_attempts(statuses: Sequence[Report]) -> list[Report]:
    """A status is posted anew for each update: pending, perhaps many times, and then its result."""
    attempts: list[Report] = []
    for status in statuses:
        last = attempts[-1] if attempts else None
        repeated = last and (last.outcome, last.url) == (status.outcome, status.url)
        if last and (repeated or not last.outcome.ended):
            attempts[-1] = replace(status, started_at=last.started_at)
        else:
            attempts.append(status)
    return attempts


def _run(pipeline: str, attempts: Sequence[Report]) -> Run:
    latest = attempts[-1]
    jobs = (
        Job(each.id, latest.name, each.outcome, number, each.started_at, each.finished_at, each.url)
        for number, each in enumerate(attempts, 1)
    )
    return Run(
        provider=REPORTED,
        pipeline=pipeline,
        title=latest.name,
        id=f"{latest.sha}:{pipeline}",
        sha=latest.sha,
        outcome=latest.outcome,
        created_at=min(each.started_at for each in attempts),
        started_at=latest.started_at,
        jobs=tuple(jobs),
        attempt=len(attempts),
        url=latest.url,
        check_names=(latest.name,),
        app_id=latest.app_id,
    )


def _report_of(job: Job, reports: Sequence[Report]) -> Report | None:
    """The job's own report, or else the failure under its name that ended nearest to it."""
    if own := next((report for report in reports if report.id == job.id), None):
        return own
    name = job.check_name or job.name
    failures = [each for each in reports if each.name == name and each.outcome.went_wrong]
    ended = job.finished_at or _NEVER
    return min(failures, key=lambda each: abs((each.finished_at or _NEVER) - ended), default=None)
