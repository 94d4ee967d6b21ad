"""Has a check looked at again, once any write to it that went unanswered must have landed.

It is a task of its own because an earlier run of the check's task would use up that task's mark.
"""

from datetime import datetime

from gatekeeper.service import due
from gatekeeper.service.context import Service
from gatekeeper.store.leases import Lease
from gatekeeper.store.queue import mark_due


def run(service: Service, lease: Lease) -> datetime | None:
    with service.database.transaction() as conn:
        mark_due(conn, due.check(lease.task.repo_id, lease.task.key), cause=lease.cause)
    return None
