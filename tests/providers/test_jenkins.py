from functools import partial

import pytest

from gatekeeper.ci.jenkins_builds import Build
from gatekeeper.ci.jenkins_builds import TestReport as Report
from gatekeeper.ci.provider import RerunRefused
from gatekeeper.gate.runs import Outcome
from gatekeeper.sandbox.providers import Jenkins
from tests.providers.viewer import FAILURE, TEST, failed_jobs, failing

STYLES = {
    "multibranch": Jenkins,
    "classic": partial(Jenkins, classic=True),
    "blue": partial(Jenkins, blue_ocean=True),
    "classic-blue": partial(Jenkins, classic=True, blue_ocean=True),
}


@pytest.fixture(params=STYLES)
def kind(request):
    return STYLES[request.param]


def test_a_job_in_a_folder_is_the_same_on_a_pr_and_a_branch(ci, repo, pull, view):
    repo.branch("release/2.8")
    ci.start("ml/gpu tests", ["test"], branch="release/2.8").finish()
    ci.start("ml/gpu tests", ["test"], pull=pull).fail("test", FAILURE)

    (on_branch,) = view.branch_runs("release/2.8")
    (reported,) = view.results.runs_on(repo.tip("release/2.8"))
    assert on_branch.pipeline == reported.pipeline == view.run().pipeline == "ml/gpu tests"
    assert on_branch.id == reported.id
    assert view.evidence().reading.causes[0].test == TEST


def test_a_queued_rebuild_shows_as_running_and_is_not_doubled(ci, pull, view):
    failing(ci, pull)
    failed = view.run()
    ci.busy = True
    view.rerun()
    assert [run.outcome for run in view.runs()] == [Outcome.FAILED, Outcome.RUNNING]
    with pytest.raises(RerunRefused, match="later build"):
        view.results.rerun(failed, failed.jobs)

    ci.free_executor()
    ci.reruns[0].finish()
    assert view.codes() == {"flaky"}


@pytest.mark.parametrize("kind", [Jenkins])
def test_an_old_head_is_not_rebuilt(ci, pull, view):
    failing(ci, pull)
    old = view.run()
    pull.push({"gather.py": "axis = 1\n"})
    ci.start("gpu", ["test"], pull=pull).finish()
    with pytest.raises(RerunRefused, match="later build"):
        view.results.rerun(old, old.jobs)
    assert [run.outcome for run in view.results.runs_on(old.sha)] == [Outcome.FAILED]


@pytest.mark.parametrize("kind", [Jenkins])
def test_a_merge_build_names_the_base_that_it_was_merged_onto(ci, repo, pull, view):
    failing(ci, pull)
    assert view.run().base_sha == repo.tip("rel-1.0")


@pytest.mark.parametrize("kind", [Jenkins])
def test_a_stage_that_a_failure_kept_from_running_is_a_skipped_step(ci, pull, view):
    build = ci.start("gpu", ["Compile", "Test"], pull=pull)
    build.fail("Compile", FAILURE)
    build.block("Test")
    (job,) = failed_jobs(view.run())
    assert [(s.name, s.outcome) for s in job.steps] == [("Compile", "failed"), ("Test", "skipped")]


@pytest.mark.parametrize("kind", [Jenkins])
def test_a_restart_after_the_failed_stage_clears_nothing(ci, pull, view):
    failing(ci, pull)
    restart = ci.start("gpu", ["lint", "test"], pull=pull)
    restart.skip("test")
    restart.finish()
    assert not view.is_green()


def test_a_result_that_is_set_early_does_not_end_the_build():
    build = Build.model_validate(
        {"number": 1, "building": True, "result": "SUCCESS", "timestamp": 1}
    )
    assert build.outcome is Outcome.RUNNING


def test_a_remote_may_be_made_of_parameters():
    actions = [
        None,
        {"parameters": [{"name": "ORG", "value": "acme"}, {"name": "PASSWORD"}]},
        {"remoteUrls": ["git@github.com:${ORG}/runtime.git"], "lastBuiltRevision": {"SHA1": "abc"}},
    ]
    reply = {"number": 1, "building": False, "timestamp": 1, "actions": actions}
    build = Build.model_validate(reply)
    assert [checkout.sha for checkout in build.checkouts("acme/runtime")] == ["abc"]
    assert build.parameters == {"ORG": "acme"}


def test_a_matrix_builds_test_report_is_in_its_children():
    statuses = ("PASSED", "FIXED", "SKIPPED", "FAILED", "REGRESSION")
    cases = [{"className": "Ops", "name": each, "status": each} for each in statuses]
    report = Report.model_validate({"childReports": [{"result": {"suites": [{"cases": cases}]}}]})
    assert [name for name, _ in report.failures()] == ["Ops.FAILED", "Ops.REGRESSION"]


@pytest.mark.parametrize("kind", [STYLES["classic"]])
def test_a_matrix_builds_failure_is_in_the_console_of_its_cell(ci, pull, view):
    ci.matrix = True
    build = ci.start("gpu", ["os=linux,cuda=12", "os=windows,cuda=12"], pull=pull)
    build.fail("os=linux,cuda=12", FAILURE)
    build.finish()
    assert [step.outcome for step in view.run().jobs[0].steps] == ["failed", "passed"]
    assert view.evidence().reading.causes[0].test == TEST


@pytest.mark.parametrize("kind", [Jenkins, STYLES["classic"]])
def test_the_stages_of_the_last_pass_are_asked_for_once(ci, repo, pull, view):
    ci.scripted = True
    build = ci.start("gpu", ["Compile", "Test"], pull=pull)
    build.fail("Compile", FAILURE)
    build.block("Test")
    assert len(view.run().jobs[0].steps) == 1

    ci.start("gpu", ["Compile", "Test"], pull=repo.open_pr("rel-1.0")).finish()
    costs = []
    for _ in range(2):
        before = len(ci.journal)
        assert [step.outcome for step in view.run().jobs[0].steps] == ["failed", "skipped"]
        costs.append(len(ci.journal) - before)
    assert costs[0] - costs[1] == (1 if ci.classic else 2)
