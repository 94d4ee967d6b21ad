"""Keeps a release's report in Slack: a message a day, edited as the release changes."""

from dataclasses import replace
from datetime import datetime, timedelta

import structlog

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.gate.codes import State
from gatekeeper.gate.policy import Slack
from gatekeeper.gate.release import Release
from gatekeeper.gate.report import is_merely_unread
from gatekeeper.gate.report_times import day_start, next_daily
from gatekeeper.service import due
from gatekeeper.service.context import Service
from gatekeeper.service.policies import stored_rules
from gatekeeper.service.posting import Poster
from gatekeeper.service.reports import is_requested, report_of, stored_release
from gatekeeper.slack.blocks import content_digest
from gatekeeper.store import repositories, slack_posts
from gatekeeper.store.columns import utc_now
from gatekeeper.store.leases import Lease
from gatekeeper.store.queue import mark_due, status
from gatekeeper.store.slack_posts import Occasion, Post, Reporting

# Each time that a release turns ready in a day, it must stay so this much longer to be announced.
STEADY_FOR = timedelta(minutes=15)
UNTIL_JUDGED = timedelta(seconds=5)
AFTER_OUTAGE = timedelta(minutes=1)
AFTER_REFUSAL = timedelta(minutes=10)
LONGEST_PAUSE = timedelta(hours=1)
# A checklist that has missed this many sweeps is not reported as today's.
STALE_SWEEPS = 3

log = structlog.get_logger()


def run(service: Service, lease: Lease) -> datetime | None:
    branch = lease.task.key
    with service.database.reading() as conn:
        record = repositories.get(conn, lease.task.repo_id)
        release = stored_release(conn, lease.task.repo_id, branch)
        reporting = slack_posts.reporting(conn, lease.task.repo_id, branch)
        posts = slack_posts.latest(conn, lease.task.repo_id, branch, 2)
    if not (record and record.installation_id and release):
        return None
    rules = stored_rules(record)
    # A typo in the policy blocks the release, and must not leave its last green standing.
    slack = Slack(posts[0].channel) if rules.problem and posts else rules.policy.slack
    if not slack.channel:
        return None
    # The web's clock may be ahead of this one, and a post must come after the request it answers.
    now = max(filter(None, [utc_now(), reporting.requested_at]))
    poster = Poster(service, record, branch, slack, now, lease)
    reporting = _note_readiness(poster, release, reporting)
    if reporting.paused_until and now < reporting.paused_until:
        return reporting.paused_until
    try:
        return _deliver(poster, release, reporting, posts)
    except GatekeeperError as error:
        return _note_problem(poster, error)


def _deliver(poster: Poster, release: Release, reporting: Reporting, posts: list[Post]) -> datetime:
    last, before, *_ = *posts, None, None
    if last and last.doubtful_until:
        return poster.now if poster.look_up(last) else poster.now + AFTER_OUTAGE
    sweep = timedelta(seconds=poster.service.settings.sweep_seconds)
    if poster.now - release.judged_at > STALE_SWEEPS * sweep:
        with poster.service.database.transaction() as conn:
            mark_due(conn, due.release(poster.record.id, poster.branch), routine=True)
        log.warning("report held back until its release is judged again", branch=poster.branch)
        return poster.now + sweep
    if release.state is State.READY and _is_being_judged(poster):
        return poster.now + UNTIL_JUDGED
    post_at, occasion = _next_post(poster, release, last, reporting)
    if last is None or post_at <= poster.now:
        poster.post(release, occasion, last)
        return next_daily(poster.slack, poster.now)
    update_at = _update(poster, release, last, before)
    return min(post_at, update_at or post_at)


def _is_being_judged(poster: Poster) -> bool:
    """Something has happened since the stored checklist, so its green may not last."""
    with poster.service.database.reading() as conn:
        task = status(conn, due.release(poster.record.id, poster.branch))
    return bool(task and (task.running or (task.due_at and task.due_at <= poster.now)))


def _next_post(
    poster: Poster, release: Release, last: Post | None, reporting: Reporting
) -> tuple[datetime, Occasion]:
    """When the next message is due, and why."""
    if is_requested(reporting, last):
        return poster.now, "requested"
    if last is None or last.channel != poster.channel:
        return poster.now, "daily"
    daily_at = next_daily(poster.slack, last.posted_at)
    if last.ts and is_merely_unread(release):
        # An edit takes the green back, and nobody is called over a passing outage.
        return daily_at, "daily"
    flip_at = _flip_at(poster, last, reporting.ready_since)
    if flip_at and daily_at > max(flip_at, poster.now):
        return flip_at, "flip"
    return daily_at, "daily"


def _flip_at(poster: Poster, last: Post, ready_since: datetime | None) -> datetime | None:
    """A green is taken back at once. It is the greens that wait, so that a flap stays quiet."""
    if ready_since is None:
        stuck_green = last.shows_ready and not last.ts
        return poster.now if last.standing.ready or stuck_green else None
    if last.standing.ready:
        return None
    since = day_start(poster.slack, poster.now)
    with poster.service.database.reading() as conn:
        greens = slack_posts.greens_since(conn, last.repo_id, last.branch, since)
    return ready_since + greens * STEADY_FOR


def _update(poster: Poster, release: Release, last: Post, before: Post | None) -> datetime | None:
    """Edit the message if it is out of date, or say when to."""
    settings = poster.service.settings
    # The very first message has no report before it, and tells what changed after it was posted.
    report = report_of(settings, poster.record, release, (before or last).standing)
    as_posted = report if before else report_of(settings, poster.record, release, None)
    if not last.ts or last.digest in (content_digest(report), content_digest(as_posted)):
        return None
    not_before = last.written_at + timedelta(seconds=settings.batch_seconds)
    wrongly_green = last.shows_ready and release.state is not State.READY
    if poster.now < not_before and not wrongly_green:
        return not_before
    poster.update(last, report)
    # If the edit was refused, it takes a new message to undo the green.
    return poster.now if wrongly_green else None


def _note_readiness(poster: Poster, release: Release, reporting: Reporting) -> Reporting:
    since = (reporting.ready_since or poster.now) if release.state is State.READY else None
    if since != reporting.ready_since:
        _remember(poster, ready_since=since)
    return replace(reporting, ready_since=since)


def _note_problem(poster: Poster, error: GatekeeperError) -> datetime:
    log.warning("report not delivered", branch=poster.branch, reason=str(error))
    if not isinstance(error, Unavailable):
        _remember(poster, problem=error.public)
        return poster.now + AFTER_REFUSAL
    asked = error.retry_after and timedelta(seconds=error.retry_after)
    retry_at = poster.now + min(asked or AFTER_OUTAGE, LONGEST_PAUSE)
    _remember(poster, problem=error.public, paused_until=retry_at if asked else None)
    return retry_at


def _remember(poster: Poster, **values: object) -> None:
    with poster.service.database.transaction() as conn:
        poster.hold(conn)
        slack_posts.remember(conn, poster.record.id, poster.branch, **values)
