"""Finds out whether a rerun that got no clear answer has begun, and frees its claim if not."""

from datetime import datetime

from gatekeeper.gate.executions import run_ref
from gatekeeper.gate.runs import ACTIONS
from gatekeeper.gate.verdict import RunRef
from gatekeeper.service import due
from gatekeeper.service.context import Service
from gatekeeper.store import pulls, reruns
from gatekeeper.store.leases import Lease


def run(service: Service, lease: Lease) -> datetime | None:
    repo = service.repo(lease.task.repo_id)
    if repo is None:
        return None
    head, run_id, attempt, sent_at = lease.task.key.split()
    asked = RunRef(ACTIONS, run_id, int(attempt))
    if asked not in map(run_ref, repo.results.runs_on(head)):
        return None
    with service.database.transaction() as conn:
        lease.hold(conn)
        reruns.release_failed(conn, repo.id, asked, datetime.fromisoformat(sent_at))
        for pull in pulls.with_head(conn, repo.id, head):
            due.wake_pull(conn, repo.id, pull.number, cause=lease.cause)
    return None
