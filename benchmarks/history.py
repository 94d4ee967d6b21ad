"""Known issues and flakes over a million job results: reading, counting and retention."""

import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path

import pytest
import structlog

from gatekeeper.gate.findings import Finding, Kind
from gatekeeper.sandbox import Sandbox
from gatekeeper.service import due
from gatekeeper.service.known_issues import Draft, try_draft
from gatekeeper.store import flakes, history, known_issues, retention
from gatekeeper.store.columns import utc_now
from gatekeeper.store.history import JobResult, Sighting
from gatekeeper.store.migrations import open_database
from gatekeeper.store.queue import mark_due
from tests.support.world import World

RUNS, JOBS_EACH, FAILING = 10_000, 100, 0.05
FINGERPRINTS, FLAKY, ISSUES = 10_000, 1_000, 100


@contextmanager
def timed(name: str) -> Iterator[None]:
    started = time.process_time()
    yield
    print(f"{name}: {(time.process_time() - started) * 1000:,.0f} ms of CPU", flush=True)


def record_run(world, number):
    """Runs are 13 minutes apart, and one in five is main's. A few errors cause most failures."""
    chance, results, seen = random.Random(number), [], []
    at = utc_now() - timedelta(minutes=13 * (RUNS - number))
    branch, pull = ("main", None) if number % 5 == 0 else ("rel-1.0", number // 4 + 1)
    for job in range(JOBS_EACH):
        failed = chance.random() < FAILING
        names = (f"{number:06}{job:03}", f"suite{job % 10}.yml", f"test ({job})", str(number))
        ending = ("failed" if failed else "passed", at, 600, "https://ci.example/job")
        result = JobResult(world.repo.id, "ci", *names, f"{number:040}", branch, pull, *ending)
        results.append(result)
        if failed:
            mark = int(FINGERPRINTS * chance.random() ** 3)
            text = f"RuntimeError: kernel_{mark}_launch was refused"
            finding = Finding(1, Kind.TEST, text, f"{mark:016}", excerpt=f"{text}\n" * 10)
            seen.append(Sighting(result, finding, mark < FLAKY, private=False))
    return results, seen


def record_runs(world, numbers):
    with world.database.transaction() as conn:
        for number in numbers:
            history.record(conn, *record_run(world, number))


def count(world):
    with world.database.transaction() as conn:
        mark_due(conn, due.known_issues(world.repo.id))
    world.drain()


def measure(world):
    record_runs(world, range(RUNS))
    for mark in range(ISSUES):
        body = f'{{"ErrorMessage": "kernel_{mark}_launch"}}'
        world.repo.open_issue(f"Kernel {mark}", body, labels=["Known Build Error"])
    with timed("Counting everything from nothing"):
        count(world)
    with timed("Counting with nothing new"):
        count(world)
    record_runs(world, [RUNS])
    with timed("Counting after one more run"):
        count(world)
    with world.database.reading() as conn:
        with timed(f"Reading {ISSUES} known issues"):
            known_issues.of_repo(conn, world.repo.id)
        with timed("Reading the 50 dearest flakes"):
            flakes.dearest(conn, world.repo.id, show_private=True)
    with timed("Trying a draft"):
        try_draft(world.handle(), "developer", Draft(f"{0:016}"))
    with timed("One batch of each kind of retention"):
        for remove in retention.removals(utc_now() - timedelta(days=80)):
            with world.database.transaction() as conn:
                remove(conn)


def main():
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    with (
        tempfile.TemporaryDirectory() as folder,
        Sandbox() as sandbox,
        pytest.MonkeyPatch.context() as patch,
        closing(open_database(f"sqlite:///{folder}/gatekeeper.db")) as database,
    ):
        world = World(sandbox, database, patch, Path(folder) / "home")
        world.drain()
        measure(world)


if __name__ == "__main__":
    main()
