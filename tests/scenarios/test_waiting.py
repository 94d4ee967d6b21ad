"""Which pipelines are awaited, and for how long."""

from datetime import timedelta

from gatekeeper.sandbox import logs
from tests.support.openapi import assert_valid_traffic
from tests.support.world import RELEASE


def test_check_waits_for_ci_and_then_lets_the_pick_merge(world):
    pr = world.open_pick()
    assert world.gate(pr).title == "Waiting: not started: CI"
    assert not pr.can_merge

    run = pr.start_run("CI")
    world.settle()
    assert pr.gate.title == "Waiting: running: CI / test"

    run.finish()
    assert world.gate(pr).title == "Ready: 1 job passed"
    assert pr.can_merge
    assert_valid_traffic(world.github)


def test_pass_on_an_old_commit_does_not_clear_a_new_push(world):
    pr = world.open_pick()
    old = pr.start_run("CI")
    pr.pick(world.land_fix())
    old.finish()

    assert world.gate(pr).state == "waiting"


def test_pass_of_the_push_does_not_stand_for_the_run_on_the_merge(world):
    pr = world.open_pick()
    world.repo.start_run("CI", pr.branch).finish()

    assert world.item(pr, "not_started").subject == "CI"


def test_pipeline_that_never_starts_blocks_after_an_hour(world):
    world.github.advance(hours=-2)
    pr = world.open_pick()

    item = world.item(pr, "not_started")
    assert item.state == "blocked"
    assert "deadline passed" in item.summary


def test_deadline_is_scheduled(world):
    pr = world.open_pick()
    verdict = world.verdict(pr)

    assert timedelta(minutes=55) < verdict.changes_at - world.github.now() < timedelta(minutes=65)


def test_check_that_the_branch_requires_is_awaited(world):
    world.repo.require_check("rel-*", "wheels")
    pr = world.open_pick()
    pr.start_run("CI").finish()
    assert world.gate(pr).title == "Waiting: not started: wheels"

    world.repo.set_status(pr.head, "wheels", "success")
    assert world.gate(pr).state == "ready"


def test_required_outranks_ignore(world):
    world.repo.set_policy('ignore = ["cov/*"]\nrequired = ["cov/patch"]\n')
    pr = world.open_pick()
    pr.start_run("CI").finish()
    world.repo.set_status(pr.head, "cov/project", "failure")
    world.repo.set_status(pr.head, "cov/patch", "success")
    assert world.gate(pr).state == "ready"

    world.repo.set_status(pr.head, "cov/patch", "failure")
    assert world.gate(pr).title == "Unreadable result: cov/patch"


def test_another_gate_is_not_awaited(world):
    pr = world.open_pick()
    pr.start_run("CI").finish()
    world.repo.set_status(pr.head, "tide", "pending")

    assert world.gate(pr).state == "ready"


def test_outside_pipeline_of_recent_prs_is_awaited_until_dismissed(world):
    for _ in range(2):
        earlier = world.open_pick()
        world.repo.set_status(earlier.head, "gpu-farm", "success")
        earlier.merge(bypass=True)
    pr, other = world.open_pick(), world.open_pick()
    pr.start_run("CI").finish()
    other.start_run("CI").finish()
    assert world.gate(pr).title == "Waiting: not started: gpu-farm"

    world.clear(pr, "not_started")
    assert (world.gate(pr).state, other.gate.state) == ("ready", "ready")


def test_unapproved_run_of_a_fork_waits_for_a_maintainer(world):
    pr = world.open_pick(fork=True, by="visitor")
    run = pr.start_run("CI", needs_approval=True)
    assert world.gate(pr).title == "Waiting: needs approval: CI"

    run.approve()
    run.finish()
    assert world.gate(pr).state == "ready"


def test_workflow_that_cannot_start_is_a_failure(world):
    pr = world.open_pick()
    pr.start_run("CI", jobs=[]).fail_to_start()

    assert world.item(pr, "new_failure").summary == "The pipeline could not start."


def test_runs_from_before_a_retarget_do_not_count(world):
    world.repo.branch("rel-1.1", RELEASE)
    pr = world.open_pick()
    pr.start_run("CI").finish()
    assert world.gate(pr).state == "ready"

    pr.retarget("rel-1.1")
    assert world.gate(pr).title == "Waiting: not started: CI"


def test_retarget_does_not_make_an_outside_failure_vanish(world):
    world.repo.branch("rel-1.1", RELEASE)
    pr = world.open_pick()
    world.repo.set_status(pr.head, "gpu-farm", "failure")
    pr.retarget("rel-1.1")
    pr.start_run("CI").finish()
    assert world.gate(pr).title == "Waiting: not started: gpu-farm"

    world.repo.set_status(pr.head, "gpu-farm", "success")
    assert world.gate(pr).state == "ready"


def test_removing_the_workflow_needs_a_sign_off(world):
    world.repo.add_workflow("gpu.yml", "GPU", ["gpu"], branch=RELEASE)
    pr = world.open_pick()
    pr.push({".github/workflows/gpu.yml": None})
    pr.start_run("CI").finish()
    pr.approve()

    assert world.gate(pr).title == "CI changed: gpu.yml"


def test_coverage_gap_is_signed_off_once_for_the_release(world):
    for branch in ("main", RELEASE):
        main_only = {"pull_request": {"branches": ["main"]}}
        world.repo.add_workflow("gpu.yml", "GPU", ["gpu"], on=main_only, branch=branch)
    first, second = world.open_pick(), world.open_pick()
    first.start_run("CI").finish()
    second.start_run("CI").finish()
    assert world.gate(second).title == "Coverage gap: GPU"

    world.clear(first, "coverage_gap")
    assert world.gate(second).state == "ready"


def test_job_that_failed_on_an_earlier_head_shows_as_fixed(world):
    pr = world.open_pick()
    pr.start_run("CI").finish(failing={"test": logs.pytest_failure()})
    world.drain()
    pr.pick(world.land_fix())
    pr.start_run("CI").finish()

    assert world.codes(pr) == {"faithful", "fixed"}


def test_workflow_that_runs_only_on_pushes_is_awaited_on_the_prs_branch(world):
    world.repo.add_workflow("gpu.yml", "GPU", ["gpu"], on={"push": None}, branch=RELEASE)
    pr, fork = world.open_pick(), world.open_pick(fork=True)
    pr.start_run("CI").finish()
    fork.start_run("CI").finish()
    assert world.gate(pr).title == "Waiting: not started: GPU"
    assert fork.gate.state == "ready"

    world.repo.start_run("GPU", pr.branch).finish()
    assert world.gate(pr).state == "ready"


def test_workflow_that_cannot_be_read_is_awaited_until_dismissed(world):
    files = {".github/workflows/gpu.yml": "on: [push", ".github/workflows/off.yml": "# on: push"}
    world.repo.commit(RELEASE, files, "Break one workflow, and switch one off")
    pr = world.open_pick()
    pr.start_run("CI").finish()
    assert [item.subject for item in world.verdict(pr).open_items] == [".github/workflows/gpu.yml"]

    world.clear(pr, "not_started")
    assert world.gate(pr).state == "ready"


def test_workflow_deleted_by_a_direct_push_is_a_coverage_gap(world):
    world.repo.commit(RELEASE, {".github/workflows/ci.yml": None}, "Drop the CI")

    assert world.item(world.open_pick(), "coverage_gap").subject == "CI"


def test_first_pr_of_a_release_awaits_the_outside_pipeline_that_tests_main(world):
    fixes = [world.land_fix(), world.land_fix()]
    for fix in fixes:
        world.repo.set_status(fix.head, "gpu-farm", "success")
    pr = world.repo.open_pr(RELEASE, picks=fixes)
    pr.start_run("CI").finish()

    assert world.gate(pr).title == "Waiting: not started: gpu-farm"


def test_forks_run_for_another_pr_on_the_same_commit_does_not_count(world):
    pr = world.open_pick(fork=True)
    world.repo.open_pr("main", head=pr.head, fork=True).start_run("CI").finish()

    assert world.gate(pr).title == "Waiting: not started: CI"


def test_merge_bot_is_not_awaited(world):
    pr = world.open_pick()
    pr.start_run("CI").finish()
    world.repo.add_check(pr.head, "Rule: merge when green (merge)", app="mergify")

    assert world.gate(pr).state == "ready"
