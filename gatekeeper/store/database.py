"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock
from sqlalchemy import Connection, exc

from gatekeeper.errors import GatekeeperError, Unavailable

__all__ = ["Connection", "Database", "Deadlock"]

LOCK_WAIT_SECONDS = 30
_DEADLOCK_DETECTED = "40P01"
_SCHEMA_LOCK = int.from_bytes(b"gatekeep")
# A frozen process must not keep its rows locked, nor others wait for it without end.
_POSTGRES_LIMITS = (
    f"SELECT set_config('lock_timeout', '{LOCK_WAIT_SECONDS}s', true),"
    f" set_config('idle_in_transaction_session_timeout', '{LOCK_WAIT_SECONDS}s', true)"
)


class Deadlock(Unavailable):
    """PostgreSQL undid this transaction to let another go on. It can be repeated at once."""


class _Outage(Unavailable):
    @property
    def public(self) -> str:
        # The driver's own words name hosts, users and files.
        return "Gatekeeper's database does not answer. Try again shortly."


class Database:
    def __init__(self, url: str) -> None:
        self.url = url
        self._backend = _SQLite(url) if url.startswith("sqlite:") else _PostgreSQL(url)

    def transaction(self) -> AbstractContextManager[Connection]:
        """Commits when the block ends without an error. Keep it short, and never nest it."""
        return _reporting_outages(self._backend.transaction())

    def reading(self) -> AbstractContextManager[Connection]:
        """One consistent, read-only view, which no writer waits for."""
        return _reporting_outages(self._backend.reading())

    def restructuring(self) -> AbstractContextManager[Connection]:
        """A transaction that may change tables. Only one runs at a time, over all machines."""
        return _reporting_outages(self._backend.restructuring())

    def ping(self) -> None:
        with self.reading() as conn:
            conn.execute(sa.select(1))

    def close(self) -> None:
        self._backend.close()


@contextmanager
def _reporting_outages(block: AbstractContextManager[Connection]) -> Iterator[Connection]:
    try:
        with block as conn:
            yield conn
    except exc.TimeoutError as error:
        raise Unavailable("The database is too busy to answer. Try again shortly.") from error
    except exc.DBAPIError as error:
        if not _is_outage(error):
            raise
        if getattr(error.orig, "sqlstate", None) == _DEADLOCK_DETECTED:
            raise Deadlock("Another change got in the way of this one. Try again.") from error
        reason = str(error.orig).partition("\n")[0].rstrip(".")
        raise _Outage(
            f"The database is unavailable: {reason}. Check DATABASE_URL, or GATEKEEPER_HOME and "
            "its disk."
        ) from error


def _is_outage(error: exc.DBAPIError) -> bool:
    # SQLite calls mistakes in a statement operational too.
    if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR:
        return False
    return (
        error.connection_invalidated
        or isinstance(error, exc.OperationalError)
        or type(error.orig) is sqlite3.DatabaseError  # The file is damaged.
    )


class _SQLite:
    def __init__(self, url: str) -> None:
        self._path = Path(url.removeprefix("sqlite:///"))
        # Threads queue here, because SQLite's own waiting is by ever longer sleeps.
        self._turn = threading.Lock()
        self._writer = self._engine("foreign_keys = ON", "synchronous = FULL")
        self._reader = self._engine("query_only = ON")
        # Altering a table means copying and dropping it, which must not cascade.
        self._restructurer = self._engine("foreign_keys = OFF")

    def _engine(self, *pragmas: str) -> sa.Engine:
        def connect() -> sqlite3.Connection:
            connection = sqlite3.connect(
                self._path, LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            for pragma in pragmas:
                connection.execute(f"PRAGMA {pragma}")
            return connection

        return sa.create_engine(
            "sqlite://",
            creator=connect,
            poolclass=sa.QueuePool,
            max_overflow=-1,
            hide_parameters=True,
        )

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        if not self._turn.acquire(timeout=LOCK_WAIT_SECONDS):
            raise exc.TimeoutError
        try:
            with self._writer.begin() as conn:
                conn.exec_driver_sql("BEGIN IMMEDIATE")
                yield conn
        finally:
            self._turn.release()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._reader.connect() as conn:
            conn.exec_driver_sql("BEGIN")
            yield conn

    @contextmanager
    def restructuring(self) -> Iterator[Connection]:
        # SQLite would let everyone read a new file, and gives its journals the same mode.
        with suppress(OSError):
            self._path.touch(mode=0o600, exist_ok=False)
        # Connecting comes first: it is what reports a missing or forbidden folder.
        with self._restructurer.connect() as conn, FileLock(f"{self._path}.lock"), conn.begin():
            conn.exec_driver_sql("PRAGMA journal_mode = WAL")
            conn.exec_driver_sql("BEGIN IMMEDIATE")
            yield conn
            if broken := conn.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise GatekeeperError(
                    f"Rows of {broken[0]} would refer to missing rows, so nothing was changed."
                )

    def close(self) -> None:
        for engine in (self._reader, self._restructurer, self._writer):
            engine.dispose()


class _PostgreSQL:
    def __init__(self, url: str) -> None:
        try:
            address = sa.make_url(url).set(drivername="postgresql+psycopg")
            if "@" in (address.host or ""):
                raise ValueError("part of the password would be shown as the host")
        except (exc.ArgumentError, ValueError):
            raise GatekeeperError(
                "DATABASE_URL is invalid. Write it as postgresql://USER:PASSWORD@HOST:PORT/NAME, "
                "with any @ or / in the password percent-encoded."
            ) from None
        defaults = {"connect_timeout": "5", "tcp_user_timeout": "30000", "keepalives_idle": "30"}
        self._engine = sa.create_engine(
            address.set(query={**defaults, **address.query}),
            pool_pre_ping=True,
            hide_parameters=True,
        )
        self._reader = self._engine.execution_options(
            isolation_level="REPEATABLE READ", postgresql_readonly=True
        )

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._engine.begin() as conn:
            conn.exec_driver_sql(_POSTGRES_LIMITS)
            yield conn

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._reader.connect() as conn:
            yield conn

    @contextmanager
    def restructuring(self) -> Iterator[Connection]:
        with self._engine.begin() as conn:
            conn.execute(sa.select(sa.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
            yield conn

    def close(self) -> None:
        self._engine.dispose()
