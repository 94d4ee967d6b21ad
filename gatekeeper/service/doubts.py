"""Writes that must happen once, though their sender may die or get no clear answer.

A task that looks the write up is stored before it is sent, and dropped once it is answered.
"""

from datetime import datetime, timedelta

from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Connection
from gatekeeper.store.leases import Lease
from gatekeeper.store.queue import Task, forget, mark_due

# How long a write may take to show once its request has ended.
AFTER_ERROR = timedelta(minutes=2)
# The same, after the time that a request can take and that a frozen worker is left alive.
AFTER_SILENCE = AFTER_ERROR + timedelta(minutes=3)


def about_to_send(conn: Connection, look_up: Task) -> None:
    mark_due(conn, look_up, utc_now() + AFTER_SILENCE)


def unanswered(conn: Connection, look_up: Task) -> None:
    mark_due(conn, look_up, utc_now() + AFTER_ERROR)


def answered(conn: Connection, look_up: Task) -> None:
    forget(conn, look_up)


def too_early_until(look_up: Lease) -> datetime | None:
    """A look-up that failed may have sent the write again, and that needs its time too."""
    return utc_now() + AFTER_SILENCE if look_up.failures else None
