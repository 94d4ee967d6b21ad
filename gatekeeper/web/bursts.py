"""Lets requests that arrive together share one transaction, whose commit is most of their cost."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

from gatekeeper.errors import Unavailable

T = TypeVar("T")
Store = Callable[[Sequence[T]], None]

# A batch that takes longer is waiting for a lock, which others may not need.
PATIENCE_SECONDS = 1
LINGER_SECONDS = 0.02


class Batcher(Generic[T]):
    """In a burst it waits a moment for as many as were there last time. A lone item never waits."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._is_storing = False
        self._expected = 1
        self._waiting: list[tuple[T, Future[bool]]] = []

    def submit(self, item: T, store: Store[T]) -> None:
        """Returns once the item is stored, by this thread or another."""
        stored: Future[bool] = Future()
        batch = []
        with self._changed:
            self._waiting.append((item, stored))
            self._changed.wait_for(lambda: stored.done() or self._is_full(), LINGER_SECONDS)
            self._changed.wait_for(lambda: stored.done() or not self._is_storing, PATIENCE_SECONDS)
            if not (stored.running() or stored.done()):
                batch, self._waiting, self._is_storing = self._waiting, [], True
                for _, future in batch:
                    future.set_running_or_notify_cancel()
        if batch:
            self._store(batch, store)
        if not stored.result():
            store([item])

    def _is_full(self) -> bool:
        return not self._is_storing and len(self._waiting) >= self._expected

    def _store(self, batch: list[tuple[T, Future[bool]]], store: Store[T]) -> None:
        outage, is_stored = None, False
        try:
            store([item for item, _ in batch])
            is_stored = True
        except Unavailable as error:
            outage = error
        except Exception:
            # One item's fault must not lose the others, so each is tried again alone.
            pass
        finally:
            with self._changed:
                for _, future in batch:
                    future.set_exception(outage) if outage else future.set_result(is_stored)
                self._is_storing, self._expected = False, len(batch) + len(self._waiting)
                self._changed.notify_all()
