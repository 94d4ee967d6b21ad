from contextlib import closing
from pathlib import Path

import click


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Discard what the database holds now.")
def command(file: Path, replace: bool) -> None:
    """Load a backup FILE into SQLite or PostgreSQL."""
    from gatekeeper.service.restoring import restore
    from gatekeeper.settings import load_settings
    from gatekeeper.store.database import Database

    with closing(Database(load_settings().database_address)) as database:
        rows = restore(database, file, replace=replace)
    click.echo(f"Restored {rows:,} rows from {file}.")
