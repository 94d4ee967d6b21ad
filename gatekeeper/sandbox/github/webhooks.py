"""Signed webhooks, which a test can deliver at once, hold, drop, double or reorder."""

import hmac
import json
import random
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count
from typing import Any

import requests

from gatekeeper.sandbox.github.accounts import App
from gatekeeper.sandbox.server import is_loopback, post, require_loopback

Receiver = Callable[[dict[str, str], bytes], int]
TIMEOUT = 10


@dataclass
class Delivery:
    id: int
    guid: str
    event: str
    body: bytes
    at: datetime
    redelivery: bool = False
    # The receiver's answer: None before it is sent, 0 if it never arrived.
    status: int | None = None
    seconds: float = 0.0

    @property
    def payload(self) -> Any:
        return json.loads(self.body)


@dataclass
class Chaos:
    dice: random.Random
    drop: float
    double: float
    delay: float


class Webhooks:
    def __init__(self, app: App) -> None:
        self.url = ""
        self.deliveries: list[Delivery] = []
        self._app = app
        self._ids = count(1)
        self._receiver: Receiver | None = None
        self._chaos: Chaos | None = None
        self._held: list[Delivery] = []
        self._queue: deque[Delivery] = deque()
        self._sending = threading.RLock()
        self._wake = threading.Event()
        self._courier: threading.Thread | None = None
        self._closed = False

    @property
    def connected(self) -> bool:
        return self._receiver is not None

    def connect(self, receiver: str | Receiver) -> None:
        if isinstance(receiver, str):
            self.url = require_loopback(receiver)
        self._receiver = self._post if isinstance(receiver, str) else receiver

    def configure(self, url: str) -> None:
        """Take the address that the App's settings name. One off this machine is never called."""
        self.url = url
        self._receiver = self._post if is_loopback(url) else None

    def disconnect(self) -> None:
        self._receiver = None

    def chaos(self, seed: int, drop: float = 0.1, double: float = 0.1, delay: float = 0.1) -> None:
        """Lose, repeat and hold back events by chance. `release` sends those held back."""
        self._chaos = Chaos(random.Random(seed), drop, double, delay)

    def hold(self) -> None:
        self.chaos(0, drop=0, double=0, delay=1)

    def drop(self) -> None:
        self.chaos(0, drop=1, double=0, delay=0)

    def resume(self) -> None:
        """Deliver new events normally. Those held back stay held."""
        self._chaos = None

    def release(self, shuffle: int | None = None, double: bool = False) -> None:
        """Deliver what was held, shuffled by a seed if one is given, and resume."""
        self.resume()
        held, self._held = self._held, []
        if double:
            held += [self._copy(delivery) for delivery in held]
        if shuffle is not None:
            random.Random(shuffle).shuffle(held)
        self._queue.extend(held)
        self.flush()

    def send(self, event: str, payload: dict[str, Any]) -> None:
        body = json.dumps(payload, separators=(",", ":")).encode()
        delivery = Delivery(next(self._ids), str(uuid.uuid4()), event, body, datetime.now(UTC))
        self.deliveries.append(delivery)
        chaos = self._chaos
        if chaos and chaos.dice.random() < chaos.drop:
            delivery.status = 0
            return
        is_late = chaos and chaos.dice.random() < chaos.delay
        (self._held if is_late else self._queue).append(delivery)
        if chaos and chaos.dice.random() < chaos.double:
            self._queue.append(self._copy(delivery))

    def redeliver(self, delivery: Delivery) -> None:
        self._queue.append(self._copy(delivery))

    def flush(self) -> None:
        """Return once every event that is neither held nor dropped has been answered."""
        with self._sending:
            while self._queue:
                self._deliver(self._queue.popleft())

    def flush_soon(self) -> None:
        if not self._queue:
            return
        if not self._courier:
            self._courier = threading.Thread(target=self._carry, daemon=True)
            self._courier.start()
        self._wake.set()

    def close(self) -> None:
        self._closed = True
        self.disconnect()
        self._wake.set()
        if self._courier:
            self._courier.join()

    def _carry(self) -> None:
        while self._wake.wait() and not self._closed:
            self._wake.clear()
            self.flush()

    def _copy(self, delivery: Delivery) -> Delivery:
        copy = replace(
            delivery, id=next(self._ids), at=datetime.now(UTC), redelivery=True, status=None
        )
        self.deliveries.append(copy)
        return copy

    def _deliver(self, delivery: Delivery) -> None:
        signature = hmac.new(self._app.webhook_secret.encode(), delivery.body, "sha256")
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/sandbox",
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Delivery": delivery.guid,
            "X-GitHub-Hook-Installation-Target-ID": str(self._app.id),
            "X-GitHub-Hook-Installation-Target-Type": "integration",
            "X-Hub-Signature-256": f"sha256={signature.hexdigest()}",
        }
        started, receiver = time.monotonic(), self._receiver
        delivery.status = receiver(headers, delivery.body) if receiver else 0
        delivery.seconds = time.monotonic() - started

    def _post(self, headers: dict[str, str], body: bytes) -> int:
        try:
            return post(self.url, headers, body, TIMEOUT).status_code
        except requests.RequestException:
            # GitHub notes the failure and never tries again by itself.
            return 0
