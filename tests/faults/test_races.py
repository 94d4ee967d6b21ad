"""Each of these plays, step by step, a coincidence that a storm hits only by chance."""

import os
import signal
import threading
import time
from datetime import timedelta

import pytest
import sqlalchemy as sa

from gatekeeper.sandbox import logs
from gatekeeper.service import due
from gatekeeper.service.jobs import group, pull
from gatekeeper.service.rerun import update_branch
from gatekeeper.service.waive import Outdated, revoke
from gatekeeper.settings import Settings
from gatekeeper.store import queue, waivers
from tests.platform import chores
from tests.support.servers import wait_until
from tests.support.world import RELEASE, World
from worker.slots import LEAST_PATIENCE_SECONDS, Slot


def once_decided(monkeypatch, module, name, act):
    """Something happens after the facts were read, and before their verdict is stored."""
    decide = getattr(module, name)

    def decide_and_act(*facts):
        monkeypatch.setattr(module, name, decide)
        act()
        return decide(*facts)

    monkeypatch.setattr(module, name, decide_and_act)


def greens(world, sha):
    return [each for each in world.repo.published if (each.sha, each.state) == (sha, "ready")]


@pytest.fixture(params=["opened", "pushed to", "reopened"])
def unjudged(request, world):
    """A PR whose head no open PR is stored with, so that its results wake nobody."""
    world.drain()
    pr = world.open_pick()
    if request.param == "pushed to":
        world.drain()
        pr.pick(world.land_fix())
    if request.param == "reopened":
        world.drain()
        pr.close()
        world.drain()
        pr.reopen()
    return pr


def test_run_that_ends_during_the_first_look_is_not_missed(world, unjudged, monkeypatch):
    once_decided(monkeypatch, pull, "decide", unjudged.start_run("CI").finish)

    assert world.gate(unjudged).state == "ready"


def test_rerun_that_begins_during_the_first_look_stops_the_green(world, unjudged, monkeypatch):
    run = unjudged.start_run("CI").finish()
    once_decided(monkeypatch, pull, "decide", lambda: run.rerun(failed_only=False))

    assert world.gate(unjudged).state == "waiting"
    assert not greens(world, unjudged.head)


def test_rerun_that_begins_as_a_merge_group_turns_green_stops_the_green(world, monkeypatch):
    _, queued, run = world.queue_pick()
    assert world.gate(queued).state == "waiting"

    run.finish()
    once_decided(monkeypatch, group, "decide_group", lambda: run.rerun(failed_only=False))

    assert world.gate(queued).state == "waiting"
    assert not greens(world, queued.head)


def test_request_that_a_push_has_overtaken_is_outdated(world):
    pr = world.open_pick()
    world.drain()
    shown = pr.head
    pr.pick(world.land_fix())

    with pytest.raises(Outdated):
        update_branch(world.handle(), pr.number, shown, "developer")


def failing_in_the_queue(world):
    """The run of a PR whose failure was waived, and its group, which fails in the same way."""
    on = ["pull_request", "merge_group"]
    world.repo.add_workflow("ci.yml", "CI", ["test"], on=on, branch=RELEASE)
    pr, failing = world.open_pick(), {"test": logs.pytest_failure()}
    run = pr.start_run("CI").finish(failing=failing)
    world.clear(pr, "new_failure")
    world.drain()
    queued = pr.enqueue()
    queued.start_run("CI").finish(failing=failing)
    return run, queued


def revoke_all(world, pr):
    with world.database.reading() as conn:
        made = waivers.bearing_on(conn, world.repo.id, RELEASE, pr.number)
    revoke(world.handle(), [each.id for each in made], "manager", "It is a real bug")


def test_revocation_reaches_a_merge_group_though_its_pull_stays_green(world):
    run, queued = failing_in_the_queue(world)
    world.drain()
    run.rerun().finish()
    run.rerun(failed_only=False).finish()
    assert world.gate(queued).state == "ready"

    revoke_all(world, queued.pull)

    assert world.gate(queued).state == "blocked"


def test_merge_group_gets_no_green_while_news_of_its_pull_is_unread(world):
    _, queued = failing_in_the_queue(world)
    task = due.pull(world.repo.id, queued.pull.number)
    with world.database.transaction() as conn:
        due.wake_pull(conn, world.repo.id, queued.pull.number)
        queue.forget(conn, task)
    world.drain()
    assert not greens(world, queued.head)

    with world.database.transaction() as conn:
        queue.mark_due(conn, task)

    assert world.gate(queued).state == "ready"


@pytest.mark.parametrize("end", ["close", "merge"])
def test_red_of_an_outage_does_not_outlive_its_pull(world, end):
    pr = world.open_pick()
    pr.start_run("CI").finish()
    world.drain()
    world.github.faults.add(f"GET */pulls/{pr.number}")
    getattr(pr, end)()
    world.drain(keep_going=True)
    assert pr.gate.title.startswith("Unreadable")

    world.github.faults.clear()
    world.drain(ahead=timedelta(minutes=1))

    assert pr.gate.title == "No longer judged"


@pytest.mark.parametrize("method", ["squash", "merge"])
def test_pull_that_is_merged_during_a_look_keeps_its_green(world, monkeypatch, method):
    pr = world.open_pick()
    pr.start_run("CI").finish()
    world.drain()
    take_snapshot = pull.take_snapshot

    def merge_first(repo):
        monkeypatch.setattr(pull, "take_snapshot", take_snapshot)
        wait_until(lambda: world.github.journal.matching("GET", f"*/pulls/{pr.number}"))
        pr.merge(method)
        return take_snapshot(repo)

    monkeypatch.setattr(pull, "take_snapshot", merge_first)
    world.github.journal.clear()
    world.github.webhooks.hold()
    with world.database.transaction() as conn:
        due.wake_pull(conn, world.repo.id, pr.number)
    world.drain()
    world.github.webhooks.release()

    assert (world.gate(pr).state, pr.merged) == ("ready", True)


def test_green_that_lands_after_its_sender_gave_up_is_taken_back(world):
    pr = world.open_pick()
    run = pr.start_run("CI").finish(failing={"test": logs.pytest_failure()})
    world.drain()
    world.github.faults.add("POST */check-runs", "error", times=1)
    world.clear(pr, "new_failure")
    world.drain(keep_going=True)
    run.rerun().finish(failing={"test": logs.pytest_failure("tests/test_new.py::test_new")})
    assert world.gate(pr).state == "blocked"

    # GitHub's proxy answered 502, but the request was still being worked on.
    world.repo.add_check(pr.head, "Gatekeeper", app="gatekeeper", conclusion="success")
    world.drain(ahead=timedelta(minutes=2))

    assert pr.gate.state == "blocked"


def test_webhook_that_loses_a_deadlock_is_still_stored(
    sandbox, postgres_database, monkeypatch, tmp_path
):
    world = World(sandbox, postgres_database, monkeypatch, tmp_path)
    pr = world.open_pick()
    world.drain()
    push = threading.Thread(target=world.repo.commit, args=(RELEASE, {"VERSION": "1\n"}, "Bump"))

    def is_waiting():
        with world.database.reading() as conn:
            return conn.scalar(sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    with world.database.transaction() as conn:
        # The other side must be the one to notice.
        conn.exec_driver_sql("SET LOCAL deadlock_timeout = '60s'")
        queue.mark_due(conn, due.release(world.repo.id, RELEASE))
        push.start()
        wait_until(is_waiting)
        queue.mark_due(conn, due.pull(world.repo.id, pr.number))
    push.join()

    assert {each.status for each in world.github.webhooks.deliveries} == {202}


def test_worker_that_stood_still_with_its_parent_gets_time_to_answer(database, tmp_path):
    """Killed as it wakes, it could not undo a write that it had been about to send."""
    settings = Settings(home=tmp_path, lease_seconds=LEAST_PATIENCE_SECONDS)
    slot = Slot(settings, database.url, chores.perform)
    try:
        wait_until(lambda: slot.fault() or slot.is_ready)
        os.kill(slot.pid, signal.SIGSTOP)
        time.sleep(LEAST_PATIENCE_SECONDS + 0.1)

        assert slot.fault() is None
        assert wait_until(slot.fault) == "The worker stopped answering."
    finally:
        slot.kill()
        slot.join()
