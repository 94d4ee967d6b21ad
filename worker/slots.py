"""One worker process as its parent sees it: started, watched, and replaced when it fails."""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

from pebble import ProcessPool

from gatekeeper.errors import Unavailable
from gatekeeper.settings import Settings
from worker import child
from worker.jobs import Perform

BOOT_SECONDS = 120
LEAST_PATIENCE_SECONDS = 2
# After a whole machine has stood still, its workers need a moment to show that they live.
LAST_CHANCE_SECONDS = 1
_SPAWN = multiprocessing.get_context("spawn")


class Slot:
    """A pool of one, because a pool's processes share locks: one's death can stop them all."""

    def __init__(self, settings: Settings, database_url: str, perform: Perform) -> None:
        self._settings = settings
        self._vitals = _SPAWN.RawValue(child.Vitals)
        self._call: Future[None] | None = None
        self._is_killed = False
        self._missed_at: float | None = None
        self.born = time.monotonic()
        self._pool = ProcessPool(
            max_workers=1,
            initializer=child.boot,
            initargs=(settings, database_url, perform, self._vitals),
            context=_SPAWN,
        )

    @property
    def pid(self) -> int:
        """Zero until the process has started."""
        return int(self._vitals.pid)

    @property
    def token(self) -> str:
        """Of the lease that the process is working on, if any."""
        return str(self._vitals.token.decode())

    @property
    def is_ready(self) -> bool:
        return bool(self.pid) and not self._is_killed

    @property
    def is_in_call(self) -> bool:
        """A call that failed never ends, so that no later call hides it from `fault`."""
        return self._call is not None and not (self._call.done() and not self._call.exception())

    def call(self, function: Callable[[str], None], argument: str) -> Future[None]:
        try:
            self._call = self._pool.schedule(function, args=(argument,))
        except RuntimeError as error:
            raise Unavailable("The worker died just now, and is being replaced.") from error
        return self._call

    def fault(self) -> str | None:
        """Why the process must be replaced, if it must. The first call starts it."""
        now, vitals, limit = time.monotonic(), self._vitals, self._settings.job_timeout_seconds
        if not self._pool.active or (self._call and self._call.done() and self._call.exception()):
            return "The worker died."
        if not self.is_ready:
            return "The worker did not start." if now - self.born > BOOT_SECONDS else None
        if self.token and now - vitals.job_began > limit:
            return f"The task took over {limit:g} seconds. Raise GATEKEEPER_JOB_TIMEOUT_SECONDS."
        patience = max(vitals.lease_seconds, self._settings.lease_seconds, LEAST_PATIENCE_SECONDS)
        self._missed_at = (self._missed_at or now) if now - vitals.pulse > patience else None
        is_gone = self._missed_at and now - self._missed_at > LAST_CHANCE_SECONDS
        return "The worker stopped answering." if is_gone else None

    def ask_to_stop(self) -> None:
        """An rq worker then takes no further job."""
        self._signal(signal.SIGTERM)

    def kill(self) -> None:
        self._is_killed = True
        self._pool.stop()  # type: ignore[no-untyped-call]
        self._signal(signal.SIGKILL)

    def join(self) -> None:
        self._pool.join()

    def _signal(self, number: signal.Signals) -> None:
        # Once a child is reaped, its id may be a stranger's.
        if any(process.pid == self.pid for process in multiprocessing.active_children()):
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)
