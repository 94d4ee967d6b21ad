"""A script such as tox's ends at a failure, and only a pass shows that more was due."""

import pytest

from gatekeeper.sandbox import logs
from tests.support.world import RELEASE

PASSED = logs.pytest_output({})
FAILED = logs.pytest_output({"tests/test_io.py::test_save": "OSError: busy"})


def passes(world, output, script="tox"):
    run = world.repo.start_run("CI", RELEASE)
    run.job("test").succeed(logs.step(script, output))
    return run


def commit(world):
    world.repo.commit(RELEASE, {"src/io.py": f"after = '{world.repo.tip(RELEASE)}'\n"}, "Edit io")


def pick_on_broken_branch(world, output, script="tox"):
    failing = {"test": logs.step(script, output, exit_code=1)}
    commit(world)
    world.repo.start_run("CI", RELEASE).finish(failing=failing)
    pr = world.open_pick()
    pr.start_run("CI").finish(failing=failing)
    return pr


def test_an_excuse_does_not_cover_the_runs_that_were_left(world):
    job = passes(world, PASSED * 3).finish().job("test")
    pr = pick_on_broken_branch(world, PASSED + FAILED)

    item = world.item(pr, "untested")
    assert item.summary.endswith(
        "it ended after 2 of the 3 runs of tests that it has when it passes."
    )
    assert str(job.id) in item.links[0].url
    assert pr.gate.state == "blocked"


@pytest.mark.parametrize(
    ("output", "due"),
    [(FAILED, 1), (PASSED + FAILED, 2), (FAILED + PASSED, 2)],
    ids=["the only run", "the last run", "it went on"],
)
def test_a_script_that_got_to_its_end_is_excused(world, output, due):
    passes(world, PASSED * due).finish()

    assert world.gate(pick_on_broken_branch(world, output)).state == "ready"


@pytest.mark.parametrize(
    ("passed", "failed"),
    [
        (
            "100 examples, 0 failures",
            "  1) Sum adds\n     Failure/Error: no\n{} examples, 1 failure",
        ),
        ("  100 passing (1s)", "  {} passing (1s)\n  1 failing\n  1) adds:\n     Error: no"),
        (
            "OK (100 tests, 9 assertions)",
            "1) Sum::adds\nno\nTests: {}, Assertions: 9, Failures: 1.",
        ),
        ("Ran 100 tests in 1s", "FAIL: test_adds (Sums)\nKeyError\nRan {} tests in 1s"),
    ],
    ids=["RSpec", "Mocha", "PHPUnit", "unittest"],
)
@pytest.mark.parametrize(("ran", "state"), [(40, "blocked"), (98, "ready")])
def test_a_runner_that_its_settings_stop_in_silence(world, passed, failed, ran, state):
    passes(world, f"{passed}\n", script="rspec").finish()
    pr = pick_on_broken_branch(world, f"{failed.format(ran)}\n", script="rspec")

    assert world.gate(pr).state == state


def test_a_pr_may_run_less_than_a_push_does(world):
    passes(world, PASSED * 2).finish()
    commit(world)
    on_branch = logs.step("tox", PASSED + FAILED, exit_code=1)
    world.repo.start_run("CI", RELEASE).finish(failing={"test": on_branch})
    pr = world.open_pick()
    pr.start_run("CI").finish(failing={"test": logs.step("tox", FAILED, exit_code=1)})

    assert world.gate(pr).state == "ready"


def test_one_environment_may_stop_while_the_next_goes_on(world):
    passes(world, PASSED * 4).finish()

    assert "untested" in world.codes(pick_on_broken_branch(world, FAILED + PASSED * 2))


def test_a_test_that_came_with_the_repair_is_no_shortfall(world):
    failed = "  1) Sum adds\n     Failure/Error: no\n12 examples, 1 failure\n"
    pr = pick_on_broken_branch(world, failed)
    commit(world)
    passes(world, "13 examples, 0 failures\n").finish()

    assert world.gate(pr).state == "ready"


def test_a_pass_may_hold_a_step_that_was_allowed_to_fail(world):
    run = world.repo.start_run("CI", RELEASE)
    run.job("test").succeed(logs.step("tox", PASSED * 2) + logs.step("upload", "", exit_code=1))
    run.finish()

    assert "untested" in world.codes(pick_on_broken_branch(world, FAILED))


def test_a_step_may_be_named_after_its_commit(world):
    passes(world, PASSED * 2, script="docker run app:1a2b3c4d5e tox").finish()
    pr = pick_on_broken_branch(world, FAILED, script="docker run app:9f8e7d6c5b tox")

    assert "untested" in world.codes(pr)


def test_a_pass_that_skipped_the_step_is_passed_over(world):
    passes(world, PASSED * 2).finish()
    commit(world)
    passes(world, "", script="echo only docs").finish()

    assert "untested" in world.codes(pick_on_broken_branch(world, FAILED))


def test_a_nightly_run_sets_no_bar(world):
    run = world.repo.start_run("CI", RELEASE, event="schedule")
    run.job("test").succeed(logs.step("tox", PASSED * 2))
    run.finish()

    assert world.gate(pick_on_broken_branch(world, FAILED)).state == "ready"


def test_the_job_may_have_passed_in_a_run_that_did_not(world):
    world.repo.add_workflow("ci.yml", "CI", {"test": [], "gpu": []}, branch=RELEASE)
    passes(world, PASSED * 2).finish(failing={"gpu": logs.compiler_error()})

    assert "untested" in world.codes(pick_on_broken_branch(world, FAILED))


def test_a_pass_after_the_branch_was_repaired_counts(world):
    pr = pick_on_broken_branch(world, FAILED)
    commit(world)
    passes(world, PASSED * 2).finish()

    assert world.item(pr, "untested").offers_update


def test_a_pass_of_another_script_says_nothing(world):
    passes(world, PASSED * 2, script="make check").finish()

    assert world.gate(pick_on_broken_branch(world, FAILED)).state == "ready"


def test_a_pass_is_read_once_and_only_where_the_script_hides_its_runs(world):
    hidden = passes(world, PASSED).finish().job("test")
    pick_on_broken_branch(world, FAILED)
    world.sweep()
    world.sweep()
    assert world.github.journal.log_fetches[hidden.id] == 1

    shown = passes(world, PASSED, script="pytest").finish().job("test")
    assert world.gate(pick_on_broken_branch(world, FAILED, script="pytest")).state == "ready"
    assert not world.github.journal.log_fetches[shown.id]


def test_nothing_is_excused_while_the_pass_is_out_of_reach(world):
    job = passes(world, PASSED * 2).finish().job("test")
    world.github.faults.add(f"GET */jobs/{job.id}/logs", "error", status=403)

    assert world.item(pick_on_broken_branch(world, FAILED), "unreadable").retry


def test_a_pass_whose_log_has_expired_is_like_none(world):
    passes(world, PASSED * 2).finish().job("test").expire_log()

    assert world.gate(pick_on_broken_branch(world, FAILED)).state == "ready"
