"""The fingerprints that have gone away on a retry, with what each has cost."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.findings import Finding
from gatekeeper.store.columns import Id, Json, Text, metadata
from gatekeeper.store.history import findings, sightings
from gatekeeper.store.records import insert_new
from gatekeeper.store.tallies import Tally, tally

flakes = sa.Table(
    "flakes",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("fingerprint", Text, primary_key=True),
    sa.Column("seconds", Id, nullable=False),
    sa.Column("tally", Json(Tally), nullable=False),
    sa.Index("ix_flakes_cost", "repo_id", "seconds", "fingerprint"),
)


@dataclass(frozen=True, slots=True)
class Flake:
    fingerprint: str
    # None where it comes from a private CI, and the reader may not see that.
    finding: Finding | None
    tally: Tally


def dearest(
    conn: Connection, repo_id: int, show_private: bool, limit: int = 50, offset: int = 0
) -> list[Flake]:
    ours, texts = flakes.c, findings.c
    same = (texts.repo_id == ours.repo_id) & (texts.fingerprint == ours.fingerprint)
    query = sa.select(ours.fingerprint, ours.tally, texts.finding, texts.private)
    query = query.join_from(flakes, findings, same).where(ours.repo_id == repo_id)
    query = query.order_by(ours.seconds.desc(), ours.fingerprint.desc())
    return [
        Flake(row.fingerprint, row.finding if show_private or not row.private else None, row.tally)
        for row in conn.execute(query.limit(limit).offset(offset))
    ]


def count(conn: Connection, repo_id: int, fingerprints: Collection[str]) -> dict[str, Tally]:
    """The tallies of those that are flaky."""
    query = sa.select(sightings.c.fingerprint).distinct().filter_by(repo_id=repo_id, flaky=True)
    flaky = conn.scalars(query.where(sightings.c.fingerprint.in_(fingerprints))).all()
    return {each: tally(conn, repo_id, [each]) for each in flaky}


def save(
    conn: Connection, repo_id: int, counted: Collection[str], tallies: dict[str, Tally]
) -> None:
    """Those that were counted and have no tally are not flaky."""
    query = flakes.delete().filter_by(repo_id=repo_id)
    conn.execute(query.where(flakes.c.fingerprint.in_(counted)))
    rows = (
        {"repo_id": repo_id, "fingerprint": mark, "seconds": each.seconds, "tally": each}
        for mark, each in tallies.items()
    )
    insert_new(conn, flakes, rows)
