"""Nothing waits for ever."""

from dataclasses import replace
from datetime import datetime

from gatekeeper.gate.codes import State
from gatekeeper.gate.verdict import Item, Remedy


def waiting_until(item: Item, deadline: datetime, now: datetime, way_out: str) -> Item:
    """The item waits until its deadline, and then blocks under the same code."""
    if now < deadline:
        return replace(item, state=State.WAITING, changes_at=deadline)
    return replace(
        item,
        state=State.BLOCKED,
        summary=f"{item.summary} Its deadline passed at {deadline:%Y-%m-%d %H:%M} UTC.",
        next_step=way_out,
        remedy=item.remedy or Remedy.WAIVER,
    )
