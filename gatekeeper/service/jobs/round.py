"""Opens the round that a release manager asked for, and stores what came of it."""

from dataclasses import replace
from datetime import datetime

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.github.pulls import Pull
from gatekeeper.service import due
from gatekeeper.service.context import Repo, Service
from gatekeeper.service.gather.snapshot import take_snapshot
from gatekeeper.service.gather.survey import check_out, survey_release
from gatekeeper.service.jobs.pull import describe_trouble
from gatekeeper.service.rounds import open_round, opened_round, shown_plan
from gatekeeper.store import audit, rounds
from gatekeeper.store.leases import Lease, LeaseLost
from gatekeeper.store.queue import mark_due
from gatekeeper.store.rounds import RoundRecord

# After these, the click has failed: a PR that appeared hours later would surprise everyone.
MOST_ATTEMPTS = 5


def run(service: Service, lease: Lease) -> datetime | None:
    repo = service.repo(lease.task.repo_id)
    with service.database.reading() as conn:
        asked = rounds.latest(conn, lease.task.repo_id, lease.task.key)
    if repo is None or asked is None or asked.status != "pending":
        return None
    try:
        pull = opened_round(repo, asked.branch, asked.digest) or _open(repo, lease, asked)
    except LeaseLost:
        raise
    except Exception as error:
        is_refusal = isinstance(error, GatekeeperError) and not isinstance(error, Unavailable)
        if is_refusal or lease.failures + 1 >= MOST_ATTEMPTS:
            _store(repo, lease, replace(asked, status="failed", problem=describe_trouble(error)))
        if not is_refusal:
            raise
    else:
        opened = replace(asked, status="opened", pull=pull.number, url=pull.html_url)
        _store(repo, lease, opened, pull if pull.number != asked.pull else None)
    return None


def _open(repo: Repo, lease: Lease, asked: RoundRecord) -> Pull:
    checkout, open_pulls = check_out(take_snapshot(repo), asked.branch)
    plan = shown_plan(survey_release(checkout, open_pulls).next_round, asked.digest)
    with repo.database.transaction() as conn:
        lease.hold(conn)
    return open_round(checkout, plan, asked.requested_by)


def _store(repo: Repo, lease: Lease, record: RoundRecord, new: Pull | None = None) -> None:
    with repo.database.transaction() as conn:
        lease.hold(conn)
        rounds.save(conn, record)
        if new:
            entry = audit.Entry(repo.id, record.requested_by, "round", new.title, new.html_url)
            audit.record(conn, replace(entry, branch=record.branch, pull=new.number))
            due.wake_pull(conn, repo.id, new.number, cause=lease.cause)
        mark_due(conn, due.release(repo.id, record.branch), cause=lease.cause)
