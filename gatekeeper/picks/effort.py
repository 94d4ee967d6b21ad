"""Caps a search by the work that it does, so that a busy machine gives the same answer."""

import time

# A step is about a tenth of a millisecond: as much as merging one small file.
THOROUGH, BRIEF = 100_000, 10_000
# Only a machine that is all but stuck should get this far.
SECONDS = 120.0


class Spent(Exception):
    """The search has used all its steps."""


class Overdue(Spent):
    """The clock ended the search, so another try may get further."""


class Effort:
    def __init__(self, steps: int, deadline: float | None = None) -> None:
        self.left = steps
        self.deadline = time.monotonic() + SECONDS if deadline is None else deadline

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise Spent
        if time.monotonic() > self.deadline:
            raise Overdue
