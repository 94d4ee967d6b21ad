"""Brings a database to the schema that this version needs."""

import importlib
import pkgutil
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, MetaData

from gatekeeper import store
from gatekeeper.errors import GatekeeperError
from gatekeeper.store.columns import metadata
from gatekeeper.store.database import Database

FOLDER = Path(__file__).parent
VERSION_TABLE = "alembic_version"


def open_database(url: str) -> Database:
    """The database at `url`, migrated. Of processes that start together, one does the work."""
    database = Database(url)
    try:
        with database.restructuring() as conn:
            upgrade(conn)
    except BaseException:
        database.close()
        raise
    return database


def upgrade(conn: Connection, target: str = "head") -> None:
    if revision := revision_of(conn):
        require_known(revision, "The database")
    command.upgrade(alembic_config(conn), target)


def revision_of(conn: Connection) -> str | None:
    return MigrationContext.configure(conn).get_current_revision()


def revisions() -> list[str]:
    """Oldest first."""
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


def alembic_config(conn: Connection) -> Config:
    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    return config
