import pytest
import requests
from azure.devops.v7_1.build import models as build_models
from azure.devops.v7_1.test import models as test_models
from msrest import Deserializer
from msrest.serialization import Model

from gatekeeper.ci.azure_timeline import Timeline
from gatekeeper.sandbox.providers import Azure, Fault
from gatekeeper.sandbox.providers.azure import PROJECT
from tests.providers.viewer import FAILURE, failing

FETCH_FAILED = ["Git fetch failed with exit code: 128", "Bash exited with code '1'."]


@pytest.fixture
def kind():
    return Azure


@pytest.mark.parametrize("configured", [True, False])
@pytest.mark.parametrize("pipeline", ["gpu", "acme.runtime (1)", "CI (Linux)"])
def test_a_pipelines_checks_are_one_run(ci, pull, view, configured, pipeline):
    view.environ = ci.environ if configured else {}
    build = ci.start(pipeline, ["lint", "test (3.12)"], pull=pull)
    build.fail("test (3.12)", FAILURE)
    build.finish()
    assert (view.run().pipeline, view.run().check_names) == (pipeline, (pipeline,))
    assert sorted(view.jobs()) == [("lint", "passed"), ("test (3.12)", "failed")]


def test_checks_alone_show_a_retry(ci, pull, view):
    view.environ = {}
    build = failing(ci, pull)
    build.retry([build.jobs["test"]])
    assert not view.is_green()
    build.finish()
    assert view.codes() == {"passed", "flaky"}


def test_a_jobs_check_alone_is_diagnosed_from_its_annotations(repo, pull, view):
    view.environ = {}
    name = "amd-gpu (Linux_Test)"
    repo.add_check(
        pull.head, name, app="azure-pipelines", conclusion="failure", annotations=FETCH_FAILED
    )
    assert (view.run().pipeline, view.jobs()) == ("amd-gpu", [("Linux_Test", "failed")])
    assert view.codes() == {"infra"}


def test_the_timelines_errors_diagnose_a_job_whose_log_is_gone(ci, pull, view):
    failing(ci, pull, errors=FETCH_FAILED)
    ci.fault = Fault.DROPPED_LOGS
    assert view.codes() == {"passed", "infra"}


def test_an_invalid_pipeline_file_is_quoted(ci, pull, view):
    ci.start("gpu", [], pull=pull).crash("/ci.yml (Line: 4, Col: 1): Unexpected value 'stepz'")
    assert "stepz" in view.evidence().reading.findings[0].text
    assert view.codes() == {"new_failure"}


def test_a_pr_build_names_its_base(ci, pull, view):
    failing(ci, pull)
    assert (view.run().event, view.run().pulls) == ("pull_request", ((pull.number, "rel-1.0"),))


def test_a_passing_build_of_the_branch_does_not_replace_that_of_the_merge(ci, pull, view):
    failing(ci, pull)
    ci.start("gpu", ["lint", "test"], branch=pull.branch).finish()
    assert "new_failure" in view.codes()


def test_an_ended_builds_timeline_is_fetched_once(ci, pull, view):
    failing(ci, pull)
    view.items()
    view.items()
    assert sum(request.path.endswith("/timeline") for request in ci.journal) == 1


def record(id, parent, kind, name, result="succeeded"):
    identity = {"id": id, "identifier": id, "parentId": parent, "type": kind, "name": name}
    return identity | {"state": "completed", "result": result}


def test_a_task_that_continued_on_error_did_not_stop_its_job():
    results = ["succeededWithIssues", "skipped", "failed"]
    tasks = [record(f"t{n}", "j", "Task", f"Test {n}", each) for n, each in enumerate(results)]
    timeline = Timeline.model_validate(
        {"records": [record("j", None, "Job", "", "failed"), *tasks]}
    )
    assert [step.outcome for step in timeline.executions()[0].steps] == ["passed", *results[1:]]


def test_jobs_are_named_by_stage_and_namesakes_are_kept_apart():
    records = [
        record("s1", None, "Stage", "Test"),
        record("p1", "s1", "Phase", "Linux"),
        record("j2", "p1", "Job", "Linux"),
        record("j1", "p1", "Job", "Linux", "failed"),
        record("s2", None, "Stage", "Publish", "skipped"),
    ]
    executions = Timeline.model_validate({"records": records}).executions()
    assert [(each.name, each.outcome) for each in executions] == [
        ("Test Linux", "failed"),
        ("Test Linux #2", "passed"),
        ("Publish", "cancelled"),
    ]


def unknown_fields(value):
    if isinstance(value, list):
        return [name for each in value for name in unknown_fields(each)]
    if not isinstance(value, Model):
        return []
    inner = [getattr(value, name) for name in value._attribute_map]
    return [*value.additional_properties, *unknown_fields(inner)]


def test_the_stand_in_speaks_as_microsofts_client_expects(ci, pull, view):
    build = failing(ci, pull, tests={"OpsTest.gather": "differs"}, errors=FETCH_FAILED)
    failed = build.jobs["test"]
    view.rerun()
    build.hold("test")
    on_branch = ci.start("gpu", [], branch="main")
    on_branch.crash("Not valid.")
    place = f"build/builds/{build.number}"
    replies = [
        (build_models, "Build", place),
        (build_models, "Build", f"build/builds/{on_branch.number}"),
        (build_models, "Timeline", f"{place}/timeline"),
        (build_models, "Timeline", f"{place}/timeline/{failed.id}"),
        (test_models, "[TestRun]", f"test/runs?buildUri=vstfs:///Build/Build/{build.number}"),
        (test_models, "[TestCaseResult]", f"test/runs/{failed.number}/results?$top=9"),
    ]
    for models, name, path in replies:
        url = f"{ci.url}/acme/{PROJECT}/_apis/{path}"
        reply = requests.get(url, auth=("", ci.token), timeout=10).json()
        classes = {key: each for key, each in vars(models).items() if isinstance(each, type)}
        parsed = Deserializer(classes).deserialize_data(reply.get("value", reply), name)
        assert parsed
        assert unknown_fields(parsed) == []
