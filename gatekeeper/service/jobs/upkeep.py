"""Removes, once a day, the rows and mirrors that are older than the retention period."""

from datetime import datetime, timedelta

from gatekeeper.service import mirrors
from gatekeeper.service.context import Service
from gatekeeper.store import retention
from gatekeeper.store.columns import utc_now
from gatekeeper.store.leases import Lease

BATCHES_A_TURN = 100


def run(service: Service, lease: Lease) -> datetime | None:
    before = utc_now() - timedelta(days=service.settings.retention_days)
    finished = _remove_rows(service, lease, before)
    if finished:
        mirrors.remove_old(service, before)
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
