"""What all four adapters do alike, each through its stand-in."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from gatekeeper.ci.outside import check_providers
from gatekeeper.ci.provider import RerunNotSent, RerunRefused
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.runs import Outcome
from gatekeeper.sandbox.providers import Azure, Buildkite, CircleCI, Fault, Jenkins
from tests.providers.viewer import FAILURE, NO_NETWORK, TEST, Viewer, failed_jobs, failing


def keys(run):
    return {run.key(job) for job in run.jobs}


def test_a_failure_is_read_rerun_and_turns_green(ci, pull, view):
    failing(ci, pull)
    evidence = view.evidence()
    assert [finding.test for finding in evidence.reading.causes] == [TEST]
    assert (evidence.problem, evidence.private) == (None, False)
    assert "new_failure" in view.codes()

    view.rerun()
    assert view.runs()[-1].outcome is Outcome.RUNNING
    assert not view.is_green()

    (rerun,) = ci.reruns
    rerun.finish()
    assert view.is_green()
    assert "flaky" in view.codes()


def test_a_failed_checkout_is_infrastructure(ci, pull, view):
    failing(ci, pull, NO_NETWORK, step="Checkout")
    assert view.codes() - {"passed"} == {"infra"}


def test_an_earlier_attempt_keeps_its_id_and_its_own_log(ci, pull, view):
    failing(ci, pull, NO_NETWORK)
    (before,) = failed_jobs(view.run())
    ci.on_rerun = lambda build: (build.fail("test", FAILURE), build.finish())
    view.rerun()

    failures = [(run, job) for run in view.runs() for job in run.jobs if job.outcome.failed]
    assert [view.results.read(*each).reading.kind for each in failures] == ["infra", "test"]
    assert failures[0][1].id == before.id != failures[1][1].id


def test_an_outage_before_a_rerun_is_no_refusal(ci, pull, view):
    failing(ci, pull)
    run = view.run()
    ci.fault = Fault.DOWN
    with pytest.raises(RerunNotSent):
        view.results.rerun(run, failed_jobs(run))
    ci.fault = None
    view.rerun()
    assert len(ci.reruns) == 1


def test_a_rerun_is_never_doubled_or_sent_while_running(ci, pull, view):
    failing(ci, pull)
    stale = view.run()
    view.rerun()
    with pytest.raises(RerunRefused):
        view.rerun()
    with pytest.raises(RerunRefused):
        view.results.rerun(stale, failed_jobs(stale))
    ci.reruns[0].fail("test", FAILURE)
    ci.reruns[0].finish()
    with pytest.raises(RerunRefused):
        view.results.rerun(stale, failed_jobs(stale))
    assert len(ci.reruns) == 1

    view.rerun()
    assert len(ci.reruns) == 2


@pytest.mark.parametrize("fails", [False, True])
def test_a_result_that_never_reached_github_is_fetched(ci, pull, view, fails):
    build = ci.start("gpu", ["test"], pull=pull)
    assert view.codes() == {"running"}
    ci.silent = True
    build.fail("test", FAILURE) if fails else build.finish()
    assert view.codes() == {"new_failure" if fails else "passed"}


def test_a_retry_that_github_never_heard_of_is_followed(ci, pull, view):
    failing(ci, pull)
    ci.silent = True
    view.rerun()
    assert view.runs()[-1].outcome is Outcome.RUNNING
    ci.reruns[0].finish()
    assert view.is_green()


@pytest.mark.parametrize("branch", ["rel-1.0", "release/2.8"])
def test_the_same_job_is_found_on_a_release_branch(ci, repo, pull, view, branch):
    repo.branch("release/2.8")
    repo.github.advance(days=-3)
    ci.start("gpu", ["lint", "test"], branch=branch).finish()
    repo.github.advance(days=6)
    ci.start("gpu", ["lint", "test"], branch=branch).finish()
    tip = repo.commit(branch, {"b.py": "b = 1\n"}, "Break it")
    failing(ci, branch=branch)
    failing(ci, branch="main")
    failing(ci, pull)

    newest, older = view.branch_runs(branch)
    assert (newest.sha, newest.branch, newest.jobs) == (tip, branch, ())
    assert (newest.outcome, older.outcome) == (Outcome.FAILED, Outcome.PASSED)
    newest = view.results.with_jobs(newest)
    assert keys(newest) == keys(view.run())
    on_branch = view.results.read(newest, *failed_jobs(newest)).reading
    assert on_branch.fingerprints == view.evidence().reading.fingerprints


def test_a_branch_that_was_never_built_has_no_runs(ci, pull, view):
    failing(ci, pull)
    assert view.branch_runs("rel-1.0") == []


def test_a_pipeline_that_fails_with_no_failed_job_is_red_until_it_runs_again(ci, pull, view):
    build = ci.start("gpu", ["lint", "test"], pull=pull)
    build.succeed("lint")
    build.crash("The pipeline file is not valid.")
    assert failed_jobs(view.run())
    assert not view.is_green()

    ci.start("gpu", ["lint", "test"], pull=pull).finish()
    assert view.is_green()


def test_a_hold_needs_approval(ci, pull, view):
    build = ci.start("gpu", ["lint", "deploy"], pull=pull)
    build.succeed("lint")
    build.hold("deploy")
    assert view.codes() - {"passed"} == {"needs_approval"}


def test_a_cancelled_build_is_untested_and_can_be_rerun(ci, pull, view):
    ci.start("gpu", ["test"], pull=pull).cancel("test")
    assert view.codes() == {"untested"}
    ci.on_rerun = lambda build: build.finish()
    view.results.rerun(view.run(), view.run().jobs)
    assert view.is_green()


@pytest.mark.parametrize("kind", [Azure, CircleCI, Buildkite])
def test_a_job_held_back_by_a_failure_is_not_a_skip(ci, pull, view):
    build = ci.start("gpu", ["docs", "compile", "test"], pull=pull)
    build.skip("docs")
    build.fail("compile", NO_NETWORK)
    build.block("test")
    outcomes = dict(view.jobs())
    assert (outcomes.get("docs", "skipped"), outcomes["test"]) == ("skipped", "cancelled")
    assert "untested" in view.codes()

    ci.on_rerun = lambda build: build.finish()
    view.rerun()
    assert view.is_green()


@pytest.mark.parametrize("kind", [Azure, CircleCI, Buildkite])
def test_a_rerun_counts_only_the_jobs_that_ran_again(ci, pull, view):
    failing(ci, pull)
    ci.on_rerun = lambda build: build.finish()
    view.rerun()
    assert sorted(view.jobs()) == [("lint", "passed"), ("test", "failed"), ("test", "passed")]


@pytest.mark.parametrize("kind", [Azure, CircleCI, Buildkite])
def test_a_time_out_is_a_failure(ci, pull, view):
    ci.start("gpu", ["test"], pull=pull).time_out("test", "tests/test_ops.py ...\n")
    assert view.jobs() == [("test", "timed_out")]
    assert view.evidence().timed_out


@pytest.mark.parametrize("kind", [Azure, Buildkite])
def test_a_tolerated_failure_is_allowed(ci, pull, view):
    failing(ci, pull, tolerated=True)
    assert view.codes() == {"passed", "allowed_failure"}


@pytest.mark.parametrize("kind", [Azure, CircleCI])
def test_steps_show_that_the_tests_never_ran(ci, pull, view):
    failing(ci, pull, step="Build")
    (job,) = failed_jobs(view.run())
    steps = [(step.name, step.outcome) for step in job.steps]
    assert steps == [("Checkout", "passed"), ("Build", "failed"), ("Test", "skipped")]


@pytest.mark.parametrize("kind", [Azure, Jenkins, CircleCI])
def test_a_test_report_adds_what_the_log_leaves_out(ci, pull, view):
    tests = {f"OpsTest.case{number}": "expected 1 but was 2" for number in range(5)}
    failing(ci, pull, "Running the suite\n", tests=tests)
    assert {finding.test for finding in view.evidence().reading.causes} >= set(tests)


@pytest.mark.parametrize("kind", [Azure, Jenkins, Buildkite])
def test_a_scripts_own_failure_on_a_passing_build_stands(ci, repo, pull, view):
    build = ci.start("gpu", ["test"], pull=pull)
    build.finish()
    repo.set_status(pull.head, "coverage", "failure", ci.link(build))
    assert ("coverage", "failed") in view.jobs()
    assert not view.is_green()

    repo.set_status(pull.head, "coverage", "success", ci.link(build))
    assert view.is_green()


@pytest.mark.parametrize("discarded", [False, True])
def test_ignoring_one_status_never_ignores_the_build(ci, repo, pull, view, discarded):
    build = failing(ci, pull)
    ci.start("docs", ["spelling"], pull=pull).finish()
    repo.set_status(pull.head, "coverage", "success", ci.link(build))
    if discarded:
        ci.builds.clear()
    view.policy = Policy(ignore=("coverage", "*spelling*"))
    assert not view.is_green()
    assert view.codes() & {"new_failure", "unreadable"}


def test_the_logs_of_a_private_site_are_marked(kind, repo, pull):
    with kind(repo, public=False) as ci:
        failing(ci, pull)
        assert Viewer(ci, pull).evidence().private


def test_a_builds_link_opens_its_log_as_text(ci, pull):
    page = requests.get(ci.link(failing(ci, pull, "<b>broken</b>")), timeout=10)
    assert "&lt;b&gt;broken" in page.text


def test_doctor_accepts_a_good_site(ci):
    (check,) = check_providers(ci.environ)
    assert check.problem is None
    assert check.url.startswith(ci.url)


def test_threads_get_the_same_answer(ci, pull, view):
    failing(ci, pull)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: (view.run(), view.evidence()), range(4)))
    assert answers == answers[:1] * 4


@pytest.mark.parametrize("seed", range(3))
def test_green_exactly_when_the_last_attempt_passed(ci, pull, view, seed):
    chance = random.Random(seed)
    build = ci.start("gpu", ["a", "b", "c", "d"], pull=pull)
    for _ in range(4):
        ci.silent = chance.random() < 0.5
        for job in build.jobs.values():
            if not job.finished:
                passes = chance.random() < 0.6
                build.succeed(job.name) if passes else build.fail(job.name, FAILURE)
        assert view.is_green() == (build.state == "passed")
        if build.state == "passed":
            break
        view.rerun()
        assert not view.is_green()
        build = ci.reruns[-1]
