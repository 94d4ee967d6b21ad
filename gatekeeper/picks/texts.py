"""Merges the lines of three texts as git does."""

from collections import Counter
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

from gatekeeper.picks.ends import equal_ends, equal_starts
from gatekeeper.picks.histogram import Lines, Span, Undecided, edits

# How many bytes above an edit are searched for a line that parts it from the other side's.
NEARBY = 400
# Each search reads all of our text, so only the first edits and their first lines are tried.
MOST_EDITS_TRIED, MOST_LINES_TRIED = 20, 4


# Lines of the base, with the edits of each side that no kept line parts.
Stretch = tuple[int, int, tuple[list[Span], list[Span]]]


class Part(NamedTuple):
    """Some lines of the merge."""

    lines: Lines
    # Where they conflict, `lines` are ours.
    theirs: Lines | None = None
    is_one_sides_edit: bool = False


def merge_lines(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """None if they conflict. It raises `Undecided` where only git can tell."""
    if spliced := _spliced(base, ours, theirs):
        return spliced
    merge = LineMerge(base, ours, theirs)
    if merge.plainly_conflicts():
        return None
    merged = BytesIO()
    for part in merge.parts():
        if part.theirs is not None:
            return None
        merged.writelines(part.lines)
    return merged.getvalue()


class LineMerge:
    def __init__(self, base: bytes, ours: bytes, theirs: bytes) -> None:
        self._ours, self._old, self._theirs = ours, _lines(base), _lines(theirs)
        self._counts = Counter(self._old)
        self._their_edits = edits(self._old, self._theirs, self._counts)

    def plainly_conflicts(self) -> bool:
        return any(map(self._collides, self._their_edits[:MOST_EDITS_TRIED]))

    def _collides(self, edit: Span) -> bool:
        """Whether we lack a line at their edit, and have not made it. No diff avoids that."""
        old, ours, (start, end, new_start, new_end) = self._old, self._ours, edit
        if any(line not in ours for line in old[max(0, start - 1) : start] + old[end : end + 1]):
            return True
        lacks_one = any(
            line not in ours for line in old[start : min(end, start + MOST_LINES_TRIED)]
        )
        return lacks_one and b"".join(self._theirs[new_start:new_end]) not in ours

    def parts(self) -> Iterator[Part]:
        old, ours, at = self._old, _lines(self._ours), 0
        our_edits = edits(old, ours, self._counts, near=self._their_edits)
        for start, end, (a, b) in _stretches(our_edits, self._their_edits):
            yield Part(old[at:start])
            at, mine, other = end, _as_in(ours, a, start, end), _as_in(self._theirs, b, start, end)
            if not (a and b):
                yield Part(mine or other, is_one_sides_edit=True)
            elif mine != other:
                yield Part(mine, other)
            elif [edit[:2] for edit in a] == [edit[:2] for edit in b]:
                yield Part(mine)
            else:
                # Both came to the same lines, but by different edits.
                raise Undecided
        yield Part(old[at:])


def _spliced(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """The merge, if one side edits only above some line and the other only below it.

    Where each text has that line once, both diffs keep it: its run reaches an end of the file, and
    so is longer than any run that could cross it.
    """
    one, other = equal_starts(base, ours), equal_starts(base, theirs)
    upper, lower, start = (ours, theirs, other) if one < other else (theirs, ours, one)
    end = len(base) - equal_ends(base, upper)
    between = base[max(end, start - NEARBY) : start].split(b"\n")[1:-1]
    line = max(between, key=len, default=b"") + b"\n"
    if between and all(text.count(line) == 1 for text in (base, ours, theirs)):
        at = base.index(line, max(end, start - NEARBY))
        return upper[: at - len(base)] + lower[at:]
    return None


def _lines(text: bytes) -> Lines:
    # Unlike `splitlines`, it ends no line at a carriage return.
    return BytesIO(text).readlines()


def _stretches(ours: list[Span], theirs: list[Span]) -> list[Stretch]:
    found: list[Stretch] = []
    for edit, side in sorted([(edit, 0) for edit in ours] + [(edit, 1) for edit in theirs]):
        is_joined = found and found[-1][1] >= edit[0]
        start, end, sides = found.pop() if is_joined else (edit[0], edit[1], ([], []))
        sides[side].append(edit)
        found.append((start, max(end, edit[1]), sides))
    return found


def _as_in(lines: Lines, own: list[Span], start: int, end: int) -> Lines:
    """What a side's edits make of a stretch."""
    if not own:
        return []
    (first, _, new_first, _), (_, last, _, new_last) = own[0], own[-1]
    return lines[new_first - (first - start) : new_last + (end - last)]
