from dataclasses import replace
from datetime import timedelta

import sqlalchemy as sa

from gatekeeper.gate.findings import Finding, Kind
from gatekeeper.gate.rows import rows
from gatekeeper.sandbox import logs
from gatekeeper.store import history, shown
from gatekeeper.store.audit import audit_entries
from gatekeeper.store.columns import utc_now
from gatekeeper.store.history import JobResult, Sighting

MEMORY = "RuntimeError: an illegal memory access was encountered"


def failure(test="tests/test_a.py::test_x", message=MEMORY):
    return logs.pytest_failure(test, message=message)


def failing_pr(world, **logs_by_job):
    pr = world.open_pick()
    fail(world, pr, **logs_by_job)
    return pr


def fail(world, pr, **logs_by_job):
    failing = logs_by_job or {"test": failure()}
    run = pr.start_run("CI", jobs=list(failing))
    run.finish(failing=failing)
    world.settle()
    return run


def row_ids(world, pr):
    return [row.id for row in rows(world.verdict(pr).open_items)]


def read_for_a_while(world, pr):
    """As if what the PR shows now had stood for an hour."""
    world.drain()
    hour = timedelta(hours=1)
    with world.database.transaction() as conn:
        for row in conn.execute(shown.shown_heads.select().filter_by(number=pr.number)).all():
            times = {mark: at - hour for mark, at in row.open_since.items()}
            query = shown.shown_heads.update().filter_by(number=pr.number, head=row.head)
            conn.execute(query.values(since=row.since - hour, open_since=times))


def replies(issue):
    return [each.body for each in issue.comments if each.user.login.endswith("[bot]")]


def say(world, issue, text, by="manager"):
    """The answer to a comment; empty if there is none."""
    before = len(replies(issue))
    issue.comment(text, by=by)
    world.drain()
    return "\n".join(replies(issue)[before:])


def audited(world, action):
    with world.database.reading() as conn:
        return conn.execute(audit_entries.select().filter_by(action=action)).all()


def count(database, table):
    with database.reading() as conn:
        return conn.scalar(sa.select(sa.func.count()).select_from(table))


def finding(mark, text=MEMORY):
    return Finding(1, Kind.TEST, text, mark)


def store_job(database, repo_id, job_id, found=(), flaky=False, private=False, days=0, **fields):
    """A ten-minute job on main, which failed if anything was found in it."""
    result = JobResult(
        repo_id=repo_id,
        provider="github-actions",
        job_id=str(job_id),
        pipeline="gpu.yml",
        name="test",
        run_id=f"run-{job_id}",
        sha=f"sha-{job_id}",
        branch="main",
        pull=None,
        outcome="failed" if found else "passed",
        at=utc_now() - timedelta(days=days),
        seconds=600,
        url=f"https://ci.example/{job_id}",
    )
    result = replace(result, **fields)
    with database.transaction() as conn:
        history.record(conn, [result], [Sighting(result, each, flaky, private) for each in found])
