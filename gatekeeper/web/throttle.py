"""Rate limits, counted in each web process."""

import threading

from cachetools import TTLCache
from werkzeug.exceptions import TooManyRequests

WINDOW_SECONDS = 60
MOST_CLIENTS = 50_000


class Throttle:
    def __init__(self) -> None:
        # A count is changed in place, since storing it again would renew its window.
        self._counts: TTLCache[tuple[str, str], list[int]] = TTLCache(MOST_CLIENTS, WINDOW_SECONDS)
        self._lock = threading.Lock()

    def admit(self, what: str, client: str, per_minute: int) -> None:
        with self._lock:
            count = self._counts.setdefault((what, client), [0])
            count[0] += 1
            is_over = count[0] > per_minute
        if is_over:
            raise TooManyRequests(
                f"That is more than {per_minute} {what} in a minute. Wait a minute and try again.",
                retry_after=WINDOW_SECONDS,
            )
