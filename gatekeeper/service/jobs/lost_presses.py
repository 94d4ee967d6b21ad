"""Finds the presses of the check's buttons among the webhooks that GitHub failed to deliver."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import takewhile

from gatekeeper.github import events, webhooks
from gatekeeper.github.app import Delivery
from gatekeeper.github.errors import NotFound
from gatekeeper.service import due
from gatekeeper.service.context import Service
from gatekeeper.store import inbox
from gatekeeper.store.columns import utc_now
from gatekeeper.store.leases import Lease
from gatekeeper.store.queue import mark_due

# By then nobody waits for it, and it would come as a surprise.
STALE_AFTER = timedelta(hours=1)
MOST_DELIVERIES = 2000


def run(service: Service, lease: Lease) -> datetime | None:
    since = utc_now() - STALE_AFTER
    failed = service.app.deliveries(MOST_DELIVERIES, failed=True)
    for each in takewhile(lambda delivery: delivery.delivered_at >= since, failed):
        # GitHub's own "Re-run" is a recheck, which the sweep makes anyway.
        if each.action == "requested_action" and not each.accepted:
            with suppress(NotFound, webhooks.MalformedWebhook):
                _recover(service, each)
    return None


def _recover(service: Service, lost: Delivery) -> None:
    press = webhooks.parse(lost.event, service.app.payload_of(lost))
    if not isinstance(press, events.ButtonEvent):
        return
    command = inbox.of_press(
        press.repo_id, lost.guid, press.sender_login, press.identifier, press.sha
    )
    # Dated so, it acts on nothing that has failed since.
    command = replace(command, received_at=lost.delivered_at)
    with service.database.transaction() as conn:
        # Whoever sees nothing happen presses again, and means it once.
        if not inbox.was_pressed_since(conn, command) and inbox.add_command(conn, command):
            mark_due(conn, due.command(command.repo_id, command.id))
