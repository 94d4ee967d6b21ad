"""Removes, once a day, what is older than the retention period."""

from datetime import datetime, timedelta

from gatekeeper.service.context import Service
from gatekeeper.store.columns import utc_now
from gatekeeper.store.inbox import deliveries
from gatekeeper.store.leases import Lease


def run(service: Service, lease: Lease) -> datetime | None:
    before = utc_now() - timedelta(days=service.settings.retention_days)
    with service.database.transaction() as conn:
        lease.hold(conn)
        conn.execute(deliveries.delete().where(deliveries.c.received_at < before))
    return utc_now() + timedelta(days=1)
