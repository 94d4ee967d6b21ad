"""GitHub's rate limits, and the shares of them that are kept for more pressing work."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from gatekeeper.github.cache import write_private
from gatekeeper.github.errors import RateLimited
from gatekeeper.github.pace import Pace

# GitHub asks for a minute's wait when it names no time.
_DEFAULT_WAIT = 60.0
_HOUR = 3600.0


class Priority(Enum):
    """Kinds of work, each with the share of every limit that it leaves to those before it."""

    # What this leaves is the reserve, which only writes and urgent reads may spend.
    EVENT = 0.1
    FIRST_SIGHT = 0.15
    # Looking for what no event told of, where it may matter.
    WATCH = 0.2
    ROUTINE = 0.3
    BACKGROUND = 0.5


# Work that has no end is spread over the hour, or it would spend early what events need later.
# These are the shares of the quota that it leaves as the hour begins, and as it ends.
_SPREAD_OUT = {Priority.ROUTINE: (0.8, 0.2), Priority.BACKGROUND: (0.9, 0.3)}


@dataclass(frozen=True, slots=True)
class Quota:
    limit: int
    remaining: int
    # In seconds since the epoch.
    reset: int

    def wait_for(self, priority: Priority) -> float:
        """Seconds until more of it remains than work of this priority has to leave."""
        first, last = _SPREAD_OUT.get(priority, (priority.value, priority.value))
        until_reset = self.reset - time.time()
        if self.remaining > self.limit * first:
            return 0
        if self.remaining <= self.limit * last:
            return until_reset
        return until_reset - _HOUR * (self.remaining / self.limit - last) / (first - last)


class _Pause:
    """A time before which nothing is sent, which other processes learn from a file."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._until = 0.0

    def start(self, seconds: float) -> None:
        self._until = time.time() + min(seconds, _HOUR)
        if self._file:
            write_private(self._file, str(self._until).encode())

    def left(self) -> float:
        try:
            shared = float(self._file.read_bytes()) if self._file else 0.0
        except (OSError, ValueError):
            shared = 0.0
        return max(self._until, shared) - time.time()


class Limits:
    def __init__(self, folder: Path | None, identity: str, rate_factor: float | None) -> None:
        self.quota: Quota | None = None
        self._everything = _Pause(folder / f"{identity}.all" if folder else None)
        self._pauses = {
            priority: _Pause(folder / f"{identity}.{priority.name.lower()}" if folder else None)
            for priority in (Priority if rate_factor else ())
        }
        self._pace = Pace(folder / identity, rate_factor) if folder and rate_factor else None

    def wait_for(self, priority: Priority) -> float:
        """Seconds until work of this priority should begin."""
        pace = self._pace.wait(priority.value) if self._pace else 0
        return max(0, pace, self._everything.left(), self._paused(priority))

    def admit(self, is_write: bool, urgent: bool) -> None:
        if (wait := self._everything.left()) > 0:
            raise _limited("GitHub's rate limit is reached", wait)
        if not (urgent or is_write) and (wait := self._paused(Priority.EVENT)) > 0:
            raise _limited("What is left of GitHub's rate limit is kept for urgent work", wait)
        if self._pace:
            self._pace.note(is_write)

    def note(self, headers: Mapping[str, str]) -> None:
        """Learn the quota from any reply."""
        quota = _quota(headers)
        if quota and headers.get("x-ratelimit-resource", "core") == "core":
            self.quota = quota
            for priority, pause in self._pauses.items():
                if (wait := quota.wait_for(priority)) > 0 and wait > pause.left() + 1:
                    pause.start(wait)

    def check(self, status: int, headers: Mapping[str, str], reason: str) -> None:
        """Raise if this refusal is a rate limit, and hold back later requests until it ends."""
        if status not in (403, 429):
            return
        reset = headers.get("x-ratelimit-reset", "")
        if (asked := retry_after(headers)) is not None:
            wait = asked
        elif headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            wait = min(max(float(reset) - time.time(), 1.0), _HOUR)
        elif status == 429 or "rate limit" in reason.lower():
            wait = _DEFAULT_WAIT
        else:
            return
        self._everything.start(wait)
        raise _limited("GitHub's rate limit is reached", wait)

    def _paused(self, priority: Priority) -> float:
        return self._pauses[priority].left() if self._pauses else 0


def retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    return min(float(value), _HOUR) if value.isdecimal() else None


def _quota(headers: Mapping[str, str]) -> Quota | None:
    try:
        return Quota(*(int(headers[f"x-ratelimit-{n}"]) for n in ("limit", "remaining", "reset")))
    except (KeyError, ValueError):
        return None


def _limited(cause: str, wait: float) -> RateLimited:
    return RateLimited(f"{cause}. Try again in {math.ceil(wait)} s.", wait)
