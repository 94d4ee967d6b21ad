"""The jobs of a run that ended a while ago are listed once, and again only if it is touched."""

from datetime import timedelta

import pytest


@pytest.fixture
def green(clock, world):
    pr = world.open_pick()
    run = pr.start_run("CI").finish()
    assert world.gate(pr).state == "ready"
    world.github.webhooks.drop()
    return pr, run


def job_lists_in_a_later_sweep(clock, world):
    clock.shift(timedelta(minutes=11))
    world.github.journal.clear()
    world.sweep()
    return len(world.github.journal.matching("GET", "*/jobs"))


def test_later_sweeps_do_not_list_them(clock, world, green):
    assert job_lists_in_a_later_sweep(clock, world) == 1
    assert job_lists_in_a_later_sweep(clock, world) == 0
    assert green[0].can_merge


def test_a_run_that_has_only_just_ended_is_listed_each_time(world, green):
    for _ in range(2):
        world.github.journal.clear()
        world.sweep()
        assert world.github.journal.matching("GET", "*/jobs")


def test_a_rerun_that_no_webhook_told_of_is_seen(clock, world, green):
    pr, run = green
    job_lists_in_a_later_sweep(clock, world)
    run.rerun(failed_only=False).finish(failing={"test": "error: it broke"})
    job_lists_in_a_later_sweep(clock, world)
    assert not pr.can_merge


def test_a_check_that_joins_the_runs_suite_is_seen(clock, world, green):
    pr, run = green
    job_lists_in_a_later_sweep(clock, world)
    run.add("Test report", conclusion="failure")
    job_lists_in_a_later_sweep(clock, world)
    assert pr.gate.state == "blocked"


def test_a_list_that_lags_behind_its_run_is_not_kept(clock, world, green):
    pr, run = green
    run.job("test").status, run.job("test").conclusion = "in_progress", None
    job_lists_in_a_later_sweep(clock, world)
    run.job("test").status, run.job("test").conclusion = "completed", "success"
    assert job_lists_in_a_later_sweep(clock, world)
    assert pr.can_merge
