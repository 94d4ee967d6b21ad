"""Where the workers enter the service."""

import importlib
from dataclasses import replace
from datetime import datetime

from gatekeeper.service import due
from gatekeeper.service.context import Service
from gatekeeper.service.giving_way import turn_of
from gatekeeper.settings import Settings
from gatekeeper.store.database import Database
from gatekeeper.store.leases import Lease
from gatekeeper.store.queue import mark_due


def perform(settings: Settings, database: Database, lease: Lease) -> datetime | None:
    """Run one task, and say when it is next due."""
    service = Service(settings, database)
    if repo := service.repo(lease.task.repo_id):
        later, may_use_reserve = turn_of(repo, lease)
        if later:
            return later
        service = replace(service, may_use_reserve=may_use_reserve)
    job = importlib.import_module(f"gatekeeper.service.jobs.{lease.task.kind}")
    next_due: datetime | None = job.run(service, lease)
    return next_due


def schedule_upkeep(database: Database) -> None:
    """Start the tasks from which all other routine work follows."""
    with database.transaction() as conn:
        mark_due(conn, due.INSTALLATIONS, routine=True)
        mark_due(conn, due.UPKEEP, routine=True)
