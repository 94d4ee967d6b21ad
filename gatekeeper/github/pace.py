"""GitHub's secondary limits. No reply says how near they are, so requests are counted here."""

import os
import time
from contextlib import suppress
from pathlib import Path

POINTS_A_MINUTE = 900
POINTS_OF_A_WRITE = 5
WRITES_A_MINUTE = 80
WRITES_AN_HOUR = 500
_SLOTS = 12


class _Count:
    """Over a sliding span of time. Each slot of it is a file, whose length is its count.

    Appending needs no lock, so a process that freezes or dies holds up no other.
    """

    def __init__(self, folder: Path, span: int, limit: float) -> None:
        self._folder = folder
        self._slot_seconds = span // _SLOTS
        self._limit = limit

    def add(self, amount: int) -> None:
        slot = self._folder / str(int(time.time() // self._slot_seconds))
        with suppress(OSError):
            if not slot.exists():
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._forget_before(int(slot.name) - _SLOTS)
            with slot.open("ab", buffering=0) as file:
                file.write(b"." * amount)

    def wait(self, spare: float) -> float:
        """Seconds until more than this share of the limit is unused."""
        now, used = time.time(), 0
        newest = int(now // self._slot_seconds)
        for slot in range(newest, newest - _SLOTS - 1, -1):
            with suppress(OSError):
                used += (self._folder / str(slot)).stat().st_size
            if used >= self._limit * (1 - spare):
                return (slot + _SLOTS + 1) * self._slot_seconds - now
        return 0

    def _forget_before(self, slot: int) -> None:
        with os.scandir(self._folder) as listing:
            for entry in listing:
                if entry.name.isdecimal() and int(entry.name) < slot:
                    Path(entry.path).unlink(missing_ok=True)


class Pace:
    """What one identity has lately sent from this machine. `factor` multiplies the limits."""

    def __init__(self, folder: Path, factor: float) -> None:
        self._points = _Count(folder / "points", 60, POINTS_A_MINUTE * factor)
        self._writes = (
            _Count(folder / "writes", 60, WRITES_A_MINUTE * factor),
            _Count(folder / "hourly-writes", 3600, WRITES_AN_HOUR * factor),
        )

    def note(self, is_write: bool) -> None:
        self._points.add(POINTS_OF_A_WRITE if is_write else 1)
        for count in self._writes if is_write else ():
            count.add(1)

    def wait(self, spare: float) -> float:
        """Seconds until more than this share of every limit is unused."""
        return max(count.wait(spare) for count in (self._points, *self._writes))
