"""Jenkins, with one status for each build. A build's jobs are its stages, one after another."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING
from urllib.parse import quote

from flask import Flask, Response, jsonify, request
from werkzeug.exceptions import NotFound

from gatekeeper.sandbox.providers.builds import Build, Job
from gatekeeper.sandbox.providers.site import Json, StandIn, first

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.repository import Repository

USER = "gatekeeper"
RESULTS = {"passed": "SUCCESS", "failed": "FAILURE", "cancelled": "ABORTED"}
STATES = {"passed": "success", "running": "pending", "held": "pending"}
STAGES = {
    "running": "IN_PROGRESS",
    "held": "PAUSED_PENDING_INPUT",
    "passed": "SUCCESS",
    "skipped": "NOT_EXECUTED",
    "cancelled": "ABORTED",
    "timed_out": "ABORTED",
}
MULTIBRANCH = "org.jenkinsci.plugins.workflow.multibranch.WorkflowMultiBranchProject"


class Jenkins(StandIn):
    """Pipelines are multibranch projects, or with `classic` jobs that take a commit to build."""

    def __init__(
        self,
        repo: "Repository",
        *,
        public: bool = True,
        classic: bool = False,
        blue_ocean: bool = False,
    ) -> None:
        super().__init__(repo, public=public)
        self.classic = classic
        self.blue_ocean = blue_ocean
        # Makes a build's jobs the cells of a matrix, each with a console of its own.
        self.matrix = False
        # A scripted pipeline says nothing of the stages that a failure kept from running.
        self.scripted = False
        # While no executor is free, rebuilds wait in `queue` until `free_executor` is called.
        self.busy = False
        self.queue: list[Build] = []

    @property
    def environ(self) -> dict[str, str]:
        return {
            "GATEKEEPER_JENKINS_URL": f"{self.url}/jenkins",
            "GATEKEEPER_JENKINS_USER": USER,
            "GATEKEEPER_JENKINS_TOKEN": self.token,
            "GATEKEEPER_JENKINS_PUBLIC": str(self.public),
        }

    def is_authorized(self) -> bool:
        given = request.authorization
        return given is not None and (given.username, given.password) == (USER, self.token)

    def link(self, build: Build) -> str:
        if self.blue_ocean:
            inner = self._names(build)[-1].replace("%2F", "/")
            place = f"{quote(build.pipeline, safe='')}/detail/{quote(inner, safe='')}"
            return f"{self.url}/jenkins/blue/organizations/jenkins/{place}/{build.number}/pipeline"
        return f"{self._job_url(build)}/{build.number}/display/redirect"

    def report(self, build: Build, jobs: Sequence[Job]) -> None:
        if build.finished or build.changed == build.created:
            self._set_status(build, STATES.get(build.state, "error"), self.link(build))

    def _set_status(self, build: Build, state: str, url: str) -> None:
        context = f"continuous-integration/jenkins/{'pr-merge' if build.pull else 'branch'}"
        self.repo.set_status(build.sha, build.pipeline if self.classic else context, state, url)

    def free_executor(self) -> None:
        self.busy = False
        while self.queue:
            self._rebuild(self.queue.pop(0))

    def _names(self, build: Build) -> list[str]:
        inner = f"PR-{build.pull.number}" if build.pull else build.branch.replace("/", "%2F")
        return build.pipeline.split("/") + ([] if self.classic else [inner])

    def _job_url(self, build: Build) -> str:
        return f"{self.url}/jenkins" + "".join(f"/job/{quote(name)}" for name in self._names(build))

    def add_routes(self, app: Flask) -> None:
        app.route("/jenkins/<path:path>", methods=["GET", "POST"])(self._route)

    def _route(self, path: str) -> Response:
        names: list[str] = []
        rest = path.split("/")
        while rest[:1] == ["job"]:
            names, rest = [*names, rest[1]], rest[2:]
        builds = [build for build in reversed(self.builds) if self._names(build) == names]
        match request.method, rest:
            case "GET", ["api", "json"]:
                return jsonify(
                    self._job(builds) if builds else self._folder(names) | self._jobs_in(names)
                )
            case "POST", [action] if action == ("buildWithParameters" if self.classic else "build"):
                commit = request.form.get("COMMIT")
                self._enqueue(first(b for b in builds if not self.classic or b.sha == commit))
                return Response(status=201, mimetype="text/plain")
            case "GET", [cell, number, "consoleText"] if self.matrix:
                return self.serve_log(self.build(int(number)).jobs[cell].log)
            case "GET", [number, *page]:
                return self._page(first(b for b in builds if str(b.number) == number), page)
        raise NotFound

    def _page(self, build: Build, page: list[str]) -> Response:
        shown = [
            job for job in build.jobs.values() if not (self.scripted and job.state == "blocked")
        ]
        match page:
            case ["api", "json"]:
                return jsonify(self._build(build))
            case ["consoleText"] if self.matrix:
                return self.serve_log(f"Finished: {RESULTS.get(build.state)}\n")
            case ["consoleText"]:
                return self.serve_log("".join(f"{line}\n" for line in _console(build, shown)))
            case ["wfapi", "describe"]:
                return jsonify(
                    status=STAGES.get(build.state, "FAILED"), stages=_stages(build, shown)
                )
            case ["testReport", "api", "json"] if cases := _cases(build):
                return jsonify(suites=[{"cases": cases}])
        raise NotFound

    def _folder(self, names: list[str]) -> Json:
        if not names:
            return {"_class": "hudson.model.Hudson"}
        build = first(b for b in self.builds if self._names(b)[: len(names)] == names)
        if names != build.pipeline.split("/"):
            return {"_class": "com.cloudbees.hudson.plugins.folder.Folder"}
        owner, name = build.repository.split("/")
        source = {"repoOwner": owner, "repository": name}
        return {"_class": MULTIBRANCH, "sources": [{"source": source}]}

    def _jobs_in(self, folder: list[str]) -> Json:
        stable: dict[str, Json | None] = {}
        for build in self.builds:
            *place, name = self._names(build)
            if place == folder:
                stable[name] = self._build(build) if build.state == "passed" else stable.get(name)
        return {"jobs": [{"name": name, "lastStableBuild": last} for name, last in stable.items()]}

    def _job(self, builds: list[Build]) -> Json:
        queued = next((build for build in self.queue if build in builds), None)
        passed = [build.number for build in builds if build.state == "passed"]
        return {
            "lastStableBuild": {"number": max(passed)} if passed else None,
            "inQueue": queued is not None,
            "queueItem": {"actions": self._parameters(queued)} if queued else None,
            "builds": [self._build(build) for build in builds],
        }

    def _parameters(self, build: Build) -> list[Json]:
        return [{"parameters": [{"name": "COMMIT", "value": build.sha}]}] if self.classic else []

    def _build(self, build: Build) -> Json:
        if self.classic:
            branch = {"name": f"origin/{build.branch}"}
            source: Json = {
                "remoteUrls": [f"git@github.com:{build.repository}.git"],
                "lastBuiltRevision": {"SHA1": build.sha, "branch": [branch]},
            }
        elif build.pull:
            source = {"revision": {"pullHash": build.sha, "baseHash": build.base_sha}}
        else:
            source = {"revision": {"hash": build.sha}}
        cells = [
            {
                "number": build.number,
                "result": RESULTS.get(job.state),
                "url": f"{self._job_url(build)}/{job.name}/{build.number}/",
            }
            for job in build.jobs.values()
        ]
        took = (build.finished or build.created) - build.created
        return {
            "number": build.number,
            "building": build.finished is None,
            "result": RESULTS.get(build.state),
            "timestamp": round(build.created.timestamp() * 1000),
            "duration": round(took.total_seconds() * 1000),
            "runs": cells if self.matrix else None,
            "actions": [{}, *self._parameters(build), source],
        }

    def _enqueue(self, old: Build) -> None:
        if not self.busy:
            self._rebuild(old)
            return
        self.queue.append(old)
        if not self.silent:
            self._set_status(old, "pending", f"{self._job_url(old)}/display/redirect")

    def _rebuild(self, old: Build) -> None:
        head = old.pull.head if old.pull else self.repo.tip(old.branch)
        sha = old.sha if self.classic else head
        build = Build(self, old.pipeline, old.jobs, old.pull, old.branch, sha, old)
        self.rerun_started(self.launch(build))


def _console(build: Build, shown: Sequence[Job]) -> Iterator[str]:
    yield "[Pipeline] Start of Pipeline"
    for job in shown:
        yield from ("[Pipeline] stage", f"[Pipeline] {{ ({job.name})", *job.log.splitlines())
        if job.state == "blocked":
            yield f'Stage "{job.name}" skipped due to earlier failure(s)'
        yield from ("[Pipeline] }", "[Pipeline] // stage")
    yield "[Pipeline] End of Pipeline"
    if build.state == "failed":
        yield build.crashed or "ERROR: script returned exit code 1"
    yield f"Finished: {RESULTS.get(build.state)}"


def _stages(build: Build, shown: Sequence[Job]) -> list[Json]:
    # As in a declarative pipeline, a stage that a failure kept from running shows as failed.
    return [
        {
            "name": job.name,
            "status": "UNSTABLE" if job.tolerated else STAGES.get(job.state, "FAILED"),
            "startTimeMillis": round(build.created.timestamp() * 1000) + 60_000 * place,
            "durationMillis": 59_000 if job.ran else 40,
        }
        for place, job in enumerate(shown)
    ]


def _cases(build: Build) -> list[Json]:
    return [
        {"className": "", "name": name, "status": "REGRESSION", "errorDetails": error}
        for job in build.jobs.values()
        for name, error in job.tests.items()
    ]
