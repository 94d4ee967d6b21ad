"""Check runs, check suites and commit statuses, with the limits that GitHub sets on them."""

import time
from collections.abc import Iterable

from werkzeug import Response

from gatekeeper.sandbox.github import views
from gatekeeper.sandbox.github.checks import WORST_FIRST, CheckRun, Published, Suite
from gatekeeper.sandbox.github.errors import Refused, found
from gatekeeper.sandbox.github.rest.code import commit_at
from gatekeeper.sandbox.github.routing import Call, api, parse_time
from gatekeeper.sandbox.github.views import Json

MAX_OUTPUT_BYTES = 65_535
MAX_ANNOTATIONS = 50
MAX_BUTTONS = 3
MAX_SUITES = 1000
BUTTON_LIMITS = {"label": 20, "description": 40, "identifier": 20}
ANNOTATION_FIELDS = {"path", "start_line", "end_line", "annotation_level", "message"}


def _show(run: CheckRun) -> Json:
    return views.check_run(run, whole_suite=False)


def _output_problems(output: Json) -> Iterable[str]:
    for name in ("summary", "text"):
        if len((output.get(name) or "").encode()) > MAX_OUTPUT_BYTES:
            yield f"{name} exceeds a maximum bytesize of {MAX_OUTPUT_BYTES}"
    if output and not all(isinstance(output.get(name), str) for name in ("title", "summary")):
        yield "output needs a title and a summary"
    annotations = output.get("annotations", [])
    if len(annotations) > MAX_ANNOTATIONS:
        yield f"No more than {MAX_ANNOTATIONS} annotations are allowed"
    if any(ANNOTATION_FIELDS - each.keys() for each in annotations):
        yield f"An annotation needs {', '.join(sorted(ANNOTATION_FIELDS))}"


def _problems(body: Json) -> Iterable[str]:
    yield from (
        f"For 'properties/{name}', nil is not allowed" for name in body if body[name] is None
    )
    if body.get("status", "queued") not in ("queued", "in_progress", "completed"):
        yield f"{body['status']} is not a status that an App may set"
    if body.get("conclusion", "success") not in WORST_FIRST:
        yield f"{body['conclusion']} is not a conclusion that an App may set"
    if (body.get("status") == "completed" or "completed_at" in body) and "conclusion" not in body:
        yield '"conclusion" wasn\'t supplied'
    yield from _output_problems(body.get("output", {}))
    if len(body.get("actions", [])) > MAX_BUTTONS:
        yield f"No more than {MAX_BUTTONS} actions are allowed"
    for button in body.get("actions", []):
        for name, most in BUTTON_LIMITS.items():
            if not 0 < len(button.get(name, "")) <= most:
                yield f"An action's {name} must have 1 to {most} characters"


def _fields(call: Call) -> Json:
    if not call.caller.installation:
        raise Refused(403, "You must authenticate via a GitHub App.")
    body = call.body
    if problem := next(iter(_problems(body)), None):
        raise Refused(422, f"Invalid request.\n\n{problem}.")
    output = body.get("output", {})
    return {
        **{
            k: body.get(k)
            for k in ("status", "conclusion", "details_url", "external_id", "actions")
        },
        **{k: parse_time(body[k]) for k in ("started_at", "completed_at") if k in body},
        **{k: output.get(k) for k in ("title", "summary", "text")},
        "annotations": output.get("annotations", ()),
    }


def _publish(call: Call, run: CheckRun) -> Json:
    state = Published(run.id, run.sha, run.name, run.state, run.title, run.summary, time.time())
    call.repo.published.append(state)
    return _show(run)


def _own_run(call: Call, number: int) -> CheckRun:
    run = found(call.repo.checks.runs.get(number))
    if run.suite.app is not call.github.app:
        raise Refused(403, "A check run can only be modified by the App that created it.")
    return run


@api("POST", "~/check-runs", "checks")
def create_check_run(call: Call) -> Json:
    fields, name = _fields(call), call.require("name", str)
    suite = call.repo.checks.suite_of(call.require("head_sha", str), call.github.app)
    return _publish(call, suite.add(name, **fields))


@api("PATCH", "~/check-runs/<int:number>", "checks")
def update_check_run(call: Call, number: int) -> Json:
    run = _own_run(call, number)
    run.update(name=call.body.get("name"), **_fields(call))
    return _publish(call, run)


@api("GET", "~/check-runs/<int:number>", "checks")
def get_check_run(call: Call, number: int) -> Json:
    return _show(found(call.repo.checks.runs.get(number)))


@api("GET", "~/check-runs/<int:number>/annotations", "checks")
def list_annotations(call: Call, number: int) -> Response:
    run = found(call.repo.checks.runs.get(number))
    return call.page(run.annotations, lambda each: views.annotation(run, each))


@api("POST", "~/check-runs/<int:number>/rerequest", "checks")
def rerequest(call: Call, number: int) -> Json:
    _own_run(call, number).rerequest(call.login)
    return {}


def _list_runs(call: Call, suites: list[Suite]) -> Response:
    runs = [
        run
        for suite in suites
        for run in (suite.runs if call.arg("filter") == "all" else suite.latest)
        if call.wants("check_name", run.name) and call.wants("status", run.status)
    ]
    return call.page(sorted(runs, key=lambda run: -run.id), _show, "check_runs")


def _suites_at(call: Call, ref: str) -> list[Suite]:
    suites = call.repo.checks.suites.get(commit_at(call, ref), [])[-MAX_SUITES:]
    return [suite for suite in suites if call.wants("app_id", suite.app.id)]


def _suite(call: Call, number: int) -> Suite:
    suites = (suite for suites in call.repo.checks.suites.values() for suite in suites)
    return found(next((suite for suite in suites if suite.id == number), None))


@api("GET", "~/commits/<path:ref>/check-runs", "checks")
def list_check_runs(call: Call, ref: str) -> Response:
    return _list_runs(call, _suites_at(call, ref))


@api("GET", "~/commits/<path:ref>/check-suites", "checks")
def list_check_suites(call: Call, ref: str) -> Response:
    return call.page(_suites_at(call, ref), views.check_suite, "check_suites")


@api("GET", "~/check-suites/<int:number>", "checks")
def get_check_suite(call: Call, number: int) -> Json:
    return views.check_suite(_suite(call, number))


@api("GET", "~/check-suites/<int:number>/check-runs", "checks")
def list_suite_runs(call: Call, number: int) -> Response:
    return _list_runs(call, [_suite(call, number)])


@api("POST", "~/statuses/<sha>", "statuses")
def create_status(call: Call, sha: str) -> Json:
    body, state = call.body, call.require("state", str)
    url, description = body.get("target_url"), body.get("description")
    context = body.get("context", "default")
    status = call.repo.set_status(
        commit_at(call, sha), context, state, url, description, call.login
    )
    return views.status(call.repo, status)


@api("GET", "~/commits/<path:ref>/statuses", "statuses")
def list_statuses(call: Call, ref: str) -> Response:
    statuses = call.repo.checks.statuses.get(call.repo.tip(ref), [])
    return call.page(statuses[::-1], lambda each: views.status(call.repo, each))


@api("GET", "~/commits/<path:ref>/status", "statuses")
def get_combined_status(call: Call, ref: str) -> Response:
    repo, sha = call.repo, call.repo.tip(ref)
    statuses = repo.checks.latest_statuses(sha)
    states = {each.state for each in statuses}
    state = "success" if states == {"success"} else "pending"

    return call.page(
        statuses,
        lambda each: {k: v for k, v in views.status(repo, each).items() if k != "creator"},
        "statuses",
        state="failure" if states & {"error", "failure"} else state,
        sha=sha,
        repository=views.repository(repo),
        commit_url=f"{repo.api_url}/commits/{sha}",
        url=f"{repo.api_url}/commits/{sha}/status",
    )
