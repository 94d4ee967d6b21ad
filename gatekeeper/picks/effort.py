"""Caps a search by the work that it does, so that a busy machine gives the same answer."""

import time

# A step takes under a tenth of a millisecond, and merging a small file takes a few.
THOROUGH, BRIEF = 200_000, 20_000
# Only a machine that is all but stuck should get this far.
SECONDS = 300.0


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
