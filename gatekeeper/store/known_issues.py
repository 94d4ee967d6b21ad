"""Each repository's open known issues, with the findings that they match and their hits."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.known_issues import KnownIssue
from gatekeeper.store.columns import Id, Json, Text, UtcDateTime, metadata, utc_now
from gatekeeper.store.records import columns_of, insert_new, load, load_one
from gatekeeper.store.tallies import Tally, tally
from gatekeeper.store.writes import insert_if_absent

QUIET_RUNS = 15

known_issues = sa.Table(
    "known_issues",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("issue", Json(KnownIssue), nullable=False),
    sa.Column("tally", Json(Tally), nullable=False),
    sa.Column("seconds", Id, nullable=False),
    sa.Column("quiet_runs", sa.Integer, nullable=False),
    sa.Column("tried_up_to", Text),
    sa.Column("outdated", sa.Boolean, nullable=False),
)

matches = sa.Table(
    "known_issue_matches",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("fingerprint", Text, primary_key=True),
    sa.Index("ix_known_issue_matches_fingerprint", "repo_id", "fingerprint", "number"),
)

# An issue is claimed here before it is opened, so that a double click opens one.
openings = sa.Table(
    "known_issue_openings",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("rule", Text, primary_key=True),
    sa.Column("login", Text, nullable=False),
    sa.Column("at", UtcDateTime, nullable=False),
    sa.Column("issue", Json(KnownIssue)),
)


@dataclass(frozen=True, slots=True)
class TrackedIssue:
    issue: KnownIssue
    tally: Tally
    # Runs on main since it was last seen anywhere, counted up to `QUIET_RUNS`.
    quiet_runs: int
    # A new pattern is tried on the stored findings in order. None once it has met them all.
    tried_up_to: str | None
    # Its tally has to be made again.
    outdated: bool

    @property
    def counting(self) -> bool:
        return self.tried_up_to is not None

    @property
    def gone_quiet(self) -> bool:
        return self.quiet_runs >= QUIET_RUNS


_ALL = columns_of(TrackedIssue, known_issues)


def of_repo(conn: Connection, repo_id: int) -> list[TrackedIssue]:
    """The dearest first."""
    found = load(conn, TrackedIssue, _ALL.filter_by(repo_id=repo_id))
    return sorted(found, key=lambda each: (-each.tally.seconds, -each.issue.number))


def dearest(conn: Connection, repo_id: int, limit: int, offset: int) -> list[TrackedIssue]:
    query = _ALL.filter_by(repo_id=repo_id).limit(limit).offset(offset)
    order = (known_issues.c.seconds.desc(), known_issues.c.number.desc())
    return load(conn, TrackedIssue, query.order_by(*order))


def get(conn: Connection, repo_id: int, number: int) -> TrackedIssue | None:
    return load_one(conn, TrackedIssue, _ALL.filter_by(repo_id=repo_id, number=number))


def replace_all(conn: Connection, repo_id: int, issues: Sequence[KnownIssue]) -> list[KnownIssue]:
    """One whose block is unchanged keeps its hits. Returns the others."""
    stored = {each.issue.number: each.issue for each in of_repo(conn, repo_id)}
    kept = {i.number for i in issues if i.number in stored and rule(stored[i.number]) == rule(i)}
    if dropped := stored.keys() - kept:
        for table in (known_issues, matches):
            query = table.delete().filter_by(repo_id=repo_id)
            conn.execute(query.where(table.c.number.in_(dropped)))
    for issue in issues:
        if issue.number not in kept:
            add(conn, repo_id, issue)
        elif issue != stored[issue.number]:
            _update(conn, repo_id, [issue.number], issue=issue)
    return [issue for issue in issues if issue.number not in kept]


def add(conn: Connection, repo_id: int, issue: KnownIssue) -> None:
    row = {"repo_id": repo_id, "number": issue.number, "issue": issue, "tally": Tally()}
    row |= {"quiet_runs": 0, "tried_up_to": None if issue.problem else "", "outdated": True}
    row["seconds"] = 0
    insert_if_absent(conn, known_issues, row)


def rule(issue: KnownIssue) -> str:
    """Equal for issues that match the same."""
    return repr(([each.casefold() for each in issue.messages], issue.patterns, issue.problem))


def add_matches(conn: Connection, repo_id: int, found: Iterable[tuple[int, str]]) -> None:
    rows = ({"repo_id": repo_id, "number": n, "fingerprint": mark} for n, mark in found)
    insert_new(conn, matches, rows)


def mark_tried(conn: Connection, repo_id: int, numbers: Collection[int], up_to: str | None) -> None:
    _update(conn, repo_id, numbers, tried_up_to=up_to, outdated=True)


def mark_outdated(conn: Connection, repo_id: int, fingerprints: Collection[str]) -> None:
    """Every issue that matches one of them."""
    matching = sa.select(matches.c.number).filter_by(repo_id=repo_id)
    _update(conn, repo_id, matching.where(matches.c.fingerprint.in_(fingerprints)), outdated=True)


def count_hits(conn: Connection, repo_id: int, number: int) -> Tally:
    matched = sa.select(matches.c.fingerprint).filter_by(repo_id=repo_id, number=number)
    return tally(conn, repo_id, matched)


def save_tally(conn: Connection, repo_id: int, number: int, hits: Tally, quiet_runs: int) -> None:
    counts = {"tally": hits, "seconds": hits.seconds, "quiet_runs": quiet_runs}
    _update(conn, repo_id, [number], **counts, outdated=False)


def claim_opening(
    conn: Connection, repo_id: int, key: str, login: str, lapsed_before: datetime
) -> bool:
    """Whether the caller is the one to open it."""
    lapsed = openings.delete().filter_by(repo_id=repo_id, rule=key)
    conn.execute(lapsed.where(openings.c.at < lapsed_before))
    row = {"repo_id": repo_id, "rule": key, "login": login, "at": utc_now()}
    return insert_if_absent(conn, openings, row)


def release_opening(conn: Connection, repo_id: int, key: str) -> None:
    conn.execute(openings.delete().filter_by(repo_id=repo_id, rule=key))


def settle_opening(conn: Connection, repo_id: int, key: str, issue: KnownIssue) -> str | None:
    """Who claimed it, if this is the first news that it was opened."""
    query = openings.update().filter_by(repo_id=repo_id, rule=key).where(openings.c.issue.is_(None))
    login: str | None = conn.scalar(query.values(issue=issue).returning(openings.c.login))
    return login


def opened(conn: Connection, repo_id: int, key: str) -> KnownIssue | None:
    query = sa.select(openings.c.issue).filter_by(repo_id=repo_id, rule=key)
    issue: KnownIssue | None = conn.scalar(query)
    return issue


def _update(
    conn: Connection, repo_id: int, numbers: Collection[int] | sa.Select[int], **values: object
) -> None:
    query = known_issues.update().filter_by(repo_id=repo_id)
    conn.execute(query.where(known_issues.c.number.in_(numbers)).values(values))
