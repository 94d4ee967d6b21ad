"""Jenkins: classic and multibranch jobs. A build is one job, whose steps are its stages."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from urllib.parse import unquote

from gatekeeper.ci import jenkins_builds as api
from gatekeeper.ci.copies import copied_run, oldest_first, standing
from gatekeeper.ci.http import Client, Missing, basic_credentials
from gatekeeper.ci.provider import Report, RerunRefused
from gatekeeper.ci.remote import MAX_BRANCH_RUNS, Link, RemoteProvider
from gatekeeper.ci.sites import Address, Site
from gatekeeper.ci.sources import Sources
from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.grouping import grouped
from gatekeeper.gate.runs import Job, Outcome, Run, Step

JOB = "build"
PULL_REQUEST = re.compile(r"PR-[0-9]+(-merge|-head)?")
NUMBER = re.compile(r"[0-9]{1,10}")
CONTEXT = "continuous-integration/jenkins/"


class Jenkins(RemoteProvider):
    name = "jenkins"
    title = "Jenkins"
    prefix = "GATEKEEPER_JENKINS"

    def connect(self, site: Site) -> Client:
        if site.token and not site.user:
            raise GatekeeperError(f"{site.variable('user')} is not set: name the token's user.")
        return Client(self.title, site, site.url, basic_credentials(site))

    def check(self, client: Client) -> None:
        client.get(api.Folder, client.root.join("api", "json"), {"tree": "_class"})

    def locate(self, url: str) -> Link | None:
        for client, path in self.below_sites(Address.parse(url)):
            names, rest = _blue_ocean(path) if path[:1] == ("blue",) else _classic(path)
            if names and rest and NUMBER.fullmatch(rest[0]):
                return Link(client, names, rest[0])
            # The status of a queued build links to its job.
            if names and rest in ((), ("display", "redirect")):
                return Link(client, names)
        return None

    def is_own(self, report: Report) -> bool:
        # The Checks plugin reports a build under the second name.
        return report.name.startswith(CONTEXT) or report.name == "Jenkins"

    def copy(self, reports: Sequence[Report]) -> list[Run]:
        newest, runs = standing(reports), []
        for link, some in grouped(reports, lambda report: self.locate(report.url)).items():
            superseded = not any(report in newest for report in some)
            if link is None or (superseded and not oldest_first(some)[-1].outcome.ended):
                continue
            multibranch = _looks_multibranch(link, reports)
            wholes = self.run_names(some)
            jobs = {each.name: JOB if each.name in wholes else each.name for each in some}
            run = copied_run(self.name, _pipeline(link, multibranch), some, jobs)
            runs.append(replace(run, event=_event(link, multibranch), check_names=tuple(wholes)))
        return runs

    def ask(self, link: Link, sha: str, reports: Sequence[Report]) -> list[Run]:
        folder, project = _folder(link), _project(link)
        listed = {str(build.number): build for build in project.builds}
        starting = []

        def confirmed(number: str) -> api.Build | None:
            build = listed.get(number) or _build(link, number)
            if build.is_of(sha) and self._is_ours(build, folder):
                return build
            if build.commits:
                raise self.foreign(sha)
            if build.building:
                starting.append(build)
                return None
            raise Missing("Jenkins does not record which commit it was of.")

        builds = {build.number: build for build in self.linked_builds(link, reports, confirmed)}
        # A rebuild, or a build whose status never reached GitHub, has no link.
        first = min(builds, default=0)
        for build in project.builds:
            if build.number > first and build.is_of(sha) and self._is_ours(build, folder):
                builds[build.number] = build
        if not builds:
            return self.copy(reports)
        context = next(iter(self.run_names(reports)), "")
        runs = [
            _with_job(link, self._run(link, folder, build, sha), build, context, len(builds) > 1)
            for _, build in sorted(builds.items())
        ]
        last = builds[max(builds)]
        is_due = _another_is_due(project, last, sha, folder.is_multibranch)
        if last.finished_at and (starting or is_due):
            runs.append(_queued(runs[-1], last.finished_at))
        return runs

    def _is_ours(self, build: api.Build, folder: api.Folder) -> bool:
        return folder.is_of(self.repository) or bool(build.checkouts(self.repository))

    def _run(self, link: Link, folder: api.Folder, build: api.Build, sha: str) -> Run:
        multibranch = folder.is_multibranch
        url = f"{_address(link).join(build.number)}/"
        event = _event(link, multibranch)
        bases = (
            each.revision.base_hash for each in build.records if each.revision.pull_hash == sha
        )
        # A classic job builds whatever it is set to, unless a parameter names the commit.
        repeatable = multibranch or sha in build.parameters.values()
        return Run(
            provider=self.name,
            pipeline=_pipeline(link, multibranch),
            title=_pipeline(link, multibranch),
            id=url,
            sha=sha,
            outcome=build.outcome,
            created_at=build.started_at,
            started_at=build.started_at,
            event=event,
            branch=unquote(link.subject[-1]) if event == "push" else "",
            url=url,
            base_sha=next(bases, "") or None,
            can_rerun=repeatable and bool(link.client.site.token),
        )

    def sources(self, link: Link, run: Run, job: Job) -> Sources:
        return Sources(_console(link, _build(link, link.build)), _failed_tests(link))

    def list_branch(self, link: Link, run: Run, branch: str, since: datetime) -> list[Run]:
        folder = _folder(link)
        if folder.is_multibranch:
            name = branch.replace("%", "%25").replace("/", "%2F")
            link = Link(link.client, (*link.subject[:-1], name))
        try:
            builds = _project(link).builds
        except Missing:
            return []
        runs = []
        for build in builds:
            sha = build.branch_commit(self.repository, branch)
            if sha is None and folder.is_of(self.repository):
                sha = next((each.revision.hash for each in build.records if each.revision.hash), "")
            if sha:
                runs.append(replace(self._run(link, folder, build, sha), branch=branch))
        return runs

    def prepare_rerun(self, link: Link, run: Run, jobs: Sequence[Job]) -> Callable[[], None]:
        project, build = _project(link), _build(link, link.build)
        multibranch = _folder(link).is_multibranch
        later = [each for each in project.builds if each.number > build.number]
        if _another_is_due(project, build, run.sha, multibranch) or any(
            multibranch or each.is_of(run.sha) for each in later
        ):
            raise RerunRefused("Jenkins has a later build of this job, queued or started.")
        action = "buildWithParameters" if build.parameters else "build"
        address = _address(link).join(action)
        return partial(link.client.start_rerun, "POST", address, form=build.parameters)


def _classic(path: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The job's names from its outermost folder inwards, and the rest of the path."""
    names = []
    while len(path) >= 2 and path[0] in ("job", "view"):
        if path[0] == "job":
            names.append(path[1])
        path = path[2:]
    return tuple(names), path


def _blue_ocean(path: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    match path:
        case ("blue", "organizations", _, full_name, "detail", branch, *rest):
            names = tuple(full_name.split("/"))
            # A job that has no branches repeats its own name in the branch's place.
            inner = () if branch == names[-1] else (branch.replace("/", "%2F"),)
            return names + inner, tuple(rest)
    return (), ()


def _looks_multibranch(link: Link, reports: Sequence[Report]) -> bool:
    of_branch = any(report.name == f"{CONTEXT}branch" for report in reports)
    return len(link.subject) > 1 and (of_branch or bool(PULL_REQUEST.fullmatch(link.subject[-1])))


def _pipeline(link: Link, multibranch: bool) -> str:
    path = "/".join(link.subject[:-1] if multibranch else link.subject)
    # Two controllers may each have a job of this name.
    label = link.client.site.suffix.lstrip("_").lower()
    return f"{label}:{path}" if label else path


def _event(link: Link, multibranch: bool) -> str:
    if not multibranch:
        return ""
    if not (pull := PULL_REQUEST.fullmatch(link.subject[-1])):
        return "push"
    return "pull_request_head" if pull[1] == "-head" else "pull_request"


def _address(link: Link) -> Address:
    return link.client.root.join(*(part for name in link.subject for part in ("job", name)))


def _folder(link: Link) -> api.Folder:
    if len(link.subject) == 1:
        return api.Folder()
    parent = _address(Link(link.client, link.subject[:-1])).join("api", "json")
    query = {"tree": "sources[source[repoOwner,repository,remote]]"}
    return link.client.get(api.Folder, parent, query)


def _project(link: Link) -> api.Project:
    builds = f"builds[{api.BUILD_FIELDS}]{{0,{MAX_BRANCH_RUNS}}}"
    query = {"tree": f"inQueue,queueItem[actions[{api.PARAMETERS}]],{builds}"}
    return link.client.get(api.Project, _address(link).join("api", "json"), query)


def _build(link: Link, number: str) -> api.Build:
    address = _address(link).join(number, "api", "json")
    return link.client.get(api.Build, address, {"tree": api.BUILD_FIELDS})


def _another_is_due(project: api.Project, last: api.Build, sha: str, multibranch: bool) -> bool:
    """Whether a build that has not yet said which commit it is of will probably be of this one."""
    if not multibranch:
        return sha in project.queue_item.parameters.values()
    later = [build for build in project.builds if build.number > last.number]
    moved_on = any(build.commits for build in later)
    return not moved_on and (project.in_queue or any(build.building for build in later))


def _queued(last: Run, since: datetime) -> Run:
    job = Job(f"{last.id}#queued", JOB, Outcome.RUNNING, check_name=last.jobs[0].check_name)
    return replace(
        last, id=job.id, outcome=job.outcome, created_at=since, started_at=since, jobs=(job,)
    )


def _with_job(link: Link, run: Run, build: api.Build, check_name: str, has_rivals: bool) -> Run:
    outcome = run.outcome
    steps = tuple(Step(name, result) for name, result in _configurations(build))
    # A rebuild can pass by restarting after the stage that failed, which only its stages show.
    if not steps and (has_rivals or outcome is not Outcome.PASSED):
        stages = _stages(link, build.number)
        steps = tuple(stages.steps())
        if stages.may_omit_some and run.event != "push":
            steps += tuple(stages.never_reached(_stages_of_last_pass(link, run)))
        if build.building and stages.status == "PAUSED_PENDING_INPUT":
            outcome = Outcome.NEEDS_APPROVAL
    job = Job(
        id=f"{run.id}#{build.timestamp}",
        name=JOB,
        outcome=outcome,
        started_at=build.started_at,
        finished_at=build.finished_at,
        url=run.url,
        steps=steps,
        check_name=check_name,
    )
    return replace(run, outcome=outcome, jobs=(job,))


def _stages(link: Link, number: int) -> api.Stages:
    address = _address(link).join(number, "wfapi", "describe")
    return link.client.find(api.Stages, address) or api.Stages()


def _stages_of_last_pass(link: Link, run: Run) -> api.Stages:
    """That of the same job, or for a PR's job, of any PR's. A branch's may go on to deploy."""
    folder, own = link.subject[:-1], link.subject[-1]
    address = _address(Link(link.client, folder)).join("api", "json")
    query = {"tree": "jobs[name,lastStableBuild[number,timestamp]]"}
    passed = [
        job
        for job in link.client.get(api.Siblings, address, query).jobs
        if job.last_stable_build.number
        and (job.name == own or (run.event and PULL_REQUEST.fullmatch(job.name)))
    ]
    if not passed:
        return api.Stages()
    last = max(passed, key=lambda job: (job.name == own, job.last_stable_build.timestamp))
    return _stages(Link(link.client, (*folder, last.name)), last.last_stable_build.number)


def _configurations(build: api.Build) -> Iterator[tuple[str, Outcome]]:
    """The cells that a matrix build ran. Its list also holds cells left from earlier builds."""
    for cell in build.runs:
        address = Address.parse(cell.url)
        if cell.number == build.number and address and len(address.path) > 1:
            outcome = api.RESULTS.get(cell.result, Outcome.FAILED)
            yield address.path[-2], outcome if cell.result else Outcome.RUNNING


def _console(link: Link, build: api.Build) -> Iterator[bytes]:
    for name, outcome in _configurations(build):
        if outcome.went_wrong:
            yield from link.client.log(_address(link).join(name, build.number, "consoleText"))
    yield from link.client.log(_address(link).join(build.number, "consoleText"))


def _failed_tests(link: Link) -> Iterator[tuple[str, str]]:
    address = _address(link).join(link.build, "testReport", "api", "json")
    if report := link.client.find(api.TestReport, address, {"tree": api.TEST_FIELDS}):
        yield from report.failures()
