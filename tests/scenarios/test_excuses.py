"""A failure is excused only by the same failure without the change."""

import pytest

from gatekeeper.sandbox import logs
from gatekeeper.service.gather import neighbours
from tests.support.world import RELEASE

OLD = "tests/test_io.py::test_save"
NEW = "tests/test_ops.py::test_neg"


def fails(*tests, **options):
    return {"test": logs.pytest_failure(*tests, **options)}


def failing_pick(world, *tests, **options):
    pr = world.open_pick()
    pr.start_run("CI").finish(failing=fails(*tests, **options))
    return pr


def test_failure_of_the_branch_itself_is_excused(world):
    world.repo.start_run("CI", RELEASE).finish(failing=fails(OLD))
    pr = failing_pick(world, OLD)

    assert world.gate(pr).title == "Ready: 1 failure excused"
    assert f"in just the same way on rel-1.0 at {world.repo.tip(RELEASE)[:10]}" in pr.gate.summary


def test_old_failure_does_not_hide_a_new_one(world):
    world.repo.start_run("CI", RELEASE).finish(failing=fails(OLD))
    pr = failing_pick(world, OLD, NEW)

    item = world.item(pr, "new_failure")
    assert [f.test for f in item.findings if f.fingerprint in item.unexplained] == [NEW]


def test_same_test_with_another_error_is_new(world):
    world.repo.start_run("CI", RELEASE).finish(failing=fails(OLD))
    pr = failing_pick(world, OLD, message="MemoryError: out of arena")

    assert "but in another way" in world.item(pr, "new_failure").summary


def test_failure_on_main_alone_excuses_nothing(world):
    world.land_fix()
    world.repo.start_run("CI", "main").finish(failing=fails(OLD))

    assert world.gate(failing_pick(world, OLD)).state == "blocked"


def test_failure_that_the_branch_had_already_mended_is_new(world):
    world.repo.start_run("CI", RELEASE).finish(failing=fails(OLD))
    world.repo.commit(RELEASE, {"src/io.py": "mended = True\n"}, "Mend saving")
    world.repo.start_run("CI", RELEASE).finish()

    assert (
        "The job passes on rel-1.0" in world.item(failing_pick(world, OLD), "new_failure").summary
    )


def test_branch_that_was_repaired_since_offers_an_update(world):
    world.repo.start_run("CI", RELEASE).finish(failing=fails(OLD))
    pr = failing_pick(world, OLD)
    world.repo.commit(RELEASE, {"src/io.py": "mended = True\n"}, "Mend saving")
    world.repo.start_run("CI", RELEASE).finish()

    assert world.item(pr, "fixed_on_base").offers_update
    assert pr.gate.state == "ready"


def test_excuse_is_taken_back_when_the_branch_passes_on_a_rerun(world):
    base = world.repo.start_run("CI", RELEASE).finish(failing=fails(OLD))
    pr = failing_pick(world, OLD)
    assert world.gate(pr).state == "ready"

    base.rerun().finish()
    assert world.gate(pr).state != "ready"
    assert "gone away on a retry elsewhere" in world.item(pr, "suspected_flaky").summary


def test_run_older_than_thirty_days_excuses_nothing(world):
    world.github.advance(days=-40)
    world.repo.branch("rel-0.9", RELEASE)
    world.repo.start_run("CI", RELEASE).finish(failing=fails(OLD))
    world.github.advance(days=40)

    assert world.gate(failing_pick(world, OLD)).state == "blocked"


@pytest.mark.parametrize(
    ("log", "step"),
    [
        (logs.compiler_error(), "Build"),
        (logs.pytest_failure(OLD, stop_early=True), "Run tests"),
    ],
    ids=["compiler", "first failed test"],
)
def test_excuse_does_not_cover_the_tests_that_never_ran(world, log, step):
    world.repo.start_run("CI", RELEASE).job("test").fail(log, step=step)
    pr = world.open_pick()
    run = pr.start_run("CI")
    run.job("test").fail(log, step=step)

    assert world.codes(pr) == {"faithful", "broken_on_base", "untested"}
    assert pr.gate.state == "blocked"
    assert run.rerun_requests == 0


def test_excuse_does_not_cover_a_job_that_needed_the_failed_one(world):
    world.repo.add_workflow("ci.yml", "CI", {"test": [], "gpu": ["test"]}, branch=RELEASE)
    world.repo.start_run("CI", RELEASE).finish(failing=fails(OLD))
    pr = failing_pick(world, OLD)

    assert world.item(pr, "untested").summary == "It never ran, because test failed."
    assert pr.gate.state == "blocked"


def test_last_merged_pr_stands_in_where_pushes_run_nothing(world):
    merged = failing_pick(world, OLD)
    merged.merge(bypass=True)
    pr = failing_pick(world, OLD)

    assert f"as tested by #{merged.number}" in world.item(pr, "broken_on_base").summary


def test_empty_pr_stands_in(world):
    empty = world.repo.open_pr(RELEASE, "Test the branch")
    empty.start_run("CI").finish(failing=fails(OLD))

    assert world.gate(failing_pick(world, OLD)).state == "ready"


def test_it_takes_two_other_prs_to_excuse(world):
    pr = failing_pick(world, OLD)
    first = failing_pick(world, OLD)
    assert world.gate(pr).state == "blocked"

    second = failing_pick(world, OLD)
    world.settle()
    assert f"#{second.number} and #{first.number}" in world.item(pr, "broken_on_base").summary


def test_prs_that_share_a_pick_do_not_excuse_each_other(world):
    bad = world.land_fix()
    prs = [world.repo.open_pr(RELEASE, picks=[world.land_fix(), bad]) for _ in range(3)]
    for pr in prs:
        pr.start_run("CI").finish(failing=fails(NEW))
    world.settle()

    assert [pr.gate.state for pr in prs] == ["blocked"] * 3


def test_a_test_that_moved_to_another_shard_is_the_same_test(world):
    shards = ["test (shard 1)", "test (shard 2)"]
    world.repo.add_workflow("ci.yml", "CI", shards, branch=RELEASE)
    world.repo.start_run("CI", RELEASE).finish(failing={shards[0]: logs.pytest_failure(OLD)})
    pr = world.open_pick()
    pr.start_run("CI").finish(failing={shards[1]: logs.pytest_failure(OLD)})

    assert world.gate(pr).state == "ready"


def test_failure_on_another_python_is_no_excuse(world):
    jobs = ["test (3.11)", "test (3.12)"]
    world.repo.add_workflow("ci.yml", "CI", jobs, branch=RELEASE)
    world.repo.start_run("CI", RELEASE).finish(failing={jobs[0]: logs.pytest_failure(OLD)})
    pr = world.open_pick()
    pr.start_run("CI").finish(failing={jobs[1]: logs.pytest_failure(OLD)})

    assert world.gate(pr).state == "blocked"


def test_failure_that_came_to_main_with_the_source_vetoes_the_excuse(world):
    world.repo.start_run("CI", RELEASE).finish(failing=fails(NEW))
    world.land_fix()
    world.repo.start_run("CI", "main").finish()
    source = world.land_fix()
    world.repo.start_run("CI", "main").finish(failing=fails(NEW))
    pr = world.repo.open_pr(RELEASE, picks=[source])
    pr.start_run("CI").finish(failing=fails(NEW))

    assert f"began on main with {source.merge_commit[:10]}" in world.item(pr, "new_failure").summary


def test_commit_that_cured_main_is_suggested_and_the_pick_is_blamed(world):
    source = world.repo.land({"tests/test_ops.py": "def test_neg(): ...\n"}, "Test negation")
    world.repo.start_run("CI", "main").finish(failing=fails(NEW))
    cure = world.land_fix()
    world.repo.start_run("CI", "main").finish()
    pr = world.repo.open_pr(RELEASE, picks=[source])
    pr.start_run("CI").finish(failing=fails(NEW))

    item = world.item(pr, "new_failure")
    assert item.command == f"git cherry-pick -x {cure.merge_commit[:10]}"
    assert [commit.sha for commit in item.suspects] == [pr.head]


def test_cure_that_is_a_merge_gets_a_command_that_git_takes(world):
    source = world.repo.land({"tests/test_ops.py": "def test_neg(): ...\n"}, "Test negation")
    world.repo.start_run("CI", "main").finish(failing=fails(NEW))
    cure = world.land_fix(method="merge")
    world.repo.start_run("CI", "main").finish()
    pr = world.repo.open_pr(RELEASE, picks=[source])
    pr.start_run("CI").finish(failing=fails(NEW))

    command = world.item(pr, "new_failure").command
    assert command == f"git cherry-pick -x -m 1 {cure.merge_commit[:10]}"


def test_no_log_is_fetched_twice(world):
    world.repo.start_run("CI", RELEASE).finish(failing=fails(OLD))
    failing_pick(world, OLD)
    failing_pick(world, OLD, NEW)
    world.sweep()
    world.sweep()

    assert sorted(world.github.journal.log_fetches.values()) == [1, 1, 1]


@pytest.mark.parametrize(("newer_fails", "state"), [(True, "ready"), (False, "blocked")])
def test_newer_run_of_an_empty_pr_decides_over_the_branchs_own(world, newer_fails, state):
    world.repo.start_run("CI", RELEASE).finish(failing={} if newer_fails else fails(OLD))
    empty = world.repo.open_pr(RELEASE, "Test the branch")
    empty.start_run("CI").finish(failing=fails(OLD) if newer_fails else {})

    assert world.gate(failing_pick(world, OLD)).state == state


def test_empty_pr_with_no_run_does_not_displace_the_merged_one(world):
    failing_pick(world, OLD).merge(bypass=True)
    world.repo.open_pr(RELEASE, "Test the branch")

    assert world.gate(failing_pick(world, OLD)).state == "ready"


def test_green_is_taken_back_at_once_when_an_empty_pr_passes(world):
    world.repo.start_run("CI", RELEASE).finish(failing=fails(OLD))
    pr, empty = failing_pick(world, OLD), world.repo.open_pr(RELEASE, "Test the branch")
    assert world.gate(pr).state == "ready"

    empty.start_run("CI").finish()
    assert world.gate(pr).state == "blocked"


@pytest.mark.parametrize("fork", [False, True])
def test_failure_is_new_where_ci_was_built_on_the_repaired_branch(world, fork):
    world.repo.start_run("CI", RELEASE).finish(failing=fails(OLD))
    pr = world.open_pick(fork=fork)
    world.repo.commit(RELEASE, {"src/io.py": "mended = True\n"}, "Mend saving")
    world.repo.start_run("CI", RELEASE).finish()
    pr.pick(world.land_fix())
    pr.start_run("CI").finish(failing=fails(OLD))

    assert "The job passes on rel-1.0" in world.item(pr, "new_failure").summary


def test_other_prs_runs_from_before_their_retarget_excuse_nothing(world):
    world.repo.branch("rel-0.9", RELEASE)
    for _ in range(2):
        other = world.open_pick("rel-0.9")
        other.start_run("CI").finish(failing=fails(OLD))
        other.retarget(RELEASE)

    assert world.gate(failing_pick(world, OLD)).state == "blocked"


def test_nothing_is_excused_while_the_log_of_the_sources_run_is_out_of_reach(world):
    world.repo.start_run("CI", RELEASE).finish(failing=fails(NEW))
    source = world.land_fix()
    on_main = world.repo.start_run("CI", "main").finish(failing=fails(NEW))
    world.github.faults.add(f"GET */jobs/{on_main.job('test').id}/logs", "error", status=403)
    pr = world.repo.open_pr(RELEASE, picks=[source])
    pr.start_run("CI").finish(failing=fails(NEW))

    assert world.item(pr, "unreadable").retry
    assert pr.gate.state == "blocked"


def test_older_prs_excuse_nothing_while_a_newer_one_cannot_be_audited(world):
    for _ in range(2):
        failing_pick(world, OLD)
    source = world.repo.open_pr("main", "Fix a leak", files={"a.py": "1\n"})
    newer = world.repo.open_pr(RELEASE, f"Backport #{source.number}", files={"a.py": "1\n"})
    newer.start_run("CI").finish()
    world.drain()
    world.github.faults.add(f"GET */pulls/{source.number}", "error", status=403)
    pr = failing_pick(world, OLD)
    world.drain(keep_going=True)

    assert pr.gate.state == "blocked"


def test_last_merged_pr_stands_in_though_many_were_opened_since(world, monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_NEIGHBOURS", 2)
    mending = world.open_pick()
    failing_pick(world, OLD).merge(bypass=True)
    mending.update_branch()
    mending.start_run("CI").finish()
    mending.merge(bypass=True)

    assert f"#{mending.number}" in world.item(failing_pick(world, OLD), "new_failure").summary


def test_last_merged_pr_stands_in_though_a_whole_page_was_opened_since(world):
    world.github.webhooks.drop()
    mending = world.open_pick()
    for _ in range(100):
        world.repo.open_pr(RELEASE, "Abandoned").close()
    failing_pick(world, OLD).merge(bypass=True)
    mending.update_branch()
    mending.start_run("CI").finish()
    mending.merge(bypass=True)
    pr = failing_pick(world, OLD)

    assert f"#{mending.number}" in world.item(pr, "new_failure").summary
