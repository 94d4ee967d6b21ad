import pytest

from gatekeeper.ci.circleci_workflows import Config, Pipeline
from gatekeeper.sandbox.providers import CircleCI
from tests.providers.viewer import TEST, failing


@pytest.fixture
def kind():
    return CircleCI


def test_one_workflows_pass_does_not_replace_anothers_failure(ci, pull, view):
    failing(ci, pull)
    ci.start("cpu", ["lint", "test"], pull=pull).finish()
    assert [run.title for run in view.runs()] == ["gpu", "cpu"]
    assert "new_failure" in view.codes()


def test_a_workflow_is_fetched_once_however_many_statuses_link_to_it(ci, pull, view):
    ci.start("gpu", [f"shard-{number}" for number in range(12)], pull=pull).finish()
    assert len(view.jobs()) == 12
    assert sum("/project/" in request.path for request in ci.journal) == 1


def test_a_scripts_own_status_is_judged_apart(ci, repo, pull, view):
    build = ci.start("gpu", ["test"], pull=pull)
    build.finish()
    repo.set_status(pull.head, "coverage", "failure", ci.link(build))
    assert sorted(view.jobs()) == [("coverage", "failed"), ("test", "passed")]


@pytest.mark.parametrize("trigger", ["git", "github_app"])
def test_a_github_app_project_names_its_commit_in_its_trigger(trigger):
    source = {"checkout_sha": "abc", "checkout_url": "git@github.com:acme/runtime.git"}
    reply = {"id": "p", "number": 1, "created_at": "2026-01-01T00:00:00Z", "vcs": None}
    pipeline = Pipeline.model_validate(reply | {"trigger_parameters": {trigger: source}})
    assert (pipeline.source.commit, pipeline.source.repository) == tuple(source.values())


@pytest.mark.parametrize(
    ("compiled", "commands"),
    [
        (
            "jobs: {a: {steps: [checkout, run: make, run: {command: tox}, run: {name: Test}]}}",
            ["make", "tox", "Test"],
        ),
        ("jobs: {b: {steps: [run: make]}}", []),
        ("jobs: [", []),
        ("[" * 600, []),
    ],
    ids=["steps", "another job", "invalid", "deep"],
)
def test_planned_steps_come_from_the_configuration(compiled, commands):
    assert Config(compiled=compiled).commands("a") == commands


def test_a_presigned_output_is_fetched_without_the_token(ci, pull, view):
    ci.presigned = True
    failing(ci, pull)
    assert view.evidence().reading.causes[0].test == TEST
    assert [request.authorized for request in ci.elsewhere.journal] == [False]
