"""Each release's messages in Slack. A row is claimed before its message is sent."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.report import Standing
from gatekeeper.store.columns import Id, Json, Text, UtcDateTime, metadata
from gatekeeper.store.records import columns_of, load, load_one, values_of
from gatekeeper.store.writes import insert_if_absent, upsert

Occasion = Literal["daily", "flip", "requested"]
# More than a day can have, short of a manager who keeps asking for more.
MOST_KEPT = 50

slack_posts = sa.Table(
    "slack_posts",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("branch", Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("marker", Text, nullable=False),
    sa.Column("occasion", Text, nullable=False),
    sa.Column("channel", Text, nullable=False),
    sa.Column("posted_at", UtcDateTime, nullable=False),
    sa.Column("standing", Json(Standing), nullable=False),
    sa.Column("digest", Text, nullable=False),
    sa.Column("shows_ready", sa.Boolean, nullable=False),
    sa.Column("written_at", UtcDateTime, nullable=False),
    sa.Column("doubtful_until", UtcDateTime),
    sa.Column("channel_id", Text, nullable=False),
    sa.Column("ts", Text, nullable=False),
)

slack_reports = sa.Table(
    "slack_reports",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("branch", Text, primary_key=True),
    sa.Column("requested_at", UtcDateTime),
    sa.Column("ready_since", UtcDateTime),
    sa.Column("paused_until", UtcDateTime),
    sa.Column("problem", Text, nullable=False, default=""),
)


@dataclass(frozen=True, slots=True)
class Post:
    repo_id: int
    branch: str
    # Counts up within a release, so two claims on the next message collide.
    number: int
    # Random. It is in the message's metadata too.
    marker: str
    occasion: Occasion
    channel: str
    posted_at: datetime
    # As it was posted, which is what people were notified of.
    standing: Standing
    # As it is now, after its edits.
    digest: str
    shows_ready: bool
    written_at: datetime
    # Set until it is known to have arrived. It may be on its way until then.
    doubtful_until: datetime | None
    channel_id: str = ""
    # Empty if it can't be edited.
    ts: str = ""


@dataclass(frozen=True, slots=True)
class Reporting:
    """What a release's reports have to remember between two messages."""

    requested_at: datetime | None = None
    ready_since: datetime | None = None
    # Slack asked for a pause.
    paused_until: datetime | None = None
    problem: str = ""


def claim(conn: Connection, post: Post) -> bool:
    if not insert_if_absent(conn, slack_posts, values_of(post)):
        return False
    own = slack_posts.delete().filter_by(repo_id=post.repo_id, branch=post.branch)
    conn.execute(own.where(slack_posts.c.number <= post.number - MOST_KEPT))
    return True


def amend(conn: Connection, post: Post, **values: object) -> bool:
    """False if its claim has been given up."""
    query = slack_posts.update().filter_by(**_identity(post)).values(values)
    return bool(conn.execute(query).rowcount)


def give_up(conn: Connection, post: Post) -> None:
    """Free the claim on a message that has not arrived, unless its sender has just said it has."""
    query = slack_posts.delete().filter_by(**_identity(post))
    conn.execute(query.where(slack_posts.c.doubtful_until.is_not(None)))


def latest(conn: Connection, repo_id: int, branch: str, most: int = 1) -> list[Post]:
    """The newest first."""
    query = columns_of(Post, slack_posts).filter_by(repo_id=repo_id, branch=branch)
    return load(conn, Post, query.order_by(slack_posts.c.number.desc()).limit(most))


def greens_since(conn: Connection, repo_id: int, branch: str, since: datetime) -> int:
    """How many messages said that the release had turned ready."""
    query = sa.select(slack_posts.c.standing).filter_by(
        repo_id=repo_id, branch=branch, occasion="flip"
    )
    return sum(each.ready for each in conn.scalars(query.where(slack_posts.c.posted_at >= since)))


def channel_ids(conn: Connection, repo_ids: Collection[int]) -> dict[tuple[int, str], str]:
    """By repository and channel, the id that Slack last gave for it."""
    posts = slack_posts.c
    query = (
        sa.select(posts.repo_id, posts.channel, posts.channel_id)
        .where(posts.repo_id.in_(repo_ids), posts.channel_id != "")
        .order_by(posts.posted_at)
    )
    return {(row.repo_id, row.channel): row.channel_id for row in conn.execute(query)}


def reporting(conn: Connection, repo_id: int, branch: str) -> Reporting:
    query = columns_of(Reporting, slack_reports).filter_by(repo_id=repo_id, branch=branch)
    return load_one(conn, Reporting, query) or Reporting()


def remember(conn: Connection, repo_id: int, branch: str, **values: object) -> None:
    """Set some fields of the release's `Reporting`."""
    upsert(conn, slack_reports, {"repo_id": repo_id, "branch": branch} | values)


def _identity(post: Post) -> dict[str, object]:
    return {"repo_id": post.repo_id, "branch": post.branch, "marker": post.marker}
