"""Backups that either kind of database can read.

A backup is gzipped JSON lines: a header, then for each table an object that names its columns
and a list for each row, then the number of rows. Tables are read from the database and not from
the code, so a backup loads into the schema of its own day and is migrated from there.
"""

import base64
import gzip
import json
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from datetime import date, datetime
from pathlib import Path
from typing import IO, Any

import sqlalchemy as sa
from sqlalchemy import Connection, exc

from gatekeeper.errors import GatekeeperError
from gatekeeper.store import migrations
from gatekeeper.store.columns import as_utc
from gatekeeper.store.database import Database
from gatekeeper.store.queue import tasks

FORMAT = "gatekeeper-backup-1"
BATCH_ROWS = 200
BATCH_BYTES = 4 * 2**20
LONGEST_LINE = 256 * 2**20
_DECODERS: dict[type, Callable[[str], object]] = {
    datetime: datetime.fromisoformat,
    date: date.fromisoformat,
    bytes: base64.b64decode,
}
_DAMAGE = (
    EOFError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
    exc.StatementError,
    gzip.BadGzipFile,
    zlib.error,
)


def back_up(database: Database, path: Path) -> int:
    """Write one moment's view of the database to a new, private file. Returns how many rows."""
    if path.exists():
        raise GatekeeperError(f"{path} exists already. Choose another name, or delete it first.")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as folder:
            draft = Path(folder, path.name)
            draft.touch(mode=0o600)
            with database.reading() as conn, gzip.open(draft, "wt", compresslevel=3) as file:
                rows = _dump(conn, file)
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.rename(path)
    except OSError as error:
        raise GatekeeperError(
            f"Cannot write {path}: {error.strerror}. Choose another place."
        ) from error
    return rows


def restore(database: Database, path: Path, *, replace: bool = False) -> int:
    """Load a backup whole, or change nothing. Returns how many rows."""
    try:
        with gzip.open(path) as file, database.restructuring() as conn:
            header = json.loads(file.readline(1000))
            if header["format"] != FORMAT:
                raise ValueError("another format")
            migrations.require_known(header["revision"], "The backup")
            _clear(conn, replace)
            migrations.upgrade(conn, header["revision"])
            tables = _own_tables(conn)
            rows = _load(conn, tables, file)
            _advance_sequences(conn, tables)
            migrations.upgrade(conn)
    except _DAMAGE as error:
        raise GatekeeperError(
            f"{path} is cut short, damaged or not from `gatekeeper backup`. Nothing was changed; "
            "try another copy."
        ) from error
    except OSError as error:
        raise GatekeeperError(f"Cannot read {path}: {error.strerror}.") from error
    return rows


def _dump(conn: Connection, file: IO[str]) -> int:
    def write(record: object) -> None:
        file.write(encoder.encode(record) + "\n")

    revision = migrations.revision_of(conn)
    if revision is None:
        raise GatekeeperError(
            "This database holds nothing of Gatekeeper's. Check DATABASE_URL or GATEKEEPER_HOME."
        )
    encoder = json.JSONEncoder(default=_encode, separators=(",", ":"))
    write({"format": FORMAT, "revision": revision})
    rows = 0
    for table in _own_tables(conn).sorted_tables:
        write({"table": table.name, "columns": table.columns.keys()})
        everything = table.select().order_by(*table.primary_key)
        for row in conn.execute(everything, execution_options={"yield_per": BATCH_ROWS}):
            write(tuple(row))
            rows += 1
    write({"rows": rows})
    return rows


def _encode(value: date | bytes) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return (as_utc(value) if isinstance(value, datetime) else value).isoformat()


def _own_tables(conn: Connection) -> sa.MetaData:
    """Gatekeeper's tables as they stand, without any others that share the database."""
    tables = sa.MetaData()
    if revision := migrations.revision_of(conn):
        migrations.require_known(revision, "The database")
        scratch = sa.create_engine("sqlite://", poolclass=sa.NullPool)
        with scratch.begin() as model:
            migrations.upgrade(model, revision)
            names = sa.inspect(model).get_table_names()
        tables.reflect(conn, only=[name for name in names if name != migrations.VERSION_TABLE])
    return tables


def _clear(conn: Connection, replace: bool) -> None:
    tables = _own_tables(conn)
    # Merely starting the service makes tasks, and a sweep makes them again.
    for table in tables.sorted_tables:
        if (
            not replace
            and table.name != tasks.name
            and conn.execute(table.select().limit(1)).first()
        ):
            raise GatekeeperError(
                f"The database already holds data (in {table.name}). Back it up, then pass "
                "--replace to discard it."
            )
    tables.drop_all(conn)
    sa.Table(migrations.VERSION_TABLE, sa.MetaData()).drop(conn, checkfirst=True)


def _load(conn: Connection, tables: sa.MetaData, file: gzip.GzipFile) -> int:
    rows = 0
    for heading, batch in _batches(file):
        if "rows" in heading:
            # Reading to the end is also what makes gzip test its checksum.
            if heading["rows"] == rows and not file.read(1):
                return rows
            break
        _insert(conn, tables.tables[heading["table"]], heading["columns"], batch)
        rows += len(batch)
    raise EOFError


def _insert(conn: Connection, table: sa.Table, names: list[str], batch: list[list[Any]]) -> None:
    rows = [dict(zip(names, row, strict=True)) for row in batch]
    for name in names:
        if decode := _DECODERS.get(table.c[name].type.python_type):
            for row in rows:
                row[name] = None if row[name] is None else decode(row[name])
    conn.execute(table.insert(), rows)


def _batches(file: gzip.GzipFile) -> Iterator[tuple[dict[str, Any], list[list[Any]]]]:
    """Rows in bounded batches, each with its table's heading, and last the closing record."""
    heading: dict[str, Any] = {}
    batch: list[list[Any]] = []
    size = 0
    while line := file.readline(LONGEST_LINE):
        record = json.loads(line)
        is_heading = isinstance(record, dict)
        if batch and (is_heading or len(batch) >= BATCH_ROWS or size >= BATCH_BYTES):
            yield heading, batch
            batch, size = [], 0
        if not is_heading:
            batch.append(record)
            size += len(line)
        elif "rows" in record:
            yield record, []
        else:
            heading = record


def _advance_sequences(conn: Connection, tables: sa.MetaData) -> None:
    """SQLite numbers on from the highest id by itself; PostgreSQL must be told."""
    if conn.dialect.name != "postgresql":
        return
    for table in tables.sorted_tables:
        if (column := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
            highest = sa.func.greatest(sa.func.max(column), 0)
            conn.execute(sa.select(sa.func.setval(sequence, highest + 1, False)))
