"""The time of replays and audits on a real repository, beside git's.

    python -m benchmarks.picks REPO --main origin/main origin/8.3.x origin/8.4.x --git PATH

The picks are the branches' own backports, each replayed on the parent that it really had. With
`--synthetic N`, N commits of main are replayed on main as it was 200 commits earlier instead.
Each time is the median of five runs, in which the two programs take turns.
`--git` names a git of 2.45 or later, whose `merge-tree --stdin` takes a merge base.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from gatekeeper.picks import History, audit_pull
from gatekeeper.picks.cache import Cache

GATEKEEPER = [sys.executable, "-m", "gatekeeper"]
RUNS = 5
PULLS = 10
LAG = 200


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Run(NamedTuple):
    cpu: float
    wall: float
    output: str


def timed(command: list[str], stdin: str = "") -> Run:
    cpu, wall = cpu_seconds(), time.perf_counter()
    done = subprocess.run(command, input=stdin.encode(), capture_output=True)
    cpu, wall = cpu_seconds() - cpu, time.perf_counter() - wall
    if done.returncode > 1:
        raise SystemExit(done.stderr.decode(errors="replace"))
    return Run(cpu, wall, done.stdout.decode(errors="replace"))


def time_each(command: list[str], lines: list[str]) -> tuple[float, str]:
    """Milliseconds of CPU time a line, without start-up."""
    whole = timed(command, "".join(lines))
    return (whole.cpu - timed(command, lines[0]).cpu) / (len(lines) - 1) * 1000, whole.output


def audit_branches(repo: str, main: str, branches: list[str]) -> list[tuple[str, str]]:
    """Prints their cost, and returns each backport with its source."""
    audit = [*GATEKEEPER, "audit", "--repo", repo, "--main", main, "--json"]
    medians, rows = [], []
    for branch in branches:
        times = []
        for _ in range(RUNS):
            idle = timed([*audit, f"{main}..{main}"])
            ours = timed([*audit, f"{main}..{branch}"])
            gits = timed(["git", "-C", repo, "log", "--cherry-mark", f"{main}...{branch}"])
            times.append((ours.cpu - idle.cpu, gits.cpu, ours.wall - idle.wall, gits.wall))
        medians.append(map(statistics.median, zip(*times, strict=True)))
        rows += map(json.loads, ours.output.splitlines())
    cpu, git_cpu, wall, git_wall = map(sum, zip(*medians, strict=True))
    print(f"audit of {len(rows):,} commits, without {idle.cpu:.2f} s of start-up a branch:")
    for clock, mine, theirs in ("CPU", cpu, git_cpu), ("wall", wall, git_wall):
        print(f"  {clock} time {mine:.2f} s, or {mine / theirs:.1f} times git log --cherry-mark's")
    return [(row["commit"], row["sources"][0]) for row in rows if len(row["sources"]) == 1]


def replay(repo: str, git: str, picks: list[tuple[str, str]]) -> None:
    history = History.open(repo)
    pick = [*GATEKEEPER, "pick", "--repo", repo, "--stdin", "--json"]
    lines = [f"{onto} {source}\n" for onto, source in picks]
    merges = [f"{history.parents(source)[0]} -- {onto} {source}\n" for onto, source in picks]
    times = []
    # In turns, so that a change in the machine's load falls on both alike.
    for _ in range(RUNS):
        ours, output = time_each(pick, lines)
        with tempfile.TemporaryDirectory() as clone:
            # Git writes what it merges, so it gets a clone. Its second run finds all written.
            subprocess.run([git, "clone", "--quiet", "--bare", "--shared", repo, clone], check=True)
            merge_tree = [git, "-C", clone, "merge-tree", "--stdin", "--name-only", "--no-messages"]
            first, merged = time_each(merge_tree, merges)
            times.append((ours, first, time_each(merge_tree, merges)[0]))
    ours, first, again = map(statistics.median, zip(*times, strict=True))
    trees = (record.split("\0") for record in merged.split("\0\0")[:-1])
    expected = [tree if clean == "1" else None for clean, tree, *_ in trees]
    got = [json.loads(line)["tree"] for line in output.splitlines()]
    same = sum(one == other for one, other in zip(got, expected, strict=True))
    print(f"replay of {len(picks):,} picks: {ours:.2f} ms each; {same:,} end as git's do")
    print(f"git merge-tree --stdin: {first:.2f} ms each, or {again:.2f} with nothing to write")


def audit_pulls(repo: str, main: str, heads: list[str]) -> None:
    """Each commit as a PR of its own, with an empty cache and then with a full one."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cache")
        for state in ("empty", "full"):
            times = []
            for head in heads:
                if state == "empty":
                    file.unlink(missing_ok=True)
                start = cpu_seconds()
                history = History.open(repo)
                history.cache = Cache(file)
                audit_pull(history, base=history.parents(head)[0], head=head, mains=[main])
                times.append(cpu_seconds() - start)
            print(f"audit of a PR, {state} cache: median {statistics.median(times):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo")
    parser.add_argument("branches", nargs="*")
    parser.add_argument("--main", default="origin/main")
    parser.add_argument("--git", default="git")
    parser.add_argument("--synthetic", type=int, default=0, metavar="N")
    parser.add_argument("--pulls", action="store_true", help="also time the audit of single PRs")
    args = parser.parse_intermixed_args()
    history = History.open(args.repo)
    if args.synthetic:
        line = [c.sha for c in history.first_parents(args.main, limit=args.synthetic + LAG)]
        replay(args.repo, args.git, list(zip(line[LAG:], line, strict=False)))
    elif args.branches:
        backports = audit_branches(args.repo, args.main, args.branches)
        replay(
            args.repo, args.git, [(history.parents(sha)[0], source) for sha, source in backports]
        )
        if args.pulls:
            audit_pulls(args.repo, args.main, [sha for sha, _ in backports[-PULLS:]])
    else:
        parser.error("name some release branches, or give --synthetic")


if __name__ == "__main__":
    main()
