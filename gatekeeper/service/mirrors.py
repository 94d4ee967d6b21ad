"""Removes this machine's mirrors of repositories that are uninstalled or long unused."""

import shutil
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import structlog

from gatekeeper.errors import Unavailable
from gatekeeper.picks import Mirror
from gatekeeper.service.context import Service, host_folder, mirror_folder
from gatekeeper.store import repositories, retention
from gatekeeper.store.columns import utc_now

log = structlog.get_logger()


def remove_old_daily(service: Service) -> None:
    """For frequent tasks to call, since the daily upkeep runs on only one machine of several."""
    stamp, now = host_folder(service.settings) / "mirrors-tidied", utc_now()
    with suppress(OSError):
        if not stamp.exists() or stamp.stat().st_mtime < (now - timedelta(days=1)).timestamp():
            stamp.touch()
            remove_old(service, now - timedelta(days=service.settings.retention_days))


def remove_old(service: Service, before: datetime) -> None:
    folders = mirror_folder(service.settings, 0).parent.glob("*.git")
    by_id = {int(folder.stem): folder for folder in folders if folder.stem.isdecimal()}
    with service.database.reading() as conn:
        in_use = retention.repositories_in_use(conn, before)
        records = (repositories.get(conn, repo_id) for repo_id in by_id)
        uninstalled = {each.id for each in records if each and each.installation_id is None}
    for repo_id, folder in by_id.items():
        if repo_id in uninstalled or (repo_id not in in_use and not _fetched_since(folder, before)):
            _remove_mirror(folder)


def _fetched_since(folder: Path, moment: datetime) -> bool:
    """Moving a branch touches the folder that holds its ref."""
    places = [folder, *(folder / "refs").glob("**/")]
    return any(place.stat().st_mtime >= moment.timestamp() for place in places)


def _remove_mirror(folder: Path) -> None:
    mirror = Mirror(folder, timeout=0)
    try:
        with mirror.locked():
            # Without its mark, a half-removed mirror is rebuilt and never read.
            mirror.intact_mark.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            Path(f"{folder}.cache").unlink(missing_ok=True)
    except Unavailable:
        log.info("mirror kept, since it is being fetched", mirror=folder.name)
