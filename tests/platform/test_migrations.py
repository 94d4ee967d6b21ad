import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from gatekeeper.errors import GatekeeperError
from gatekeeper.store import migrations
from gatekeeper.store.migrations import open_database
from tests.platform.rows import add_row_to_every_table, contents


def test_revisions_meet_existing_rows_and_end_at_the_declared_tables(empty_database):
    for number, revision in enumerate(migrations.revisions()):
        with empty_database.restructuring() as conn:
            migrations.upgrade(conn, revision)
            add_row_to_every_table(conn, 2 * number + 1)
            add_row_to_every_table(conn, 2 * number + 2)
    with empty_database.reading() as conn:
        drift = compare_metadata(MigrationContext.configure(conn), migrations.declared_tables())
    assert drift == [], 'run: python -m gatekeeper.store.migrations "What changed"'
    assert len(contents(empty_database)["tasks"]) == 2 * len(migrations.revisions())


def test_a_later_version_keeps_the_rows(any_database, next_version):
    with any_database.transaction() as conn:
        add_row_to_every_table(conn, 2)
    before = contents(any_database)
    next_version()
    open_database(any_database.url).close()
    changed = {"tasks": {(*before["tasks"].pop(), "filled")}, "numbered": set()}
    assert contents(any_database) == before | changed


def test_a_newer_database_is_refused(any_database):
    with any_database.transaction() as conn:
        conn.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(GatekeeperError, match=r"from a newer Gatekeeper .* Upgrade Gatekeeper"):
        open_database(any_database.url)


def test_processes_that_start_together_migrate_once(empty_database):
    code = "from gatekeeper.store.migrations import *; print(flush=True); open_database(input())"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    starters = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(3)]
    for starter in starters:
        starter.stdout.readline()
    for starter in starters:
        print(empty_database.url, file=starter.stdin, flush=True)
    for starter in starters:
        starter.communicate()
    assert [starter.returncode for starter in starters] == [0, 0, 0]
    assert contents(empty_database)["tasks"] == set()
