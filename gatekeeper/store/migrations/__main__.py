"""For developers: `python -m gatekeeper.store.migrations "Add a column"` drafts a revision."""

import tempfile
from typing import Literal

import click
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from gatekeeper.store.migrations import alembic_config, declared_tables, open_database, revisions


def _render_plainly(kind: str, item: object, _context: object) -> str | Literal[False]:
    """A revision names SQL types only, so that it outlives changes to our own."""
    if kind == "type" and isinstance(item, sa.TypeDecorator):
        return f"sa.{item.impl!r}"
    return False


@click.command()
@click.argument("message")
def draft(message: str) -> None:
    """Write a revision that takes the newest schema to the tables as they are declared now."""
    tables = declared_tables()
    with tempfile.TemporaryDirectory() as folder:
        database = open_database(f"sqlite:///{folder}/draft.db")
        with database.restructuring() as conn:
            if not compare_metadata(MigrationContext.configure(conn), tables):
                raise click.ClickException("The tables have not changed since the last revision.")
            config = alembic_config(conn)
            config.attributes.update(
                target_metadata=tables, render_item=_render_plainly, render_as_batch=True
            )
            command.revision(
                config, message, autogenerate=True, rev_id=f"{len(revisions()) + 1:04}"
            )
        database.close()


if __name__ == "__main__":
    draft()
