"""Keeps the list of repositories equal to what the App is installed on."""

from dataclasses import replace
from datetime import datetime, timedelta

from gatekeeper.errors import GatekeeperError
from gatekeeper.service import due
from gatekeeper.service.context import Service, record_of
from gatekeeper.store import comment_marks, repositories
from gatekeeper.store.columns import utc_now
from gatekeeper.store.leases import Lease
from gatekeeper.store.queue import forget_repository, mark_due, status
from gatekeeper.store.repositories import RepoRecord


def run(service: Service, lease: Lease) -> datetime:
    again = utc_now() + timedelta(seconds=service.settings.sweep_seconds)
    if not service.has_app:
        return again
    found: dict[int, RepoRecord] = {}
    unread, trouble = set(), None
    for installation in service.app.installations():
        if installation.suspended_at:
            continue
        try:
            listed = service.app.installation(installation.id).installed_repositories()
        except GatekeeperError as error:
            # One account's trouble must not keep the others from being found.
            unread.add(installation.id)
            trouble = error
            continue
        found |= {each.id: record_of(each, installation.id) for each in listed if not each.archived}
    with service.database.transaction() as conn:
        lease.hold(conn)
        known = {each.id: each for each in repositories.installed(conn)}
        for gone in known.keys() - found.keys():
            if known[gone].installation_id not in unread:
                repositories.uninstall(conn, gone)
                forget_repository(conn, gone)
                comment_marks.forget(conn, gone)
        if lease.superseded(conn):
            # A repository may have been made private since it was listed. The next run tells.
            hidden = (each for each in found.keys() & known.keys() if known[each].private)
            found |= {each: replace(found[each], private=True) for each in hidden}
        for record in found.values():
            comment_marks.begin(conn, record)
            old = known.get(record.id)
            if old is None or replace(old, policy_commit=None, policy_file=None) != record:
                repositories.save(conn, record)
                # Hundreds may be installed at once, and must not hold up events elsewhere.
                mark_due(conn, due.sweep(record.id), cause=lease.cause, routine=old is None)
            elif status(conn, due.sweep(record.id)) is None:
                mark_due(conn, due.sweep(record.id), routine=True)
        mark_due(conn, due.LOST_PRESSES, routine=True)
    if trouble:
        raise trouble
    return again
