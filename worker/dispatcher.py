"""Claims due tasks as fast as workers come free."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog

from gatekeeper.errors import Unavailable
from gatekeeper.settings import Settings
from gatekeeper.store import claims, leases
from gatekeeper.store.database import Database
from worker.crew import Crew
from worker.handover import Direct, HandOver
from worker.jobs import Handlers, service_handlers
from worker.slots import Slot

POLL_SECONDS = 0.05
BUSY_POLL_SECONDS = 0.01
RECLAIM_SECONDS = 0.5
OUTAGE_PAUSE_SECONDS = 1
# A claim that no worker has taken up by then was lost on the way, as when Redis is flushed.
TRANSIT_SECONDS = 5

log = structlog.get_logger()


@contextmanager
def dispatching(
    settings: Settings, database: Database, handlers: Handlers | None = None
) -> Iterator[None]:
    """Run the queue in the background. Leaving the block lets running jobs end first."""
    dispatcher = Dispatcher(settings, database, handlers or service_handlers())
    thread = threading.Thread(target=dispatcher.run, name="dispatcher")
    thread.start()
    try:
        yield
    finally:
        dispatcher.stop()
        thread.join()


class Dispatcher:
    def __init__(self, settings: Settings, database: Database, handlers: Handlers) -> None:
        self._settings = settings
        self._database = database
        self._handlers = handlers
        self._stopping = threading.Event()
        self._wake = threading.Event()
        self._hand_over = self._choose_hand_over()
        self._claimer = claims.Claimer(min(settings.lease_seconds, TRANSIT_SECONDS))
        self._crew = Crew(settings.workers, self._new_slot)
        self._upkeep_is_scheduled = False
        self._last_reclaim = self._last_claim = 0.0

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._step()
            except Unavailable as error:
                log.warning("dispatch paused", error=str(error))
                self._stopping.wait(OUTAGE_PAUSE_SECONDS)
            except Exception:
                log.exception("dispatch failed")
                self._stopping.wait(OUTAGE_PAUSE_SECONDS)
        self._wind_down()

    def stop(self) -> None:
        self._stopping.set()
        self._wake.set()

    def _step(self) -> None:
        self._wake.clear()
        self._hand_over.tend(self._crew.slots)
        if not self._upkeep_is_scheduled:
            self._handlers.schedule_upkeep(self._database)
            self._upkeep_is_scheduled = True
        self._reclaim()
        if self._dispatch_one():
            self._last_claim = time.monotonic()
        else:
            is_busy = time.monotonic() - self._last_claim < 2 * POLL_SECONDS
            self._wake.wait(BUSY_POLL_SECONDS if is_busy else POLL_SECONDS)

    def _reclaim(self) -> None:
        while self._crew.casualties:
            with self._database.transaction() as conn:
                leases.fail(conn, *self._crew.casualties[0])
            self._crew.casualties.popleft()
        if time.monotonic() - self._last_reclaim < RECLAIM_SECONDS:
            return
        self._last_reclaim = time.monotonic()
        with self._database.reading() as conn:
            if not leases.any_expired(conn):
                return
        with self._database.transaction() as conn:
            if count := leases.reclaim_expired(conn):
                log.warning("leases expired", count=count)

    def _dispatch_one(self) -> bool:
        if all(slot.token for slot in self._crew.slots):
            return False
        with self._database.reading() as conn:
            room = self._hand_over.room(conn, self._crew.slots) if claims.any_due(conn) else 0
        if room <= 0:
            return False
        with self._database.transaction() as conn:
            token = self._claimer.claim(conn, last_worker=room == 1)
        if token is None:
            return False
        try:
            self._hand_over.send(token, self._crew.slots)
        except Exception:
            self._release(token)
            raise
        return True

    def _wind_down(self) -> None:
        cut_short = self._crew.disband(self._settings.shutdown_seconds)
        with suppress(Unavailable):  # Then the leases expire instead.
            for token in cut_short:
                self._release(token)
            self._reclaim()

    def _release(self, token: str) -> None:
        with self._database.transaction() as conn:
            leases.release(conn, token)

    def _new_slot(self) -> Slot:
        return Slot(self._settings, self._database.url, self._handlers.perform)

    def _choose_hand_over(self) -> HandOver:
        if self._settings.redis_url is None:
            return Direct(on_done=self._wake.set)
        from worker.redis_handover import ThroughRedis

        return ThroughRedis(self._settings.redis_url.get_secret_value())
