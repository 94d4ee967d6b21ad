"""Makes the check on one commit show the stored verdicts.

What is published is read back from GitHub, so a write whose answer was lost is never doubled.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import structlog

from gatekeeper.gate.codes import State
from gatekeeper.gate.decide import undecided
from gatekeeper.gate.verdict import Verdict, worst
from gatekeeper.gate.words import listing
from gatekeeper.github.checks import CheckContent, CheckRun
from gatekeeper.github.errors import Refused
from gatekeeper.github.repos import RepoApi
from gatekeeper.service import check_text, due, links
from gatekeeper.service.context import Repo, Service
from gatekeeper.service.policies import stored_rules
from gatekeeper.store import groups, pulls
from gatekeeper.store.columns import utc_now
from gatekeeper.store.leases import Lease, LeaseLost
from gatekeeper.store.pulls import PullRecord
from gatekeeper.store.queue import mark_due

UNPROCESSABLE = 422
# GitHub allows 500 writes an hour, so jobs that merely start and pass are shown only this often.
PROGRESS_EVERY = timedelta(minutes=15)
# A write that got no clear answer, or whose sender died, can take effect this much later.
IN_FLIGHT = timedelta(minutes=1)

log = structlog.get_logger()


@dataclass(frozen=True)
class _Judged:
    number: int
    verdict: Verdict
    fresh: bool


def run(service: Service, lease: Lease) -> datetime | None:
    later = _reconcile(service, lease)
    if lease.failures:
        with service.database.transaction() as conn:
            task = due.late_write(lease.task.repo_id, lease.task.key)
            mark_due(conn, task, utc_now() + IN_FLIGHT, lease.cause)
    return later


def _reconcile(service: Service, lease: Lease) -> datetime | None:
    repo, head = service.repo(lease.task.repo_id), lease.task.key
    if repo is None or stored_rules(repo.record).policy.observing:
        return None
    api = repo.api.urgent()
    published = next(reversed(api.checks.named(head, service.app.id)), None)
    wanted = _wanted(repo, head, published)
    if wanted is None or _shows(published, wanted):
        return None
    if published and (later := _postponed_until(published, wanted)):
        return later
    with service.database.transaction() as conn:
        lease.hold(conn)
    try:
        _write(api, head, published, wanted)
    finally:
        _mend_if_overtaken(service, lease)
    log.info("check published", head=head, conclusion=wanted.conclusion, title=wanted.title)
    return None


def _wanted(repo: Repo, head: str, published: CheckRun | None) -> CheckContent | None:
    """What the check should say; None to leave it as it is."""
    with repo.database.reading() as conn:
        records = pulls.with_head(conn, repo.id, head)
        live = [each for each in records if each.status == "open"]
        verdicts = pulls.verdicts_of(conn, repo.id, [each.number for each in live])
        group = groups.get(conn, repo.id, head)
        queued = group and pulls.get(conn, repo.id, group.pull)
    judged = [_Judged(each.number, verdicts[each.number], each.fresh) for each in live]
    if group and group.verdict:
        # It rests on its PR's verdict, and is judged again after that.
        is_doubted = queued and queued.status == "open" and not queued.fresh
        judged.append(_Judged(group.pull, group.verdict, group.fresh and not is_doubted))
    if not judged:
        return check_text.WITHDRAWN if published and _must_go(published, records) else None
    state = worst(each.verdict.state for each in judged)
    if state is State.READY and not all(each.fresh for each in judged):
        return None
    deciding = next(each for each in judged if each.verdict.state is state)
    note = ""
    if len(judged) > 1:
        numbers = listing(f"#{each.number}" for each in judged)
        note = f"{numbers} share this commit. This is the worst verdict, #{deciding.number}'s."
    page = links.pull_page(repo.service.settings, repo.record.full_name, deciding.number)
    return check_text.check_content(deciding.verdict, page, note)


def _must_go(published: CheckRun, ended: Sequence[PullRecord]) -> bool:
    """Whether a check can't stay on a commit whose PRs are no longer judged."""
    if published.title == undecided(published.head_sha, "", (), utc_now()).title:
        # An outage's red says that Gatekeeper keeps trying, and blames a PR for nothing.
        return bool(ended)
    # A green left on the commit would let it merge once its PR is reopened or retargeted.
    abandoned = bool(ended) and not any(each.status == "merged" for each in ended)
    return abandoned and published.conclusion in (None, "", "success")


def _same_state(published: CheckRun, wanted: CheckContent) -> bool:
    return (published.conclusion or None) == wanted.conclusion


def _shows(published: CheckRun | None, wanted: CheckContent) -> bool:
    if published is None:
        return False
    return _same_state(published, wanted) and published.external_id.startswith(wanted.external_id)


def _postponed_until(published: CheckRun, wanted: CheckContent) -> datetime | None:
    alike = check_text.differs_only_in_progress(published.external_id, wanted)
    written_at = published.external_id.partition("@")[2]
    if not (alike and written_at.isdecimal() and _same_state(published, wanted)):
        return None
    until = datetime.fromtimestamp(int(written_at), UTC) + PROGRESS_EVERY
    return until if until > utc_now() and wanted.conclusion != "success" else None


def _write(api: RepoApi, head: str, published: CheckRun | None, wanted: CheckContent) -> None:
    def send(content: CheckContent) -> None:
        # A completed check can't be reopened, so another state takes a new one.
        if published and (not published.conclusion or _same_state(published, content)):
            api.checks.update(published.id, content)
        else:
            api.checks.create(head, content)

    # GitHub keeps no time of a check's last update, so its external id carries that.
    wanted = replace(wanted, external_id=f"{wanted.external_id}@{int(utc_now().timestamp())}")
    try:
        send(wanted)
    except Refused as error:
        if error.status != UNPROCESSABLE:
            raise
        log.warning("check refused, sending its state alone", head=head, reason=error.reason)
        send(check_text.minimal(wanted))


def _mend_if_overtaken(service: Service, lease: Lease) -> None:
    """A worker that froze just before its write may have overwritten a newer verdict."""
    try:
        with service.database.transaction() as conn:
            lease.hold(conn)
    except LeaseLost:
        with service.database.transaction() as conn:
            mark_due(conn, lease.task)
        raise
