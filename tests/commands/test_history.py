from datetime import timedelta

import pytest

from gatekeeper.sandbox.providers import Azure
from gatekeeper.service import due
from gatekeeper.store import flakes, history
from gatekeeper.store.columns import utc_now
from gatekeeper.store.history import job_results, sightings
from gatekeeper.store.queue import mark_due, status
from tests.commands.support import count, fail, failure, finding, store_job


@pytest.fixture
def world(world):
    """Main has moved on, so judging the release's tip reads none of main's runs."""
    world.repo.commit("main", {"later.py": "x = 1\n"}, "Move on")
    return world


def turn(world, branch="main"):
    with world.database.transaction() as conn:
        mark_due(conn, due.history(world.repo.id, branch))
    world.drain()


def flaky(world):
    with world.database.reading() as conn:
        return flakes.dearest(conn, world.repo.id, show_private=True)


def flake_on(world, branch, job="test", others=()):
    run = world.repo.start_run("CI", branch, jobs=[job, *others])
    run.finish(failing={job: failure()})
    world.settle()
    run.rerun()
    run.finish()
    world.settle()


@pytest.mark.parametrize("branch", ["main", "rel-1.0"])
def test_a_flake_is_recorded_and_carried_over_jobs_count_once(world, branch):
    world.drain()
    flake_on(world, branch, others=["lint"])
    (flake,) = flaky(world)
    assert flake.finding.test == "tests/test_a.py::test_x"
    assert (flake.tally.hits, flake.tally.branches) == (1, (branch,))
    assert count(world.database, job_results) == 3
    assert set(world.github.journal.log_fetches.values()) == {1}


def test_a_flake_earns_a_rerun_in_another_shard_but_its_test_s_name_does_not(world):
    flake_on(world, "main", job="test (1/2)")
    same, other = world.open_pick(), world.open_pick()
    rerun = fail(world, same, **{"test (2/2)": failure()})
    kept = fail(world, other, **{"test (1/2)": failure(message="KeyError: 'shape'")})
    assert (rerun.rerun_requests, kept.rerun_requests) == (1, 0)
    assert flaky(world)[0].tally.hits == 2


def test_a_nightly_that_passes_on_the_same_commit_shows_a_flake(world):
    world.repo.start_run("CI", "main", event="schedule").finish(failing={"test": failure()})
    world.settle()
    assert not flaky(world)
    world.repo.start_run("CI", "main", event="schedule").finish()
    world.settle()
    assert len(flaky(world)) == 1


def test_the_backfill_goes_in_bounded_turns_and_then_costs_nothing(world):
    for _ in range(25):
        world.repo.start_run("CI", "main").finish()
    world.drain()
    assert count(world.database, job_results) == 20
    world.settle()
    assert count(world.database, job_results) == 25
    world.settle()
    world.github.journal.clear()
    turn(world)
    assert world.github.journal.quota_spent == 0


def test_old_runs_and_those_of_bots_are_left_out(world):
    world.github.advance(days=-40)
    old = world.github.create_repo("acme/old")
    old.add_workflow("ci.yml", "CI", ["test"])
    old.branch("rel-1.0")
    old.commit("main", {"later.py": "x = 1\n"}, "Move on")
    old.start_run("CI", "main").finish()
    world.github.advance(days=40)
    old.start_run("CI", "main", event="issue_comment").finish()
    world.settle()
    assert count(world.database, job_results) == 0


def test_a_run_that_is_broken_outright_costs_few_logs(world):
    names = [f"test ({number})" for number in range(30)]
    world.repo.start_run("CI", "main", jobs=names).finish(failing=dict.fromkeys(names, failure()))
    world.settle()
    assert len(world.github.journal.log_fetches) == 20
    assert count(world.database, job_results) == 30


def test_it_leaves_most_of_the_quota_to_the_gate_early_in_the_hour(world):
    world.settle()
    for _ in range(10):
        world.repo.start_run("CI", "main").finish()
    world.github.quota.limit = 10 * (world.github.journal.quota_spent + 4)
    turn(world)
    assert 0 < count(world.database, job_results) < 10
    with world.database.reading() as conn:
        assert status(conn, due.history(world.repo.id, "main")).due_at


def test_a_log_that_was_out_of_reach_is_read_later(world):
    world.github.faults.add("GET */logs", "error", status=403)
    world.repo.start_run("CI", "main").finish(failing={"test": failure()})
    world.drain()
    assert count(world.database, sightings) == 0
    world.github.faults.clear()
    turn(world)
    assert count(world.database, sightings) == 1


def test_outside_pipelines_are_recorded_and_a_private_one_s_text_is_withheld(world):
    with Azure(world.repo, public=False) as azure:
        world.configure(azure.environ)
        world.drain()
        build = azure.start("gpu", ["Test"], branch="main")
        build.fail("Test", failure())
        turn(world)
        (run,) = world.handle().results.runs_on(world.repo.tip("main"))
        azure.on_rerun = lambda again: again.finish()
        world.handle().results.rerun(run, run.jobs)
        turn(world)
    assert flaky(world)[0].finding
    with world.database.reading() as conn:
        assert flakes.dearest(conn, world.repo.id, show_private=False)[0].finding is None


def test_a_pr_s_own_flake_is_no_evidence_for_it_among_any_number_of_findings(any_database):
    store_job(any_database, 1, 1, [finding("69999")], flaky=True, pull=7)
    marks, since = [str(number) for number in range(70_000)], utc_now() - timedelta(days=1)
    with any_database.reading() as conn:
        assert history.flaky_elsewhere(conn, 1, marks, 8, since) == {"69999"}
        assert history.flaky_elsewhere(conn, 1, marks, 7, since) == set()
