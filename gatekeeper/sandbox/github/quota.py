"""GitHub's hourly quota, and its secondary limits on writing."""

import time
from collections import deque
from dataclasses import dataclass, field

from gatekeeper.sandbox.github.accounts import Caller


@dataclass
class Allowance:
    reset: int
    used: int = 0
    writes: deque[float] = field(default_factory=deque)


@dataclass
class Quota:
    limit: int = 5000
    window: int = 3600
    # GitHub allows 80 and 500. They are off by default, as tests play hours in seconds.
    writes_per_minute: int | None = None
    writes_per_hour: int | None = None
    # ETags differ for each token. GitHub's have been seen to be plain hashes, but it does not
    # promise that. With a salt, no client can work them out.
    etag_salt: str = ""
    _allowances: dict[object, Allowance] = field(default_factory=dict)

    def reset(self) -> None:
        self._allowances.clear()

    def allowance(self, caller: Caller) -> Allowance:
        key, now = caller.installation or caller.user, time.time()
        if key not in self._allowances or self._allowances[key].reset <= now:
            self._allowances[key] = Allowance(reset=int(now) + self.window)
        return self._allowances[key]

    def state(self, caller: Caller) -> dict[str, int]:
        allowance = self.allowance(caller)
        limit = self.limit if caller.user else 60
        remaining = max(0, limit - allowance.used)
        return {
            "limit": limit,
            "remaining": remaining,
            "used": allowance.used,
            "reset": allowance.reset,
        }

    def wait_before_write(self, caller: Caller) -> int:
        """Seconds until a write is allowed. At zero, the write is counted."""
        writes, now = self.allowance(caller).writes, time.time()
        for most, span in ((self.writes_per_minute, 60), (self.writes_per_hour, 3600)):
            if most is not None and len(writes) >= most and writes[-most] + span > now:
                return int(writes[-most] + span - now) + 1
        writes.append(now)
        return 0
