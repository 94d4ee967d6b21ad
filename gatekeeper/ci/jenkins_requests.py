"""What is asked of Jenkins."""

from collections.abc import Iterator
from functools import lru_cache

from gatekeeper.ci import jenkins_builds as api
from gatekeeper.ci import jenkins_links as links
from gatekeeper.ci.http import Missing
from gatekeeper.ci.remote import MAX_BRANCH_RUNS, Link


def folder(link: Link) -> api.Folder:
    if len(link.subject) == 1:
        return api.Folder()
    parent = links.address(Link(link.client, link.subject[:-1])).join("api", "json")
    query = {"tree": "sources[source[repoOwner,repository,remote]]"}
    return link.client.get(api.Folder, parent, query)


def project(link: Link) -> api.Project:
    builds = f"builds[{api.BUILD_FIELDS}]{{0,{MAX_BRANCH_RUNS}}}"
    query = {
        "tree": f"inQueue,lastStableBuild[number],queueItem[actions[{api.PARAMETERS}]],{builds}"
    }
    return link.client.get(api.Project, links.address(link).join("api", "json"), query)


def build(link: Link, number: str) -> api.Build:
    address = links.address(link).join(number, "api", "json")
    return link.client.get(api.Build, address, {"tree": api.BUILD_FIELDS})


def stages(link: Link, number: int) -> api.Stages:
    address = links.address(link).join(number, "wfapi", "describe")
    return link.client.find(api.Stages, address) or api.Stages()


def stages_of_last_pass(link: Link, job: api.Project, failed: api.Build) -> api.Stages:
    """Those of the same job's, or for a PR's job that has never passed, of any PR's."""
    try:
        return _known_pass(link, job.last_stable_build.number, failed.timestamp)
    except Missing:
        return api.Stages()


@lru_cache(maxsize=256)
def _known_pass(link: Link, number: int, failed_at: int) -> api.Stages:
    """Asked once for each failed build. That there is none is raised, and so not remembered."""
    if not number:
        link, number = _last_pass_of_any_pull(link)
    return link.client.get(api.Stages, links.address(link).join(number, "wfapi", "describe"))


def _last_pass_of_any_pull(link: Link) -> tuple[Link, int]:
    parent = Link(link.client, link.subject[:-1])
    jobs: tuple[api.Sibling, ...] = ()
    if links.PULL_REQUEST.fullmatch(link.subject[-1]):
        query = {"tree": "jobs[name,lastStableBuild[number,timestamp]]"}
        jobs = link.client.get(api.Siblings, links.address(parent).join("api", "json"), query).jobs
    of_pulls = (job for job in jobs if links.PULL_REQUEST.fullmatch(job.name))
    last = max(of_pulls, key=lambda job: job.last_stable_build.timestamp, default=api.Sibling())
    if not last.last_stable_build.number:
        raise Missing("No build like this one has passed.")
    return Link(link.client, (*parent.subject, last.name)), last.last_stable_build.number


def console(link: Link, whole: api.Build) -> Iterator[bytes]:
    for name, outcome in whole.cells():
        if outcome.went_wrong:
            yield from link.client.log(links.address(link).join(name, whole.number, "consoleText"))
    yield from link.client.log(links.address(link).join(whole.number, "consoleText"))


def failed_tests(link: Link) -> Iterator[tuple[str, str]]:
    address = links.address(link).join(link.build, "testReport", "api", "json")
    if report := link.client.find(api.TestReport, address, {"tree": api.TEST_FIELDS}):
        yield from report.failures()
