"""Runs one claimed task: takes up its lease, keeps it alive, and records how it ended."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime

import structlog

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.settings import Settings
from gatekeeper.store import leases
from gatekeeper.store.database import Connection, Database
from gatekeeper.store.leases import Lease, LeaseLost
from gatekeeper.telemetry import following

Perform = Callable[[Settings, Database, Lease], datetime | None]

HEARTBEATS_PER_LEASE = 4
OUTAGE_PAUSE_SECONDS = 0.5

log = structlog.get_logger()


@dataclass(frozen=True)
class Handlers:
    """What the work is. Module-level functions, since they are sent to other processes."""

    perform: Perform
    schedule_upkeep: Callable[[Database], None]


def service_handlers() -> Handlers:
    from gatekeeper.service import tasks

    return Handlers(tasks.perform, tasks.schedule_upkeep)


@dataclass(frozen=True)
class Runner:
    settings: Settings
    database: Database
    perform: Perform

    def start(self, token: str) -> Lease | None:
        with self.database.transaction() as conn:
            return leases.start(conn, token, self.settings.lease_seconds)

    def run(self, lease: Lease) -> Exception | None:
        """Returns the error that failed the task, which is logged and recorded already."""
        began = time.monotonic()
        with following(lease.cause), structlog.contextvars.bound_contextvars(task=str(lease.task)):
            try:
                with self._heartbeat(lease):
                    next_due = self.perform(self.settings.current(), self.database, lease)
                self._record(lease, lambda conn: leases.finish(conn, lease, next_due))
            except LeaseLost:
                log.warning("lease lost")
            except Exception as error:
                self._fail(lease, error)
                return error
            else:
                log.info("task done", seconds=round(time.monotonic() - began, 3))
        return None

    def _fail(self, lease: Lease, error: Exception) -> None:
        if isinstance(error, GatekeeperError):
            message = str(error)
            log.warning("task failed", error=message)
        else:
            # People see the message, and a bug's own may quote anything.
            message = f"Gatekeeper met an internal error ({type(error).__name__}). See its log."
            log.error("task failed", exc_info=error)
        retry_after = error.retry_after if isinstance(error, Unavailable) else None
        self._record(lease, lambda conn: leases.fail(conn, lease.token, message, retry_after))

    def _record(self, lease: Lease, outcome: Callable[[Connection], None]) -> None:
        """Outlast a restart of the database. After a longer outage, the lease expires anyway."""
        deadline = time.monotonic() + lease.seconds
        while True:
            with suppress(Unavailable), self.database.transaction() as conn:
                return outcome(conn)
            if time.monotonic() > deadline:
                log.warning("outcome not recorded, as the database is unavailable")
                return None
            time.sleep(OUTAGE_PAUSE_SECONDS)

    @contextmanager
    def _heartbeat(self, lease: Lease) -> Iterator[None]:
        ended = threading.Event()

        def beat() -> None:
            with suppress(LeaseLost):
                while not ended.wait(lease.seconds / HEARTBEATS_PER_LEASE):
                    with suppress(Unavailable), self.database.transaction() as conn:
                        lease.hold(conn)

        threading.Thread(target=beat, name="heartbeat", daemon=True).start()
        try:
            yield
        finally:
            ended.set()
