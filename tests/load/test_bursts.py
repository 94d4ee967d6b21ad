"""Webhooks that arrive together are stored together, and none is acknowledged before it is."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatekeeper.errors import Unavailable
from gatekeeper.github import webhooks
from gatekeeper.sandbox import logs
from gatekeeper.service import intake
from gatekeeper.store import pulls
from gatekeeper.web.bursts import Batcher
from tests.support.world import RELEASE


def submit_all(store, items):
    batcher = Batcher()
    with ThreadPoolExecutor(8) as pool:
        return [pool.submit(batcher.submit, item, store) for item in items]


def test_each_item_is_stored_once_before_its_caller_returns():
    batcher, batches = Batcher(), []

    def store(items):
        time.sleep(0.005)
        batches.append(items)

    def submit(item):
        batcher.submit(item, store)
        return any(item in batch for batch in batches)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(submit, range(200)))
    assert sorted(item for batch in batches for item in batch) == list(range(200))
    assert len(batches) < 200


def test_one_bad_item_fails_alone():
    def store(items):
        time.sleep(0.005)
        if 5 in items:
            raise ValueError

    assert [n for n, done in enumerate(submit_all(store, range(20))) if done.exception()] == [5]


def test_an_outage_reaches_every_caller():
    def store(items):
        raise Unavailable("The database is down.")

    assert all(isinstance(done.exception(), Unavailable) for done in submit_all(store, range(20)))


def test_a_batch_that_is_stuck_holds_up_no_later_one():
    later = threading.Event()

    def store(items):
        assert later.wait(30) if items == ["stuck"] else later.set() is None

    assert not any(done.exception() for done in submit_all(store, ["stuck", "later"]))


@pytest.mark.parametrize("failing", [0, 2, 4])
def test_one_failure_among_like_events_is_not_lost(world, failing):
    pr, sent = world.open_pick(), []
    run = pr.start_run("CI", [f"test ({n})" for n in range(6)])
    assert world.gate(pr).state == "waiting"

    def keep(headers, body):
        name = headers["X-GitHub-Event"]
        sent.append(intake.Delivery(headers["X-GitHub-Delivery"], name, webhooks.parse(name, body)))
        return 202

    world.github.webhooks.connect(keep)
    for number, job in enumerate(run.jobs[:5]):
        job.fail(
            "FAILED tests/test_a.py::test_b - assert 1\n"
        ) if number == failing else job.succeed()
    intake.receive(world.service, sent)
    assert world.gate(pr).state == "blocked"


def test_a_run_elsewhere_wakes_only_the_greens_that_rest_on_an_excuse(world):
    failing = {"test": logs.pytest_failure()}
    world.repo.start_run("CI", RELEASE).finish(failing=failing)
    excused, plain, other = (world.open_pick() for _ in range(3))
    excused.start_run("CI").finish(failing=failing)
    plain.start_run("CI", ["test", '"code":"flaky"']).finish()
    assert world.gate(excused).state == world.gate(plain).state == "ready"
    other.start_run("CI").finish()
    world.github.webhooks.flush()
    with world.database.reading() as conn:
        stale = [each.number for each in pulls.open_pulls(conn, world.repo.id) if not each.fresh]
    assert stale == [excused.number, other.number]


def test_newly_installed_repositories_do_not_hold_up_an_event(world):
    pr = world.open_pick()
    pr.start_run("CI").finish()
    world.drain()
    for number in range(8):
        world.github.create_repo(f"acme/new-{number}")
    world.repo.set_status(pr.head, "scan", "failure")
    world.github.journal.clear()
    world.drain()
    paths = [each.path for each in world.github.journal]
    published = paths.index(f"/repos/{world.repo.full_name}/check-runs")
    assert sum(path.endswith("gatekeeper.toml") for path in paths[:published]) <= 1
