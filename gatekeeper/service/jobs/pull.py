"""Judges one PR, stores the verdict, and asks for it to be published."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta

import structlog

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.codes import State
from gatekeeper.gate.decide import decide, undecided
from gatekeeper.gate.rows import rows
from gatekeeper.gate.verdict import Verdict
from gatekeeper.github.pulls import Pull
from gatekeeper.service import due
from gatekeeper.service.context import Repo, Service
from gatekeeper.service.gather.people import stored_waivers
from gatekeeper.service.gather.pull import gather_pull, head_seen_at
from gatekeeper.service.gather.snapshot import Snapshot, take_snapshot
from gatekeeper.service.rerun import send_reruns
from gatekeeper.store import audit, groups, pulls, shown
from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Connection
from gatekeeper.store.leases import Lease
from gatekeeper.store.pulls import PullRecord, Status
from gatekeeper.store.queue import mark_due

RETRY_UNREAD_AFTER = timedelta(minutes=1)

log = structlog.get_logger()


def run(service: Service, lease: Lease) -> datetime | None:
    repo, number = service.repo(lease.task.repo_id), int(lease.task.key)
    if repo is None:
        return None
    with service.database.reading() as conn:
        record = pulls.get(conn, repo.id, number)
    try:
        pull, snapshot = _read_both(repo, number)
        if not (pull.is_open and snapshot.gates(pull.base_ref)):
            _retire(repo, lease, pull, record)
            return None
        record = _record_of(snapshot, pull)
        facts = gather_pull(snapshot, pull, utc_now(), may_rerun=True)
        verdict = decide(facts, snapshot.policy)
        twins = _unjudged_twins(snapshot, pull) if verdict.state is State.READY else []
    except Exception as error:
        # Whatever the cause, the last verdict may no longer be true.
        if record and record.status == "open":
            _store(repo, lease, record, _undecided(repo, record, error))
        raise
    if _store(repo, lease, record, verdict, twins):
        return utc_now()
    if verdict.reruns and send_reruns(repo, pull, facts.ci.runs, verdict.reruns, lease):
        return utc_now()
    return next_look(verdict, held_back=bool(twins))


def next_look(verdict: Verdict, held_back: bool = False) -> datetime | None:
    retry = held_back or any(item.retry for item in verdict.open_items)
    times = [verdict.changes_at, utc_now() + RETRY_UNREAD_AFTER if retry else None]
    return min(filter(None, times), default=None)


def describe_trouble(error: Exception) -> str:
    if isinstance(error, GatekeeperError):
        return error.public
    return f"It failed with {type(error).__name__}; its administrator can see more in its log."


def _read_both(repo: Repo, number: int) -> tuple[Pull, Snapshot]:
    with ThreadPoolExecutor() as pool:
        pull = pool.submit(repo.api.pulls.get, number)
        snapshot = take_snapshot(repo)
    return pull.result(), snapshot


def _undecided(repo: Repo, record: PullRecord, error: Exception) -> Verdict:
    waivers = stored_waivers(repo, record.base, record.number)
    return undecided(record.head, describe_trouble(error), waivers, utc_now())


def _record_of(snapshot: Snapshot, pull: Pull) -> PullRecord:
    now = utc_now()
    return PullRecord(
        repo_id=snapshot.repo.id,
        number=pull.number,
        title=pull.title,
        author=pull.author,
        url=pull.html_url,
        base=pull.base_ref,
        head=pull.head_sha,
        draft=pull.draft,
        status="open",
        created_at=pull.created_at,
        head_seen_at=head_seen_at(snapshot, pull, now),
        judged_at=now,
        state=State.WAITING,
        headline="",
        open_items=0,
    )


def _unjudged_twins(snapshot: Snapshot, pull: Pull) -> list[int]:
    """A green is on the commit, so it would also pass any other gated PR with this head."""
    repo = snapshot.repo
    with repo.database.reading() as conn:
        judged = pulls.with_head(conn, repo.id, pull.head_sha)
    known = {(each.number, each.base) for each in judged if each.status == "open"}
    return [
        other.number
        for other in repo.api.pulls.of_commit(pull.head_sha)
        if other.is_open
        and other.number != pull.number
        and other.head_sha == pull.head_sha
        and (other.number, other.base_ref) not in known
        and snapshot.gates(other.base_ref)
    ]


def _store(
    repo: Repo, lease: Lease, record: PullRecord, verdict: Verdict, twins: Sequence[int] = ()
) -> bool:
    """Returns whether the facts must be read again before the verdict is acted on."""
    with repo.database.transaction() as conn:
        lease.hold(conn)
        superseded = lease.superseded(conn)
        before = pulls.get(conn, repo.id, record.number)
        record = replace(
            record,
            judged_at=utc_now(),
            state=verdict.state,
            headline=verdict.title,
            open_items=len(rows(verdict.open_items)),
        )
        unconfirmed = _may_have_missed_events(before, record)
        record = replace(record, fresh=not (superseded or unconfirmed or twins))
        pulls.save(conn, record, verdict)
        shown.note(conn, repo.id, record.number, verdict)
        for head in sorted({record.head, before.head if before else record.head}):
            mark_due(conn, due.check(repo.id, head), cause=lease.cause)
        for twin in twins:
            due.wake_pull(conn, repo.id, twin, cause=lease.cause)
        _pass_on_change(conn, before, record, lease.cause)
    log.info("judged", pull=record.number, head=record.head, state=verdict.state.value)
    return unconfirmed or (superseded and (verdict.state is State.READY or bool(verdict.reruns)))


def _may_have_missed_events(before: PullRecord | None, after: PullRecord) -> bool:
    """What is stored decides which events wake a PR, and until now that was `before`.

    A second look sees whatever they told of. It costs no quota, as nothing else has changed.
    """
    if not before or (before.status, before.base, before.head) != ("open", after.base, after.head):
        return True
    return after.state == State.READY != before.state


def _pass_on_change(
    conn: Connection, before: PullRecord | None, after: PullRecord, cause: str | None
) -> None:
    def gist(pull: PullRecord) -> tuple[str, ...]:
        return pull.status, pull.base, pull.head, pull.state

    is_same = before is not None and gist(before) == gist(after)
    # A group's green is held back while its PR is not fresh.
    if not (before and is_same and before.fresh):
        for group in groups.of_repo(conn, after.repo_id):
            if group.pull == after.number:
                due.wake_group(conn, after.repo_id, group.head, cause)
    if before and is_same:
        if (before.headline, before.title) != (after.headline, after.title):
            mark_due(conn, due.release(after.repo_id, after.base), cause=cause, routine=True)
        return
    subject = after.state if after.status == "open" else after.status
    detail = f"{after.head[:10]}: {after.headline}"
    entry = audit.Entry(after.repo_id, audit.SERVICE, "verdict", subject, detail, after.base)
    audit.record(conn, replace(entry, pull=after.number))
    for base in sorted({after.base, before.base if before else after.base}):
        mark_due(conn, due.release(after.repo_id, base), cause=cause, routine=True)
    # A PR with the same head may have held its green back until this one was judged.
    for twin in pulls.with_head(conn, after.repo_id, after.head):
        if twin.number != after.number and twin.status == "open" and not twin.fresh:
            mark_due(conn, due.pull(after.repo_id, twin.number), cause=cause)


def _retire(repo: Repo, lease: Lease, pull: Pull, record: PullRecord | None) -> None:
    status: Status = "ungated" if pull.is_open else "merged" if pull.merged else "closed"
    if record is None or record.status == status:
        return
    with repo.database.transaction() as conn:
        lease.hold(conn)
        pulls.close(conn, repo.id, pull.number, status, pull.closed_at or utc_now())
        mark_due(conn, due.check(repo.id, record.head), cause=lease.cause)
        _pass_on_change(conn, record, replace(record, status=status), lease.cause)
