"""Jenkins: classic and multibranch jobs. A build is one job, whose steps are its stages."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from urllib.parse import unquote

from gatekeeper.ci import jenkins_builds as api
from gatekeeper.ci import jenkins_links as links
from gatekeeper.ci import jenkins_requests as fetch
from gatekeeper.ci.copies import copied_run, oldest_first, standing
from gatekeeper.ci.http import Client, Missing, basic_credentials
from gatekeeper.ci.provider import Report, RerunRefused
from gatekeeper.ci.remote import Link, RemoteProvider
from gatekeeper.ci.sites import Address, Site
from gatekeeper.ci.sources import Sources
from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.grouping import grouped
from gatekeeper.gate.runs import Job, Outcome, Run, Step

JOB = "build"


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
        found = (links.parse(*each) for each in self.below_sites(Address.parse(url)))
        return next(filter(None, found), None)

    def is_own(self, report: Report) -> bool:
        # The Checks plugin reports a build under the second name.
        return report.name.startswith(links.CONTEXT) or report.name == "Jenkins"

    def copy(self, reports: Sequence[Report]) -> list[Run]:
        newest, runs = standing(reports), []
        for link, some in grouped(reports, lambda report: self.locate(report.url)).items():
            superseded = not any(report in newest for report in some)
            if link is None or (superseded and not oldest_first(some)[-1].outcome.ended):
                continue
            multibranch = links.looks_multibranch(link, reports)
            wholes = self.run_names(some)
            jobs = {each.name: JOB if each.name in wholes else each.name for each in some}
            run = copied_run(self.name, links.pipeline(link, multibranch), some, jobs)
            event, pulls = links.event(link, multibranch), links.pulls(link, multibranch)
            runs.append(replace(run, event=event, pulls=pulls, check_names=tuple(wholes)))
        return runs

    def ask(self, link: Link, sha: str, reports: Sequence[Report]) -> list[Run]:
        folder, project = fetch.folder(link), fetch.project(link)
        listed = {str(build.number): build for build in project.builds}
        starting = []

        def confirmed(number: str) -> api.Build | None:
            build = listed.get(number) or fetch.build(link, number)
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
            _with_job(
                link, project, self._run(link, folder, build, sha), build, context, len(builds) > 1
            )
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
        url = f"{links.address(link).join(build.number)}/"
        event = links.event(link, multibranch)
        bases = (
            each.revision.base_hash for each in build.records if each.revision.pull_hash == sha
        )
        # A classic job builds whatever it is set to, unless a parameter names the commit.
        repeatable = multibranch or sha in build.parameters.values()
        return Run(
            provider=self.name,
            pipeline=links.pipeline(link, multibranch),
            title=links.pipeline(link, multibranch),
            id=url,
            sha=sha,
            outcome=build.outcome,
            created_at=build.started_at,
            started_at=build.started_at,
            event=event,
            branch=unquote(link.subject[-1]) if event == "push" else "",
            url=url,
            pulls=links.pulls(link, multibranch),
            base_sha=next(bases, "") or None,
            can_rerun=repeatable and bool(link.client.site.token),
        )

    def sources(self, link: Link, run: Run, job: Job) -> Sources:
        return Sources(fetch.console(link, fetch.build(link, link.build)), fetch.failed_tests(link))

    def list_branch(self, link: Link, run: Run, branch: str, since: datetime) -> list[Run]:
        folder = fetch.folder(link)
        if folder.is_multibranch:
            name = branch.replace("%", "%25").replace("/", "%2F")
            link = Link(link.client, (*link.subject[:-1], name))
        try:
            builds = fetch.project(link).builds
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
        project, build = fetch.project(link), fetch.build(link, link.build)
        multibranch = fetch.folder(link).is_multibranch
        later = [each for each in project.builds if each.number > build.number]
        if _another_is_due(project, build, run.sha, multibranch) or any(
            multibranch or each.is_of(run.sha) for each in later
        ):
            raise RerunRefused("Jenkins has a later build of this job, queued or started.")
        action = "buildWithParameters" if build.parameters else "build"
        address = links.address(link).join(action)
        return partial(link.client.start_rerun, "POST", address, form=build.parameters)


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


def _with_job(
    link: Link, project: api.Project, run: Run, build: api.Build, check_name: str, has_rivals: bool
) -> Run:
    outcome = run.outcome
    steps = tuple(Step(name, result) for name, result in build.cells())
    # A rebuild can pass by restarting after the stage that failed, which only its stages show.
    if not steps and (has_rivals or outcome is not Outcome.PASSED):
        stages = fetch.stages(link, build.number)
        steps = tuple(stages.steps())
        # A branch's build may go on to deploy, which is no test that it missed.
        if stages.may_omit_some and run.event != "push":
            steps += tuple(stages.never_reached(fetch.stages_of_last_pass(link, project, build)))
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
