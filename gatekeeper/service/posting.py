"""Sends one release's messages so that none arrives twice.

A message is claimed, then sent, then confirmed. A claim that was never confirmed is looked up in
the channel, and is freed once its sender has had all the time that sending takes. A sender whose
whole machine stood still for longer finds its claim gone, and deletes its message.
"""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

import structlog

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.codes import State
from gatekeeper.gate.policy import Slack
from gatekeeper.gate.release import Release
from gatekeeper.gate.report import Report, standing_of
from gatekeeper.service import doubts
from gatekeeper.service.context import Service
from gatekeeper.service.reports import last_post, report_of, sender_for
from gatekeeper.slack.blocks import content_digest, report_message
from gatekeeper.slack.errors import Refused, Uncertain, Uneditable
from gatekeeper.slack.senders import Address, Bot, Webhook, spelled
from gatekeeper.store import slack_posts
from gatekeeper.store.database import Connection
from gatekeeper.store.leases import Lease
from gatekeeper.store.queue import mark_due
from gatekeeper.store.repositories import RepoRecord
from gatekeeper.store.slack_posts import Occasion, Post

# How far Slack's clock may be behind ours.
CLOCK_SKEW = timedelta(minutes=10)
MAYBE_LOST = "The last report may not have arrived, and was not sent twice. If so, post it again."

log = structlog.get_logger()


@dataclass(frozen=True)
class Poster:
    service: Service
    record: RepoRecord
    branch: str
    slack: Slack
    now: datetime
    # None for a person's own command.
    lease: Lease | None = None

    @property
    def channel(self) -> str:
        return spelled(self.slack.channel or "")

    @property
    def sender(self) -> Bot | Webhook:
        return sender_for(self.service.settings, self.slack.channel, self.record.private)

    def post(self, release: Release, occasion: Occasion, last: Post | None) -> None:
        """Post the message that follows `last`."""
        sender, settings = self.sender, self.service.settings
        report = report_of(settings, self.record, release, last.standing if last else None)
        post = self._claim(release, report, occasion, last.number + 1 if last else 1)
        try:
            address = sender.post(report_message(report), post.marker)
        except Uncertain:
            self._amend(post, doubtful_until=self.now + doubts.AFTER_ERROR)
            raise
        except GatekeeperError:
            self._give_up(post)
            raise
        if not self._confirm(post, address) and isinstance(sender, Bot):
            log.warning("report came too late, and is deleted", branch=self.branch)
            sender.delete(address)
            return
        log.info("report posted", branch=self.branch, occasion=occasion, state=release.state)

    def post_now(self, release: Release) -> None:
        with self.service.database.reading() as conn:
            newest = slack_posts.latest(conn, self.record.id, self.branch)
        if newest and newest[0].doubtful_until:
            self.look_up(newest[0])
        with self.service.database.reading() as conn:
            last = last_post(conn, self.record.id, self.branch)
        self.post(release, "requested", last)

    def update(self, post: Post, report: Report) -> None:
        sender, ready = self.sender, report.state is State.READY
        if not isinstance(sender, Bot):
            self._amend(post, ts="")
            return
        # Until Slack has answered, the message may say either, and a green in it must be undone.
        with self.service.database.transaction() as conn:
            self.hold(conn)
            slack_posts.amend(conn, post, digest="", shows_ready=ready or post.shows_ready)
        try:
            sender.update(Address(post.channel_id, post.ts), report_message(report))
        except Uneditable as error:
            self._amend(post, str(error), ts="")
        else:
            digest = content_digest(report)
            self._amend(post, "", digest=digest, shows_ready=ready, written_at=self.now)
        finally:
            self._mend_if_overtaken()

    def look_up(self, post: Post) -> bool:
        """Find out what became of a message in doubt. False if it is too early to tell."""
        sender = sender_for(self.service.settings, post.channel, private=False)
        found, problem = None, MAYBE_LOST
        if isinstance(sender, Bot):
            try:
                found, problem = sender.find(post.marker, post.posted_at - CLOCK_SKEW), ""
            except Refused as error:
                problem = f"{MAYBE_LOST} {error}"
        if found or problem:
            self._confirm(post, found or Address(), problem)
        elif post.doubtful_until and self.now < post.doubtful_until:
            return False
        else:
            self._give_up(post)
        return True

    def _claim(self, release: Release, report: Report, occasion: Occasion, number: int) -> Post:
        standing = standing_of(release, self.now)
        post = Post(
            repo_id=self.record.id,
            branch=self.branch,
            number=number,
            marker=secrets.token_hex(16),
            occasion=occasion,
            channel=self.channel,
            posted_at=self.now,
            standing=standing,
            digest=content_digest(report),
            shows_ready=standing.ready,
            written_at=self.now,
            doubtful_until=self.now + doubts.AFTER_SILENCE,
        )
        with self.service.database.transaction() as conn:
            self.hold(conn)
            if not slack_posts.claim(conn, post):
                raise Uncertain("A report of this release is on its way. Look in the channel.")
        return post

    def hold(self, conn: Connection) -> None:
        if self.lease:
            self.lease.hold(conn)

    def _mend_if_overtaken(self) -> None:
        """A worker that froze just before its edit may have overwritten a newer one."""
        with self.service.database.transaction() as conn:
            if self.lease and self.lease.superseded(conn):
                mark_due(conn, self.lease.task)

    def _confirm(self, post: Post, address: Address, problem: str = "") -> bool:
        return self._amend(
            post, problem, doubtful_until=None, channel_id=address.channel_id, ts=address.ts
        )

    def _amend(self, post: Post, problem: str | None = None, **values: object) -> bool:
        """What happened in Slack is recorded with or without the lease."""
        with self.service.database.transaction() as conn:
            is_claimed = slack_posts.amend(conn, post, **values)
            if problem is not None:
                slack_posts.remember(conn, post.repo_id, post.branch, problem=problem)
        return is_claimed

    def _give_up(self, post: Post) -> None:
        with self.service.database.transaction() as conn:
            slack_posts.give_up(conn, post)
