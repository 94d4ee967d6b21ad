"""A release's report, where it goes, and how its delivery stands."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.policy import POLICY_PATH
from gatekeeper.gate.release import Release
from gatekeeper.gate.report import Place, Report, Standing, make_report
from gatekeeper.gate.report_times import next_daily
from gatekeeper.service import due, links
from gatekeeper.service.context import Repo, Service
from gatekeeper.service.managers import require_manager
from gatekeeper.service.policies import stored_rules
from gatekeeper.settings import Settings
from gatekeeper.slack.senders import Bot, Webhook, spelled
from gatekeeper.store import audit, releases, slack_posts
from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Connection
from gatekeeper.store.queue import mark_due
from gatekeeper.store.repositories import RepoRecord
from gatekeeper.store.slack_posts import Post, Reporting

# A policy with this channel agrees to wherever the incoming webhook posts.
WEBHOOK_CHANNEL = "incoming-webhook"
DOUBLE_CLICK = timedelta(seconds=30)

NO_CHANNEL = f"No Slack channel is set. Set `channel` under `[slack]` in {POLICY_PATH}."
_NO_CREDENTIALS = "Gatekeeper has no way into Slack. Set SLACK_BOT_TOKEN or SLACK_WEBHOOK_URL."
_PRIVATE_BY_WEBHOOK = (
    "An incoming webhook posts to a channel of its own, and this repository is private. Set "
    f'SLACK_BOT_TOKEN, or agree to that channel with `channel = "{WEBHOOK_CHANNEL}"` in the policy.'
)


@dataclass(frozen=True, slots=True)
class Delivery:
    # None where the policy names none.
    channel: str | None
    posted_at: datetime | None
    next_at: datetime | None
    requested: bool
    # What last went wrong, with its remedy.
    problem: str


def sender_for(settings: Settings, channel: str | None, private: bool) -> Bot | Webhook:
    if not channel:
        raise GatekeeperError(NO_CHANNEL)
    token, url = settings.slack_bot_token, settings.slack_webhook_url
    wants_webhook = spelled(channel) == spelled(WEBHOOK_CHANNEL)
    if token and not (url and wants_webhook):
        return Bot(token.get_secret_value(), settings.slack_api_url, channel)
    if not url:
        raise GatekeeperError(_NO_CREDENTIALS)
    if private and not wants_webhook:
        raise GatekeeperError(_PRIVATE_BY_WEBHOOK)
    return Webhook(url.get_secret_value())


def page_of(settings: Settings, record: RepoRecord, branch: str) -> str:
    """Empty where the service has no address that a reader could follow."""
    return links.release_page(settings, record.full_name, branch) if settings.url else ""


def report_of(
    settings: Settings, record: RepoRecord, release: Release, before: Standing | None
) -> Report:
    page = page_of(settings, record, release.branch)
    timezone = stored_rules(record).policy.slack.timezone
    return make_report(release, Place(record.full_name, record.html_url, page, timezone), before)


def stored_release(conn: Connection, repo_id: int, branch: str) -> Release | None:
    """None unless it is active and has been judged."""
    return releases.get(conn, repo_id, branch) if releases.summary(conn, repo_id, branch) else None


def last_post(conn: Connection, repo_id: int, branch: str) -> Post | None:
    """The newest that is not in doubt."""
    posts = slack_posts.latest(conn, repo_id, branch, 2)
    return next((post for post in posts if not post.doubtful_until), None)


def is_requested(reporting: Reporting, last: Post | None) -> bool:
    asked = reporting.requested_at
    return asked is not None and (last is None or last.posted_at < asked)


def preview(service: Service, record: RepoRecord, branch: str) -> Report | None:
    """None until the release has been judged."""
    with service.database.reading() as conn:
        release = stored_release(conn, record.id, branch)
    return next_report(service, record, release) if release else None


def next_report(service: Service, record: RepoRecord, release: Release) -> Report:
    """What a message posted now would say."""
    with service.database.reading() as conn:
        last = last_post(conn, record.id, release.branch)
    return report_of(service.settings, record, release, last.standing if last else None)


def delivery(service: Service, record: RepoRecord, branch: str) -> Delivery:
    slack = stored_rules(record).policy.slack
    if not slack.channel:
        return Delivery(None, None, None, False, "")
    with service.database.reading() as conn:
        reporting = slack_posts.reporting(conn, record.id, branch)
        last = last_post(conn, record.id, branch)
    return Delivery(
        channel=spelled(slack.channel),
        posted_at=last.posted_at if last else None,
        next_at=next_daily(slack, last.posted_at) if last else None,
        requested=is_requested(reporting, last),
        problem=reporting.problem,
    )


def request_report(repo: Repo, branch: str, login: str) -> None:
    """Have the report posted as a new message."""
    policy, now = stored_rules(repo.record).policy, utc_now()
    require_manager(repo, policy, login)
    sender = sender_for(repo.service.settings, policy.slack.channel, repo.record.private)
    with repo.database.transaction() as conn:
        if not releases.summary(conn, repo.id, branch):
            raise GatekeeperError(f"{branch[:100]} is not an active release, so it has no report.")
        # Marking first locks the task's row, so the second of a double click sees the first.
        mark_due(conn, due.report(repo.id, branch))
        asked = slack_posts.reporting(conn, repo.id, branch).requested_at
        if asked is None or now - asked > DOUBLE_CLICK:
            slack_posts.remember(conn, repo.id, branch, requested_at=now)
            entry = audit.Entry(repo.id, login, "report", branch, f"To {sender.channel}", branch)
            audit.record(conn, entry)


def check_slack(settings: Settings, channel: str | None, private: bool = False) -> str:
    """Say what will work, or raise what won't. It posts nothing."""
    if not channel:
        return NO_CHANNEL
    return sender_for(settings, channel, private).check()
