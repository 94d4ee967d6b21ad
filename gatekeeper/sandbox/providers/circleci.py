"""CircleCI, with a status for each job. A build is a workflow, and a rerun is another."""

from collections.abc import Sequence
from json import dumps

import yaml
from flask import Flask, Response, abort, request

from gatekeeper.sandbox.providers.builds import Build, Job
from gatekeeper.sandbox.providers.site import Json, StandIn, first, stamp

STATUSES = {
    "passed": "success",
    "held": "on_hold",
    "timed_out": "timedout",
    "cancelled": "canceled",
}
STATES = {"passed": "success", "running": "pending", "held": "pending", "cancelled": "error"}
# Far fewer than CircleCI's own, so that a small build already has several pages.
PAGE = 3


class CircleCI(StandIn):
    # As on an older server, a step's output is only at a presigned link on another origin.
    presigned = False

    @property
    def environ(self) -> dict[str, str]:
        return {"GATEKEEPER_CIRCLECI_URL": self.url, "GATEKEEPER_CIRCLECI_TOKEN": self.token}

    def is_authorized(self) -> bool:
        return request.headers.get("Circle-Token") == self.token

    def link(self, build: Build) -> str:
        place = f"gh/{self.repo.full_name}/{_original(build).number}"
        return f"{self.url}/pipelines/{place}/workflows/{build.id}"

    def report(self, build: Build, jobs: Sequence[Job]) -> None:
        for job in (job for job in jobs if job.state not in ("skipped", "blocked")):
            url = f"{self.url}/gh/{self.repo.full_name}/{job.number}?utm_source=github-build-link"
            state, link = STATES.get(job.state, "failure"), url if job.ran else self.link(build)
            self.repo.set_status(build.sha, f"ci/circleci: {job.name}", state, link)
        if build.crashed:
            self.repo.set_status(build.sha, "ci/circleci: Build Error", "error", self.link(build))

    def add_routes(self, app: Flask) -> None:
        slug = f"gh/{self.repo.full_name.lower()}"
        app.get("/api/v2/me")(self._me)
        app.get(f"/api/v2/project/{slug}/job/<int:number>")(self._job_details)
        app.get(f"/api/v2/project/{slug}/<int:number>/tests")(self._tests)
        app.get(f"/api/v2/project/{slug}/pipeline")(self._pipelines)
        app.get("/api/v2/pipeline/<int:number>")(self._pipeline)
        app.get("/api/v2/pipeline/<int:number>/workflow")(self._workflows)
        app.get("/api/v2/pipeline/<int:number>/config")(self._config)
        app.get("/api/v2/workflow/<id>")(self._workflow)
        app.get("/api/v2/workflow/<id>/job")(self._jobs)
        app.post("/api/v2/workflow/<id>/rerun")(self._rerun)
        app.get(f"/api/v1.1/project/{slug}/<int:number>")(self._steps)
        app.get(f"/api/private/output/raw/{slug}/<int:number>/output/0/<int:step>")(self._output)

    def _find_workflow(self, id: str) -> Build:
        return first(build for build in self.builds if build.id == id)

    def _find_job(self, number: int) -> tuple[Build, Job]:
        return first((b, job) for b in self.builds for job in b.attempts if job.number == number)

    def _me(self) -> Json:
        return {"id": "1", "login": "gatekeeper"}

    def _job_details(self, number: int) -> Json:
        build, _ = self._find_job(number)
        return {"number": number, "pipeline": {"id": str(_original(build).number)}}

    def _tests(self, number: int) -> Json:
        tests = self._find_job(number)[1].tests.items()
        return _page([{"name": name, "result": "failure", "message": text} for name, text in tests])

    def _pipelines(self) -> Json:
        builds = (b for b in reversed(self.builds) if b.branch == request.args["branch"])
        return _page([self._pipeline(build.number) for build in builds if not build.rerun_of])

    def _pipeline(self, number: int) -> Json:
        build = self.build(number)
        vcs = {
            "revision": build.sha,
            "branch": build.branch,
            "target_repository_url": f"https://github.com/{build.repository}",
        }
        return {"id": str(number), "number": number, "created_at": stamp(build.created), "vcs": vcs}

    def _config(self, number: int) -> Json:
        jobs = {
            job.name: {"steps": [{"run": {"name": name}} for name, _ in job.steps()]}
            for job in self.build(number).attempts
        }
        return {"compiled": yaml.safe_dump({"version": 2, "jobs": jobs})}

    def _workflows(self, number: int) -> Json:
        builds = (build for build in reversed(self.builds) if _original(build).number == number)
        return _page([self._workflow(build.id) for build in builds])

    def _workflow(self, id: str) -> Json:
        build = self._find_workflow(id)
        tolerated = build.state == "passed" and any(job.tolerated for job in build.attempts)
        return {
            "id": id,
            "name": build.pipeline,
            # CircleCI tolerates no failure.
            "status": "failed" if tolerated else STATUSES.get(build.state, build.state),
            "pipeline_id": str(_original(build).number),
            "created_at": stamp(build.created),
        }

    def _jobs(self, id: str) -> Json:
        # A job that its filters leave out is not listed at all.
        jobs = (job for job in self._find_workflow(id).attempts if job.state != "skipped")
        return _page([_job(job) for job in jobs])

    def _rerun(self, id: str) -> tuple[Json, int]:
        old = self._find_workflow(id)
        if not old.finished:
            abort(400)
        build = Build(self, old.pipeline, old.jobs, old.pull, old.branch, old.sha, old)
        if request.get_json().get("from_failed"):
            pairs = zip(old.attempts, build.attempts, strict=True)
            build.attempts = [new if was.went_wrong else was for was, new in pairs]
        self.rerun_started(self.launch(build))
        return {"workflow_id": build.id}, 202

    def _steps(self, number: int) -> Json:
        _, job = self._find_job(number)
        steps = [
            {"name": name, "actions": [self._action(job, step, STATUSES.get(state, state))]}
            for step, (name, state) in enumerate(job.steps(), 101)
            if state != "skipped"
        ]
        return {"build_num": number, "oss": self.public, "steps": steps}

    def _action(self, job: Job, step: int, status: str) -> Json:
        action: Json = {"index": 0, "step": step, "status": status, "has_output": True}
        if self.presigned:
            self.elsewhere.text = dumps([{"type": "out", "message": job.log}])
            action["output_url"] = f"{self.elsewhere.url}/output?signature=1"
        return action

    def _output(self, number: int, step: int) -> Response:
        if self.presigned:
            abort(404)
        _, job = self._find_job(number)
        return self.serve_log(job.log if job.steps()[step - 101][0] == job.step else "Done.\n")


def _original(build: Build) -> Build:
    return _original(build.rerun_of) if build.rerun_of else build


def _page(items: Sequence[Json]) -> Json:
    start = request.args.get("page-token", 0, type=int)
    end = start + PAGE
    return {"items": items[start:end], "next_page_token": str(end) if end < len(items) else None}


def _job(job: Job) -> Json:
    return {
        "id": job.id,
        "name": job.name,
        "type": "approval" if job.state == "held" else "build",
        "status": STATUSES.get(job.state, job.state),
        "job_number": job.number if job.ran else None,
        "started_at": stamp(job.started) if job.ran else None,
        "stopped_at": stamp(job.finished) if job.ran else None,
    }
