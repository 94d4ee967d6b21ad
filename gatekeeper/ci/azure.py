"""Azure Pipelines."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from gatekeeper.ci import azure_checks
from gatekeeper.ci.azure_builds import Build, Connection, Listing, TestResult, TestRun
from gatekeeper.ci.azure_timeline import Execution, Record, Timeline
from gatekeeper.ci.copies import check_names_by_job, copied_run, with_attempts
from gatekeeper.ci.http import Client, Missing, Query, TooLarge, basic_credentials
from gatekeeper.ci.provider import Report
from gatekeeper.ci.remote import (
    MAX_BRANCH_RUNS,
    Link,
    RemoteProvider,
)
from gatekeeper.ci.sites import Address, Site
from gatekeeper.ci.sources import Sources
from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.runs import Job, Outcome, Run

VERSION: dict[str, str | int] = {"api-version": "7.1"}
MAX_TEST_FAILURES = 1000
CLOUD = "dev.azure.com"
LEGACY_CLOUD = ".visualstudio.com"
RESULTS = {
    "succeeded": Outcome.PASSED,
    "partiallySucceeded": Outcome.PASSED,
    "canceled": Outcome.CANCELLED,
}


class Azure(RemoteProvider):
    name = "azure-pipelines"
    title = "Azure Pipelines"
    prefix = "GATEKEEPER_AZURE_PIPELINES"

    def connect(self, site: Site) -> Client:
        site = site.model_copy(update={"url": _modern(site.url)})
        if site.url.host == CLOUD and len(site.url.path) != 1:
            raise GatekeeperError(
                f"{site.variable('url')} must name one organisation, as in https://{CLOUD}/acme."
            )
        # Without this header, a refused token is answered with a sign-in page.
        headers = {"X-TFS-FedAuthRedirect": "Suppress"} | basic_credentials(site)
        return Client(self.title, site, site.url, headers)

    def check(self, client: Client) -> None:
        client.get(Connection, client.root.join("_apis", "connectionData"))

    def locate(self, url: str) -> Link | None:
        address, number = Address.parse(url), azure_checks.BUILD_ID.search(url)
        for client, path in self.below_sites(address and _modern(address)):
            if number and path[1:2] == ("_build",):
                return Link(client, (path[0].lower(), number[1]), number[1])
        return None

    def claims(self, report: Report) -> bool:
        return self.is_own(report) or super().claims(report)

    def groups(self, reports: Sequence[Report]) -> Iterable[Sequence[Report]]:
        return azure_checks.by_build(reports)

    def copy(self, reports: Sequence[Report]) -> list[Run]:
        names = azure_checks.split_names(reports)
        jobs = {name: job for name, (_, job) in names.items() if job}
        return [copied_run(self.name, names[reports[0].name][0], reports, jobs)]

    def is_own(self, report: Report) -> bool:
        return report.app == self.name

    def links_to_job(self, report: Report) -> bool:
        return azure_checks.JOB_ID.search(report.url) is not None

    def ask(self, link: Link, sha: str, reports: Sequence[Report]) -> list[Run]:
        build = self._build(link, sha)
        run = self._run(link, build)
        checks = check_names_by_job(reports, azure_checks.JOB_ID)
        jobs = tuple(_job(run, execution, checks) for execution in _executions(link, build))
        if any(job.outcome is Outcome.NEEDS_APPROVAL for job in jobs):
            run = replace(run, outcome=Outcome.NEEDS_APPROVAL)
        return [with_attempts(replace(run, sha=sha), jobs)]

    def _build(self, link: Link, sha: str) -> Build:
        build = link.client.get(Build, _builds(link).join(link.build), VERSION)
        if not self._is_ours(build) or sha not in (build.commit, build.source_version):
            raise self.foreign(sha)
        return build

    def _is_ours(self, build: Build) -> bool:
        return build.repository.id.lower() == self.repository.lower()

    def _run(self, link: Link, build: Build) -> Run:
        url = f"{link.client.root.join(link.subject[0], '_build', 'results')}?buildId={build.id}"
        number, base = build.pull_request("pullRequestNumber"), build.pull_request("targetBranch")
        ended = build.status == "completed"
        return Run(
            provider=self.name,
            pipeline=build.definition.name,
            title=build.definition.name,
            id=url,
            sha=build.commit,
            outcome=RESULTS.get(build.result, Outcome.FAILED) if ended else Outcome.RUNNING,
            created_at=build.queue_time,
            started_at=build.queue_time,
            event="pull_request" if build.source_branch.startswith("refs/pull/") else "push",
            branch=build.pull_request("sourceBranch") or _short(build.source_branch),
            url=url,
            pulls=((int(number), _short(base)),) if number.isdecimal() and base else (),
            check_names=(build.definition.name,),
            can_rerun=bool(link.client.site.token),
        )

    def sources(self, link: Link, run: Run, job: Job) -> Sources:
        build = self._build(link, run.sha)
        public = build.project.visibility == "public"
        execution = next((e for e in _executions(link, build) if job.id.endswith(e.key)), None)
        if execution is None:
            errors = [each.message for each in build.validation_results if each.result == "error"]
            log = [f"##[error]{error}\n".encode() for error in errors]
            return Sources(log or None, messages=errors, public=public)
        record, tasks = execution.record, execution.tasks
        # A job that lost its agent has no log of its own, though its tasks may.
        log_ids = [record.log.id] if record.log else [task.log.id for task in tasks if task.log]
        return Sources(
            _logs(link, log_ids) if log_ids else None,
            _failed_tests(link, record),
            [error for each in (*tasks, record) for error in each.errors],
            public,
        )

    def list_branch(self, link: Link, run: Run, branch: str, since: datetime) -> list[Run]:
        query: Query = {
            **VERSION,
            "definitions": self._build(link, run.sha).definition.id,
            "branchName": f"refs/heads/{branch}",
            "minTime": since.isoformat(),
            "queryOrder": "queueTimeDescending",
            "$top": MAX_BRANCH_RUNS,
        }
        builds = link.client.get(Listing[Build], _builds(link), query).value
        return [self._run(link, build) for build in builds if self._is_ours(build)]

    def prepare_rerun(self, link: Link, run: Run, jobs: Sequence[Job]) -> Callable[[], None]:
        query = VERSION | {"retry": "true"}
        return partial(link.client.start_rerun, "PATCH", _builds(link).join(link.build), query, {})


def _modern(address: Address) -> Address:
    """`acme.visualstudio.com` is another name for `dev.azure.com/acme`."""
    if not address.host.endswith(LEGACY_CLOUD):
        return address
    path = (segment for segment in address.path if segment != "DefaultCollection")
    return replace(address, host=CLOUD, path=(address.host.removesuffix(LEGACY_CLOUD), *path))


def _short(ref: str) -> str:
    return ref.removeprefix("refs/heads/")


def _builds(link: Link) -> Address:
    return link.client.root.join(link.subject[0], "_apis", "build", "builds")


def _executions(link: Link, build: Build) -> list[Execution]:
    """Every attempt of every job, the earlier attempts first."""
    client, address = link.client, _builds(link).join(build.id, "timeline")
    try:
        if build.status == "completed":
            version = (build.finish_time, build.last_changed_date)
            present = client.get_once(Timeline, address, VERSION, version).executions()
        else:
            present = client.get(Timeline, address, VERSION).executions()
    except Missing:
        # A build that is queued, or whose YAML is invalid, has no timeline.
        return []
    earlier = []
    for execution in filter(lambda each: each.record.type == "Job", present):
        for previous in execution.record.previous_attempts:
            try:
                old = client.get_once(Timeline, address.join(previous.timeline_id), VERSION, None)
            except Missing:
                continue
            records = (record for record in old.records if record.id == previous.record_id)
            earlier += [old.execution(execution.name, each, each.outcome) for each in records]
    return sorted(earlier + present, key=lambda each: each.record.attempt)


def _job(run: Run, execution: Execution, checks: Mapping[str, str]) -> Job:
    record = execution.record
    return Job(
        id=f"{run.id}#{execution.key}",
        name=execution.name,
        outcome=execution.outcome,
        attempt=record.attempt,
        started_at=record.start_time if execution.started else None,
        finished_at=record.finish_time,
        url=f"{run.url}&view=logs&jobId={record.id}",
        steps=execution.steps,
        tolerated=record.tolerated,
        check_name=checks.get(record.id, f"{run.pipeline} ({execution.name})"),
    )


def _logs(link: Link, log_ids: Sequence[int]) -> Iterator[bytes]:
    for log_id in log_ids:
        yield from link.client.log(_builds(link).join(link.build, "logs", log_id), VERSION)


def _failed_tests(link: Link, record: Record) -> Iterator[tuple[str, str]]:
    client = link.client
    address = client.root.join(link.subject[0], "_apis", "test", "runs")
    query = VERSION | {
        "buildUri": f"vstfs:///Build/Build/{link.build}",
        "includeRunDetails": "true",
    }
    test_runs = client.find(Listing[TestRun], address, query)
    for test_run in test_runs.value if test_runs else ():
        if not test_run.pipeline_reference.is_of(record):
            continue
        query = VERSION | {"outcomes": "Failed,Aborted,Error,Timeout", "$top": MAX_TEST_FAILURES}
        results = client.get(Listing[TestResult], address.join(test_run.id, "results"), query).value
        for test in results:
            name = test.automated_test_name or test.test_case_title
            yield name, f"{test.error_message}\n{test.stack_trace}".strip()
        if len(results) >= MAX_TEST_FAILURES:
            raise TooLarge(f"{MAX_TEST_FAILURES} tests or more failed.")
