import json

import pytest

from gatekeeper.sandbox import logs
from gatekeeper.sandbox.providers import Buildkite, Fault, Jenkins

FAILURE = {"test": logs.pytest_failure()}


@pytest.fixture
def backtest(gatekeeper):
    """By PR number, its result and the codes of what stood against it."""

    def run(*options):
        done = gatekeeper("backtest", "acme/runtime", "--json", *options)
        assert done.status == 0, done.err
        return {
            each["number"]: (each["result"], *(item["code"] for item in each["obstacles"]))
            for each in json.loads(done.out)["pulls"]
        }

    return run


def merge(pull):
    pull.merge()
    pull.repo.github.advance(hours=1)


def test_it_sums_up_what_the_gate_would_have_said_and_writes_nothing(
    gatekeeper, github, project, open_pick
):
    for failing in (None, FAILURE):
        (pull := open_pick()).start_run("CI").finish(failing)
        merge(pull)
    bump = project.open_pr("rel-1.0", "Bump \x1b[2J", files={"VERSION": "1.0.1\n"})
    bump.start_run("CI").finish()
    merge(bump)
    (cancelled := open_pick()).start_run("CI").cancel()
    merge(cancelled)
    open_pick().close()

    done = gatekeeper("backtest", project.html_url)

    assert done.status == 0
    assert "Of the last 4 merged release PRs: 1 ✓ ready" in done.said
    assert all(each in done.said for each in ("1 ! sign-off", "1 ↻ rerun", "1 ✗ blocked"))
    assert "1 New failure: CI / test" in done.said
    assert "\x1b" not in done.out
    assert github.journal.writes == 0


def test_a_pass_after_the_merge_does_not_count(backtest, open_pick):
    rerun_later, still_running, started_later = open_pick(), open_pick(), open_pick()
    failed, running = rerun_later.start_run("CI"), still_running.start_run("CI")
    failed.finish(FAILURE)
    for pull in (rerun_later, still_running, started_later):
        merge(pull)
    failed.rerun().finish()
    running.finish()
    started_later.start_run("CI").finish()

    assert backtest() == {
        rerun_later.number: ("blocked", "new_failure"),
        still_running.number: ("waiting", "running"),
        started_later.number: ("waiting", "not_started"),
    }


@pytest.mark.parametrize("provider", [Jenkins, Buildkite])
def test_nor_does_one_in_an_outside_ci(backtest, project, open_pick, monkeypatch, provider):
    with provider(project) as site:
        for name, value in site.environ.items():
            monkeypatch.setenv(name, value)
        (pull := open_pick()).start_run("CI").finish()
        build = site.start("gpu", ["Test"], pull=pull)
        merge(pull)
        build.finish()

        assert backtest() == {pull.number: ("waiting", "running")}


@pytest.mark.parametrize(("is_before", "result"), [(True, "ready"), (False, "blocked")])
def test_only_a_base_failure_from_before_the_merge_excuses(
    backtest, project, open_pick, is_before, result
):
    base = project.tip("rel-1.0")
    if is_before:
        project.start_run("CI", "rel-1.0").finish(FAILURE)
    (pull := open_pick()).start_run("CI").finish(FAILURE)
    merge(pull)
    project.start_run("CI", "rel-1.0", sha=base).finish(None if is_before else FAILURE)

    assert backtest()[pull.number][0] == result


def test_what_main_and_people_did_later_is_not_known(backtest, github, project, open_pick):
    (reverted := open_pick()).start_run("CI").finish()
    unlanded = project.open_pr("main", "Fix early", files={"early.py": "early = 1\n"})
    early = project.open_pr("rel-1.0", f"Pick #{unlanded.number}", picks=[unlanded])
    bump = project.open_pr("rel-1.0", "Bump", files={"VERSION": "1.0.1\n"})
    (flaky := open_pick()).start_run("CI").finish({"test": logs.pytest_failure(message="GPU lost")})
    for pull in (early, bump):
        pull.start_run("CI").finish()
    for pull in (flaky, reverted, early, bump):
        merge(pull)
    project.revert("main", reverted.source)
    unlanded.merge()
    bump.approve()
    body = '```json\n{"ErrorMessage": "GPU lost"}\n```'
    project.open_issue("The GPU gets lost", body, labels=["Known Build Error"])

    assert backtest() == {
        flaky.number: ("blocked", "new_failure"),
        reverted.number: ("ready",),
        early.number: ("sign_off", "not_on_main"),
        bump.number: ("sign_off", "release_only"),
    }


def test_todays_freeze_and_required_checks_are_not_held_against_the_past(
    backtest, project, open_pick
):
    (pull := open_pick()).start_run("CI").finish()
    merge(pull)
    project.require_check("rel-*", "A newer check")
    project.set_policy('frozen = ["rel-1.0"]')

    assert backtest() == {pull.number: ("ready",)}


@pytest.mark.parametrize("whose", ["pull", "base"])
def test_an_expired_log_is_no_red(backtest, project, open_pick, whose):
    pull = open_pick()
    runs = {"base": project.start_run("CI", "rel-1.0"), "pull": pull.start_run("CI")}
    for run in runs.values():
        run.finish(FAILURE)
    merge(pull)
    runs[whose].job("test").expire_log()

    assert backtest() == {pull.number: ("expired",)}


def test_nor_is_one_that_an_outside_ci_has_dropped(backtest, project, open_pick, monkeypatch):
    with Jenkins(project) as site:
        for name, value in site.environ.items():
            monkeypatch.setenv(name, value)
        (pull := open_pick()).start_run("CI").finish()
        site.start("gpu", ["Test"], pull=pull).fail("Test", logs.pytest_failure())
        merge(pull)
        site.fault = Fault.DROPPED_LOGS

        assert backtest() == {pull.number: ("expired",)}


def test_one_unreadable_pull_does_not_end_the_run(backtest, gatekeeper, github, open_pick):
    pulls = [open_pick(), open_pick()]
    for pull in pulls:
        pull.start_run("CI").finish()
        merge(pull)
    github.faults.add(f"GET */issues/{pulls[0].number}/events*", "error", status=403)

    assert backtest() == {pulls[0].number: ("unreadable",), pulls[1].number: ("ready",)}

    github.faults.add("GET */events*", "error", status=403)
    assert gatekeeper("backtest", "acme/runtime").status == 2


def test_options_choose_the_pulls_and_the_policy(backtest, project, open_pick, tmp_path):
    project.branch("rel-2.0")
    first, second, third = open_pick(), open_pick("rel-2.0"), open_pick()
    for pull in (first, second, third):
        pull.start_run("CI").finish()
        project.set_status(pull.head, "codecov/patch", "failure")
        merge(pull)
    first.comment("A late word, which makes it the last to be updated.")
    (tmp_path / "policy.toml").write_text('ignore = ["codecov/*"]')

    assert list(backtest("--limit", 2)) == [second.number, third.number]
    assert backtest("--branch", "rel-2.0") == {second.number: ("blocked", "unreadable")}
    assert backtest("--limit", 1, "--policy", tmp_path / "policy.toml") == {
        third.number: ("ready",)
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "No PR has been merged into rel-1.0"),
        (["--branch", "rel-9"], "has no branch 'rel-9'"),
        (["--branch", "main"], "Give a release branch"),
        (["--limit", "0"], "--limit"),
    ],
)
def test_bad_input_gets_one_line(gatekeeper, project, options, cause):
    done = gatekeeper("backtest", "acme/runtime", *options)

    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert cause in done.err
