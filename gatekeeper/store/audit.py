"""The audit trail: who did what, and why. It is only ever added to."""

from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.store.columns import Id, Text, UtcDateTime, metadata, utc_now
from gatekeeper.store.records import values_of

# The actor of what the service does by itself. No GitHub user can have this login.
SERVICE = "(gatekeeper)"

audit_entries = sa.Table(
    "audit_entries",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("repo_id", Id, nullable=False),
    sa.Column("at", UtcDateTime, nullable=False),
    sa.Column("actor", Text, nullable=False),
    sa.Column("action", Text, nullable=False),
    sa.Column("branch", Text),
    sa.Column("pull", sa.Integer),
    sa.Column("subject", Text, nullable=False),
    sa.Column("detail", Text, nullable=False),
    sa.Index("ix_audit_entries_repo", "repo_id", "id"),
    sa.Index("ix_audit_entries_pull", "repo_id", "pull", "id"),
    sa.Index("ix_audit_entries_branch", "repo_id", "branch", "id"),
    sa.Index("ix_audit_entries_actor", "repo_id", "actor", "id"),
    sa.Index("ix_audit_entries_action", "repo_id", "action", "id"),
)


@dataclass(frozen=True, slots=True)
class Entry:
    repo_id: int
    actor: str
    # One word, such as waiver, sign_off, override, revoke, freeze, rerun or verdict.
    action: str
    subject: str = ""
    detail: str = ""
    branch: str | None = None
    pull: int | None = None
    at: datetime = field(default_factory=utc_now)
    id: int = 0


def record(conn: Connection, entry: Entry) -> None:
    conn.execute(audit_entries.insert(), values_of(entry, without=("id",)))
