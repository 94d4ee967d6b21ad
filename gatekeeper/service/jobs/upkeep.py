"""Removes, once a day, the rows and mirrors that are older than the retention period."""

import shutil
from datetime import datetime, timedelta
from pathlib import Path

import structlog

from gatekeeper.errors import Unavailable
from gatekeeper.picks import Mirror
from gatekeeper.service.context import Service, mirror_folder
from gatekeeper.store import repositories, retention
from gatekeeper.store.columns import utc_now
from gatekeeper.store.leases import Lease

BATCHES_A_TURN = 100

log = structlog.get_logger()


def run(service: Service, lease: Lease) -> datetime | None:
    before = utc_now() - timedelta(days=service.settings.retention_days)
    finished = _remove_rows(service, lease, before)
    if finished:
        _remove_mirrors(service, before)
    return utc_now() + timedelta(days=1) if finished else utc_now()


def _remove_rows(service: Service, lease: Lease, before: datetime) -> bool:
    """Each batch is a transaction, so no webhook waits long. Returns whether all are gone."""
    left = retention.removals(before)
    for _ in range(BATCHES_A_TURN):
        with service.database.transaction() as conn:
            lease.hold(conn)
            if left[0](conn) < retention.BATCH:
                del left[0]
        if not left:
            return True
    return False


def _remove_mirrors(service: Service, before: datetime) -> None:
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
