"""The real dispatcher and its processes, both ways, under the faults that they must survive."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from gatekeeper.store import claims, queue
from gatekeeper.store.queue import Task
from tests.support.servers import wait_until


class Workers:
    def __init__(self, home, database, redis=None):
        self.home, self.database, self.redis = home, database, redis
        self.processes = []
        home.mkdir()

    def start(self, workers=1, **settings):
        variables = {f"GATEKEEPER_{name.upper()}": str(value) for name, value in settings.items()}
        variables |= {
            "GATEKEEPER_WORKERS": str(workers),
            "DATABASE_URL": self.database.url,
            "REDIS_URL": self.redis.url if self.redis else "",
        }
        with (self.home / "log").open("a") as log:
            process = psutil.Popen(
                [sys.executable, "-m", "tests.platform.chores"],
                cwd=Path(__file__).parents[2],
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        self.ran("upkeep", len(self.processes))
        return process

    def mark(self, kind, key, repo=1, cause=None):
        task = Task(kind, repo, key)
        with self.database.transaction() as conn:
            queue.mark_due(conn, task, cause=cause)
        return task

    def runs(self, key):
        path = self.home / key
        return [int(pid) for pid in path.read_text().split()] if path.exists() else []

    def ran(self, key, times=1):
        """The process of that run, once it has begun."""
        return wait_until(lambda: self.runs(key)[times - 1 :])[0]

    def read(self, query, *arguments):
        with self.database.reading() as conn:
            return query(conn, *arguments)

    def let_finish(self, task):
        (self.home / f"{task.key}.go").touch()
        wait_until(lambda: self.read(queue.status, task) is None)

    def close(self):
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        print((self.home / "log").read_text())


@pytest.fixture
def local(home, database):
    workers = Workers(home, database)
    yield workers
    workers.close()


@pytest.fixture
def rq(home, postgres_database, redis_server):
    workers = Workers(home, postgres_database, redis_server)
    yield workers
    workers.close()


@pytest.fixture(params=["local", "rq"])
def workers(request):
    return request.getfixturevalue(request.param)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_one_process_serves_job_after_job_and_logs_their_deliveries(workers):
    workers.start()
    workers.mark("quick", "a", cause="delivery-1")
    assert workers.ran("a") == workers.ran("upkeep")
    lines = [json.loads(line) for line in (workers.home / "log").read_text().splitlines()]
    assert ("chore began", "delivery-1") in [
        (line["event"], line.get("delivery")) for line in lines
    ]


def test_killed_workers_are_replaced_and_their_task_runs_again(workers):
    workers.start(lease_seconds=600)
    task = workers.mark("wait", "a")
    os.kill(workers.ran("a"), signal.SIGKILL)
    successor = workers.ran("a", 2)
    assert workers.read(queue.status, task).last_error == "The worker died."
    workers.let_finish(task)

    os.kill(successor, signal.SIGKILL)
    workers.mark("quick", "b")
    assert workers.ran("b") != successor


def test_a_worker_frozen_while_it_holds_locks_is_replaced(workers):
    workers.start(lease_seconds=2)
    workers.mark("freeze in transaction", "a")
    workers.ran("a", 2)
    assert is_gone(workers.ran("a"))


def test_heartbeats_keep_a_long_job_until_its_time_out(workers):
    workers.start(lease_seconds=2, job_timeout_seconds=3)
    task = workers.mark("wait", "a")
    error = wait_until(lambda: workers.read(queue.status, task).last_error)
    assert error.startswith("The task took over 3 seconds.")
    assert is_gone(workers.ran("a"))


def test_a_killed_parent_leaves_no_process_and_loses_no_task(workers):
    parent = workers.start(lease_seconds=2)
    workers.mark("wait", "a")
    workers.ran("a")
    children = parent.children(recursive=True)
    parent.kill()
    wait_until(lambda: all(is_gone(child.pid) for child in children))
    workers.start()
    assert workers.ran("a", 2) != workers.ran("a")


def test_shutdown_lets_jobs_end_and_gives_back_those_that_do_not(workers):
    parent = workers.start(workers=2, shutdown_seconds=3)
    short, endless = workers.mark("wait", "short"), workers.mark("wait", "endless")
    pids = [workers.ran("short"), workers.ran("endless")]
    os.killpg(parent.pid, signal.SIGTERM)
    time.sleep(0.5)
    workers.let_finish(short)

    assert parent.wait(60) == 0
    assert all(map(is_gone, pids))
    left = workers.read(queue.status, endless)
    assert (left.running, left.failures) == (False, 0)
    assert left.due_at


def test_a_repository_full_of_slow_jobs_starves_no_other(workers):
    workers.start(workers=3)
    for number in range(5):
        workers.mark("wait", f"slow{number}")
    workers.ran("slow1")
    workers.mark("quick", "other", repo=2)
    workers.ran("other")
    assert not workers.runs("slow2")


def test_a_job_flushed_from_redis_is_sent_again(rq):
    rq.start()
    worker = rq.ran("upkeep")
    wait_until(lambda: "task done" in (rq.home / "log").read_text())
    time.sleep(0.5)  # For the worker to be idle again.
    os.kill(worker, signal.SIGSTOP)
    rq.redis.restart()
    task = rq.mark("quick", "a")
    wait_until(lambda: rq.read(claims.in_transit))
    rq.redis.flush()
    os.kill(worker, signal.SIGCONT)
    rq.let_finish(task)
    assert rq.runs("a") == [worker]


def test_work_outlasts_outages_of_redis_and_postgresql(rq, postgres_server):
    rq.start()
    running = rq.mark("wait", "a")
    rq.ran("a")
    rq.redis.stop()
    waiting = rq.mark("quick", "b")
    postgres_server.stop()
    (rq.home / "a.go").touch()
    time.sleep(0.5)
    postgres_server.start()
    rq.let_finish(running)
    rq.redis.start()
    rq.let_finish(waiting)
    assert len(rq.runs("a")) == len(rq.runs("b")) == 1
