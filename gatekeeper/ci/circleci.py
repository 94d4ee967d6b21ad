"""CircleCI. A workflow is a run, and the workflows that rerun it are its later attempts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import islice, takewhile
from typing import TypeVar

from gatekeeper.ci import circleci_workflows as api
from gatekeeper.ci.copies import WHOLE, accounted_for, copied_run, distinct
from gatekeeper.ci.http import Client, Missing, Query, TooLarge
from gatekeeper.ci.provider import Report
from gatekeeper.ci.remote import MAX_BRANCH_RUNS, Link, RemoteProvider
from gatekeeper.ci.sites import Address, Site, names_repository
from gatekeeper.ci.sources import Sources
from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.grouping import grouped
from gatekeeper.gate.runs import Job, Outcome, Run
from gatekeeper.github.parallel import in_parallel

# A status names its job but not its workflow, so all workflows count as one pipeline.
PIPELINE = "circleci"
CONTEXT = "ci/circleci: "
MAX_PAGES = 200

Item = TypeVar("Item")


class CircleCI(RemoteProvider):
    name = "circleci"
    title = "CircleCI"
    prefix = "GATEKEEPER_CIRCLECI"
    default_url = "https://circleci.com"

    def connect(self, site: Site) -> Client:
        if not site.token:
            raise GatekeeperError(f"{site.variable('token')} is not set: CircleCI needs one.")
        token = site.token.get_secret_value()
        return Client(self.title, site, site.url.join("api"), {"Circle-Token": token})

    def check(self, client: Client) -> None:
        client.get(api.Identified, client.root.join("v2", "me"))

    def locate(self, url: str) -> Link | None:
        """Its subject is the project's slug, and its build a job's number or a workflow's id."""
        address = Address.parse(url)
        if address and not any(self.below_sites(address)):
            address = replace(address, host=address.host.removeprefix("app."))
        own = ("gh", *self.repository.lower().split("/"))
        for client, path in self.below_sites(address):
            match path:
                case ("workflow-run", build) | ("pipelines", "workflows", build):
                    return Link(client, own, build)
                case ("pipelines", vcs, owner, project, _, "workflows", build, *_):
                    pass
                case (vcs, owner, project, build) if build.isdecimal():
                    pass
                case _:
                    continue
            if vcs == "circleci":
                return Link(client, (vcs, owner, project), build)
            if vcs in ("gh", "github") and (owner.lower(), project.lower()) == own[1:]:
                return Link(client, own, build)
        return None

    def is_own(self, report: Report) -> bool:
        return report.name.startswith("ci/circleci") or report.app == "circleci-checks"

    def claims(self, report: Report) -> bool:
        # A job's script may post a verdict of its own, with a link to the job.
        return self.is_own(report) and super().claims(report)

    def copy(self, reports: Sequence[Report]) -> list[Run]:
        # Every report is a job here, or one workflow's pass could hide another's failure.
        jobs = {report.name: report.name.split(": ", 1)[-1] for report in reports}
        return [copied_run(self.name, PIPELINE, reports, jobs)]

    def ask(self, link: Link, sha: str, reports: Sequence[Report]) -> list[Run]:
        # The workflow ids and job numbers that the pipelines fetched so far account for.
        covered: set[str] = set()
        runs: dict[str, Run] = {}

        def fetch(build: str) -> None:
            if build in covered:
                return
            pipeline = self._pipeline(link, build, sha)
            for attempts in _workflows(link, pipeline):
                run = _with_jobs(link, self._run(link, pipeline, attempts), attempts)
                runs[run.id] = run
                covered.update(workflow.id for workflow in attempts)
                covered.update(_number(job) for job in run.jobs)

        self.linked_builds(link, reports, fetch)
        if not runs:
            raise Missing("CircleCI lists no workflow for it.")
        return list(runs.values())

    def _pipeline(self, link: Link, build: str, sha: str) -> api.Pipeline:
        client = link.client
        if build.isdecimal():
            pipeline_id = client.get(api.JobDetails, _project(link).join("job", build)).pipeline.id
        else:
            pipeline_id = client.get(api.Workflow, _v2(link, "workflow", build)).pipeline_id
        pipeline = client.get(api.Pipeline, _v2(link, "pipeline", pipeline_id))
        source = pipeline.source
        if not source.commit:
            raise Missing("CircleCI does not record which commit it was of.")
        if source.commit != sha or not names_repository(source.repository, self.repository):
            raise self.foreign(sha)
        return pipeline

    def _run(self, link: Link, pipeline: api.Pipeline, attempts: Sequence[api.Workflow]) -> Run:
        first, last = attempts[0], attempts[-1]
        site = link.client.site.url
        web = replace(site, host="app.circleci.com") if site.host == "circleci.com" else site
        workflows = web.join("pipelines", *link.subject, pipeline.number, "workflows")
        return Run(
            provider=self.name,
            pipeline=PIPELINE,
            title=first.name,
            id=str(workflows.join(first.id)),
            sha=pipeline.source.commit,
            outcome=last.outcome,
            created_at=first.created_at,
            started_at=last.created_at,
            attempt=len(attempts),
            # Keeps one workflow from replacing another on the same commit.
            event=f"workflow {first.name}",
            branch=pipeline.source.branch,
            url=str(workflows.join(last.id)),
            can_rerun=True,
        )

    def sources(self, link: Link, run: Run, job: Job) -> Sources:
        if not (number := _number(job)):
            return Sources()
        build = link.client.get(api.Build, _old_project(link).join(number))
        return Sources(_log(link, number, build), _failed_tests(link, number), public=build.oss)

    def list_branch(self, link: Link, run: Run, branch: str, since: datetime) -> list[Run]:
        address = _project(link).join("pipeline")
        listed = _pages(link, api.Page[api.Pipeline], address, {"branch": branch})
        recent = takewhile(lambda each: each.created_at >= since, islice(listed, MAX_BRANCH_RUNS))
        own = [each for each in recent if names_repository(each.source.repository, self.repository)]
        return [
            self._run(link, pipeline, attempts)
            for pipeline, found in zip(
                own, in_parallel(partial(_workflows, link), own), strict=True
            )
            for attempts in found
        ]

    def prepare_rerun(self, link: Link, run: Run, jobs: Sequence[Job]) -> Callable[[], None]:
        # CircleCI reruns from the failed jobs only where the workflow failed, and through a job.
        partly = run.outcome.failed and all(job.name != WHOLE for job in jobs)
        address = _v2(link, "workflow", run.url.rpartition("/")[2], "rerun")
        return partial(link.client.start_rerun, "POST", address, json={"from_failed": partly})


def _v2(link: Link, *segments: str) -> Address:
    return link.client.root.join("v2", *segments)


def _project(link: Link) -> Address:
    return _v2(link, "project", *link.subject)


def _old_project(link: Link) -> Address:
    return link.client.root.join("v1.1", "project", *link.subject)


def _number(job: Job) -> str:
    """Empty for an approval, or a job that never started."""
    return job.id.partition("#job/")[2]


def _pages(
    link: Link, model: type[api.Page[Item]], address: Address, query: Query | None = None
) -> Iterator[Item]:
    query = dict(query or {})
    for _ in range(MAX_PAGES):
        page = link.client.get(model, address, query)
        yield from page.items
        if not page.next_page_token:
            return
        query["page-token"] = page.next_page_token
    raise TooLarge(f"CircleCI lists more than {MAX_PAGES} pages.")


def _workflows(link: Link, pipeline: api.Pipeline) -> list[list[api.Workflow]]:
    """The attempts of each of the pipeline's workflows, oldest first."""
    listed = _pages(link, api.Page[api.Workflow], _v2(link, "pipeline", pipeline.id, "workflow"))
    ordered = sorted(listed, key=lambda workflow: workflow.created_at)
    return list(grouped(ordered, lambda workflow: workflow.name).values())


def _with_jobs(link: Link, run: Run, attempts: Sequence[api.Workflow]) -> Run:
    jobs, seen = [], set()
    for attempt, workflow in enumerate(attempts, 1):
        address = _v2(link, "workflow", workflow.id, "job")
        listed = list(_pages(link, api.Page[api.WorkflowJob], address))
        url = f"{run.url.rpartition('/')[0]}/{workflow.id}"
        for name, job in zip(distinct(job.name for job in listed), listed, strict=True):
            # A rerun from the failed jobs lists the others again, with their old times.
            if job.started_at and (name, job.started_at) in seen:
                continue
            seen.add((name, job.started_at))
            number = job.job_number
            jobs.append(
                Job(
                    id=f"{run.id}#job/{number}" if number else f"{run.id}#{job.id}/{attempt}",
                    name=name,
                    outcome=workflow.outcome_of(job),
                    attempt=attempt,
                    started_at=job.started_at,
                    finished_at=job.stopped_at,
                    url=f"{url}/jobs/{number}" if number else url,
                    check_name=CONTEXT + job.name,
                )
            )
    if any(job.outcome.failed for job in jobs):
        jobs = in_parallel(partial(_with_steps, link, _config(link, attempts[0])), jobs)
    return accounted_for(replace(run, jobs=tuple(jobs)))


def _config(link: Link, workflow: api.Workflow) -> api.Config:
    address = _v2(link, "pipeline", workflow.pipeline_id, "config")
    try:
        # A setup workflow continues its pipeline with another configuration.
        return link.client.get_once(api.Config, address, {}, workflow.name)
    except Missing:
        return api.Config()


def _with_steps(link: Link, config: api.Config, job: Job) -> Job:
    if not job.outcome.failed or not _number(job):
        return job
    try:
        build = link.client.get_once(api.Build, _old_project(link).join(_number(job)), {}, None)
    except Missing:
        return job
    steps = build.outcomes(config.commands(job.name))
    hung = any(step.outcome is Outcome.TIMED_OUT for step in steps)
    return replace(job, steps=steps, outcome=Outcome.TIMED_OUT if hung else job.outcome)


def _log(link: Link, number: str, build: api.Build) -> Iterator[bytes]:
    """The output of the steps that did not pass, on each of the job's machines."""
    raw = link.client.root.join("private", "output", "raw", *link.subject, number, "output")
    actions = (action for step in build.steps for action in step.actions if action.has_output)
    for place, action in enumerate(a for a in actions if a.outcome is not Outcome.PASSED):
        if place:
            yield b"\n"
        try:
            yield from link.client.log(raw.join(action.index, action.step))
        except Missing:
            # Older servers have only a presigned link, to a copy that may be cut short.
            if not action.output_url:
                raise
            output = link.client.get(api.Output, action.output_url)
            yield from (part.message.encode() for part in output.root)
            if action.truncated:
                raise TooLarge("CircleCI kept only part of a step's output.") from None


def _failed_tests(link: Link, number: str) -> Iterator[tuple[str, str]]:
    try:
        for test in _pages(link, api.Page[api.Test], _project(link).join(number, "tests")):
            if test.result in ("failure", "error"):
                yield ".".join(filter(None, (test.classname, test.name))), test.message
    except Missing:
        return
