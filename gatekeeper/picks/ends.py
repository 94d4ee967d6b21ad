"""Leaves out what two versions of a file start and end with alike.

A diff costs in proportion to the whole text, although most edits keep to one part of it.
"""

from bisect import bisect
from collections.abc import Callable

# The unchanged bytes kept around the edits, within which a diff may slide them.
MARGIN = 1000


def without_common_ends(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """Only whole lines are left out."""
    size, view = min(len(old), len(new)), memoryview(new)
    if size < 4 * MARGIN:
        return old, new
    head = _longest(size, lambda length: not old.startswith(view[:length]))
    tail = _longest(size - head, lambda length: not old.endswith(view[-length:]))
    start = old.rfind(b"\n", 0, max(0, head - MARGIN)) + 1
    end = old.find(b"\n", len(old) - tail + MARGIN) + 1 or len(old)
    return old[start:end], new[start : end + len(new) - len(old)]


def _longest(limit: int, differs: Callable[[int], bool]) -> int:
    return bisect(range(1, limit + 1), False, key=differs)
