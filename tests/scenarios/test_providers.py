"""Each outside provider, from a failure through its rerun to green."""

import pytest

from gatekeeper.ci import jenkins as adapter
from gatekeeper.sandbox import logs
from gatekeeper.sandbox.providers import Azure, Buildkite, CircleCI, Fault, Jenkins
from tests.support.world import RELEASE

LOST_FETCH = (
    "fatal: unable to access 'https://git.example/acme/runtime/': "
    "Could not resolve host: git.example\n"
)
FAILED_TEST = logs.pytest_output({"tests/test_gpu.py::test_conv": "ValueError: secret_kernel"})


@pytest.fixture(params=[Azure, Jenkins, CircleCI, Buildkite])
def ci(request, world):
    with request.param(world.repo) as stand_in:
        world.configure(stand_in.environ)
        yield stand_in


def pick_with_build(world, ci):
    pr = world.open_pick()
    pr.start_run("CI").finish()
    return pr, ci.start("gpu", ["train"], pull=pr)


def test_failure_is_rerun_to_green(world, ci):
    pr, build = pick_with_build(world, ci)
    assert world.gate(pr).state == "waiting"

    build.fail("train", LOST_FETCH, step="Checkout")
    world.sweep()
    assert len(ci.reruns) == 1
    assert pr.gate.state == "waiting"

    ci.reruns[0].finish()
    assert world.gate(pr).state == "ready"
    assert "flaky" in world.codes(pr)


def test_failure_of_the_branch_is_excused(world, ci):
    ci.start("gpu", ["train"], branch=RELEASE).fail("train", FAILED_TEST)
    pr, build = pick_with_build(world, ci)
    build.fail("train", FAILED_TEST)

    assert world.codes(pr) == {"faithful", "passed", "broken_on_base"}


@pytest.mark.parametrize("ci", [Azure, Jenkins, Buildkite], indirect=True)
@pytest.mark.parametrize(("runs", "state"), [(1, "ready"), (2, "blocked")])
def test_a_pass_shows_how_many_test_runs_a_script_makes(world, ci, runs, state):
    ci.start("gpu", ["train"], branch=RELEASE).succeed("train", logs.pytest_output({}) * runs)
    world.repo.commit(RELEASE, {"src/io.py": "broken = True\n"}, "Break saving")
    ci.start("gpu", ["train"], branch=RELEASE).fail("train", FAILED_TEST)
    pr, build = pick_with_build(world, ci)
    build.fail("train", FAILED_TEST)

    assert world.gate(pr).state == state


@pytest.mark.parametrize("ci", [Azure, Jenkins], indirect=True)
def test_older_failure_excuses_nothing_while_a_newer_result_is_out_of_reach(world, ci):
    ci.start("gpu", ["train"], branch=RELEASE).fail("train", FAILED_TEST)
    newer = ci.start("gpu", ["train"], pull=world.repo.open_pr(RELEASE, "Test the branch"))
    newer.finish()
    ci.down_at = f"/{newer.number}"
    pr, build = pick_with_build(world, ci)
    build.fail("train", FAILED_TEST)
    assert world.item(pr, "unreadable").state == "blocked"

    ci.down_at = None
    world.settle()
    assert pr.gate.title.startswith("New failure")


@pytest.mark.parametrize("fault", [Fault.DOWN, Fault.SIGN_IN_PAGE])
def test_provider_in_trouble_is_unreadable_and_tried_again(world, ci, fault):
    pr, build = pick_with_build(world, ci)
    build.fail("train", FAILED_TEST)
    ci.fault = fault
    assert world.item(pr, "unreadable").state == "blocked"

    ci.fault = None
    world.settle()
    assert pr.gate.title.startswith("New failure")


def test_private_ci_is_not_quoted_in_the_check(world):
    with Jenkins(world.repo, public=False) as jenkins:
        world.configure(jenkins.environ)
        pr, build = pick_with_build(world, jenkins)
        build.fail("train", FAILED_TEST)

        assert "in a private CI" in world.gate(pr).summary
        assert "secret_kernel" not in pr.gate.summary + pr.gate.title
        assert "test_conv" not in pr.gate.summary


@pytest.mark.parametrize("classic", [False, True])
@pytest.mark.parametrize(("later", "state"), [("GPU tests", "blocked"), ("Clean up", "ready")])
def test_an_excuse_does_not_cover_stages_that_a_scripted_pipeline_never_reached(
    world, classic, later, state
):
    with Jenkins(world.repo, classic=classic) as jenkins:
        jenkins.scripted = True
        world.configure(jenkins.environ)
        earlier, pr = world.open_pick(), world.open_pick()
        jenkins.start("gpu", ["Unit tests", later], pull=earlier).finish()
        for place in ({"branch": RELEASE}, {"pull": pr}):
            build = jenkins.start("gpu", ["Unit tests", later], **place)
            build.fail("Unit tests", FAILED_TEST)
            build.block(later)
        pr.start_run("CI").finish()

        assert "broken_on_base" in world.codes(pr)
        assert pr.gate.state == state
        assert ("untested" in world.codes(pr)) == (state == "blocked")


def break_adapter_on(monkeypatch, sha):
    ask = adapter.Jenkins.ask

    def faulty(self, link, asked, reports):
        return {}["bug"] if asked == sha else ask(self, link, asked, reports)

    monkeypatch.setattr(adapter.Jenkins, "ask", faulty)


@pytest.mark.parametrize("ci", [Jenkins], indirect=True)
@pytest.mark.parametrize("passes", [False, True])
def test_older_failure_excuses_nothing_if_the_adapter_breaks_on_a_newer_result(
    world, ci, monkeypatch, passes
):
    ci.start("gpu", ["train"], branch=RELEASE).fail("train", FAILED_TEST)
    empty = world.repo.open_pr(RELEASE, "Test the branch")
    newer = ci.start("gpu", ["train"], pull=empty)
    newer.finish() if passes else newer.fail("train", LOST_FETCH)
    break_adapter_on(monkeypatch, empty.head)
    pr, build = pick_with_build(world, ci)
    build.fail("train", FAILED_TEST)

    assert world.gate(pr).state == "blocked"


@pytest.mark.parametrize("ci", [Jenkins], indirect=True)
def test_pipeline_is_still_expected_if_the_adapter_breaks_on_a_recent_pr(world, ci, monkeypatch):
    for _ in range(2):
        merged, build = pick_with_build(world, ci)
        build.finish()
        merged.merge(bypass=True)
    break_adapter_on(monkeypatch, merged.head)
    pr = world.open_pick()
    pr.start_run("CI").finish()

    assert "not_started" in world.codes(pr)


@pytest.mark.parametrize("ci", [Azure, Jenkins], indirect=True)
def test_older_failure_excuses_nothing_while_a_newer_result_never_reached_github(world, ci):
    ci.start("gpu", ["train"], branch=RELEASE).fail("train", FAILED_TEST)
    newer = ci.start("gpu", ["train"], pull=world.repo.open_pr(RELEASE, "Test the branch"))
    ci.silent = True
    newer.finish()
    ci.silent, ci.down_at = False, f"/{newer.number}"
    pr, build = pick_with_build(world, ci)
    build.fail("train", FAILED_TEST)

    assert world.gate(pr).state == "blocked"
