"""Reruns jobs: automatically, or because someone asked. No rerun is ever started twice."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple

import structlog

from gatekeeper.ci.provider import RerunNotSent, RerunRefused
from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.gate.executions import run_ref
from gatekeeper.gate.facts import RerunRecord
from gatekeeper.gate.runs import Job, JobKey, Run
from gatekeeper.gate.verdict import Item, Rerun, RunRef
from gatekeeper.gate.words import count, listing
from gatekeeper.github.pulls import Pull
from gatekeeper.service import doubts, due
from gatekeeper.service.context import Repo
from gatekeeper.service.managers import require_writer
from gatekeeper.service.policies import stored_rules
from gatekeeper.service.waive import Outdated
from gatekeeper.store import audit, reruns
from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Connection
from gatekeeper.store.leases import Lease
from gatekeeper.store.queue import Task, mark_due

log = structlog.get_logger()


class Place(NamedTuple):
    """Whose checklist asks for a rerun, and the commit that the runs are on."""

    branch: str
    # None for the release's own.
    pull: int | None
    head: str


def send_reruns(
    repo: Repo, pull: Pull, runs: Sequence[Run], wanted: Iterable[Rerun], lease: Lease
) -> bool:
    """Send the automatic reruns of a verdict. Returns whether any was refused."""
    # Reading logs takes a while, and a rerun on an old head can cancel the new head's run.
    if repo.api.pulls.get(pull.number).head_sha != pull.head_sha:
        return False
    by_ref, refused = {run_ref(run): run for run in runs}, False
    place = Place(pull.base_ref, pull.number, pull.head_sha)
    for rerun in wanted:
        record = RerunRecord(rerun.run, pull.head_sha, rerun.jobs, utc_now())
        with repo.database.transaction() as conn:
            lease.hold(conn)
            claimed = _claim(conn, repo, place, by_ref[rerun.run], record)
        if claimed:
            refused |= _send(repo, place, by_ref[rerun.run], record) is not None
    return refused


def request_rerun(repo: Repo, number: int, head: str, items: Iterable[Item], login: str) -> str:
    """Rerun the jobs of these items for a person, whatever the budget. Says what was done."""
    require_writer(repo, stored_rules(repo.record).policy, login)
    pull = writable_pull(repo, number, head)
    return rerun_items(repo, Place(pull.base_ref, number, head), items, login)


def rerun_items(repo: Repo, place: Place, items: Iterable[Item], login: str) -> str:
    """For a person whose role and view the caller has checked."""
    policy, head = stored_rules(repo.record).policy, place.head
    wanted: dict[RunRef, list[JobKey]] = {}
    for item in items:
        if item.run and item.job and item.can_rerun:
            wanted.setdefault(item.run, []).append(item.job)
    runs = {run_ref(run): run for run in repo.results.runs_on(head)}
    lost_before = utc_now() - timedelta(minutes=policy.start_deadline_minutes)
    sent, refusals = [], []
    for ref, jobs in wanted.items():
        if ref not in runs:
            refusals.append("It has been rerun already.")
            continue
        if not runs[ref].outcome.ended:
            refusals.append(f"{runs[ref].title} has not ended, so it can't be rerun yet.")
            continue
        record = RerunRecord(ref, head, tuple(dict.fromkeys(jobs)), utc_now(), login)
        with repo.database.transaction() as conn:
            reruns.release_failed(conn, repo.id, ref, lost_before)
            claimed = _claim(conn, repo, place, runs[ref], record)
        if not claimed:
            refusals.append(f"A rerun of {runs[ref].title} is on its way already.")
        elif refusal := _send(repo, place, runs[ref], record):
            refusals.append(refusal)
        else:
            sent.append(f"{count(len(record.jobs), 'job')} of {runs[ref].title}")
    with repo.database.transaction() as conn:
        _wake(conn, repo, place)
    if not sent:
        raise GatekeeperError(" ".join(dict.fromkeys(refusals)) or "Nothing here can be rerun.")
    return " ".join([f"Rerunning {listing(sent)}.", *dict.fromkeys(refusals)])


def update_branch(repo: Repo, number: int, head: str, login: str) -> str:
    """Merge the base into the PR, which a rerun can't do. Says what was done."""
    require_writer(repo, stored_rules(repo.record).policy, login)
    pull = writable_pull(repo, number, head)
    repo.api.pulls.update_branch(number, head)
    with repo.database.transaction() as conn:
        subject = f"Merged {pull.base_ref} into {head[:10]}"
        audit.record(
            conn, audit.Entry(repo.id, login, "update", subject, "", pull.base_ref, number)
        )
        due.wake_pull(conn, repo.id, number)
    return f"Updating #{number} from {pull.base_ref}."


def require_enforcing(repo: Repo) -> None:
    if stored_rules(repo.record).policy.observing:
        raise GatekeeperError('The policy says mode = "observe", so Gatekeeper changes nothing.')


def writable_pull(repo: Repo, number: int, head: str) -> Pull:
    require_enforcing(repo)
    pull = repo.api.pulls.get(number)
    if not pull.is_open:
        raise GatekeeperError(f"#{number} is closed.")
    if pull.head_sha != head:
        raise Outdated(f"#{number} has a newer commit. Look at its verdict first.")
    return pull


def send_again(repo: Repo, place: Place, run: Run, record: RerunRecord, lease: Lease) -> None:
    """Send a claimed rerun that is known not to have begun. `Unavailable` leaves it in doubt."""
    with repo.database.transaction() as conn:
        lease.hold(conn)
    try:
        repo.results.rerun(run, _latest_jobs(run, record.jobs))
    except RerunNotSent as error:
        raise Unavailable(str(error), error.retry_after) from error
    except RerunRefused as error:
        with repo.database.transaction() as conn:
            reruns.refuse(conn, repo.id, record.run, str(error))
            _audit(conn, repo, place, run, record, error)
            _wake(conn, repo, place)


def _claim(conn: Connection, repo: Repo, place: Place, run: Run, record: RerunRecord) -> bool:
    """The audit entry is part of the claim, since the sender may not live to write one."""
    claimed = reruns.claim(conn, repo.id, place.pull or reruns.NO_PULL, record)
    if claimed:
        doubts.about_to_send(conn, _look_up(repo, record))
        _audit(conn, repo, place, run, record)
    return claimed


def _send(repo: Repo, place: Place, run: Run, record: RerunRecord) -> str | None:
    """Send a claimed rerun. Returns why it was refused, if it was."""
    look_up, note = _look_up(repo, record), doubts.answered
    try:
        repo.results.rerun(run, _latest_jobs(run, record.jobs))
    except RerunNotSent as error:
        with repo.database.transaction() as conn:
            doubts.answered(conn, look_up)
            reruns.release(conn, repo.id, record.run)
            _audit(conn, repo, place, run, record, error)
        raise Unavailable(str(error), error.retry_after) from error
    except RerunRefused as error:
        with repo.database.transaction() as conn:
            doubts.answered(conn, look_up)
            reruns.refuse(conn, repo.id, record.run, str(error))
            _audit(conn, repo, place, run, record, error)
        return str(error)
    except Unavailable as error:
        # It may have started. The claim stands, and the run's next attempt will show.
        log.warning("rerun unconfirmed", run=run.id, reason=str(error))
        note = doubts.unanswered
    with repo.database.transaction() as conn:
        note(conn, look_up)
    return None


def _wake(conn: Connection, repo: Repo, place: Place) -> None:
    if place.pull:
        due.wake_pull(conn, repo.id, place.pull)
    else:
        mark_due(conn, due.release(repo.id, place.branch))


def _look_up(repo: Repo, record: RerunRecord) -> Task:
    return due.lost_rerun(repo.id, record.head, record.run, record.requested_at)


def _audit(
    conn: Connection,
    repo: Repo,
    place: Place,
    run: Run,
    record: RerunRecord,
    refusal: RerunRefused | None = None,
) -> None:
    names = listing((job.name for job in record.jobs if job.name), most=10)
    action, detail = ("rerun_failed", refusal.public) if refusal else ("rerun", names)
    actor = record.requested_by or audit.SERVICE
    audit.record(
        conn, audit.Entry(repo.id, actor, action, run.title, detail, place.branch, place.pull)
    )


def _latest_jobs(run: Run, keys: Sequence[JobKey]) -> list[Job]:
    latest = {run.key(job): job for job in run.jobs}
    return [latest[key] for key in keys if key in latest]
