"""Every CI result of one repository, whichever provider it comes from."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from gatekeeper.ci.actions import ActionsProvider
from gatekeeper.ci.actions_runs import to_run
from gatekeeper.ci.as_of import run_at
from gatekeeper.ci.provider import OutsideProvider, Provider, Report, RerunRefused
from gatekeeper.ci.reported import ReportedProvider, check_report, status_report
from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.gate.findings import LogRule
from gatekeeper.gate.grouping import grouped
from gatekeeper.gate.runs import ACTIONS, Evidence, Job, JobKey, Outcome, Run
from gatekeeper.github.checks import CHECK_NAME, CheckSuite
from gatekeeper.github.errors import Refused
from gatekeeper.github.parallel import in_parallel
from gatekeeper.github.repos import RepoApi

log = logging.getLogger(__name__)


class Results:
    """Make one for each judgement, since it remembers listings. Its threads may share it."""

    def __init__(
        self,
        repo: RepoApi,
        outside: Sequence[OutsideProvider] = (),
        own_app_id: int | None = None,
        as_of: datetime | None = None,
    ) -> None:
        """With `as_of`, every run is shown as it stood at that moment."""
        # The jobs of which a log was wanted, and is gone.
        self.gone: set[JobKey] = set()
        self._as_of = as_of
        self._as_listed: dict[tuple[str, str], Run] = {}
        self._repo = repo
        self._own_app_id = own_app_id
        self._actions = ActionsProvider(repo)
        self._reported = ReportedProvider(repo, self._reports_on)
        self._outside = outside
        everyone: list[Provider] = [self._actions, *outside, self._reported]
        self._providers = {provider.name: provider for provider in everyone}
        self._reports: dict[str, list[Report]] = {}

    def runs_on(self, sha: str, is_wanted: Callable[[str], bool] = lambda _: True) -> list[Run]:
        """Everything that has reported on a commit, but for Gatekeeper's own check.

        `is_wanted` chooses among Actions workflows by path, which saves listing the others' jobs.
        """
        workflow_runs, reports = self._list(sha, is_wanted)
        claimed = grouped(reports, self._owner)
        found = in_parallel(lambda owner: self._runs_of(owner, sha, claimed[owner]), claimed)
        return self._then(workflow_runs + [run for runs in found for run in runs])

    def read(self, run: Run, job: Job, rules: Sequence[LogRule] = ()) -> Evidence:
        """What a job's log and reports say. A provider's trouble becomes the `problem`."""
        try:
            evidence = self._provider(run).read(run, job, rules)
        except Exception as error:
            evidence = Evidence(problem=_cause(run.provider, error), retry=True)
        if job.outcome is Outcome.PASSED:
            return evidence
        if evidence.gone:
            self.gone.add(run.key(job))
        has_notes = evidence.notes.findings or run.provider in (ACTIONS, self._reported.name)
        if evidence.reading is not None or has_notes:
            return evidence
        try:
            return replace(evidence, notes=self._reported.notes(run, job))
        except GatekeeperError:
            return replace(evidence, retry=True)

    def branch_runs(self, run: Run, branch: str, since: datetime) -> list[Run]:
        """The same pipeline's runs on a branch's own commits, newest first, without jobs."""
        with _refusals_as_outages():
            return self._then(self._provider(run).branch_runs(run, branch, since))

    def recent_runs(self, run: Run, since: datetime) -> list[Run]:
        """The same Actions workflow's last runs on any branch or PR, newest first, without jobs."""
        with _refusals_as_outages():
            listed = self._actions.recent_runs(run, since) if run.provider == ACTIONS else []
        return self._then(listed)

    def workflow_runs(self, branch: str, since: datetime) -> list[Run]:
        """Every Actions workflow's runs on a branch's own commits, newest first, without jobs."""
        with _refusals_as_outages():
            return self._then(self._actions.branch_runs(None, branch, since))

    def with_jobs(self, run: Run) -> Run:
        with _refusals_as_outages():
            whole = self._provider(run).with_jobs(self._as_listed.get((run.provider, run.id), run))
        return run_at(whole, self._as_of) if self._as_of else whole

    def rerun(self, run: Run, jobs: Sequence[Job]) -> None:
        """Raises `RerunRefused` if nothing started, and `Unavailable` if that is uncertain."""
        if run.provider not in self._providers:
            raise RerunRefused(_not_set_up(run))
        self._provider(run).rerun(run, jobs)

    def _then(self, runs: list[Run]) -> list[Run]:
        if self._as_of is None:
            return runs
        self._as_listed.update({(run.provider, run.id): run for run in runs})
        return [run_at(run, self._as_of) for run in runs if run.created_at <= self._as_of]

    def _provider(self, run: Run) -> Provider:
        if run.provider not in self._providers:
            raise Unavailable(_not_set_up(run))
        return self._providers[run.provider]

    def _list(self, sha: str, is_wanted: Callable[[str], bool]) -> tuple[list[Run], list[Report]]:
        checks = self._repo.checks
        with _refusals_as_outages(), ThreadPoolExecutor() as pool:
            suites, statuses = pool.submit(checks.suites, sha), pool.submit(checks.statuses, sha)
            listed = self._actions.listed(sha)
            wanted = [each for each in listed if is_wanted(to_run(each).pipeline)]
            by_id: dict[int | None, CheckSuite] = {each.id: each for each in suites.result()}
            runs = in_parallel(
                lambda run: self._actions.whole(run, by_id.get(run.check_suite_id)), wanted
            )
            run_of = {each.check_suite_id: run for each, run in zip(wanted, runs, strict=True)}
            unwanted = {each.check_suite_id for each in listed} - run_of.keys()
            found = in_parallel(
                lambda suite: self._checks(sha, suite, run_of.get(suite.id)),
                (suite for suite in by_id.values() if suite.id not in unwanted),
            )
            reports = [report for of_suite in found for report in of_suite]
            reports += [status_report(status, sha) for status in statuses.result()]
        self._reports[sha] = reports
        return runs, reports

    def _checks(self, sha: str, suite: CheckSuite, run: Run | None) -> list[Report]:
        """A suite's checks, other than our own and those that are known as the jobs of `run`."""
        if self._own_app_id is not None and suite.app_id == self._own_app_id:
            return []
        jobs = {job.name: job.check_name or job.name for job in run.jobs} if run else {}
        # Steps can add checks of their own to a run's suite, and then the count shows it.
        if suite.run_count is not None and suite.run_count <= len(jobs):
            return []
        if run and not run.outcome.ended:
            return []
        known = set(jobs.values())
        if run is None and self._own_app_id is None:
            known.add(CHECK_NAME)
        checks = self._repo.checks.in_suite(suite.id)
        wanted = (check for check in checks if check.head_sha == sha and check.name not in known)
        return [check_report(check, suite) for check in wanted]

    def _reports_on(self, sha: str) -> list[Report]:
        return self._reports[sha] if sha in self._reports else self._list(sha, lambda _: True)[1]

    def _owner(self, report: Report) -> OutsideProvider | None:
        return next((each for each in self._outside if each.claims(report)), None)

    def _runs_of(
        self, owner: OutsideProvider | None, sha: str, reports: Sequence[Report]
    ) -> list[Run]:
        """The provider's account of its reports, or else GitHub's copy under the same names."""
        if owner is None:
            return self._reported.runs(sha, reports)
        try:
            return owner.runs(sha, reports) or self._reported.runs(sha, reports)
        except Exception as error:
            cause = _cause(owner.name, error)
        # What passed is in no doubt, and what still runs is awaited anyway.
        return [
            replace(run, problem=cause)
            if run.outcome.ended and run.outcome not in (Outcome.PASSED, Outcome.SKIPPED)
            else run
            for run in owner.copies(reports)
        ]


@contextmanager
def _refusals_as_outages() -> Iterator[None]:
    try:
        yield
    except Refused as error:
        raise Unavailable(f"The CI results cannot be listed. {error}") from error


def _cause(provider: str, error: Exception) -> str:
    if isinstance(error, GatekeeperError):
        return str(error)
    # One adapter's bug must not keep the other pipelines from being judged.
    log.error("The adapter for %s failed", provider, exc_info=error)
    return f"Reading {provider} failed with {type(error).__name__}. See the service's log."


def _not_set_up(run: Run) -> str:
    return f"{run.provider} is no longer set up here. Restore its settings."
