"""Buildkite, with a status for each build and one for each job."""

import re
from collections.abc import Sequence
from datetime import datetime

from flask import Flask, Response, abort, request

from gatekeeper.sandbox.providers.builds import Build, Job
from gatekeeper.sandbox.providers.site import Json, StandIn, first, stamp

STATES = {
    "cancelled": "canceled",
    "held": "blocked",
    "skipped": "broken",
    "blocked": "waiting_failed",
}
STATUSES = {"passed": "success", "running": "pending", "held": "pending"}


class Buildkite(StandIn):
    @property
    def environ(self) -> dict[str, str]:
        return {
            "GATEKEEPER_BUILDKITE_URL": f"{self.url}/acme",
            "GATEKEEPER_BUILDKITE_API_URL": self.url,
            "GATEKEEPER_BUILDKITE_TOKEN": self.token,
        }

    def is_authorized(self) -> bool:
        return request.headers.get("Authorization") == f"Bearer {self.token}"

    def link(self, build: Build) -> str:
        return f"{self.url}/acme/{build.pipeline}/builds/{build.number}"

    def report(self, build: Build, jobs: Sequence[Job]) -> None:
        context, link = f"buildkite/{build.pipeline}", self.link(build)
        for job in (job for job in jobs if job.ran):
            slug = re.sub(r"[^a-z0-9]+", "-", job.name.lower()).strip("-")
            state = "success" if job.tolerated else STATUSES.get(job.state, "failure")
            self.repo.set_status(build.sha, f"{context}/{slug}", state, f"{link}#{job.id}")
        self.repo.set_status(build.sha, context, STATUSES.get(build.state, "failure"), link)

    def add_routes(self, app: Flask) -> None:
        builds = "/v2/organizations/acme/pipelines/<pipeline>/builds"
        app.get("/v2/organizations/acme/builds")(self._list)
        app.get(builds)(self._list)
        app.get(f"{builds}/<int:number>")(self._get)
        app.get(f"{builds}/<int:number>/jobs/<job_id>/log.txt")(self._log)
        app.put(f"{builds}/<int:number>/jobs/<job_id>/retry")(self._retry_job)
        app.put(f"{builds}/<int:number>/retry_failed_jobs")(self._retry_failed)
        app.put(f"{builds}/<int:number>/rebuild")(self._rebuild)

    def _find(self, pipeline: str, number: int) -> Build:
        return first(b for b in self.builds if (b.pipeline, b.number) == (pipeline, number))

    def _list(self, pipeline: str | None = None) -> list[Json]:
        query = request.args
        since = query.get("created_from", type=datetime.fromisoformat)
        return [
            self._get(build.pipeline, build.number)
            for build in reversed(self.builds)
            if pipeline in (None, build.pipeline)
            and query.get("commit") in (None, build.sha)
            and query.get("branch") in (None, build.branch)
            and (since is None or build.created >= since)
        ][: query.get("per_page", 30, type=int)]

    def _get(self, pipeline: str, number: int) -> Json:
        build = self._find(pipeline, number)
        pull = build.pull
        every = "include_retried_jobs" in request.args
        jobs = build.attempts if every else list(build.jobs.values())
        return {
            "number": number,
            # A build that waits at a block step calls itself passed.
            "state": "passed" if build.state == "held" else STATES.get(build.state, build.state),
            "blocked": build.state == "held",
            "commit": build.sha,
            "branch": build.branch,
            "created_at": stamp(build.created),
            "pipeline": {
                "repository": f"git@github.com:{build.repository}.git",
                "visibility": "public" if self.public else "private",
            },
            "pull_request": {"id": str(pull.number), "base": build.base} if pull else {},
            "rebuilt_from": {"number": build.rerun_of.number} if build.rerun_of else None,
            "jobs": [] if "exclude_jobs" in request.args else [_job(build, job) for job in jobs],
        }

    def _log(self, pipeline: str, number: int, job_id: str) -> Response:
        job = first(job for job in self._find(pipeline, number).attempts if job.id == job_id)
        time = f"\x1b_bk;t={round(job.started.timestamp() * 1000)}\x07"
        lines = [f"--- {job.step}", *job.log.splitlines()]
        return self.serve_log("".join(f"{time}{line}\r\n" for line in lines))

    def _retry_job(self, pipeline: str, number: int, job_id: str) -> Json:
        build = self._find(pipeline, number)
        return self._retry(build, [job for job in build.jobs.values() if job.id == job_id])

    def _retry_failed(self, pipeline: str, number: int) -> Json:
        build, states = self._find(pipeline, number), request.get_json()["states"].split(",")
        failed = [
            job
            for job in build.jobs.values()
            if ("soft_failed" if job.tolerated else STATES.get(job.state, job.state)) in states
        ]
        return self._retry(build, failed)

    def _retry(self, build: Build, jobs: list[Job]) -> Json:
        if not jobs or build.state == "cancelled":
            abort(400)
        # The jobs that the failure held back go on as they are, with no new attempt.
        for job in build.jobs.values():
            if job.state == "blocked":
                job.state, job.finished = "running", None
        build.retry(jobs)
        self.rerun_started(build)
        return {"retried_jobs_count": len(jobs)}

    def _rebuild(self, pipeline: str, number: int) -> Json:
        old = self._find(pipeline, number)
        build = self.launch(Build(self, pipeline, old.jobs, old.pull, old.branch, old.sha, old))
        self.rerun_started(build)
        return self._get(pipeline, build.number)


def _job(build: Build, job: Job) -> Json:
    retries = (e.id for e in build.attempts if (e.name, e.attempt) == (job.name, job.attempt + 1))
    return {
        "id": job.id,
        "type": "manual" if job.state == "held" else "script",
        "name": job.name,
        "state": STATES.get(job.state, job.state),
        "soft_failed": job.tolerated,
        "started_at": stamp(job.started) if job.ran else None,
        "finished_at": stamp(job.finished) if job.ran else None,
        "retried_in_job_id": next(retries, None),
    }
