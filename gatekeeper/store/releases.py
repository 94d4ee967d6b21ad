"""Each release's latest checklist, and how many items it had open over time."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.codes import State
from gatekeeper.gate.release import Release
from gatekeeper.store.branches import branches
from gatekeeper.store.columns import Id, Json, Text, UtcDateTime, metadata
from gatekeeper.store.records import columns_of, load, load_one, values_of
from gatekeeper.store.writes import upsert

MOST_POINTS = 500

releases = sa.Table(
    "releases",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("branch", Text, primary_key=True),
    sa.Column("head", Text, nullable=False),
    sa.Column("state", Text, nullable=False),
    sa.Column("headline", Text, nullable=False),
    sa.Column("blocked", sa.Integer, nullable=False),
    sa.Column("waiting", sa.Integer, nullable=False),
    sa.Column("open_pulls", sa.Integer, nullable=False),
    sa.Column("outstanding", sa.Integer, nullable=False),
    sa.Column("last_tag", Text),
    sa.Column("judged_at", UtcDateTime, nullable=False),
    sa.Column("owners", Json(tuple[str, ...]), nullable=False),
)

# Apart from `releases`, so that the dashboard never touches these large rows.
checklists = sa.Table(
    "checklists",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("branch", Text, primary_key=True),
    sa.Column("release", Json(Release), nullable=False),
)

release_points = sa.Table(
    "release_points",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("branch", Text, primary_key=True),
    sa.Column("at", UtcDateTime, primary_key=True),
    sa.Column("blocked", sa.Integer, nullable=False),
    sa.Column("waiting", sa.Integer, nullable=False),
)


@dataclass(frozen=True, slots=True)
class Summary:
    repo_id: int
    branch: str
    head: str
    state: str
    headline: str
    # The checklist's open rows.
    blocked: int
    waiting: int
    open_pulls: int
    # Changes in the ledger that are still to be picked.
    outstanding: int
    last_tag: str | None
    judged_at: datetime
    # Who must act on the main obstacle. With none, it is up to the release managers.
    owners: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Point:
    """The open rows from this time until the next point's."""

    at: datetime
    blocked: int
    waiting: int


# A branch that was deleted, or is no longer gated, has no release.
_IS_GATED = (branches.c.repo_id == releases.c.repo_id) & (branches.c.name == releases.c.branch)
_SUMMARIES = columns_of(Summary, releases).where(sa.exists().where(_IS_GATED))


def save(conn: Connection, repo_id: int, release: Release) -> None:
    obstacles = release.obstacles
    states = [each.row.lead.state for each in obstacles]
    point = Point(release.judged_at, states.count(State.BLOCKED), states.count(State.WAITING))
    row = Summary(
        repo_id=repo_id,
        branch=release.branch,
        head=release.verdict.head,
        state=release.state,
        headline=release.verdict.title,
        blocked=point.blocked,
        waiting=point.waiting,
        open_pulls=len(release.pulls),
        outstanding=len(release.outstanding),
        last_tag=release.last_tag.name if release.last_tag else None,
        judged_at=release.judged_at,
        owners=obstacles[0].owners if obstacles else (),
    )
    upsert(conn, releases, values_of(row))
    upsert(conn, checklists, {"repo_id": repo_id, "branch": release.branch, "release": release})
    _add_point(conn, repo_id, release.branch, point)


def remove(conn: Connection, repo_id: int, branch: str) -> None:
    """For a line that is no longer watched, whose checklist would go out of date."""
    for table in (releases, checklists):
        conn.execute(table.delete().filter_by(repo_id=repo_id, branch=branch))


def get(conn: Connection, repo_id: int, branch: str) -> Release | None:
    query = sa.select(checklists.c.release).filter_by(repo_id=repo_id, branch=branch)
    release: Release | None = conn.scalar(query)
    return release


def summary(conn: Connection, repo_id: int, branch: str) -> Summary | None:
    return load_one(conn, Summary, _SUMMARIES.filter_by(repo_id=repo_id, branch=branch))


def summaries(conn: Connection, repo_ids: Collection[int]) -> list[Summary]:
    query = _SUMMARIES.where(releases.c.repo_id.in_(repo_ids))
    return load(conn, Summary, query.order_by(releases.c.repo_id, releases.c.branch))


def series(conn: Connection, repo_id: int, branch: str) -> list[Point]:
    """Oldest first, with a point for each change."""
    query = columns_of(Point, release_points).filter_by(repo_id=repo_id, branch=branch)
    return load(conn, Point, query.order_by(release_points.c.at))


def _add_point(conn: Connection, repo_id: int, branch: str, point: Point) -> None:
    known, key = series(conn, repo_id, branch), {"repo_id": repo_id, "branch": branch}
    if known and (known[-1].blocked, known[-1].waiting) == (point.blocked, point.waiting):
        return
    upsert(conn, release_points, key | values_of(point))
    if len(known) >= MOST_POINTS:
        too_old = release_points.c.at <= known[-MOST_POINTS].at
        conn.execute(release_points.delete().filter_by(**key).where(too_old))
