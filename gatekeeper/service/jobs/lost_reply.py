"""Finds out whether a reply that got no clear answer has arrived, and sends it again if not."""

from datetime import datetime

from gatekeeper.service import doubts
from gatekeeper.service.commands import replies
from gatekeeper.service.context import Service
from gatekeeper.store import inbox
from gatekeeper.store.leases import Lease


def run(service: Service, lease: Lease) -> datetime | None:
    repo, (command_id, number) = service.repo(lease.task.repo_id), lease.task.key.rsplit(" ", 1)
    with service.database.reading() as conn:
        command = inbox.get_command(conn, lease.task.repo_id, command_id)
    if repo is None or command is None:
        return None
    if later := doubts.too_early_until(lease):
        return later
    with replies.unless_refused(command):
        if not replies.has_arrived(repo, command, int(number)):
            with service.database.transaction() as conn:
                lease.hold(conn)
            replies.send(repo, command, int(number))
    return None
