from contextlib import closing
from pathlib import Path

import click


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Save the database to a new FILE. The service can keep running."""
    from gatekeeper.settings import load_settings
    from gatekeeper.store.backup import back_up
    from gatekeeper.store.database import Database

    with closing(Database(load_settings().database_address)) as database:
        rows = back_up(database, file)
    click.echo(f"Saved {rows:,} rows to {file}.")
