"""What the adapters of outside providers share: trust, fallback to GitHub's copy, and reading."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import ClassVar, TypeVar

from gatekeeper.ci.copies import (
    COPY,
    copied_job,
    oldest_first,
    standing,
    without_stale_placeholders,
    worst,
)
from gatekeeper.ci.http import Client, Missing, TooLarge
from gatekeeper.ci.provider import Report, RerunNotSent, RerunRefused
from gatekeeper.ci.sites import Address, Site
from gatekeeper.ci.sources import Sources, read_sources
from gatekeeper.errors import Unavailable
from gatekeeper.gate.findings import LogRule, Reading
from gatekeeper.gate.grouping import grouped
from gatekeeper.gate.runs import Evidence, Job, Outcome, Run
from gatekeeper.github.parallel import in_parallel

MAX_BRANCH_RUNS = 50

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

    def links_to_job(self, report: Report) -> bool:
        return False

    def claims(self, report: Report) -> bool:
        return self.locate(report.url) is not None

    def runs(self, sha: str, reports: Sequence[Report]) -> list[Run]:
        newest = standing(reports)
        found = in_parallel(lambda some: self._group_runs(sha, some, newest), self.groups(reports))
        # Reports of different names can lead to one run.
        runs = {run.id: run for group in found for run in group}.values()
        links = {report: self.locate(report.url) for report in oldest_first(reports)}
        named = (self._with_reports(run, links, newest) for run in runs)
        return without_stale_placeholders(sorted(named, key=lambda run: run.started_at))

    def copies(self, reports: Sequence[Report]) -> list[Run]:
        return [run for some in self.groups(reports) for run in self.copy(some)]

    def _group_runs(
        self, sha: str, reports: Sequence[Report], newest: Sequence[Report]
    ) -> list[Run]:
        link = next(filter(None, (self.locate(report.url) for report in reports)), None)
        if link is None:
            return self.copy(reports)
        try:
            return self.ask(link, sha, reports)
        except Unavailable as error:
            replaced = not any(report in newest for report in reports)
            if replaced and isinstance(error, Missing | Foreign):
                return []
            # Builds are discarded as they age, and what GitHub recorded of them still holds.
            gone = isinstance(error, Missing)
            return [
                run if gone and run.outcome.ended else replace(run, problem=str(error), gone=gone)
                for run in self.copy(reports)
            ]

    def _with_reports(
        self, run: Run, links: Mapping[Report, Link | None], newest: Sequence[Report]
    ) -> Run:
        """The run with its names on GitHub, and with what its scripts reported separately."""
        if run.id.startswith(COPY):
            return run
        link = self.locate(run.url)
        linked = [report for report in links if links[report] == link]
        names = tuple(dict.fromkeys([*run.check_names, *self.run_names(linked)]))
        of_jobs = {job.check_name for job in run.jobs}
        of_failures = {job.check_name for job in run.jobs if job.outcome.went_wrong}
        # Beside a build that failed, another failure is taken to be a report of the same one.
        extra = [
            copied_job(report, report.name, run.attempt)
            for report in linked
            if report in newest
            and not (report.name in names or self.is_own(report))
            and report.name not in (of_failures if report.outcome.went_wrong else of_jobs)
            and Outcome.PASSED in (run.outcome, report.outcome)
        ]
        return replace(
            run,
            outcome=worst([run.outcome, *(job.outcome for job in extra)]),
            jobs=(*run.jobs, *extra),
            check_names=names,
            app_id=next((report.app_id for report in linked if report.app_id), None),
        )

    def run_names(self, reports: Sequence[Report]) -> list[str]:
        """Which of a build's reports stand for all of it. To ignore one is to ignore the build."""
        wholes = [each for each in oldest_first(reports) if not self.links_to_job(each)]
        # Where the build's own status has a custom name, it comes before any script's.
        own = [each for each in wholes if self.is_own(each)] or wholes[:1]
        return [each.name for each in own]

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
            gone = isinstance(error, Missing)
            return Evidence(problem=str(error), retry=True, private=not public, gone=gone)
        return replace(
            read_sources(self.title, sources, rules, passed=job.outcome is Outcome.PASSED),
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
                gone=True,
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
        except (Missing, TooLarge, Foreign) as error:
            raise RerunRefused(f"No rerun was sent: {error}") from error
        except Unavailable as error:
            raise RerunNotSent(f"No rerun was sent: {error}", error.retry_after) from error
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
