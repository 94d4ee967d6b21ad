"""Finds what two versions of a file start and end with alike.

A diff costs in proportion to the whole text, although most edits keep to one part of it.
"""

# The unchanged bytes kept around the edits, within which a diff may slide them.
MARGIN = 1000
STEPS = 4096, 512, 64, 8, 1


def without_common_ends(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """Only whole lines are left out."""
    size = min(len(old), len(new))
    if size < 4 * MARGIN:
        return old, new
    head = equal_starts(old, new)
    tail = min(equal_ends(old, new), size - head)
    start = old.rfind(b"\n", 0, max(0, head - MARGIN)) + 1
    end = old.find(b"\n", len(old) - tail + MARGIN) + 1 or len(old)
    return old[start:end], new[start : end + len(new) - len(old)]


def equal_starts(one: bytes, other: bytes) -> int:
    """In bytes."""
    size, equal = min(len(one), len(other)), 0
    for step in STEPS:
        while (to := equal + step) <= size and one[equal:to] == other[equal:to]:
            equal = to
    return equal


def equal_ends(one: bytes, other: bytes) -> int:
    """In bytes."""
    size, equal = min(len(one), len(other)), 0
    for step in STEPS:
        while (to := equal + step) <= size and one[-to : -equal or None] == other[
            -to : -equal or None
        ]:
            equal = to
    return equal
