"""Many PRs through rq: first sight with each number of workers, a soak, and what a giant delays.

GitHub's limits are lifted, as if each few repositories had an installation of their own.
"""

import random
import time
from datetime import timedelta

from benchmarks import fleet
from benchmarks.measuring import (
    RQ,
    cpu_seconds,
    megabytes,
    options,
    report,
    running,
    spread,
    wait_for_quiet,
)
from gatekeeper.sandbox import Sandbox, logs
from gatekeeper.service import due
from gatekeeper.store.queue import mark_due
from tests.support.servers import wait_until

LONGEST = timedelta(hours=2)
NO_SWEEPS = 86400
PROBES = 5
GIANT_JOBS, GIANT_FAILURES, GIANT_PICKS = 2000, 200, 50
CLONE_SECONDS = 15


def first_sight(sandbox, service, expected):
    """An event on a PR that is known already is timed while the others are still in the queue."""
    began, cpu, first = time.monotonic(), cpu_seconds(service), next(iter(expected))
    first.repo.install()
    wait_until(lambda: first.gate and first.gate.state == expected[first], 600)
    with sandbox.github.change():
        for repo in {pr.repo for pr in expected} - {first.repo}:
            repo.install()
    delays = [answer_time(first) for _ in range(PROBES)]
    while not fleet.are_all_right(expected):
        if time.monotonic() - began > LONGEST.total_seconds():
            raise TimeoutError(f"Only {fleet.count_right(expected)} checks are right.")
        time.sleep(0.25)
    seconds, cpu = time.monotonic() - began, cpu_seconds(service) - cpu
    return (
        f"all right after {seconds:.0f} s and {cpu:.0f} s of the service's CPU, "
        f"in {megabytes(service):.0f} MB; an event meanwhile: {spread(delays)}"
    )


def answer_time(pr):
    """From a status being set on a PR to its check saying so. It leaves the PR as it was."""
    state, began = pr.gate.state, time.monotonic()
    name = f"probe {pr.repo.github.next_id()}"
    pr.repo.set_status(pr.head, name, "failure")
    wait_until(lambda: name in pr.gate.summary, 600)
    seconds = time.monotonic() - began
    pr.repo.set_status(pr.head, name, "success")
    wait_until(lambda: pr.gate.state == state, 600)
    return seconds


def measure_workers(repositories, workers):
    with Sandbox() as sandbox:
        sandbox.github.quota.limit = 10**7
        expected = fleet.build_fleet(sandbox.github, repositories)
        for repo in {pr.repo for pr in expected}:
            repo.uninstall()
        with running(sandbox, RQ, workers=workers, sweep_seconds=NO_SWEEPS) as service:
            outcome = first_sight(sandbox, service, expected)
            report(f"{len(expected)} PRs, {workers} worker(s): {outcome}")


def soak(rounds):
    """In each round a PR is opened, tested and closed, and everything is swept."""
    with Sandbox() as sandbox:
        github, dice, sizes = sandbox.github, random.Random(1), []
        github.quota.limit = 10**7
        repo = next(iter(fleet.build_fleet(github, 1))).repo
        github.app.events.remove("check_run")
        with running(sandbox, RQ, workers=2, sweep_seconds=NO_SWEEPS) as service:
            for _ in range(rounds):
                failures = fleet.draw_failures(pr := fleet.open_pick(repo), dice)
                for workflow in fleet.WORKFLOWS:
                    pr.start_run(workflow).finish(failing=failures[workflow])
                with service.database.transaction() as conn:
                    mark_due(conn, due.sweep(repo.id), routine=True)
                wait_for_quiet(service)
                pr.close()
                github.webhooks.deliveries.clear()
                sizes.append(megabytes(service))
            fifths = ", ".join(f"{sizes[rounds * n // 5 - 1]:.0f}" for n in range(1, 6))
            report(
                f"Soak of {rounds} rounds, {len(github.journal)} requests: {fifths} MB by fifths"
            )


def add_giant(github):
    repo = github.create_repo("acme/giant", installed=False)
    repo.add_workflow("ci.yml", "CI", ["test"])
    repo.branch(fleet.RELEASE)
    files = ({f"src/{pick}/{n}.py": f"{n}\n" for n in range(20)} for pick in range(GIANT_PICKS))
    pr = repo.open_pr(fleet.RELEASE, picks=[repo.land(each) for each in files])
    jobs = [f"test ({n})" for n in range(GIANT_JOBS)]
    log = "collecting the tests of one more module\n" * 25_000 + logs.pytest_failure()
    run = pr.start_run("CI", jobs)
    # Framed once, or the sandbox would do it for each request, and keep the probe waiting itself.
    run.job(jobs[0]).fail(log)
    run.finish(failing=dict.fromkeys(jobs[1:GIANT_FAILURES], run.job(jobs[0]).log))
    return pr


def add_slow_clone(github):
    """Its first fetch takes long, and each of its PRs waits for that."""
    repo = fleet.add_repository(github, "slow")
    pulls = [fleet.open_pick(repo) for _ in range(8)]
    repo.uninstall()
    return pulls[-1]


def probe_until_judged(probe, other):
    began, delays = time.monotonic(), []
    other.repo.install()
    while not other.gate or len(delays) < 2:
        delays.append(answer_time(probe))
        if time.monotonic() - began > 600:
            raise TimeoutError(f"{other.repo.full_name} was never judged.")
    seconds = time.monotonic() - began
    return f"judged within {seconds:.0f} s; an event elsewhere: at worst {max(delays):.1f} s"


def measure_fairness(workers):
    with Sandbox() as sandbox:
        github = sandbox.github
        github.quota.limit = 10**7
        probe = next(iter(fleet.build_fleet(github, 1)))
        giant, slow = add_giant(github), add_slow_clone(github)
        with running(sandbox, RQ, workers=workers, sweep_seconds=NO_SWEEPS) as service:
            wait_until(lambda: probe.gate)
            wait_for_quiet(service)
            alone = spread([answer_time(probe) for _ in range(3)])
            report(f"{workers} worker(s), an event alone: {alone}")
            report(f"  a PR of {GIANT_JOBS} jobs is {probe_until_judged(probe, giant)}")
            wait_for_quiet(service)
            slow_down_the_first_fetch(github, slow.repo, service.home)
            report(f"  a clone of {CLONE_SECONDS} s is {probe_until_judged(probe, slow)}")


def slow_down_the_first_fetch(github, repo, home):
    """Holds the mirror's lock meanwhile, as a real clone does, so that its other PRs queue up."""

    def hang_if_cloning():
        nonlocal hung
        if not hung and any(home.glob(f"cache/*/mirrors/{repo.id}.git/gatekeeper-intact")):
            hung = True
            time.sleep(CLONE_SECONDS)

    hung = False
    pattern = f"POST /{repo.full_name}*/git-upload-pack"
    github.faults.add(pattern, "hang", seconds=0, meanwhile=hang_if_cloning)


def main():
    sizes = options(__doc__, repositories=3, workers=[2], soak=5, fairness=[4])
    for workers in sizes.workers:
        measure_workers(sizes.repositories, workers)
    for workers in sizes.fairness:
        measure_fairness(workers)
    if sizes.soak:
        soak(max(5, sizes.soak))


if __name__ == "__main__":
    main()
