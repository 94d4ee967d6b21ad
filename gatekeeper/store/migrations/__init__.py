"""Brings a database to the schema that this version needs."""

import importlib
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, MetaData, inspect, text

from gatekeeper import store
from gatekeeper.errors import GatekeeperError
from gatekeeper.store.columns import metadata
from gatekeeper.store.database import Database

# Alembic is slow to import, and a database that is up to date has no need of it.
if TYPE_CHECKING:
    from alembic.config import Config

FOLDER = Path(__file__).parent
VERSION_TABLE = "alembic_version"


def open_database(url: str, is_cache: bool = False) -> Database:
    """The database at `url`, migrated. Of processes that start together, one does the work.

    A new cache is made straight from the declared tables, which is quicker.
    """
    database = Database(url)
    try:
        with database.restructuring() as conn:
            revision = revision_of(conn)
            if is_cache and revision is None:
                _create(conn)
            elif revision != _newest_by_name():
                upgrade(conn)
    except BaseException:
        database.close()
        raise
    return database


def upgrade(conn: Connection, target: str = "head") -> None:
    from alembic import command

    if revision := revision_of(conn):
        require_known(revision, "The database")
    command.upgrade(alembic_config(conn), target)


def revision_of(conn: Connection) -> str | None:
    if not inspect(conn).has_table(VERSION_TABLE):
        return None
    revision: str | None = conn.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return revision


def _newest_by_name() -> str:
    return max(path.stem.partition("_")[0] for path in (FOLDER / "versions").glob("*.py"))


def _create(conn: Connection) -> None:
    declared_tables().create_all(conn, checkfirst=False)
    conn.execute(text(f"CREATE TABLE {VERSION_TABLE} (version_num VARCHAR(32) PRIMARY KEY)"))
    conn.execute(text(f"INSERT INTO {VERSION_TABLE} VALUES (:it)"), {"it": _newest_by_name()})


def revisions() -> list[str]:
    """Oldest first."""
    from alembic.script import ScriptDirectory

    return [script.revision for script in ScriptDirectory(FOLDER).walk_revisions()][::-1]


def require_known(revision: str, subject: str) -> None:
    if revision not in revisions():
        raise GatekeeperError(
            f"{subject} is from a newer Gatekeeper (schema {revision!r}). Upgrade Gatekeeper."
        )


def declared_tables() -> MetaData:
    for module in pkgutil.iter_modules(store.__path__):
        importlib.import_module(f"{store.__name__}.{module.name}")
    return metadata


def alembic_config(conn: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    return config
