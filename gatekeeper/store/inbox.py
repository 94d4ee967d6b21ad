"""What webhooks brought: a record of each delivery, and the commands that people gave."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.store import pulls
from gatekeeper.store.columns import Id, Json, Text, UtcDateTime, metadata, utc_now
from gatekeeper.store.records import columns_of, insert_new, load, load_one, values_of
from gatekeeper.store.writes import insert_if_absent


@dataclass(frozen=True, slots=True)
class Step:
    """How far one of a comment's commands has got."""

    status: Literal["begun", "done", "refused"]
    # In Markdown. Empty where a reaction says enough.
    reply: str = ""
    # What it set out to change, by which a retry can tell whether it did.
    targets: tuple[str, ...] = ()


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
    sa.Column("received_at", UtcDateTime, nullable=False, index=True),
    sa.Column("done_at", UtcDateTime),
    sa.Column("trusted", sa.Boolean),
    sa.Column("steps", Json(tuple[Step, ...]), nullable=False),
    sa.Column("reply_sent", sa.Boolean, nullable=False),
    sa.Index("ix_commands_author", "repo_id", "author", "done_at"),
    sa.Index("ix_commands_trusted", "repo_id", "trusted", "done_at"),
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
    # The commit that had been judged when it arrived.
    head: str | None = None
    received_at: datetime = field(default_factory=utc_now)
    done_at: datetime | None = None
    # Whether its author may write or manage. None until GitHub has been asked.
    trusted: bool | None = None
    steps: tuple[Step, ...] = ()
    # Set before the reply is sent, so it may or may not have arrived.
    reply_sent: bool = False


def record_deliveries(conn: Connection, arrived: Iterable[tuple[str, str, int | None]]) -> None:
    """Each is its id, its event's name and its repository."""
    now, names = utc_now(), ("id", "event", "repo_id", "received_at")
    insert_new(conn, deliveries, (dict(zip(names, (*each, now), strict=True)) for each in arrived))


def of_comment(
    conn: Connection, repo_id: int, number: int, comment_id: int, author: str, text: str
) -> Command:
    """The same command, whether its webhook tells of it or a search finds it."""
    pull = pulls.get(conn, repo_id, number)
    head = pull.head if pull else None
    return Command(repo_id, f"comment-{comment_id}", author, text, number, comment_id, head)


def of_press(repo_id: int, delivery: str, author: str, button: str, head: str) -> Command:
    """GitHub's own "Re-run" names no button."""
    return Command(repo_id, f"button-{delivery}", author, button or "recheck", head=head)


def add_command(conn: Connection, command: Command) -> bool:
    """Whether it is new."""
    return insert_if_absent(conn, commands, values_of(command))


def get_command(conn: Connection, repo_id: int, command_id: str) -> Command | None:
    query = columns_of(Command, commands).filter_by(repo_id=repo_id, id=command_id)
    return load_one(conn, Command, query)


def pending_command(conn: Connection, repo_id: int, command_id: str) -> Command | None:
    command = get_command(conn, repo_id, command_id)
    return command if command and command.done_at is None else None


def comment_ids_from(conn: Connection, repo_id: int, first: int) -> set[int]:
    """Of the comments that are stored as commands."""
    query = sa.select(commands.c.comment_id).filter_by(repo_id=repo_id)
    return set(conn.scalars(query.where(commands.c.comment_id >= first)))


def was_pressed_since(conn: Connection, press: Command) -> bool:
    """The same button, on the same commit."""
    query = sa.select(commands.c.id).where(commands.c.received_at >= press.received_at)
    query = query.filter_by(repo_id=press.repo_id, head=press.head, text=press.text)
    return conn.scalar(query.limit(1)) is not None


def overtakers(conn: Connection, command: Command) -> list[Command]:
    """Comments in the same place that were written after this one, and were begun before it."""
    query = columns_of(Command, commands).filter_by(repo_id=command.repo_id, trusted=True)
    query = query.filter_by(number=command.number)
    return load(conn, Command, query.where(commands.c.comment_id > (command.comment_id or 0)))


def pending_ids(conn: Connection, repo_id: int) -> list[str]:
    return list(conn.scalars(sa.select(commands.c.id).filter_by(repo_id=repo_id, done_at=None)))


def save_progress(conn: Connection, command: Command) -> None:
    query = commands.update().filter_by(repo_id=command.repo_id, id=command.id)
    progress = ("trusted", "steps", "reply_sent", "done_at")
    conn.execute(query.values({name: getattr(command, name) for name in progress}))


def next_in_line(conn: Connection, command: Command) -> str | None:
    """The id of the oldest pending command by the same person in the same place."""
    query = sa.select(commands.c.id).filter_by(repo_id=command.repo_id, author=command.author)
    query = query.filter_by(done_at=None, number=command.number)
    query = query.order_by(commands.c.comment_id, commands.c.received_at)
    found: str | None = conn.scalar(query.limit(1))
    return found


def was_trusted(conn: Connection, repo_id: int, author: str) -> bool:
    query = sa.select(commands.c.id).filter_by(repo_id=repo_id, author=author, trusted=True)
    return conn.scalar(query.limit(1)) is not None


def strangers_since(conn: Connection, repo_id: int, since: datetime) -> list[str]:
    """The author of each command that turned out to be a stranger's."""
    query = sa.select(commands.c.author).filter_by(repo_id=repo_id, trusted=False)
    return list(conn.scalars(query.where(commands.c.done_at >= since)))
