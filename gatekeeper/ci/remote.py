"""What the adapters of outside providers share: trust, fallback to GitHub's copy, and reading."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from typing import ClassVar, TypeVar

from gatekeeper import logs
from gatekeeper.ci.copies import (
    COPY,
    copied_job,
    standing,
    went_wrong,
    without_stale_placeholders,
)
from gatekeeper.ci.http import Client, Missing, TooLarge
from gatekeeper.ci.provider import Report, RerunRefused
from gatekeeper.ci.sites import Address, Site
from gatekeeper.errors import Unavailable
from gatekeeper.gate.findings import LogRule, Reading
from gatekeeper.gate.runs import Evidence, Job, Outcome, Run

PARALLEL_REQUESTS = 8
MAX_BRANCH_RUNS = 50
MAX_TEST_FAILURES = 1000

Item = TypeVar("Item")
Result = TypeVar("Result")


class Foreign(Unavailable):
    """A link leads to a build of another repository or commit."""


@dataclass(frozen=True, slots=True)
class Link:
    """Where a URL leads on a configured site."""

    client: Client
    # What is asked about in one go: a build, a job or a project, as suits the provider.
    subject: tuple[str, ...]
    build: str = ""


@dataclass(frozen=True, slots=True)
class Sources:
    """What a provider holds about one job's failure. Logs and tests are fetched when iterated."""

    log: Iterable[bytes] | None = None
    # Each failed test's name and error.
    tests: Iterable[tuple[str, str]] = ()
    # What the provider itself says went wrong.
    messages: Sequence[str] = ()
    public: bool = False


class RemoteProvider(ABC):
    """A `Provider` that asks configured sites about the builds that GitHub's reports link to."""

    name: str
    title: ClassVar[str]
    prefix: ClassVar[str]
    default_url: ClassVar[str] = ""

    def __init__(self, sites: Sequence[Site], repository: str) -> None:
        self.repository = repository
        deepest_first = sorted(sites, key=lambda site: -len(site.url.path))
        self.clients = [self.connect(site) for site in deepest_first]

    @abstractmethod
    def connect(self, site: Site) -> Client:
        """A client for the site's API. Makes no request."""

    @abstractmethod
    def check(self, client: Client) -> None:
        """Raise `Unavailable` unless the site answers and accepts the token."""

    @abstractmethod
    def locate(self, url: str) -> Link | None:
        """Where the URL leads, if to a configured site. A run's id is such a URL."""

    @abstractmethod
    def copy(self, reports: Sequence[Report]) -> list[Run]:
        """The runs that one group of reports shows, named as `ask` would name them."""

    @abstractmethod
    def ask(self, link: Link, sha: str, reports: Sequence[Report]) -> list[Run]:
        """The site's account of one group of reports. Raises `Foreign` if it is not of `sha`."""

    @abstractmethod
    def sources(self, link: Link, run: Run, job: Job) -> Sources: ...

    @abstractmethod
    def list_branch(self, link: Link, run: Run, branch: str, since: datetime) -> list[Run]: ...

    @abstractmethod
    def prepare_rerun(self, link: Link, run: Run, jobs: Sequence[Job]) -> Callable[[], None]:
        """The one request that reruns these jobs, ready to be sent."""

    def groups(self, reports: Sequence[Report]) -> Iterable[Sequence[Report]]:
        def subject(report: Report) -> Hashable:
            link = self.locate(report.url)
            return (link.client, link.subject) if link else report.name

        return grouped(reports, subject).values()

    def is_own(self, report: Report) -> bool:
        """Whether the provider itself made the report, which can then lag behind a retry."""
        return False

    def claims(self, report: Report) -> bool:
        return self.locate(report.url) is not None

    def runs(self, sha: str, reports: Sequence[Report]) -> list[Run]:
        newest = standing(reports)
        found = in_parallel(lambda some: self._group_runs(sha, some, newest), self.groups(reports))
        same = grouped((run for group in found for run in group), lambda run: run.id)
        runs = [_merged(accounts) for accounts in same.values()]
        verdicts = [each for each in newest if went_wrong(each.outcome) and not self.is_own(each)]
        runs = [self._with_verdicts(run, verdicts) for run in runs]
        return without_stale_placeholders(sorted(runs, key=lambda run: run.started_at))

    def _group_runs(
        self, sha: str, reports: Sequence[Report], newest: Sequence[Report]
    ) -> list[Run]:
        link = next(filter(None, (self.locate(report.url) for report in reports)), None)
        if link is None:
            return self.copy(reports)
        try:
            return [_named(run, reports) for run in self.ask(link, sha, reports)]
        except Unavailable as error:
            replaced = not any(report in newest for report in reports)
            if replaced and isinstance(error, Missing | Foreign):
                return []
            # Builds are discarded as they age, and what GitHub recorded of them still holds.
            gone = isinstance(error, Missing)
            return [
                run if gone and run.outcome.ended else replace(run, problem=str(error))
                for run in self.copy(reports)
            ]

    def _with_verdicts(self, run: Run, failures: Sequence[Report]) -> Run:
        """Keep failures that a passing build reported separately, as a coverage script does."""
        link = self.locate(run.url)
        if run.outcome is not Outcome.PASSED or link is None:
            return run
        jobs = [
            copied_job(report, report.name, run.attempt)
            for report in failures
            if report.name != run.pipeline and self.locate(report.url) == link
        ]
        return replace(run, outcome=Outcome.FAILED, jobs=(*run.jobs, *jobs)) if jobs else run

    def read(self, run: Run, job: Job, rules: Sequence[LogRule]) -> Evidence:
        link = self.locate(run.id)
        if link is None or job.id.startswith(COPY):
            return self._out_of_reach(run)
        if job.started_at is None and job.outcome is Outcome.CANCELLED:
            return Evidence(reading=Reading())
        public = link.client.site.public
        try:
            sources = self.sources(link, run, job)
        except Unavailable as error:
            return Evidence(problem=str(error), retry=True, private=not public)
        return replace(
            _evidence(self.title, sources, rules),
            timed_out=job.outcome is Outcome.TIMED_OUT,
            private=not (public or sources.public),
        )

    def _out_of_reach(self, run: Run) -> Evidence:
        if run.problem:
            return Evidence(problem=run.problem, retry=True)
        if self.locate(run.url):
            return Evidence(
                problem=f"{self.title} has no log for this result: the build was discarded, "
                "is hidden from the token, or does not record this commit.",
                retry=True,
            )
        return Evidence(
            problem=f"The log is on a site of {self.title} that is not configured. "
            f"Set {self.prefix}_URL and {self.prefix}_TOKEN to have it read."
        )

    def branch_runs(self, run: Run, branch: str, since: datetime) -> list[Run]:
        link = self.locate(run.id)
        if link is None:
            return []
        runs = self.list_branch(link, run, branch, since)
        recent = [replace(each, jobs=()) for each in runs if each.created_at >= since]
        return sorted(recent, key=lambda each: each.created_at, reverse=True)

    def with_jobs(self, run: Run) -> Run:
        link = self.locate(run.id)
        if link is None:
            return run
        try:
            return replace(self._refreshed(link, run), branch=run.branch)
        except Missing:
            return run

    def _refreshed(self, link: Link, run: Run) -> Run:
        for fresh in self.ask(link, run.sha, ()):
            if fresh.id == run.id:
                return fresh
        raise Missing(f"{self.title} no longer has this build.")

    def rerun(self, run: Run, jobs: Sequence[Job]) -> None:
        link = self.locate(run.id)
        if link is None or not run.can_rerun:
            raise RerunRefused(f"Gatekeeper cannot rerun this build. Rerun it on {self.title}.")
        try:
            fresh = self._refreshed(link, run)
            if not fresh.outcome.ended or fresh.attempt != run.attempt:
                raise RerunRefused(f"{self.title} is running it, or has rerun it already.")
            send = self.prepare_rerun(link, fresh, jobs)
        except Unavailable as error:
            raise RerunRefused(f"No rerun was sent: {error}") from error
        send()

    def below_sites(self, address: Address | None) -> Iterator[tuple[Client, tuple[str, ...]]]:
        """Each configured site that the address is under, with the rest of its path."""
        for client in self.clients:
            if address and (path := address.below(client.site.url)) is not None:
                yield client, path

    def foreign(self, sha: str) -> Foreign:
        return Foreign(
            f"The result links to a build on {self.title} that is not of {self.repository} "
            f"at {sha[:10]}, so it is not believed. Run the pipeline again on this commit."
        )

    def linked_builds(
        self, link: Link, reports: Sequence[Report], fetch: Callable[[str], Result | None]
    ) -> list[Result]:
        """Fetch each linked build. A gone or foreign one matters only if its report stands."""

        def builds(some: Iterable[Report]) -> list[str]:
            links = filter(None, (self.locate(report.url) for report in some))
            return list(dict.fromkeys(each.build for each in links if each.build))

        needed = builds(standing(reports)) if reports else [link.build]
        found = []
        for build in dict.fromkeys(needed + builds(reports)):
            try:
                if (result := fetch(build)) is not None:
                    found.append(result)
            except (Missing, Foreign):
                if build in needed:
                    raise
        return found


def _named(run: Run, reports: Sequence[Report]) -> Run:
    """The run, with the names and the App under which GitHub knows it."""
    of_jobs = {job.check_name for job in run.jobs}
    names = dict.fromkeys([*run.check_names, *(r.name for r in reports if r.name not in of_jobs)])
    app_id = next((report.app_id for report in reports if report.app_id), None)
    return replace(run, check_names=tuple(names), app_id=app_id)


def _merged(accounts: Sequence[Run]) -> Run:
    """One run, where reports of different names led to it."""
    names = dict.fromkeys(name for run in accounts for name in run.check_names)
    app_id = next((run.app_id for run in accounts if run.app_id), None)
    return replace(accounts[0], check_names=tuple(names), app_id=app_id)


def _evidence(title: str, sources: Sources, rules: Sequence[LogRule]) -> Evidence:
    notes = logs.read_notes(sources.messages)
    if sources.log is None:
        return Evidence(problem=f"{title} has no log for this job.", retry=True, notes=notes)
    troubles: list[Unavailable] = []
    size = 0

    def chunks(log: Iterable[bytes]) -> Iterator[bytes]:
        nonlocal size
        for chunk in _until_trouble(log, troubles):
            size += len(chunk)
            yield chunk

    reading = logs.read_log(chunks(sources.log), rules)
    if not size:
        cause = troubles[0] if troubles else f"{title} sent an empty one."
        return Evidence(problem=f"The log cannot be read: {cause}", retry=True, notes=notes)
    if tests := list(_until_trouble(sources.tests, troubles)):
        reading = logs.combine(reading, logs.read_test_failures(tests))
    if not troubles:
        return Evidence(reading=reading, notes=notes)
    problem = f"The log and test report were not read whole: {troubles[0]}"
    retry = not isinstance(troubles[0], TooLarge)
    return Evidence(replace(reading, partial=problem), problem, retry, notes)


def _until_trouble(items: Iterable[Item], troubles: list[Unavailable]) -> Iterator[Item]:
    try:
        yield from items
    except Unavailable as error:
        troubles.append(error)


def too_many_failures() -> TooLarge:
    return TooLarge(f"{MAX_TEST_FAILURES} tests or more failed.")


def grouped(items: Iterable[Item], key: Callable[[Item], Result]) -> dict[Result, list[Item]]:
    groups: dict[Result, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        return list(pool.map(function, items))
