"""Times each command as a user runs it, start-up included, on a small and a large repository.

A first run has an empty home, so it clones, makes its database and reads every log. The large
repository has a release of 100 picks, 20 more that are asked for, and a PR of 20 picks and 1,000
jobs, 50 of which fail.
"""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.fleet import RELEASE
from benchmarks.measuring import options, report
from gatekeeper.sandbox import Sandbox, logs


def add_repository(github, name, picked, picks, jobs, failures):
    repo = github.create_repo(f"acme/{name}")
    repo.add_workflow("ci.yml", "CI", ["test"])
    repo.branch(RELEASE)
    repo.set_policy('request_labels = ["ship in {version}"]\n')
    fixes = [
        repo.land({f"src/fix_{n}.py": f"fixed = {n}\n"}, f"Fix bug {n}", labels=["ship in 1.0"])
        for n in range(picked + 2 * picks)
    ]
    for fix in fixes[:picked]:
        repo.pick(RELEASE, fix)
    names = [f"test ({n})" for n in range(jobs)]
    for branch in ("main", RELEASE):
        repo.start_run("CI", branch, names).finish()
    pr = repo.open_pr(RELEASE, picks=fixes[-picks:])
    pr.start_run("CI", names).finish(failing=dict.fromkeys(names[:failures], logs.pytest_failure()))
    return pr


def timed(arguments, environment):
    began, cpu = time.monotonic(), sum(os.times()[2:4])
    command = [sys.executable, "-m", "gatekeeper", *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode not in (0, 1, 8) or "Traceback" in done.stderr:
        raise RuntimeError(f"{arguments} failed: {done.stderr}")
    return f"{time.monotonic() - began:.2f} s ({sum(os.times()[2:4]) - cpu:.2f})"


def time_commands(sandbox, pr):
    name = pr.repo.full_name
    for arguments in (
        ["check", f"{name}#{pr.number}"],
        *([command, name, RELEASE] for command in ("release", "report", "round")),
        *([command, name] for command in ("init", "doctor")),
    ):
        with tempfile.TemporaryDirectory() as home:
            environment = sandbox.environment() | {"GATEKEEPER_HOME": home}
            first, again = timed(arguments, environment), timed(arguments, environment)
        report(f"{' '.join(arguments)}: first {first}, again {again}")


def main():
    options(__doc__)
    print("Wall time, with the CPU time of the command and its git in brackets")
    report(f"--help: {timed(['--help'], {})}")
    with Sandbox() as sandbox:
        github = sandbox.github
        github.journal.keep_bodies, github.quota.limit = False, 10**6
        time_commands(sandbox, add_repository(github, "small", 1, 1, 5, 1))
        time_commands(sandbox, add_repository(github, "large", 100, 20, 1000, 50))


if __name__ == "__main__":
    main()
