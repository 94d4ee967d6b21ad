"""Keeps what was computed about commits. It can be wiped or damaged at any time."""

import json
import sqlite3
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from pathlib import Path

SCHEMA = """CREATE TABLE IF NOT EXISTS facts (
    kind TEXT, sha TEXT, value BLOB, PRIMARY KEY (kind, sha))"""
SELECT = "SELECT sha, value FROM facts WHERE kind = ? AND sha IN (SELECT value FROM json_each(?))"
INSERT = "INSERT OR REPLACE INTO facts VALUES (?, ?, ?)"


class Cache:
    """Values by kind and commit. Without a file, nothing is kept."""

    def __init__(self, file: Path | None = None) -> None:
        self.file = file

    def get(self, kind: str, shas: Collection[str]) -> dict[str, bytes]:
        if not shas:
            return {}
        return dict(self._run(lambda db: db.execute(SELECT, (kind, json.dumps(list(shas))))))

    def put(self, kind: str, values: Mapping[str, bytes]) -> None:
        if values:
            rows = ((kind, sha, value) for sha, value in values.items())
            self._run(lambda db: db.executemany(INSERT, rows))

    def _run(
        self, query: Callable[[sqlite3.Connection], sqlite3.Cursor]
    ) -> list[tuple[str, bytes]]:
        if self.file is None:
            return []
        try:
            with closing(sqlite3.connect(self.file, timeout=5)) as database, database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute(SCHEMA)
                return query(database).fetchall()
        except sqlite3.OperationalError:
            # It is busy, or the disk is full. The caller computes the values again.
            return []
        except sqlite3.DatabaseError:
            self.file.unlink(missing_ok=True)
            return []
