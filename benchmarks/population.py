"""Fills a database with a public repository's releases, PRs, job results and audit trail."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.commits import Commit, Pick
from gatekeeper.gate.findings import Finding, Kind
from gatekeeper.gate.known_issues import KnownIssue
from gatekeeper.gate.ledger import Entry, NextRound, Plan, RoundPick, Stage, Via, entry_key
from gatekeeper.gate.pick_items import items_of_pick
from gatekeeper.gate.release import OpenPull, Release
from gatekeeper.gate.rows import headline, rows
from gatekeeper.gate.runs import ACTIONS, JobKey
from gatekeeper.gate.verdict import Comparison, Item, Remedy, Section, Verdict, worst
from gatekeeper.store import (
    audit,
    branches,
    flakes,
    history,
    known_issues,
    pulls,
    releases,
    repositories,
)
from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Connection, Database
from gatekeeper.store.records import values_of

REPO_ID, REPO = 1, "acme/large"
SITE = f"https://github.example/{REPO}"
JOBS = [JobKey(ACTIONS, f"ci-{n % 8}.yml", f"test ({n})") for n in range(40)]
_BATCH = 20_000


@dataclass(frozen=True)
class Size:
    releases: int
    pulls: int
    # Of each release's PRs; the others have merged.
    open_pulls: int
    job_results: int
    # Flaky failures. Every fifth has a known issue.
    flakes: int
    # New failures on each PR, each with its own cause.
    failures: int = 1


DEMO = Size(releases=1, pulls=12, open_pulls=7, job_results=300, flakes=4)
LARGE = Size(releases=50, pulls=5_000, open_pulls=10, job_results=1_000_000, flakes=200)


def branch_name(index: int) -> str:
    return f"release/1.{index}"


def populate(database: Database, size: Size) -> None:
    """PR 1 is open, and goes into `branch_name(0)`."""
    with database.transaction() as conn:
        record = repositories.RepoRecord(REPO_ID, REPO, False, "main", SITE, f"{SITE}.git", 1)
        repositories.save(conn, record)
    for index in range(size.releases):
        with database.transaction() as conn:
            _add_release(conn, size, index)
    results = map(values_of, _results(size))
    while batch := list(islice(results, _BATCH)):
        with database.transaction() as conn:
            conn.execute(history.job_results.insert(), batch)
    with database.transaction() as conn:
        _add_flakes(conn, size)


def _sha(seed: object) -> str:
    return hashlib.sha1(repr(seed).encode()).hexdigest()


def _finding(index: int) -> Finding:
    test = f"tests/test_ops.py::test_case_{index}"
    text = f"AssertionError: expected {index}, got {index + 1}"
    excerpt = "\n".join([*(f"    step_{n}(tensor)" for n in range(8)), f"E   {text}"])
    return Finding(812, Kind.TEST, text, _sha(test)[:16], test, test=test, excerpt=excerpt)


def _job_item(job: JobKey) -> Item:
    subject = f"{job.pipeline} / {job.name}"
    item = Item(subject, Section.PIPELINES, Code.PASSED, State.READY, subject, "Passed.")
    return replace(item, pipeline=job.pipeline, job=job, job_id="1", url=SITE, cause=job.pipeline)


def _failed(item: Item, index: int) -> Item:
    return replace(
        item,
        code=Code.NEW_FAILURE,
        state=State.BLOCKED,
        summary="It fails here, and passes without this change.",
        next_step="Fix it, or have a release manager waive it.",
        remedy=Remedy.WAIVER,
        cause=f"failure {index}",
        findings=(_finding(index),),
        comparison=Comparison("the branch", SITE),
    )


def _verdict(head: str, items: list[Item]) -> Verdict:
    return Verdict(head, worst(item.state for item in items), headline(items), tuple(items))


def _commit(number: int) -> Commit:
    return Commit(_sha(number), f"Fix bug {number}")


def _faithful(number: int, branch: str) -> Iterator[Item]:
    return items_of_pick(Pick(_commit(number), (Code.FAITHFUL,), (_commit(-number),)), branch)


def _add_pull(
    conn: Connection, size: Size, number: int, branch: str, is_open: bool
) -> pulls.PullRecord:
    jobs = map(_job_item, JOBS)
    items = [
        _failed(item, n) if is_open and n < size.failures else item for n, item in enumerate(jobs)
    ]
    verdict, now = _verdict(_sha(number), [*items, *_faithful(number, branch)]), utc_now()
    record = pulls.PullRecord(
        REPO_ID, number, f"Pick the fix for bug {number}", "developer", f"{SITE}/pull/{number}",
        branch, verdict.head, False, "open" if is_open else "merged", now, now, now,
        verdict.state, verdict.title, len(rows(verdict.open_items)),
    )  # fmt: skip
    pulls.save(conn, record, verdict)
    for actor, action in [(audit.SERVICE, "verdict")] * 3 + [("manager", "waiver")]:
        entry = audit.Entry(REPO_ID, actor, action, "blocked", verdict.title, branch, number)
        audit.record(conn, entry)
    return record


def _add_release(conn: Connection, size: Size, index: int) -> None:
    branch, numbers = branch_name(index), range(index + 1, size.pulls + 1, size.releases)
    made = [_add_pull(conn, size, n, branch, at < size.open_pulls) for at, n in enumerate(numbers)]
    opened, merged = made[: size.open_pulls], made[size.open_pulls :]
    items = [_open_pull_item(pull) for pull in opened]
    items += [*map(_job_item, JOBS), *(i for p in merged for i in _faithful(p.number, branch))]
    release = Release(
        branch,
        _verdict(_sha(branch), items),
        utc_now(),
        owners={f"pull:{pull.number}": pull.author for pull in opened},
        pulls=tuple(
            OpenPull(p.number, p.title, p.author, p.url, p.head, False, p.created_at)
            for p in opened
        ),
        ledger=tuple(map(_entry, made)),
        next_round=NextRound(Plan(_sha(branch), (RoundPick(_commit(0), None, "Fix a bug"),))),
    )
    branches.save(conn, branches.BranchRecord(REPO_ID, branch, release.verdict.head))
    releases.save(conn, REPO_ID, release)
    ages = range(1, len(made) + 1)
    points = (releases.Point(utc_now() - timedelta(hours=n), n % 9, n % 4) for n in ages)
    key = {"repo_id": REPO_ID, "branch": branch}
    conn.execute(releases.release_points.insert(), [key | values_of(each) for each in points])


def _open_pull_item(pull: pulls.PullRecord) -> Item:
    key, code = f"pull:{pull.number}", Code.OPEN_PULL
    item = Item(key, Section.OPEN_PULLS, code, State.BLOCKED, pull.title, pull.headline)
    return replace(item, next_step="Merge it, or close it.", url=pull.url, remedy=Remedy.SIGN_OFF)


def _entry(pull: pulls.PullRecord) -> Entry:
    stage = Stage.IN_PULL if pull.status == "open" else Stage.LANDED
    number, commits = pull.number + 100_000, (_commit(-pull.number),)
    entry = Entry(entry_key(number), pull.title, Via.LABEL, "Labelled backport", stage, number)
    return replace(entry, url=pull.url, owner=pull.author, commits=commits, pull=pull.number)


def _results(size: Size) -> Iterator[history.JobResult]:
    now, sha = utc_now(), _sha("tested")
    for n in range(size.job_results):
        job, pull = JOBS[n % len(JOBS)], n // len(JOBS) % size.pulls + 1
        yield history.JobResult(
            REPO_ID, job.provider, f"{n:08}", job.pipeline, job.name, str(n // len(JOBS)), sha,
            branch_name((pull - 1) % size.releases), pull, "passed" if n % 7 else "failed",
            now - timedelta(seconds=5 * n), 600, f"{SITE}/actions/jobs/{n}",
        )  # fmt: skip


def _add_flakes(conn: Connection, size: Size) -> None:
    failed = (result for result in _results(size) if result.outcome == "failed")
    found = [_finding(1000 + index) for index in range(size.flakes)]
    seen = [history.Sighting(r, f, True, False) for f in found for r in islice(failed, 10)]
    history.record(conn, [], seen)
    marks = [finding.fingerprint for finding in found]
    flakes.save(conn, REPO_ID, marks, flakes.count(conn, REPO_ID, marks))
    for number, finding in enumerate(found[::5], 200_000):
        issue = KnownIssue(
            number, f"{finding.test} is flaky", f"{SITE}/issues/{number}", (finding.text,)
        )
        known_issues.add(conn, REPO_ID, issue)
        known_issues.add_matches(conn, REPO_ID, [(number, finding.fingerprint)])
        known_issues.mark_tried(conn, REPO_ID, [number], None)
        known_issues.save_tally(
            conn, REPO_ID, number, known_issues.count_hits(conn, REPO_ID, number), 0
        )
