"""Workflows, runs, jobs, logs, artifacts and reruns."""

import operator
import re
from datetime import datetime

from werkzeug import Response

from gatekeeper.sandbox.github import views
from gatekeeper.sandbox.github.actions import Workflow
from gatekeeper.sandbox.github.errors import Refused, found
from gatekeeper.sandbox.github.jobs import Job
from gatekeeper.sandbox.github.routing import Call, api, parse_time
from gatekeeper.sandbox.github.runs import Attempt, Run, zipped
from gatekeeper.sandbox.github.views import Json
from gatekeeper.sandbox.github.views.ci import RETENTION
from gatekeeper.sandbox.github.web.downloads import offer
from gatekeeper.sandbox.traffic import exchange_of, json_reply

MAX_FILTERED_RUNS = 1000
FILTERS = ("actor", "branch", "check_suite_id", "created", "event", "head_sha", "status")
COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "": operator.eq,
}


def _run(call: Call, number: int) -> Run:
    return found(call.repo.actions.runs.get(number))


def _attempt(call: Call, number: int, attempt: int) -> Attempt:
    return found({each.number: each for each in _run(call, number).attempts}.get(attempt))


def _job(call: Call, number: int) -> Job:
    job = call.repo.checks.runs.get(number)
    return found(job if isinstance(job, Job) else None)


@api("GET", "~/actions/workflows", "actions")
def list_workflows(call: Call) -> Response:
    workflows = list(call.repo.actions.workflows.values())
    return call.page(workflows, lambda each: views.workflow(call.repo, each), "workflows")


@api("GET", "~/actions/workflows/<key>", "actions")
def get_workflow(call: Call, key: str) -> Json:
    return views.workflow(call.repo, found(call.repo.actions.find(key)))


def _is_within(moment: datetime, query: str) -> bool:
    """GitHub's search syntax for dates: `>=2027-01-02`, or a range with two dots."""
    if ".." in query:
        start, _, end = query.partition("..")
        return _is_within(moment, f">={start}") and _is_within(moment, f"<={end}")
    sign, text = re.findall(r"([<>]?=?)(.*)", query)[0]
    if text in ("", "*"):
        return True
    compare, bound = COMPARISONS.get(sign, operator.eq), parse_time(text)
    return bool(compare(moment, bound) if "T" in text else compare(moment.date(), bound.date()))


def _list_runs(call: Call, workflow: Workflow | None) -> Response:
    sha = call.arg("head_sha")
    pool = call.repo.checks.suites.get(sha, []) if sha else list(call.repo.actions.runs.values())
    runs = [
        run
        for run in reversed(pool)
        if isinstance(run, Run)
        and workflow in (None, run.workflow)
        and call.wants("branch", run.branch)
        and call.wants("event", run.event)
        and call.wants("status", run.status, run.conclusion)
        and call.wants("actor", run.attempts[0].actor.login)
        and call.wants("check_suite_id", run.id)
        and _is_within(run.created_at, call.arg("created"))
    ]
    reachable = runs[:MAX_FILTERED_RUNS] if any(map(call.arg, FILTERS)) else runs
    hidden: Json = {"pull_requests": []} if call.arg("exclude_pull_requests") == "true" else {}
    return call.page(
        reachable, lambda run: views.run(run) | hidden, "workflow_runs", total_count=len(runs)
    )


@api("GET", "~/actions/runs", "actions")
def list_runs(call: Call) -> Response:
    return _list_runs(call, None)


@api("GET", "~/actions/workflows/<key>/runs", "actions")
def list_workflow_runs(call: Call, key: str) -> Response:
    return _list_runs(call, found(call.repo.actions.find(key)))


@api("GET", "~/actions/runs/<int:number>", "actions")
def get_run(call: Call, number: int) -> Json:
    return views.run(_run(call, number))


@api("GET", "~/actions/runs/<int:number>/attempts/<int:attempt>", "actions")
def get_attempt(call: Call, number: int, attempt: int) -> Json:
    return views.run(_run(call, number), _attempt(call, number, attempt))


@api("GET", "~/actions/runs/<int:number>/jobs", "actions")
def list_jobs(call: Call, number: int) -> Response:
    attempts = _run(call, number).attempts[0 if call.arg("filter") == "all" else -1 :]
    return call.page([job for each in attempts for job in each.jobs.values()], views.job, "jobs")


@api("GET", "~/actions/runs/<int:number>/attempts/<int:attempt>/jobs", "actions")
def list_attempt_jobs(call: Call, number: int, attempt: int) -> Response:
    return call.page(list(_attempt(call, number, attempt).jobs.values()), views.job, "jobs")


@api("GET", "~/actions/jobs/<int:number>", "actions")
def get_job(call: Call, number: int) -> Json:
    return views.job(_job(call, number))


def _log(call: Call, job: Job) -> bytes:
    if job.status != "completed" or job.conclusion == "skipped":
        raise Refused(404, "Not Found")
    if job.log_expired or call.github.now() > job.started_at + RETENTION:
        raise Refused(410, "The logs for this run have expired and are no longer available.")
    return job.log


@api("GET", "~/actions/jobs/<int:number>/logs", "actions", role="read")
def get_job_log(call: Call, number: int) -> Response:
    reply = offer(call, _log(call, _job(call, number)), "text/plain")
    exchange_of(call.request).log_of_job = number
    return reply


@api("GET", "~/actions/runs/<int:number>/logs", "actions", role="read")
def get_run_logs(call: Call, number: int) -> Response:
    jobs = [job for job in _run(call, number).jobs if job.conclusion != "skipped"]
    files = {f"{n}_{job.name.replace('/', '_')}.txt": _log(call, job) for n, job in enumerate(jobs)}
    return offer(call, zipped(files), "application/zip")


@api("GET", "~/actions/runs/<int:number>/artifacts", "actions")
def list_artifacts(call: Call, number: int) -> Response:
    run = _run(call, number)
    artifacts = [each for each in run.artifacts if call.wants("name", each.name)]
    return call.page(artifacts, lambda each: views.artifact(run, each), "artifacts")


@api("GET", "~/actions/artifacts/<int:number>/zip", "actions", role="read")
def get_artifact(call: Call, number: int) -> Response:
    runs = call.repo.actions.runs.values()
    run, artifact = found({a.id: (run, a) for run in runs for a in run.artifacts}.get(number))
    if views.artifact(run, artifact)["expired"]:
        raise Refused(410, "Artifact has expired")
    return offer(call, artifact.archive, "application/zip")


def _rerun(call: Call, run: Run, failed_only: bool, job: str | None = None) -> Json:
    run.rerun_requests += 1
    run.rerun(failed_only, job, call.login)
    return {}


@api("POST", "~/actions/runs/<int:number>/rerun", "actions")
def rerun_all(call: Call, number: int) -> Json:
    return _rerun(call, _run(call, number), failed_only=False)


@api("POST", "~/actions/runs/<int:number>/rerun-failed-jobs", "actions")
def rerun_failed(call: Call, number: int) -> Json:
    return _rerun(call, _run(call, number), failed_only=True)


@api("POST", "~/actions/jobs/<int:number>/rerun", "actions")
def rerun_job(call: Call, number: int) -> Json:
    job = _job(call, number)
    if job.attempt != job.run.attempt:
        job.run.rerun_requests += 1
        raise Refused(403, "Only jobs from the current attempt can be re-run")
    return _rerun(call, job.run, failed_only=False, job=job.name)


@api("POST", "~/actions/runs/<int:number>/approve", "actions")
def approve_run(call: Call, number: int) -> Json:
    _run(call, number).approve()
    return {}


@api("POST", "~/actions/runs/<int:number>/cancel", "actions")
def cancel_run(call: Call, number: int) -> Response:
    run = _run(call, number)
    if run.status == "completed":
        raise Refused(409, "Cannot cancel a workflow run that is completed.")
    run.cancel()
    return json_reply({}, 202)
