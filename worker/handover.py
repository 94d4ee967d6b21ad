"""How a claim reaches a worker process: the one thing in which the two ways to run differ."""

from collections.abc import Callable, Sequence
from typing import Protocol

from gatekeeper.errors import Unavailable
from gatekeeper.store.database import Connection
from worker import child
from worker.slots import Slot


class HandOver(Protocol):
    def tend(self, slots: Sequence[Slot]) -> None:
        """Keep the processes able to receive jobs."""

    def room(self, conn: Connection, slots: Sequence[Slot]) -> int:
        """How many more jobs would start at once."""

    def send(self, token: str, slots: Sequence[Slot]) -> None:
        """Raises Unavailable if the job could not be sent."""


class Direct:
    """Straight to one of the dispatcher's own processes."""

    def __init__(self, on_done: Callable[[], None]) -> None:
        self._on_done = on_done

    def tend(self, slots: Sequence[Slot]) -> None:
        """They wait on their pipes by themselves."""

    def room(self, conn: Connection, slots: Sequence[Slot]) -> int:
        return len(_idle(slots))

    def send(self, token: str, slots: Sequence[Slot]) -> None:
        idle = _idle(slots)
        if not idle:
            raise Unavailable("The last free worker is being replaced.")
        # Always the first, whose caches are the warmest.
        idle[0].call(child.run_job, token).add_done_callback(lambda _: self._on_done())


def _idle(slots: Sequence[Slot]) -> list[Slot]:
    return [slot for slot in slots if slot.is_ready and not slot.is_in_call]
