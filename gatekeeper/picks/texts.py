"""Merges the lines of three texts as git does."""

from collections import Counter
from dataclasses import dataclass
from io import BytesIO

from gatekeeper.picks.ends import equal_ends, equal_starts
from gatekeeper.picks.histogram import Lines, Span, Undecided, edits

# How many bytes above an edit are searched for a line that parts it from the other side's.
NEARBY = 400
# Each search reads all of our text, so only the first edits and their first lines are tried.
MOST_EDITS_TRIED, MOST_LINES_TRIED = 20, 4


@dataclass(slots=True)
class _Stretch:
    """Lines of the base, with the edits of each side that no kept line parts."""

    start: int
    end: int
    sides: tuple[list[Span], list[Span]]

    def as_in(self, lines: Lines, own: list[Span]) -> Lines:
        (start, _, new_start, _), (_, end, _, new_end) = own[0], own[-1]
        return lines[new_start - (start - self.start) : new_end + (self.end - end)]


def merge_lines(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """None if they conflict. It raises `Undecided` where only git can tell."""
    if spliced := _spliced(base, ours, theirs):
        return spliced
    old, other = _lines(base), _lines(theirs)
    counts = Counter(old)
    their_edits = edits(old, other, counts)
    if any(_collides(edit, old, other, ours) for edit in their_edits[:MOST_EDITS_TRIED]):
        return None
    mine = _lines(ours)
    merged, at, is_unsure = Lines(), 0, False
    for stretch in _stretches(edits(old, mine, counts, near=their_edits), their_edits):
        a, b = stretch.sides
        lines = stretch.as_in(mine, a) if a else stretch.as_in(other, b)
        if a and b:
            if lines != stretch.as_in(other, b):
                return None
            # Both came to the same lines, but by different edits.
            is_unsure |= [edit[:2] for edit in a] != [edit[:2] for edit in b]
        merged += old[at : stretch.start] + lines
        at = stretch.end
    if is_unsure:
        raise Undecided
    return b"".join(merged + old[at:])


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


def _collides(edit: Span, old: Lines, new: Lines, ours: bytes) -> bool:
    """Whether we lack a line at their edit, and have not made that edit. No diff can avoid that."""
    start, end, new_start, new_end = edit
    if any(line not in ours for line in old[max(0, start - 1) : start] + old[end : end + 1]):
        return True
    lacks_one = any(line not in ours for line in old[start : min(end, start + MOST_LINES_TRIED)])
    return lacks_one and b"".join(new[new_start:new_end]) not in ours


def _lines(text: bytes) -> Lines:
    # Unlike `splitlines`, it ends no line at a carriage return.
    return BytesIO(text).readlines()


def _stretches(ours: list[Span], theirs: list[Span]) -> list[_Stretch]:
    found: list[_Stretch] = []
    for edit, side in sorted([(edit, 0) for edit in ours] + [(edit, 1) for edit in theirs]):
        if not found or found[-1].end < edit[0]:
            found.append(_Stretch(edit[0], edit[1], ([], [])))
        found[-1].end = max(found[-1].end, edit[1])
        found[-1].sides[side].append(edit)
    return found
