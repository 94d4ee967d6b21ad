"""A PR with 300 jobs and 30 failures: how soon its check is right, and what its life costs."""

import random
import tempfile
import time
from collections import Counter
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine

from benchmarks.fleet import open_pick
from benchmarks.measuring import SQLITE, options, report, running, spread, wait_for_quiet
from gatekeeper.sandbox import Sandbox, logs
from gatekeeper.store.migrations import open_database
from tests.support.servers import wait_until
from tests.support.world import RELEASE, World

WORKFLOWS, JOBS_EACH, FAILURES_EACH = 10, 30, 3
JOBS = [f"test ({n})" for n in range(JOBS_EACH)]
NAMES = [f"Suite {n}" for n in range(WORKFLOWS)]
LIFE_MINUTES = 120


def failures(name):
    module = name.lower().replace(" ", "_")
    tests = (f"tests/test_{module}.py::test_case_{n}" for n in range(FAILURES_EACH))
    return {job: logs.pytest_failure(test) for job, test in zip(JOBS, tests, strict=False)}


def add_suites(repo):
    """A third of the PR's failures are the release branch's own."""
    for number, name in enumerate(NAMES):
        for branch in ("main", RELEASE):
            repo.add_workflow(f"suite{number}.yml", name, JOBS, branch=branch)
    for name in NAMES:
        repo.start_run(name, "main").finish()
        repo.start_run(name, RELEASE).finish(failing=dict([next(iter(failures(name).items()))]))


def is_final(pr):
    summary = pr.gate.summary if pr.gate else ""
    return f"{WORKFLOWS * (JOBS_EACH - FAILURES_EACH)} jobs passed" in summary


def delay(github, service, repo, ending_last):
    """From the last event to the final check, when so many workflows end at that moment."""
    pr = open_pick(repo)
    # Only the events that wake the service are sent, so that it is at rest when the last comes.
    github.webhooks.drop()
    runs = [pr.start_run(name) for name in NAMES]
    for name, run in list(zip(NAMES, runs, strict=True))[ending_last:]:
        run.finish(failing=failures(name))
    github.webhooks.resume()
    pr.label("tested")
    wait_for_quiet(service)
    github.webhooks.drop()
    for name, run in list(zip(NAMES, runs, strict=True))[1:ending_last]:
        run.finish(failing=failures(name))
    for job, log in failures(NAMES[0]).items():
        runs[0].job(job).fail(log)
    for job in JOBS[FAILURES_EACH:-1]:
        runs[0].job(job).succeed()
    github.webhooks.resume()
    began = time.monotonic()
    runs[0].finish()
    wait_until(lambda: is_final(pr))
    taken = time.monotonic() - began
    pr.close()
    github.webhooks.deliveries.clear()
    return taken


def measure_delay(trials):
    with Sandbox() as sandbox:
        github = sandbox.github
        github.journal.keep_bodies, github.quota.limit = False, 10**6
        repo = github.create_repo("acme/runtime")
        repo.branch(RELEASE)
        add_suites(repo)
        with running(sandbox, SQLITE, workers=4) as service:
            wait_for_quiet(service)
            github.faults.latency = 0.05
            for label, ending_last, count in [("One", 1, trials), ("All", WORKFLOWS, trials // 4)]:
                delays = [delay(github, service, repo, ending_last) for _ in range(max(2, count))]
                report(f"{label} of the workflows ending last: {spread(delays)}")


def live_through(world, clock):
    """Each job ends at a random minute. The service's timers all run, on a clock that is moved."""
    chance, pr = random.Random(1), world.open_pick()
    runs = {name: pr.start_run(name) for name in NAMES}
    endings = {(name, job): chance.randrange(LIFE_MINUTES) for name in NAMES for job in JOBS}
    for minute in range(LIFE_MINUTES + 1):
        for (name, job), ending in endings.items():
            if ending == minute:
                log = failures(name).get(job)
                runs[name].job(job).fail(log) if log else runs[name].job(job).succeed()
        world.drain()
        clock.shift(timedelta(minutes=1))
    if not is_final(pr):
        raise AssertionError(pr.gate.summary)


def measure_cost(folder):
    with (
        time_machine.travel(time.time()) as clock,
        pytest.MonkeyPatch.context() as patch,
        Sandbox() as sandbox,
        closing(open_database(f"sqlite:///{folder / 'life.db'}")) as database,
    ):
        world, journal = World(sandbox, database, patch, folder / "life"), sandbox.github.journal
        for branch in ("main", RELEASE):
            world.repo.commit(branch, {".github/workflows/ci.yml": None})
        add_suites(world.repo)
        # The backfill of history at installation is not part of any PR's life.
        for _ in range(8):
            world.sweep()
            clock.shift(timedelta(minutes=30))
        journal.clear()
        live_through(world, clock)
        print(
            f"two hours: {journal.quota_spent} requests of quota, {journal.writes} writes, "
            f"no log fetched more than {max(journal.log_fetches.values())} time(s)"
        )
        kinds = Counter(each.path.rpartition("/")[2] for each in journal if each.quota)
        print(f"  most of them: {kinds.most_common(8)}")
        world.sweep()
        journal.clear()
        world.sweep()
        print(f"a sweep with nothing changed: {journal.quota_spent} of {len(journal)} requests")


def main():
    sizes = options(__doc__, trials=20, lives=1)
    for _ in range(sizes.lives):
        with tempfile.TemporaryDirectory() as folder:
            measure_cost(Path(folder))
    if sizes.trials:
        measure_delay(sizes.trials)


if __name__ == "__main__":
    main()
