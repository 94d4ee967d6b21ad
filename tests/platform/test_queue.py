import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import timedelta

import pytest

from gatekeeper.store import leases, queue
from gatekeeper.store.claims import Claimer
from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Database
from gatekeeper.store.leases import LeaseLost
from gatekeeper.store.queue import Task, mark_due

PR = Task("judge", 1, "7")
HOUR = timedelta(hours=1)
EXPIRED = -1


@pytest.fixture
def conn(any_database):
    with any_database.transaction() as conn:
        yield conn


def take(conn, claimer=None, seconds=60, **options):
    token = (claimer or Claimer(60)).claim(conn, **options)
    return token and leases.start(conn, token, seconds)


def run_in_order(conn):
    claimer, order = Claimer(60), []
    while lease := take(conn, claimer):
        leases.finish(conn, lease)
        order.append(lease.task)
    return order


def test_marks_merge_into_the_earliest(conn):
    soon = utc_now() + HOUR
    for at in (soon + HOUR, soon, soon + 2 * HOUR):
        mark_due(conn, PR, at)
    assert queue.status(conn, PR).due_at == soon
    assert take(conn) is None

    mark_due(conn, PR)
    assert run_in_order(conn) == [PR]
    assert queue.status(conn, PR) is None


def test_a_mark_in_mid_run_waits_for_that_run_and_is_kept(conn):
    mark_due(conn, PR, cause="first")
    lease = take(conn)
    assert (lease.cause, lease.superseded(conn)) == ("first", False)

    mark_due(conn, PR, cause="second")
    assert lease.superseded(conn)
    assert take(conn) is None
    leases.finish(conn, lease, utc_now() + HOUR)
    assert take(conn).cause == "second"


def test_finishing_can_schedule_the_next_run(conn):
    mark_due(conn, PR, cause="first")
    later = utc_now() + HOUR
    leases.finish(conn, take(conn), later)
    assert queue.status(conn, PR) == queue.TaskStatus(later, False, 0, None)
    queue.bring_forward(conn, later)
    assert take(conn).cause is None


def test_a_worker_that_lost_its_lease_changes_nothing(conn):
    mark_due(conn, PR)
    frozen = take(conn, seconds=EXPIRED)
    assert leases.reclaim_expired(conn) == 1
    mark_due(conn, PR)
    successor = take(conn)

    with pytest.raises(LeaseLost):
        frozen.hold(conn)
    with pytest.raises(LeaseLost):
        leases.finish(conn, frozen)
    leases.fail(conn, frozen.token, "late")
    assert frozen.superseded(conn)
    successor.hold(conn)
    assert queue.status(conn, PR).last_error == "The worker stopped answering."


def test_a_claim_lost_in_transit_is_no_failure_and_starts_only_once(conn):
    mark_due(conn, PR)
    before = queue.status(conn, PR)
    lost = Claimer(EXPIRED).claim(conn)
    leases.reclaim_expired(conn)
    assert queue.status(conn, PR) == before
    assert leases.start(conn, lost, 60) is None
    assert leases.start(conn, take(conn).token, 60) is None


def test_failures_back_off_until_a_success(conn):
    for longest in (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 600, 600):
        mark_due(conn, PR)
        lease, before = take(conn), utc_now()
        leases.fail(conn, lease.token, "GitHub is down.")
        pause = timedelta(seconds=longest)
        assert before + 0.75 * pause <= queue.status(conn, PR).due_at <= utc_now() + pause
    assert queue.status(conn, PR).last_error == "GitHub is down."

    mark_due(conn, PR)
    leases.finish(conn, take(conn), utc_now())
    assert queue.figures(conn).failing == 0


def test_a_removed_repository_loses_its_leases(conn):
    mark_due(conn, PR)
    lease = take(conn)
    queue.forget_repository(conn, PR.repo_id)
    with pytest.raises(LeaseLost):
        lease.hold(conn)


def test_repositories_take_turns_and_each_serves_its_oldest_first(conn):
    for repo, count in ((1, 4), (2, 2), (3, 1)):
        for number in range(count):
            mark_due(conn, Task("judge", repo, str(number)))
    order = [f"{task.repo_id}.{task.key}" for task in run_in_order(conn)]
    assert order == ["1.0", "2.0", "3.0", "1.1", "2.1", "1.2", "1.3"]


def test_routine_work_yields_but_is_not_starved(conn):
    mark_due(conn, Task("sweep", 1), routine=True)
    for number in range(20):
        mark_due(conn, Task("judge", 1, str(number)))
        mark_due(conn, Task("judge", 1, str(number)), routine=True)
    assert run_in_order(conn).index(Task("sweep", 1)) == 7


def test_one_repository_leaves_the_last_worker_to_the_others(conn):
    for number in range(5):
        mark_due(conn, Task("judge", 1, str(number)))
    assert take(conn)
    assert take(conn, last_worker=True)
    assert take(conn, last_worker=True) is None
    mark_due(conn, Task("judge", 2))
    assert take(conn, last_worker=True).task.repo_id == 2


def test_dispatchers_side_by_side_run_each_task_once(any_database):
    wanted = [Task("judge", number % 3, str(number)) for number in range(60)]
    with any_database.transaction() as conn:
        for task in wanted:
            mark_due(conn, task)

    def dispatch(_):
        claimer, taken = Claimer(60), []
        with closing(Database(any_database.url)) as own:
            while True:
                with own.transaction() as conn:
                    if not (lease := take(conn, claimer)):
                        return taken
                taken.append(lease.task)

    with ThreadPoolExecutor(4) as pool:
        taken = [task for share in pool.map(dispatch, range(4)) for task in share]
    assert sorted(taken, key=str) == sorted(wanted, key=str)


def test_whatever_befalls_the_workers_every_mark_is_followed_by_a_whole_run(conn):
    rng, claimer = random.Random(7), Claimer(60)
    marked, served, held = {}, {}, []

    def complete(lease, began):
        with suppress(LeaseLost):
            leases.finish(conn, lease)
            served[lease.task] = began

    for step in range(400):
        action = rng.choice(["mark", "take", "take", "finish", "fail", "release", "reclaim"])
        if action == "mark":
            task = Task("judge", rng.randrange(3), str(rng.randrange(20)))
            mark_due(conn, task, rng.choice([None, utc_now() + HOUR]))
            marked[task] = step
        elif action == "take" and (lease := take(conn, claimer, rng.choice([60, EXPIRED]))):
            held.append((lease, step))
        elif action == "reclaim":
            leases.reclaim_expired(conn)
        elif held:
            lease, began = held.pop(rng.randrange(len(held)))
            if action == "fail":
                leases.fail(conn, lease.token, "down")
            elif action == "release":
                leases.release(conn, lease.token)
            else:
                complete(lease, began)
    for lease, began in held:
        complete(lease, began)
    queue.bring_forward(conn, utc_now() + HOUR)
    served |= dict.fromkeys(run_in_order(conn), 400)

    assert all(served[task] > step for task, step in marked.items())
    assert queue.figures(conn) == queue.QueueFigures(0, 0, 0, 0, 0)
