"""Buildkite."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial

from pydantic import AwareDatetime, RootModel

from gatekeeper.ci.copies import check_names_by_job, copied_run, distinct, with_attempts
from gatekeeper.ci.http import Client
from gatekeeper.ci.provider import Report
from gatekeeper.ci.remote import MAX_BRANCH_RUNS, Link, RemoteProvider
from gatekeeper.ci.replies import Reply
from gatekeeper.ci.sites import Address, Site, names_repository
from gatekeeper.ci.sources import Sources
from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.grouping import grouped
from gatekeeper.gate.runs import Job, Outcome, Run

CLOUD_API = Address("https", "api.buildkite.com", 443)
JOB_ID = re.compile(r"(?:#|[?&]jid=)([0-9a-f-]{36})")
# A state that is not listed counts as running, which is never green.
STATES = {
    "passed": Outcome.PASSED,
    "failed": Outcome.FAILED,
    "timed_out": Outcome.TIMED_OUT,
    "blocked": Outcome.NEEDS_APPROVAL,
    "unblocked": Outcome.PASSED,
    "skipped": Outcome.SKIPPED,
    "not_run": Outcome.SKIPPED,
    "broken": Outcome.SKIPPED,
    "canceled": Outcome.CANCELLED,
    "expired": Outcome.CANCELLED,
    "waiting_failed": Outcome.CANCELLED,
    "blocked_failed": Outcome.CANCELLED,
    "unblocked_failed": Outcome.CANCELLED,
}
RETRYABLE = ("failed", "timed_out", "canceled", "expired")


class BuildJob(Reply):
    id: str
    type: str
    name: str = ""
    label: str = ""
    step_key: str = ""
    command: str = ""
    state: str = ""
    soft_failed: bool = False
    started_at: AwareDatetime | None = None
    finished_at: AwareDatetime | None = None
    retried_in_job_id: str = ""
    parallel_group_index: int | None = None

    @property
    def slug(self) -> str:
        """Its label as Buildkite spells it in a commit status."""
        label = self.name or self.label or self.step_key or self.command[:60]
        if self.parallel_group_index is not None:
            label += f" {self.parallel_group_index + 1}"
        return "-".join(re.findall(r"[^\W_]+", label.lower())) or self.type


class Pipeline(Reply):
    repository: str
    visibility: str = ""


class PullRequest(Reply):
    id: int = 0
    base: str = ""


class Original(Reply):
    number: int = 0


class Build(Reply):
    number: int
    state: str
    blocked: bool = False
    commit: str
    branch: str = ""
    created_at: AwareDatetime
    pipeline: Pipeline
    pull_request: PullRequest = PullRequest()
    rebuilt_from: Original = Original()
    jobs: tuple[BuildJob, ...] = ()

    @property
    def outcome(self) -> Outcome:
        # A build that waits at a block step calls itself passed, or running, by its settings.
        if self.blocked and self.state not in ("failed", "failing", "canceled"):
            return Outcome.NEEDS_APPROVAL
        # A skipped build is one that a later push overtook.
        if self.state == "skipped":
            return Outcome.CANCELLED
        return STATES.get(self.state, Outcome.RUNNING)

    def attempts(self) -> Iterator[tuple[str, int, BuildJob]]:
        """Each job with its name and attempt, which a retry inherits."""
        retried = {job.retried_in_job_id: job for job in self.jobs if job.retried_in_job_id}
        ids = {job.id for job in self.jobs}
        last = [j for j in self.jobs if j.type != "waiter" and j.retried_in_job_id not in ids]
        for name, job in zip(distinct(job.slug for job in last), last, strict=True):
            chain = [job]
            while earlier := retried.pop(chain[-1].id, None):
                chain.append(earlier)
            yield from ((name, number, each) for number, each in enumerate(reversed(chain), 1))

    def outcome_of(self, job: BuildJob) -> Outcome:
        outcome = STATES.get(job.state, Outcome.RUNNING)
        if job.state == "waiting" and self.outcome is Outcome.NEEDS_APPROVAL:
            return Outcome.NEEDS_APPROVAL
        if not outcome.ended and self.outcome.went_wrong and job.started_at is None:
            return Outcome.CANCELLED
        return outcome


class Builds(RootModel[list[Build]]):
    pass


class Buildkite(RemoteProvider):
    name = "buildkite"
    title = "Buildkite"
    prefix = "GATEKEEPER_BUILDKITE"

    def connect(self, site: Site) -> Client:
        if len(site.url.path) != 1:
            raise GatekeeperError(
                f"{site.variable('url')} must name one organisation, "
                "as in https://buildkite.com/acme."
            )
        if not site.token:
            raise GatekeeperError(f"{site.variable('token')} is not set: Buildkite needs one.")
        if site.api_url is None and site.url.host != "buildkite.com":
            raise GatekeeperError(f"{site.variable('api_url')} is not set: give the API's address.")
        root = (site.api_url or CLOUD_API).join("v2", "organizations", site.url.path[0])
        bearer = f"Bearer {site.token.get_secret_value()}"
        return Client(self.title, site, root, {"Authorization": bearer})

    def check(self, client: Client) -> None:
        client.get(Builds, client.root.join("builds"), {"per_page": 1, "exclude_jobs": "true"})

    def locate(self, url: str) -> Link | None:
        for client, path in self.below_sites(Address.parse(url)):
            match path:
                case (pipeline, "builds", number, *_) if number.isdecimal():
                    return Link(client, (pipeline,), number)
        return None

    def is_own(self, report: Report) -> bool:
        return report.name.startswith("buildkite/")

    def links_to_job(self, report: Report) -> bool:
        return JOB_ID.search(report.url) is not None

    def copy(self, reports: Sequence[Report]) -> list[Run]:
        runs = []
        for link, some in grouped(reports, lambda report: self.locate(report.url)).items():
            if link:
                wholes = self.run_names(some)
                jobs = {
                    each.name: each.name.rpartition("/")[2] if self.is_own(each) else each.name
                    for each in some
                    if each.name not in wholes
                }
                runs.append(copied_run(self.name, _pipeline(link), some, jobs))
        return runs

    def ask(self, link: Link, sha: str, reports: Sequence[Report]) -> list[Run]:
        query = {"commit": sha, "include_retried_jobs": "true"}
        listed = {str(b.number): b for b in link.client.get(Builds, _builds(link), query).root}

        def confirmed(number: str) -> Build:
            return self._confirm(listed.get(number) or _build(link, number), sha)

        builds = {build.number: build for build in self.linked_builds(link, reports, confirmed)}
        for build in sorted(listed.values(), key=lambda build: build.number):
            if build.rebuilt_from.number in builds:
                builds[build.number] = self._confirm(build, sha)
        contexts = check_names_by_job(reports, JOB_ID)
        return [_with_jobs(self._run(link, build), build, contexts) for build in builds.values()]

    def _confirm(self, build: Build, sha: str) -> Build:
        if build.commit != sha or not self._is_ours(build):
            raise self.foreign(sha)
        return build

    def _is_ours(self, build: Build) -> bool:
        return names_repository(build.pipeline.repository, self.repository)

    def _run(self, link: Link, build: Build) -> Run:
        url = str(link.client.site.url.join(*link.subject, "builds", build.number))
        pull = build.pull_request
        return Run(
            provider=self.name,
            pipeline=_pipeline(link),
            title=_pipeline(link),
            id=url,
            sha=build.commit,
            outcome=build.outcome,
            created_at=build.created_at,
            started_at=build.created_at,
            branch=build.branch,
            url=url,
            pulls=((pull.id, pull.base),) if pull.id and pull.base else (),
            can_rerun=True,
        )

    def sources(self, link: Link, run: Run, job: Job) -> Sources:
        build = self._confirm(_build(link, link.build), run.sha)
        public = build.pipeline.visibility == "public"
        for each in build.jobs:
            if job.id.endswith(f"#{each.id}") and each.type == "script":
                address = _builds(link).join(link.build, "jobs", each.id, "log.txt")
                return Sources(link.client.log(address), public=public)
        return Sources(public=public)

    def list_branch(self, link: Link, run: Run, branch: str, since: datetime) -> list[Run]:
        query = {
            "branch": branch,
            "created_from": since.isoformat(),
            "exclude_jobs": "true",
            "per_page": str(MAX_BRANCH_RUNS),
        }
        builds = link.client.get(Builds, _builds(link), query).root
        # A fork's PR can come from a branch of the same name.
        own = (build for build in builds if self._is_ours(build) and not build.pull_request.id)
        return [self._run(link, build) for build in own]

    def prepare_rerun(self, link: Link, run: Run, jobs: Sequence[Job]) -> Callable[[], None]:
        build, wanted = _build(link, link.build), {job.name for job in jobs}
        present = {name: job for name, _, job in build.attempts()}
        failed = {name: job for name, job in present.items() if job.state in RETRYABLE}
        # Jobs that never ran start by themselves once the failures that held them back are retried.
        chosen = [job for name, job in failed.items() if name in wanted] or list(failed.values())
        send, address = partial(link.client.start_rerun, "PUT"), _builds(link).join(link.build)
        if not chosen or build.state == "canceled":
            return partial(send, address.join("rebuild"))
        if len(chosen) == 1:
            return partial(send, address.join("jobs", chosen[0].id, "retry"))
        states = {"soft_failed" if job.soft_failed else job.state for job in chosen}
        body = {"states": ",".join(sorted(states))}
        return partial(send, address.join("retry_failed_jobs"), json=body)


def _pipeline(link: Link) -> str:
    return f"{link.client.site.url.path[0]}/{link.subject[0]}"


def _builds(link: Link) -> Address:
    return link.client.root.join("pipelines", *link.subject, "builds")


def _build(link: Link, number: str) -> Build:
    return link.client.get(Build, _builds(link).join(number), {"include_retried_jobs": "true"})


def _with_jobs(run: Run, build: Build, contexts: dict[str, str]) -> Run:
    jobs = [
        Job(
            # A job that a failure held back keeps Buildkite's id when it runs after all.
            id=f"{run.id}#{job.id}" if job.started_at else f"{run.id}#{job.id}/unstarted",
            name=name,
            outcome=build.outcome_of(job),
            attempt=attempt,
            started_at=job.started_at,
            finished_at=job.finished_at,
            url=f"{run.url}#{job.id}",
            tolerated=job.soft_failed,
            check_name=contexts.get(job.id, ""),
        )
        for name, attempt, job in sorted(build.attempts(), key=lambda each: each[1])
    ]
    return with_attempts(run, jobs)
