"""Who is signed in, and what someone had typed when they were sent to sign in again."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.store.columns import Json, Text, UtcDateTime, metadata, utc_now
from gatekeeper.store.records import columns_of, load_one, values_of

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("login", Text, nullable=False),
    sa.Column("sealed_token", Text, nullable=False),
    sa.Column("expires_at", UtcDateTime, nullable=False, index=True),
)

drafts = sa.Table(
    "drafts",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("fields", Json(dict[str, str]), nullable=False),
    sa.Column("expires_at", UtcDateTime, nullable=False, index=True),
)


@dataclass(frozen=True, slots=True)
class Session:
    # The id and the token's key both derive from the browser's cookie, which is not stored.
    id: str
    login: str
    sealed_token: str
    expires_at: datetime


def start(conn: Connection, session: Session) -> None:
    _drop_expired(conn, sessions)
    conn.execute(sessions.insert(), values_of(session))


def get(conn: Connection, session_id: str) -> Session | None:
    query = columns_of(Session, sessions).filter_by(id=session_id)
    return load_one(conn, Session, query.where(sessions.c.expires_at > utc_now()))


def end(conn: Connection, session_id: str) -> None:
    conn.execute(sessions.delete().filter_by(id=session_id))


def keep_draft(conn: Connection, draft_id: str, fields: dict[str, str], until: datetime) -> None:
    _drop_expired(conn, drafts)
    conn.execute(drafts.insert(), {"id": draft_id, "fields": fields, "expires_at": until})


def take_draft(conn: Connection, draft_id: str) -> dict[str, str]:
    query = drafts.delete().filter_by(id=draft_id).returning(drafts.c.fields)
    return conn.scalar(query) or {}


def _drop_expired(conn: Connection, table: sa.Table) -> None:
    conn.execute(table.delete().where(table.c.expires_at <= utc_now()))
