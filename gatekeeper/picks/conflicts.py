"""Writes both sides of a file's conflicts as git does: between markers, or one after the other."""

from collections import Counter
from collections.abc import Iterable, Iterator

from gatekeeper.picks.histogram import Undecided, edits
from gatekeeper.picks.scratch import OURS, THEIRS
from gatekeeper.picks.texts import LineMerge, Part

MARKERS = b"<<<<<<< %s\n" % OURS, b"=======\n", b">>>>>>> %s\n" % THEIRS
# Conflicts with no more lines between them become one.
MOST_BRIDGED = 3


def with_both_sides(base: bytes, ours: bytes, theirs: bytes, *, marked: bool) -> bytes:
    """It raises `Undecided` where only git can tell."""
    # Git has rules of its own for how to end the lines that it adds to such a file.
    if base.partition(b"\n")[0].endswith(b"\r"):
        raise Undecided
    texts = []
    for part in _bridged(_narrowed(LineMerge(base, ours, theirs).parts())):
        text = b"".join(part.lines)
        if part.theirs is not None:
            text, other = _ended(text), b"".join(part.theirs)
            sides = MARKERS[0], text, MARKERS[1], _ended(other), MARKERS[2]
            text = b"".join(sides) if marked else text + other
        texts.append(text)
    return b"".join(texts)


def _narrowed(parts: Iterable[Part]) -> Iterator[Part]:
    """What both sides of a conflict have is taken out of it."""
    for part in parts:
        ours, theirs, at = part.lines, part.theirs, 0
        if not (ours and theirs):
            yield part
            continue
        for start, end, new_start, new_end in edits(ours, theirs, Counter(ours)):
            yield Part(ours[at:start])
            yield Part(ours[start:end], theirs[new_start:new_end])
            at = end
        yield Part(ours[at:])


def _bridged(parts: Iterable[Part]) -> list[Part]:
    done, kept = list[Part](), list[bytes]()
    for part in parts:
        if part.theirs is None and not part.is_one_sides_edit:
            kept += part.lines
            continue
        ours, theirs, _ = done[-1] if done else Part([])
        if part.theirs is not None and theirs is not None and len(kept) <= MOST_BRIDGED:
            ours += kept + part.lines
            theirs += kept + part.theirs
        else:
            done += Part(kept), part
        kept = []
    return [*done, Part(kept)]


def _ended(text: bytes) -> bytes:
    return text if text[-1:] in b"\n" else text + b"\n"
