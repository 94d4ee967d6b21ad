import gzip
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from gatekeeper.cli.main import gatekeeper
from gatekeeper.errors import GatekeeperError
from gatekeeper.store import migrations
from gatekeeper.store.backup import back_up, restore
from tests.platform.rows import add_row_to_every_table, contents, tables_of


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.gz"


def fill(database, *numbers):
    with database.transaction() as conn:
        for number in numbers:
            add_row_to_every_table(conn, number)


def test_a_backup_moves_between_any_two_databases(any_database, empty_database, file):
    fill(any_database, 1, 2)
    wanted = contents(any_database)
    assert back_up(any_database, file) == restore(empty_database, file) == 2 * len(wanted)
    assert contents(empty_database) == wanted
    assert file.stat().st_mode & 0o777 == 0o600


def test_postgresql_numbers_new_rows_after_the_restored_ones(
    database, postgres_database, file, next_version
):
    next_version()
    migrations.open_database(database.url).close()
    fill(database, 41)
    back_up(database, file)
    restore(postgres_database, file)
    with postgres_database.transaction() as conn:
        next_ids = {
            conn.scalar(sa.func.nextval(sa.func.pg_get_serial_sequence(table.name, column.name)))
            for table in tables_of(conn)
            if (column := table.autoincrement_column) is not None
        }
    assert next_ids == {42}


def test_a_backup_taken_while_busy_shows_one_moment(any_database, file, next_version):
    next_version()
    migrations.open_database(any_database.url).close()
    began, done = threading.Event(), threading.Event()

    def keep_writing():
        number = 0
        while not done.is_set():
            fill(any_database, number := number + 1)
            began.set()

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(keep_writing)
        try:
            assert began.wait(60)
            back_up(any_database, file)
        finally:
            done.set()
        writer.result()
    restore(any_database, file, replace=True)
    assert len({len(rows) for rows in contents(any_database).values()}) == 1


def test_nothing_is_overwritten_unasked(any_database, file, next_version):
    next_version()
    migrations.open_database(any_database.url).close()
    fill(any_database, 1)
    saved = contents(any_database)
    back_up(any_database, file)
    fill(any_database, 2)
    with pytest.raises(GatekeeperError, match="exists already"):
        back_up(any_database, file)
    with pytest.raises(GatekeeperError, match="--replace"):
        restore(any_database, file)
    restore(any_database, file, replace=True)
    assert contents(any_database) == saved


def test_tables_of_other_programs_are_left_alone(any_database, file):
    with any_database.transaction() as conn:
        conn.exec_driver_sql("CREATE TABLE theirs AS SELECT 1 AS one")
    assert back_up(any_database, file) == 0
    restore(any_database, file, replace=True)
    assert contents(any_database)["theirs"] == {(1,)}


def test_a_damaged_backup_changes_nothing(any_database, file):
    fill(any_database, 1, 2)
    back_up(any_database, file)
    fill(any_database, 3)
    before, whole = contents(any_database), file.read_bytes()
    lines = gzip.decompress(whole).splitlines(keepends=True)
    for damaged in (
        b"",
        b"plain text",
        whole[: len(whole) // 2],
        whole[:-1],
        whole[:-8] + bytes(8),
        gzip.compress(b"[]"),
        gzip.compress(b"".join(lines[:-1])),
        gzip.compress(b"".join(lines[:-2] + lines[-1:])),
        gzip.compress(b"".join(lines[:-1] + lines[-2:])),
    ):
        file.write_bytes(damaged)
        with pytest.raises(GatekeeperError, match="Nothing was changed"):
            restore(any_database, file, replace=True)
    assert contents(any_database) == before


def test_an_older_backup_is_migrated(database, empty_database, file, next_version):
    fill(database, 1)
    back_up(database, file)
    next_version()
    restore(empty_database, file)
    assert contents(empty_database)["tasks"] == {(*contents(database)["tasks"].pop(), "filled")}


def test_a_newer_backup_is_refused(database, file):
    file.write_bytes(gzip.compress(b'{"format": "gatekeeper-backup-1", "revision": "9999"}'))
    with pytest.raises(GatekeeperError, match="backup is from a newer Gatekeeper"):
        restore(database, file)


def test_the_commands(database, file, home):
    def run(*arguments, **env):
        return CliRunner().invoke(gatekeeper, [*arguments, str(file)], env=env)

    assert "holds nothing of Gatekeeper's" in str(run("backup").exception)
    assert list(file.parent.iterdir()) == [home]
    fill(database, 1)
    rows = len(contents(database))
    assert run("backup", DATABASE_URL=database.url).output == f"Saved {rows} rows to {file}.\n"
    assert run("restore").output == f"Restored {rows} rows from {file}.\n"
