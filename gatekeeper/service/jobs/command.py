"""Carries out a comment command or a press of a button."""

from dataclasses import replace
from datetime import datetime

from gatekeeper.service import due
from gatekeeper.service.context import Service
from gatekeeper.store import inbox, pulls
from gatekeeper.store.columns import utc_now
from gatekeeper.store.leases import Lease


def run(service: Service, lease: Lease) -> datetime | None:
    with service.database.transaction() as conn:
        lease.hold(conn)
        if command := inbox.pending_command(conn, lease.task.repo_id, lease.task.key):
            for pull in pulls.with_head(conn, command.repo_id, command.head or ""):
                due.wake_pull(conn, command.repo_id, pull.number)
            inbox.save_progress(conn, replace(command, done_at=utc_now()))
    return None
