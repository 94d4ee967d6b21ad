"""Patterns only earn a rerun, and GPU time is dear."""

import pytest

from gatekeeper.errors import GatekeeperError
from gatekeeper.sandbox import logs
from gatekeeper.service.rerun import request_rerun

KNOWN = '```json\n{"ErrorMessage": "illegal memory access", "ErrorPattern": "",}\n```'
BAD_ACCESS = "RuntimeError: CUDA error: an illegal memory access was encountered"


def fail_at_checkout(run, job="test"):
    run.job(job).fail(logs.checkout_failure(), step="Checkout")
    return run


def test_infrastructure_failure_is_rerun_and_then_counts_as_flaky(world):
    pr = world.open_pick()
    run = fail_at_checkout(pr.start_run("CI"))
    assert world.gate(pr).state == "waiting"
    assert run.rerun_requests == 1

    run.finish()
    assert world.codes(pr) == {"faithful", "flaky"}
    assert pr.gate.state == "ready"


def test_budget_ends_the_reruns_and_blocks(world):
    pr = world.open_pick()
    run = pr.start_run("CI")
    run.on_rerun = fail_at_checkout
    fail_at_checkout(run)
    world.sweep()

    assert run.rerun_requests == 2
    assert pr.gate.title == "CI infrastructure failed: CI / test"
    assert "2 automatic reruns per commit" in pr.gate.summary


def test_daily_budget_is_shared_by_all_prs(world):
    world.repo.set_policy("[reruns]\nper_day = 1\n")
    runs = [fail_at_checkout(world.open_pick().start_run("CI")) for _ in range(2)]
    world.drain()

    assert sorted(run.rerun_requests for run in runs) == [0, 1]


def test_known_issue_earns_a_rerun_but_never_a_green(world):
    world.repo.set_policy("[reruns]\nper_job = 0\n")
    issue = world.repo.open_issue("Bad access", KNOWN, labels=["Known Build Error"])
    pr = world.open_pick()
    pr.start_run("CI").finish(failing={"test": logs.pytest_failure(message=BAD_ACCESS)})

    item = world.item(pr, "suspected_flaky")
    assert f"known issue #{issue.number}: suspected, not confirmed" in item.summary
    assert pr.gate.state == "blocked"


def test_rerun_waits_for_the_end_of_the_run(world):
    pr = world.open_pick()
    run = fail_at_checkout(pr.start_run("CI", jobs=["test", "slow"]))
    assert world.item(pr, "infra").state == "waiting"
    assert run.rerun_requests == 0

    run.job("slow").succeed()
    world.drain()
    assert run.rerun_requests == 1


def test_old_head_is_never_rerun(world):
    pr = world.open_pick()
    run = pr.start_run("CI")
    pr.pick(world.land_fix())
    run.cancel(superseded=True)
    world.sweep()

    assert run.rerun_requests == 0


def test_cancelled_matrix_is_rerun_with_one_request(world):
    pr = world.open_pick()
    run = pr.start_run("CI", jobs=[f"build ({n})" for n in range(10)])
    run.cancel(superseded=True)
    world.drain()
    run.finish()

    assert run.rerun_requests == 1
    assert world.gate(pr).title == "Ready: 10 jobs passed"


def test_jobs_cancelled_by_a_real_failure_are_not_rerun(world):
    pr = world.open_pick()
    run = pr.start_run("CI", jobs=["test", "other"])
    run.job("test").fail(logs.pytest_failure())
    run.job("other").cancel()

    assert world.gate(pr).title == "New failure: CI / test and 1 more"
    assert run.rerun_requests == 0


def test_rerun_whose_answer_was_lost_is_not_sent_again(world):
    world.github.faults.add("POST */rerun*", "lost_reply")
    pr = world.open_pick()
    run = fail_at_checkout(pr.start_run("CI"))
    world.sweep()

    assert run.rerun_requests == 1
    assert pr.gate.state == "waiting"


def test_refused_rerun_blocks_and_says_why(world):
    world.github.app.permissions["actions"] = "read"
    pr = world.open_pick()
    fail_at_checkout(pr.start_run("CI"))

    assert world.gate(pr).state == "blocked"
    assert "A rerun was refused" in pr.gate.summary


def test_a_writer_can_ask_for_a_rerun_once_and_a_reader_cannot(world):
    pr = world.open_pick()
    run = pr.start_run("CI").finish(failing={"test": logs.pytest_failure()})
    items = world.verdict(pr).open_items

    def ask(login):
        return request_rerun(world.handle(), pr.number, pr.head, items, login)

    with pytest.raises(GatekeeperError, match="write access"):
        ask("reader")
    assert ask("developer") == "Rerunning 1 job of CI."
    with pytest.raises(GatekeeperError, match="rerun already"):
        ask("developer")
    assert run.rerun_requests == 1


def test_observe_mode_judges_but_writes_nothing(world):
    world.repo.set_policy('mode = "observe"\n')
    pr = world.open_pick()
    fail_at_checkout(pr.start_run("CI"))

    assert world.item(pr, "infra").state == "blocked"
    assert pr.gate is None
    assert not world.github.journal.matching("POST", "*/repos/*")
