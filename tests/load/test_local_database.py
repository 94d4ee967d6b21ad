"""The commands' own database is made without Alembic, and must still be one that it can migrate."""

from contextlib import closing

from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from gatekeeper.store import migrations


def test_a_new_cache_is_at_the_newest_revision(tmp_path):
    url = f"sqlite:///{tmp_path / 'local.db'}"
    migrations.open_database(url, is_cache=True).close()
    with closing(migrations.open_database(url, is_cache=True)) as made, made.reading() as conn:
        context = MigrationContext.configure(conn)
        assert context.get_current_revision() == migrations.revisions()[-1]
        assert compare_metadata(context, migrations.declared_tables()) == []
