"""Reads the stored findings: one text for each fingerprint."""

from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.findings import Finding
from gatekeeper.store.history import findings
from gatekeeper.store.records import columns_of, load, load_one


@dataclass(frozen=True, slots=True)
class StoredFinding:
    finding: Finding
    private: bool
    changes: int


_ALL = columns_of(StoredFinding, findings)


def get(conn: Connection, repo_id: int, fingerprint: str) -> StoredFinding | None:
    return load_one(conn, StoredFinding, _ALL.filter_by(repo_id=repo_id, fingerprint=fingerprint))


def newest(conn: Connection, repo_id: int, limit: int) -> list[Finding]:
    query = sa.select(findings.c.finding).filter_by(repo_id=repo_id)
    return list(conn.scalars(query.order_by(findings.c.first_seen.desc()).limit(limit)))


def after(conn: Connection, repo_id: int, fingerprint: str, limit: int) -> list[Finding]:
    """In the order of their fingerprints."""
    query = sa.select(findings.c.finding).filter_by(repo_id=repo_id)
    query = query.where(findings.c.fingerprint > fingerprint).order_by(findings.c.fingerprint)
    return list(conn.scalars(query.limit(limit)))


def changed(conn: Connection, repo_id: int, limit: int) -> list[StoredFinding]:
    query = _ALL.filter_by(repo_id=repo_id).where(findings.c.changes > 0)
    return load(conn, StoredFinding, query.limit(limit))


def mark_counted(conn: Connection, repo_id: int, counted: Iterable[StoredFinding]) -> None:
    """A change that came while they were being counted is kept for the next count."""
    query = findings.update().filter_by(
        repo_id=repo_id, fingerprint=sa.bindparam("mark"), changes=sa.bindparam("counted")
    )
    rows = [{"mark": each.finding.fingerprint, "counted": each.changes} for each in counted]
    conn.execute(query.values(changes=0), sorted(rows, key=lambda row: str(row["mark"])))
