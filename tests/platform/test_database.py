import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone

import pytest
import sqlalchemy as sa

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.store.columns import Id, Json, Text, UtcDateTime
from gatekeeper.store.database import Database
from gatekeeper.store.migrations import open_database
from gatekeeper.store.writes import insert_if_absent, upsert


@dataclass(frozen=True)
class Note:
    text: str
    lines: tuple[str, ...] = ()
    at: datetime | None = None


samples = sa.Table(
    "samples",
    sa.MetaData(),
    sa.Column("id", Id, primary_key=True),
    sa.Column("text", Text),
    sa.Column("at", UtcDateTime),
    sa.Column("note", Json(Note)),
)


@pytest.fixture
def db(any_database):
    with any_database.restructuring() as conn:
        samples.create(conn)
    return any_database


def rows(db):
    with db.reading() as conn:
        return conn.execute(samples.select().order_by("id")).all()


def test_any_text_and_time_come_back_as_they_went_in(db):
    rng = random.Random(1)
    pieces = ["\0", "\udc80", "\ud800x", "\uffff", "0000", "\\u0000", "é😀", "'", "%s", "\r\n"]
    at = datetime(2030, 1, 1, 1, 2, 3, 4, timezone(timedelta(hours=-7)))
    texts = ["".join(rng.choices(pieces, k=rng.randrange(6))) for _ in range(100)]
    wanted = [(2**40 + n, text, at, Note(text, (text,), at)) for n, text in enumerate(texts)]
    with db.transaction() as conn:
        conn.execute(samples.insert().values(wanted))
    assert rows(db) == wanted
    assert rows(db)[0].at.tzinfo is UTC


def test_upsert_changes_only_the_given_columns(db):
    with db.transaction() as conn:
        upsert(conn, samples, {"id": 1, "text": "old", "note": Note("kept")})
        upsert(conn, samples, {"id": 1, "text": "new"})
        upsert(conn, samples, {"id": 1})
    assert rows(db) == [(1, "new", None, Note("kept"))]


def test_of_racing_inserts_exactly_one_wins(db):
    def insert(_):
        with db.transaction() as conn:
            return insert_if_absent(conn, samples, {"id": 1})

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(insert, range(8))) == 1


def test_an_error_undoes_the_transaction(db):
    def insert_twice():
        with db.transaction() as conn:
            conn.execute(samples.insert(), {"id": 1})
            conn.execute(samples.insert(), {"id": 1, "text": "hunter2"})

    with pytest.raises(sa.exc.IntegrityError):
        insert_twice()
    assert rows(db) == []


def test_a_reader_sees_one_moment_and_cannot_write(db):
    with db.reading() as reader:
        assert reader.execute(samples.select()).all() == []
        with db.transaction() as writer:
            upsert(writer, samples, {"id": 1})
        assert reader.execute(samples.select()).all() == []
        with pytest.raises(sa.exc.DBAPIError, match=r"read-?only"):
            upsert(reader, samples, {"id": 2})


def test_a_postgresql_outage_is_unavailable_and_then_over(postgres_database, postgres_server):
    postgres_database.ping()
    postgres_server.stop()
    with pytest.raises(Unavailable, match=r"^The database is unavailable: [^\n]+$"):
        postgres_database.ping()
    postgres_server.start()
    open_database(postgres_database.url.replace("postgresql:", "postgres:")).close()
    postgres_database.ping()


def test_a_full_disk_is_unavailable(database):
    def fill():
        with database.transaction() as conn:
            conn.exec_driver_sql("PRAGMA max_page_count = 1")
            conn.exec_driver_sql("CREATE TABLE filler AS SELECT zeroblob(1000000)")

    with pytest.raises(Unavailable, match="disk is full"):
        fill()


@pytest.mark.parametrize("name", ["missing/gatekeeper.db", "text.db"])
def test_a_file_that_is_no_database_is_reported(tmp_path, name):
    (tmp_path / "text.db").write_text("not a database" * 100)
    with pytest.raises(Unavailable, match="database"):
        open_database(f"sqlite:///{tmp_path / name}")


@pytest.mark.parametrize("rest", ["u:hunter2@127.0.0.1:port/db", "u:a@hunter2@127.0.0.1/db"])
def test_a_malformed_address_is_not_quoted(rest):
    with pytest.raises(GatekeeperError, match="DATABASE_URL is invalid") as raised:
        Database(f"postgres://{rest}")
    assert "hunter2" not in str(raised.value)


def test_stored_json_loads_after_a_field_is_dropped_or_added():
    stored = '{"text": "a", "dropped": [7]}'
    assert Json(Note).process_result_value(stored, sa.engine.Dialect()) == Note("a")
