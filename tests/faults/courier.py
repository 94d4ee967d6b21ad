"""Carries webhooks badly, and notes which of them the service acknowledged, and when."""

import heapq
import json
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import count

import requests

from gatekeeper.sandbox.server import post

DROP = DOUBLE = DELAY = 0.1
# Commands are few.
DROP_COMMAND = 0.5
LONGEST_DELAY = 3
REDELIVER_AFTER = 0.5


@dataclass(order=True)
class Parcel:
    due: float
    number: int
    headers: dict = field(compare=False)
    body: bytes = field(compare=False)
    repo_id: int | None = field(compare=False)
    is_delayed: bool = field(default=False, compare=False)

    @property
    def guid(self):
        return self.headers["X-GitHub-Delivery"]


class Courier:
    """A lossy repository's webhooks are dropped, or given up if they fail, as on GitHub.

    All others are redelivered until they are acknowledged, so those need no sweep, and get none.
    """

    def __init__(self, url, app_id, dice):
        self.lossy = set()
        self.in_need_of_sweep = set()
        self.acknowledged = {}
        self.accepted = set()
        self.struck = Counter()
        self.attempts = 0
        self.is_calm = False
        self._url, self._app_id, self._dice = url, app_id, dice
        self._bag, self._numbers, self._lock = [], count(), threading.Lock()
        self._newest_sent = -1
        self._in_hand = None

    @property
    def is_idle(self):
        with self._lock:
            return not self._bag and not self._in_hand

    def take(self, headers, body):
        """The sandbox's receiver."""
        event, payload = headers["X-GitHub-Event"], json.loads(body)
        # The service ignores the echoes of its own check, so to harm those would be no fault.
        if event.startswith("check_") and payload[event]["app"]["id"] == self._app_id:
            return 202
        repo_id = payload.get("repository", {}).get("id")
        with self._lock:
            self._pack(Parcel(time.time(), next(self._numbers), headers, body, repo_id))
        return 202

    def deliver_due(self):
        while parcel := self._next():
            self.attempts += 1
            if self._deliver(parcel):
                self.struck["webhook doubled"] += parcel.guid in self.acknowledged
                is_overtaken = parcel.is_delayed and parcel.number < self._newest_sent
                self.struck["webhook reordered"] += is_overtaken
                self._newest_sent = max(self._newest_sent, parcel.number)
                self.acknowledged.setdefault(parcel.guid, time.time())
            elif self._may_lose(parcel):
                self.in_need_of_sweep.add(parcel.repo_id)
            else:
                with self._lock:
                    self._put_off(parcel, REDELIVER_AFTER)

    def _pack(self, parcel):
        drop, double, delay, span = (self._dice.random() for _ in range(4))
        if not self.is_calm:
            if drop < (DROP_COMMAND if b"/gatekeeper " in parcel.body else DROP) and self._may_lose(
                parcel
            ):
                self.struck["webhook dropped"] += 1
                self.in_need_of_sweep.add(parcel.repo_id)
                return
            if double < DOUBLE:
                self._put_off(Parcel(**vars(parcel)), span * LONGEST_DELAY)
            parcel.is_delayed = delay < DELAY
        self._put_off(parcel, parcel.is_delayed * span * LONGEST_DELAY)

    def _put_off(self, parcel, seconds):
        parcel.due = time.time() + seconds
        heapq.heappush(self._bag, parcel)

    def _may_lose(self, parcel):
        return parcel.repo_id in self.lossy

    def _next(self):
        with self._lock:
            is_due = self._bag and self._bag[0].due <= time.time()
            self._in_hand = heapq.heappop(self._bag) if is_due else None
            return self._in_hand

    def _deliver(self, parcel):
        try:
            reply = post(self._url, parcel.headers, parcel.body, timeout=10)
        except requests.RequestException:
            return False
        if "Accepted" in reply.text:
            self.accepted.add(parcel.guid)
        return reply.status_code == 202
