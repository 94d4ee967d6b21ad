"""Since when each head of a PR, and each of its open items, could be seen."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.verdict import Item, Verdict, digest
from gatekeeper.store.columns import Id, Json, Text, UtcDateTime, metadata, utc_now
from gatekeeper.store.records import columns_of, load_one, values_of
from gatekeeper.store.writes import upsert

shown_heads = sa.Table(
    "shown_heads",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("head", Text, primary_key=True),
    sa.Column("since", UtcDateTime, nullable=False, index=True),
    sa.Column("replaced_another", sa.Boolean, nullable=False),
    sa.Column("open_since", Json(dict[str, datetime]), nullable=False),
    sa.Index("ix_shown_heads_head", "repo_id", "head"),
)


@dataclass(frozen=True, slots=True)
class Shown:
    head: str
    since: datetime
    replaced_another: bool
    # By each item's digest.
    open_since: dict[str, datetime]

    def item_since(self, item: Item) -> datetime:
        return self.open_since.get(digest(self.head, [item]), utc_now())


def note(conn: Connection, repo_id: int, number: int, verdict: Verdict) -> None:
    """Call it in the transaction that stores the verdict."""
    now, before = utc_now(), latest(conn, repo_id, number)
    old = before or Shown(verdict.head, now, False, {})
    if old.head != verdict.head:
        old = Shown(verdict.head, now, True, {})
    marks = (digest(verdict.head, [item]) for item in verdict.open_items)
    times = {mark: old.open_since.get(mark, now) for mark in marks}
    if (new := Shown(old.head, old.since, old.replaced_another, times)) != before:
        upsert(conn, shown_heads, {"repo_id": repo_id, "number": number} | values_of(new))


def latest(conn: Connection, repo_id: int, number: int) -> Shown | None:
    query = columns_of(Shown, shown_heads).filter_by(repo_id=repo_id, number=number)
    return load_one(conn, Shown, query.order_by(shown_heads.c.since.desc()).limit(1))


def pull_that_had(conn: Connection, repo_id: int, head: str) -> int | None:
    query = sa.select(shown_heads.c.number).filter_by(repo_id=repo_id, head=head)
    number: int | None = conn.scalar(query.order_by(shown_heads.c.since.desc()).limit(1))
    return number
