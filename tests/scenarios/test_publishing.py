"""The check belongs to a commit, and a green goes as soon as its facts change."""

import random

import pytest

from gatekeeper.sandbox import logs
from tests.support.world import RELEASE


def green_pick(world, **options):
    pr = world.open_pick(**options)
    pr.start_run("CI").finish()
    assert world.gate(pr).state == "ready"
    return pr


def test_nothing_is_published_for_a_pr_into_main(world):
    pr = world.repo.open_pr("main", files={"a.py": "a = 1\n"})
    world.sweep()

    assert pr.gate is None


def test_branch_that_is_only_a_proposal_is_not_gated(world):
    world.repo.branch("9.1.x")
    proposal = world.repo.open_pr("9.1.x", files={"VERSION": "9.1.1\n"}, branch="release-9.1.1")
    fix_up = world.repo.open_pr("release-9.1.1", files={"NEWS": "news\n"})
    world.sweep()

    assert proposal.gate is not None
    assert fix_up.gate is None


def test_sweep_finds_a_pr_whose_events_never_came(world):
    world.drain()
    world.github.webhooks.drop()
    pr = world.open_pick()
    pr.start_run("CI").finish()
    assert world.gate(pr) is None

    world.sweep()
    assert pr.gate.state == "ready"


def test_sweep_over_unchanged_prs_spends_no_quota_and_writes_nothing(world):
    green_pick(world)
    world.open_pick().start_run("CI").finish(failing={"test": logs.pytest_failure()})
    world.sweep()
    world.sweep()
    world.github.journal.clear()
    world.sweep()

    spent = [each.path for each in world.github.journal if each.status != 304]
    assert world.github.journal.quota_spent <= 2, spent
    assert world.github.journal.writes == 0


@pytest.mark.parametrize(
    ("change", "title"),
    [
        (lambda w, pr: pr.start_run("CI"), "Waiting: running: CI / test"),
        (lambda w, pr: w.repo.set_status(pr.head, "gpu", "pending"), "Waiting: running: gpu"),
        (lambda w, pr: w.repo.commit(RELEASE, {"src/fix_1.py": "no\n"}), "Conflict: src/fix_1.py"),
        (lambda w, pr: w.repo.revert("main", w.repo.tip("main")), "Reverted on main: "),
        (lambda w, pr: w.repo.set_policy("branches = [\n"), "Invalid policy: "),
        (lambda w, pr: pr.close(), "No longer judged"),
        (lambda w, pr: pr.retarget("main"), "No longer judged"),
    ],
    ids=["new run", "new status", "conflict", "revert", "policy", "closed", "retargeted"],
)
def test_green_is_taken_back_at_once(world, change, title):
    pr = green_pick(world)
    change(world, pr)

    assert world.gate(pr).title.startswith(title)
    assert pr.gate.conclusion != "success"


def test_merged_pr_keeps_its_green(world):
    pr = green_pick(world)
    pr.merge()

    assert world.gate(pr).state == "ready"


def test_outage_takes_the_green_back_until_it_ends(world):
    pr = green_pick(world)
    world.github.faults.add("GET */actions/runs", "error")
    pr.edit(title="Cherry-pick one fix")
    world.drain(keep_going=True)
    assert pr.gate.title == "Unreadable result: This PR"
    assert "Traceback" not in pr.gate.summary

    world.github.faults.clear()
    world.settle()
    assert pr.gate.state == "ready"


def test_prs_that_share_a_head_get_the_worst_verdict_and_never_a_green(world):
    world.repo.branch("rel-1.1", RELEASE)
    world.repo.commit("rel-1.1", {"src/fix_1.py": "no\n"})
    good = world.open_pick()
    world.drain()
    world.github.webhooks.drop()
    bad = world.repo.open_pr("rel-1.1", head=good.head)
    world.github.webhooks.resume()
    good.start_run("CI").finish()

    assert world.gate(good).title == "Conflict: src/fix_1.py"
    assert "ready" not in {each.state for each in world.repo.published}

    bad.close()
    assert world.gate(good).state == "ready"


def test_check_whose_answer_was_lost_is_not_doubled(world):
    world.github.faults.add("POST */check-runs", "lost_reply", times=1)
    world.open_pick()
    world.drain(keep_going=True)
    world.settle()

    assert len({each.check_id for each in world.repo.published}) == 1


def test_state_gets_through_when_the_full_text_is_refused(world):
    pr = green_pick(world)
    world.github.faults.add("POST */check-runs", "error", times=1, status=422)
    pr.start_run("CI").finish(failing={"test": logs.pytest_failure()})

    assert world.gate(pr).title == "Blocked"


def test_hundreds_of_failures_fit_the_check(world):
    pr = world.open_pick()
    errors = {f"job {n}": f"ValueError: {'é' * 150} in {'abcdefghij'[n % 10] * (n // 10 + 3)}x"
              for n in range(120)}  # fmt: skip
    failing = {
        job: logs.pytest_failure(f"t.py::test_{job[4:]}", message=m) for job, m in errors.items()
    }
    pr.start_run("CI", jobs=list(failing)).finish(failing=failing)

    assert "more items did not fit here" in world.gate(pr).summary
    assert pr.gate.summary.endswith(")")


def test_untrusted_text_stays_text_in_the_check(world):
    title = "[click](https://evil.example) <img src=x> @acme/everyone"
    pr = world.repo.open_pr(RELEASE, title, files={"VERSION": "1\n"})
    pr.start_run("CI").finish(failing={"test": logs.pytest_failure(message="Error: ``` # out")})

    summary = world.gate(pr).summary
    assert "[click](" not in summary
    assert " <img" not in summary
    assert "@acme" not in summary
    assert "````text" in summary


def test_merge_queue_commit_is_judged_with_its_prs_waivers(world):
    on = ["pull_request", "merge_group"]
    world.repo.add_workflow("ci.yml", "CI", ["test"], on=on, branch=RELEASE)
    pr = world.open_pick()
    pr.start_run("CI").finish(failing={"test": logs.pytest_failure()})
    world.clear(pr, "new_failure")
    world.drain()
    group = pr.enqueue()
    assert world.gate(group).title == "Waiting: not started: CI"

    run = world.repo.start_run("CI", group.branch, event="merge_group", sha=group.head)
    run.finish(failing={"test": logs.pytest_failure()})
    assert world.gate(group).title == "Ready: 1 waived"

    run.rerun().finish(failing={"test": logs.pytest_failure("tests/test_new.py::test_new")})
    assert world.gate(group).state == "blocked"


def test_an_outage_in_judging_a_pr_does_not_throw_it_out_of_the_queue(world):
    pr, group, run = world.queue_pick()
    world.drain()

    world.github.faults.add(f"GET */pulls/{pr.number}", "error", times=None)
    world.sweep(keep_going=True)
    assert (pr.gate.state, group.gate.state) == ("blocked", "waiting")

    world.github.faults.clear()
    run.finish()
    world.settle(keep_going=True)
    assert group.gate.state == "ready"


@pytest.mark.parametrize("seed", range(4))
def test_no_order_loss_or_repetition_of_events_changes_the_final_verdict(world, seed):
    chance = random.Random(seed)
    world.github.webhooks.chaos(seed, drop=0.3, double=0.3, delay=0.4)

    def sometimes_work():
        if chance.random() < 0.4:
            world.drain()

    world.repo.start_run("CI", RELEASE).finish(failing={"test": logs.pytest_failure()})
    excused, broken = world.open_pick(), world.open_pick()
    sometimes_work()
    for pr, log in [
        (excused, logs.pytest_failure()),
        (broken, logs.pytest_failure("t.py::test_x")),
    ]:
        run = pr.start_run("CI", jobs=["test", "lint"])
        sometimes_work()
        run.job("lint").succeed()
        sometimes_work()
        run.job("test").fail(log)
        sometimes_work()
    world.github.webhooks.release(shuffle=seed)
    world.sweep()

    assert excused.gate.title == "Ready: 1 job passed, 1 failure excused"
    assert broken.gate.title == "New failure: CI / test"
    assert "ready" not in {each.state for each in world.repo.published if each.sha == broken.head}
