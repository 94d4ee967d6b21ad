"""What webhooks brought: a record of each delivery, and the commands that people gave."""

from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.store.columns import Id, Text, UtcDateTime, metadata, utc_now
from gatekeeper.store.records import columns_of, load_one, values_of
from gatekeeper.store.writes import insert_if_absent

deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("event", Text, nullable=False),
    sa.Column("repo_id", Id),
    sa.Column("received_at", UtcDateTime, nullable=False, index=True),
)

commands = sa.Table(
    "commands",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("id", Text, primary_key=True),
    sa.Column("author", Text, nullable=False),
    sa.Column("text", Text, nullable=False),
    sa.Column("number", sa.Integer),
    sa.Column("comment_id", Id),
    sa.Column("head", Text),
    sa.Column("shown", Text),
    sa.Column("received_at", UtcDateTime, nullable=False),
    sa.Column("done_at", UtcDateTime),
)


@dataclass(frozen=True, slots=True)
class Command:
    """A comment that holds `/gatekeeper`, or a press of one of the check's buttons."""

    repo_id: int
    id: str
    author: str
    # The comment as it was written, or the button's identifier.
    text: str
    # The issue or PR that was commented on.
    number: int | None = None
    comment_id: int | None = None
    # The commit that had been judged when it arrived, and a digest of that verdict's open items.
    head: str | None = None
    shown: str | None = None
    received_at: datetime = field(default_factory=utc_now)
    done_at: datetime | None = None


def record_delivery(conn: Connection, delivery: str, event: str, repo_id: int | None) -> bool:
    """Whether it is new."""
    values = {"id": delivery, "event": event, "repo_id": repo_id, "received_at": utc_now()}
    return insert_if_absent(conn, deliveries, values)


def add_command(conn: Connection, command: Command) -> bool:
    """Whether it is new."""
    return insert_if_absent(conn, commands, values_of(command))


def pending_command(conn: Connection, repo_id: int, command_id: str) -> Command | None:
    query = columns_of(Command, commands).filter_by(repo_id=repo_id, id=command_id, done_at=None)
    return load_one(conn, Command, query)


def finish_command(conn: Connection, command: Command) -> None:
    query = commands.update().filter_by(repo_id=command.repo_id, id=command.id)
    conn.execute(query.values(done_at=utc_now()))
