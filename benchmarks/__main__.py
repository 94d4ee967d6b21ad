"""Runs every benchmark in turn at its quick size, or those that are named."""

import shutil
import subprocess
import sys
from pathlib import Path

SERVERS = ("redis-server", "initdb")
# The arguments of each, and the programs that it needs.
BENCHMARKS = {
    "commands": ([], ()),
    "webhooks": ([], SERVERS),
    "large_pull": (["--trials", "5"], ()),
    "quota": ([], ()),
    "scale": ([], SERVERS),
    "dispatch": ([], SERVERS),
    "logs": ([], ()),
    "picks": ([".", "--main", "HEAD", "--synthetic", "20"], ()),
    "pages": ([], ()),
    "api": ([], ()),
    "history": ([], ()),
    "faults": (["--pulls", "10"], SERVERS),
}


def is_installed(program):
    # Debian keeps PostgreSQL's programs off the PATH.
    return shutil.which(program) or any(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"))


def run(name):
    """What kept it from running to its end, if anything."""
    arguments, programs = BENCHMARKS[name]
    if missing := [each for each in programs if not is_installed(each)]:
        return f"skipped, as it needs {' and '.join(missing)}"
    status = subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *arguments])
    return f"failed with status {status}" if status else None


def main(names):
    if unknown := [name for name in names if name not in BENCHMARKS]:
        sys.exit(f"No benchmark is called {unknown[0]}. Choose from {', '.join(BENCHMARKS)}.")
    problems = {}
    for name in names or BENCHMARKS:
        print(f"\n== {name}", flush=True)
        if problem := run(name):
            problems[name] = problem
    for name, problem in problems.items():
        print(f"{name}: {problem}")
    sys.exit(any(problem.startswith("failed") for problem in problems.values()))


if __name__ == "__main__":
    main(sys.argv[1:])
