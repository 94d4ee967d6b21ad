"""A fixed number of worker processes, kept alive by a thread that never waits for SQL.

That matters because a frozen worker may be what holds the database's lock.
"""

import threading
import time
from collections import deque
from collections.abc import Callable

import structlog

from worker.slots import Slot

WATCH_SECONDS = 0.05
RESPAWN_SECONDS = 1

log = structlog.get_logger()


class Crew:
    def __init__(self, size: int, new_slot: Callable[[], Slot]) -> None:
        self.slots = [new_slot() for _ in range(size)]
        # The lease tokens of jobs that ended with their process, each with the reason.
        self.casualties: deque[tuple[str, str]] = deque()
        self._new_slot = new_slot
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="crew")
        self._watcher.start()

    def disband(self, grace_seconds: float) -> list[str]:
        """Let running jobs end, then end the processes. Returns the tokens of jobs cut short."""
        deadline = time.monotonic() + grace_seconds
        self._stopping.set()
        self._watcher.join()
        for slot in self.slots:
            slot.ask_to_stop()
        time.sleep(WATCH_SECONDS)  # A job that was just sent shows in its slot by then.
        while time.monotonic() < deadline and any(s.token and not s.fault() for s in self.slots):
            time.sleep(WATCH_SECONDS)
        for slot in self.slots:
            slot.kill()
        for slot in self.slots:
            slot.join()
        return [slot.token for slot in self.slots if slot.token]

    def _watch(self) -> None:
        while not self._stopping.wait(WATCH_SECONDS):
            try:
                for index, slot in enumerate(self.slots):
                    self.slots[index] = self._kept_or_replaced(slot)
            except Exception:
                log.exception("could not replace a worker")
                self._stopping.wait(RESPAWN_SECONDS)

    def _kept_or_replaced(self, slot: Slot) -> Slot:
        fault = slot.fault()
        if not fault:
            return slot
        log.warning("replacing a worker", reason=fault)
        slot.kill()
        slot.join()
        if slot.token:
            self.casualties.append((slot.token, fault))
        # A process that dies as it starts is not restarted in a tight loop.
        self._stopping.wait(slot.born + RESPAWN_SECONDS - time.monotonic())
        return self._new_slot()
