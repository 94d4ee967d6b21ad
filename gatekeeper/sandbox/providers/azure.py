"""Azure Pipelines, connected as a GitHub App: a check for each build, and one for each job."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from hashlib import sha1
from json import dumps
from typing import TYPE_CHECKING
from zlib import crc32

from flask import Flask, Response, abort, request

from gatekeeper.sandbox.providers.builds import Build, Job, State
from gatekeeper.sandbox.providers.site import Json, StandIn, first, stamp

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.checks import CheckRun
    from gatekeeper.sandbox.github.repository import Repository

PROJECT = "5d0c1f0e-6b1a-4c55-9a57-3f1d2e7c8b90"
RESULTS = {
    "passed": "succeeded",
    "failed": "failed",
    "timed_out": "canceled",
    "cancelled": "canceled",
    "skipped": "skipped",
    "blocked": "skipped",
}
CONCLUSIONS = {"passed": "success", "failed": "failure", "timed_out": "failure"}
TOO_LONG = "The job running on agent Pool 1 ran longer than the maximum time of 60 minutes."


class Azure(StandIn):
    def __init__(self, repo: "Repository", *, public: bool = True) -> None:
        super().__init__(repo, public=public)
        self._open_checks: dict[str, CheckRun] = {}

    @property
    def environ(self) -> dict[str, str]:
        return {
            "GATEKEEPER_AZURE_PIPELINES_URL": f"{self.url}/acme",
            "GATEKEEPER_AZURE_PIPELINES_TOKEN": self.token,
        }

    def is_authorized(self) -> bool:
        return request.authorization is not None and request.authorization.password == self.token

    def sign_in_page(self) -> Response:
        page = super().sign_in_page()
        page.status_code = 203
        return page

    def link(self, build: Build) -> str:
        return f"{self.url}/acme/{PROJECT}/_build/results?buildId={build.number}"

    def report(self, build: Build, jobs: Sequence[Job]) -> None:
        if build.finished is None:
            self._check(build, build.id, build.pipeline, self.link(build))
        for job in jobs:
            url = f"{self.link(build)}&view=logs&jobId={job.id}"
            check = self._check(build, job.id, f"{build.pipeline} ({job.name})", url)
            if job.finished:
                conclusion = "neutral" if job.tolerated or not job.ran else _conclusion(job.state)
                check.complete(conclusion, annotations=_errors(job))
        if build.finished:
            check = self._check(build, build.id, build.pipeline, self.link(build))
            check.complete(_conclusion(build.state), annotations=filter(None, [build.crashed]))

    def _check(self, build: Build, key: str, name: str, url: str) -> "CheckRun":
        check = self._open_checks.get(key)
        if check is None or check.conclusion:
            external_id = f"{_definition(build)}|{build.number}|{PROJECT}"
            check = self._open_checks[key] = self.repo.add_check(
                build.sha, name, app="azure-pipelines", details_url=url, external_id=external_id
            )
        return check

    def add_routes(self, app: Flask) -> None:
        builds, tests = f"/acme/{PROJECT}/_apis/build/builds", f"/acme/{PROJECT}/_apis/test/runs"
        app.get("/acme/_apis/connectionData")(self._connection)
        app.get(builds)(self._list)
        app.get(f"{builds}/<int:number>")(self._get)
        app.patch(f"{builds}/<int:number>")(self._retry)
        app.get(f"{builds}/<int:number>/timeline")(self._timeline)
        app.get(f"{builds}/<int:number>/timeline/<job_id>")(self._earlier_timeline)
        app.get(f"{builds}/<int:number>/logs/<int:log>")(self._log)
        app.get(tests)(self._test_runs)
        app.get(f"{tests}/<int:number>/results")(self._test_results)

    def _connection(self) -> Json:
        return {"instanceId": PROJECT}

    def _list(self) -> Json:
        since = datetime.fromisoformat(request.args["minTime"])
        builds = [
            self._get(build.number)
            for build in reversed(self.builds)
            if str(_definition(build)) == request.args["definitions"]
            and _ref(build) == request.args["branchName"]
            and build.created >= since
        ]
        return _listing(builds[: int(request.args["$top"])])

    def _get(self, number: int) -> Json:
        build = self.build(number)
        partly = build.state == "passed" and any(job.tolerated for job in build.jobs.values())
        errors = [{"result": "error", "message": build.crashed}] if build.crashed else []
        return {
            "id": number,
            "status": "completed" if build.finished else "inProgress",
            "result": "partiallySucceeded" if partly else RESULTS.get(build.state),
            "definition": {"id": _definition(build), "name": build.pipeline},
            "project": {"id": PROJECT, "visibility": "public" if self.public else "private"},
            "repository": {"id": build.repository, "type": "GitHub"},
            "sourceBranch": _ref(build),
            "queueTime": stamp(build.created),
            "finishTime": stamp(build.finished),
            "lastChangedDate": stamp(build.changed),
            "validationResults": errors,
            **_trigger(build),
        }

    def _retry(self, number: int) -> Json:
        build = self.build(number)
        failed = [job for job in build.jobs.values() if job.went_wrong]
        if request.args.get("retry") != "true" or not build.finished or not failed:
            abort(400)
        build.retry(failed)
        self.rerun_started(build)
        return self._get(number)

    def _timeline(self, number: int) -> Json | Response:
        build = self.build(number)
        if not build.attempts:
            return Response(status=204)
        stage = _record(build.id, None, "Stage", "__default", build.state)
        jobs = [record for job in build.jobs.values() for record in _job_records(build, job)]
        return {"id": build.id, "records": [stage, *jobs]}

    def _earlier_timeline(self, number: int, job_id: str) -> Json:
        build = self.build(number)
        job = first(job for job in build.attempts if job.id == job_id)
        return {"id": job_id, "records": list(_job_records(build, job))}

    def _log(self, number: int, log: int) -> Response:
        job = first(job for job in self.build(number).attempts if job.number == log)
        lines = [f"##[section]Starting: {job.step}", *job.log.splitlines()]
        lines += [f"##[error]{error}" for error in job.errors]
        lines.append(f"##[section]Finishing: {job.step}")
        time = f"{job.started:%Y-%m-%dT%H:%M:%S.%f}0Z"
        return self.serve_log("".join(f"{time} {line}\r\n" for line in lines))

    def _test_runs(self) -> Json:
        build = self.build(int(request.args["buildUri"].rpartition("/")[2]))
        return _listing([_test_run(job) for job in build.attempts if job.tests])

    def _test_results(self, number: int) -> Json:
        job = first(job for build in self.builds for job in build.attempts if job.number == number)
        results: list[Json] = [
            {"automatedTestName": name, "outcome": "Failed", "errorMessage": error}
            for name, error in job.tests.items()
        ]
        return _listing(results[: int(request.args["$top"])])


def _listing(values: Sequence[Json]) -> Json:
    return {"count": len(values), "value": values}


def _conclusion(state: State) -> str:
    return CONCLUSIONS.get(state, "cancelled")


def _definition(build: Build) -> int:
    return crc32(build.pipeline.encode()) % 100_000


def _ref(build: Build) -> str:
    return f"refs/pull/{build.pull.number}/merge" if build.pull else f"refs/heads/{build.branch}"


def _errors(job: Job) -> tuple[str, ...]:
    return (TOO_LONG,) if job.state == "timed_out" else job.errors


def _trigger(build: Build) -> Json:
    if build.pull is None:
        return {"reason": "individualCI", "sourceVersion": build.sha, "triggerInfo": {}}
    details = {
        "pullRequestNumber": str(build.pull.number),
        "sourceBranch": build.branch,
        "targetBranch": build.base,
        "sourceCommitId": build.sha,
    }
    return {
        "reason": "pullRequest",
        # The id of a merge commit, which is neither the head nor the base.
        "sourceVersion": sha1((build.sha + build.base_sha).encode()).hexdigest(),
        "triggerInfo": {"pr.sourceSha": build.sha, "pr.number": str(build.pull.number)},
        "parameters": dumps({f"system.pullRequest.{key}": each for key, each in details.items()}),
    }


def _record(id: str, parent: str | None, kind: str, name: str, state: State) -> Json:
    progress = {"running": "inProgress", "held": "pending"}.get(state, "completed")
    identity = {"id": id, "parentId": parent, "type": kind, "name": name}
    return {**identity, "state": progress, "result": RESULTS.get(state), "log": None}


def _job_records(build: Build, job: Job) -> Iterator[Json]:
    phase = f"phase-{job.id}"
    timing = {
        "attempt": job.attempt,
        "startTime": stamp(job.started),
        "finishTime": stamp(job.finished),
    }
    yield _record(phase, build.id, "Phase", job.name, job.state) | timing
    if job.state == "held":
        yield _record(f"approval-{job.id}", build.id, "Checkpoint.Approval", "Approval", "running")
    if not job.ran:
        return
    earlier = [each for each in build.attempts if each.name == job.name][: job.attempt - 1]
    yield {
        **_record(job.id, phase, "Job", job.name, job.state),
        **timing,
        **({"result": "succeededWithIssues"} if job.tolerated else {}),
        "identifier": f"{job.name}.__default",
        "log": {"id": job.number, "type": "Container"} if job.finished else None,
        "issues": [{"type": "error", "message": error} for error in _errors(job)],
        "previousAttempts": [
            {"attempt": each.attempt, "timelineId": each.id, "recordId": each.id}
            for each in earlier
            if each.ran
        ],
    }
    for order, (name, state) in enumerate(job.steps(), 1):
        yield _record(f"task-{order}-{job.id}", job.id, "Task", name, state) | {"order": order}


def _test_run(job: Job) -> Json:
    reference = {
        "stageReference": {"stageName": "__default", "attempt": job.attempt},
        "phaseReference": {"phaseName": job.name, "attempt": job.attempt},
        "jobReference": {"jobName": "__default", "attempt": job.attempt},
    }
    return {"id": job.number, "pipelineReference": reference}
