"""Restores a backup so that the service can go on from it."""

from pathlib import Path

from gatekeeper.service import due
from gatekeeper.store import backup, branches, comment_marks, repositories
from gatekeeper.store.database import Database


def restore(database: Database, path: Path, *, replace: bool = False) -> int:
    """Returns how many rows. Its verdicts are old, so none is published before a new look."""
    rows = backup.restore(database, path, replace=replace)
    with database.transaction() as conn:
        for repo in repositories.installed(conn):
            # Commands since the backup were carried out, though it has no record of them.
            comment_marks.forget(conn, repo.id)
            for branch in branches.of_repo(conn, repo.id):
                due.wake_branch(conn, repo.id, branch.name)
    return rows
