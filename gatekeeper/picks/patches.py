"""The lines that changes add and remove, by which they are recognised.

Diffs are most of what the search for sources costs. So a file is only read when an answer hangs on
it, and each question stops at the first file that settles it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import accumulate

from gatekeeper.picks import diffs
from gatekeeper.picks.errors import MissingObject
from gatekeeper.picks.objects import Objects
from gatekeeper.picks.trees import Change, name_of

# Each after its sign.
Lines = frozenset[bytes]


class Patch:
    """Files go by their names, which they keep when their folder moves."""

    def __init__(self, objects: Objects, changes: Iterable[Change]) -> None:
        self.objects, self.changes = objects, list(changes)
        self.files: dict[bytes, list[Change]] = {}
        for change in self.changes:
            self.files.setdefault(name_of(change.path), []).append(change)
        self._lines: dict[bytes, Lines] = {}

    def lines(self, name: bytes) -> Lines:
        if name not in self._lines:
            self._lines[name] = frozenset().union(*map(self._edited, self.files.get(name, ())))
        return self._lines[name]

    @cached_property
    def size(self) -> int:
        return sum(len(self.lines(name)) for name in self.files)

    def equals(self, other: "Patch") -> bool:
        return self._matches(other, frozenset)

    def undoes(self, other: "Patch") -> bool:
        """A change that only moves lines is its own inverse, and undoes nothing."""
        return other._matches(self, _inverted) and not self.equals(other)

    def _matches(self, other: "Patch", seen_as: Callable[[Iterable[bytes]], Lines]) -> bool:
        names = self._smallest_first if self.files.keys() == other.files.keys() else None
        return (
            names is not None
            and all(
                seen_as(other._edited(change)) <= self.lines(name)
                for name in names
                for change in other.files[name]
            )
            and self.size == other.size
        )

    def shared(self, other: "Patch") -> set[tuple[bytes, bytes]]:
        """The lines of both, each after its file's name."""
        names = self.files.keys() & other.files.keys()
        return {(name, line) for name in names for line in self.lines(name) & other.lines(name)}

    def has(self, share: float, other: "Patch") -> bool:
        """Whether it has this share of the other's lines."""
        most = sum(len(self.lines(name)) for name in self.files.keys() & other.files.keys())
        lacking = 0
        for name in other._smallest_first if most else ():
            mine = self.lines(name)
            shared = len(mine & other.lines(name))
            most -= len(mine) - shared
            lacking += len(other.lines(name)) - shared
            if not most or most < share * (most + lacking):
                return False
        return most > 0

    def likeness(self, other: "Patch") -> float:
        shared = sum(len(self.lines(n) & other.lines(n)) for n in self.files if n in other.files)
        return shared and shared / max(self.size, other.size)

    def is_covered(self, share: float, parts: Sequence["Patch"]) -> bool:
        """Whether the parts together have this share of its lines."""
        having = _by_name(parts)
        most = sum(len(self.lines(name)) for name in having.keys() & self.files.keys())
        sizes = accumulate(len(self.lines(name)) for name in self.files)
        if not most or any(most / max(size, 1) < share for size in sizes):
            return False
        # First the files that can rule out the most lines for the fewest diffs.
        names = [name for name in self.files if name in having]
        for name in sorted(names, key=lambda name: -len(self.lines(name)) / len(having[name])):
            changes = (change for part in having[name] for change in part.files[name])
            most -= len(self._lacking(self.lines(name), changes))
            if most / self.size < share:
                return False
        return True

    def may_be_made_of(self, parts: Sequence["Patch"], is_there: Callable[[bytes], bool]) -> bool:
        """Whether they have every line that its files gain or lose, as a replay's sources must.

        A part's file stays at its path if that `is_there`. If not, it may have moved, or been
        renamed if the part has more files of some name than this.
        """
        having = _by_name(parts)
        renamed = [change for part in filter(self._lacks_a_file, parts) for change in part.changes]
        for name in sorted(self.files, key=lambda name: len(having.get(name, ()))):
            theirs = [change for part in having.get(name, ()) for change in part.files[name]]
            for mine in self.files[name]:
                origins = [
                    c for c in theirs + renamed if c.path == mine.path or not is_there(c.path)
                ]
                # A file that is moved takes along lines that only the branch has.
                if mine.old and mine.new and mine not in origins:
                    if not origins or self._lacking(_net(self._edited(mine)), origins):
                        return False
                elif not (theirs or renamed):
                    return False
        return True

    def _lacks_a_file(self, part: "Patch") -> bool:
        return any(len(some) > len(self.files.get(name, ())) for name, some in part.files.items())

    def _lacking(self, lines: Lines, changes: Iterable[Change]) -> Lines:
        for change in changes:
            if not lines:
                break
            lines = lines.difference(self._edited(change))
        return lines

    @cached_property
    def _smallest_first(self) -> list[bytes]:
        return sorted(self.files, key=self._bytes) if len(self.files) > 1 else list(self.files)

    def _bytes(self, name: bytes) -> int:
        _, old, new = self.files[name][0]
        try:
            return self.objects.size(file.id) if (file := new or old) and file.is_regular else 0
        except MissingObject:
            return 0

    def _edited(self, change: Change) -> list[bytes]:
        try:
            return diffs.edited_lines(self.objects, change.old, change.new)
        except MissingObject:
            # These lines only suggest sources. The replay that proves one reads all it needs.
            sides = (b"-", change.old), (b"+", change.new)
            return [sign + side.id for sign, side in sides if side]


def _by_name(parts: Iterable[Patch]) -> dict[bytes, list[Patch]]:
    having = defaultdict(list)
    for part in parts:
        for name in part.files:
            having[name].append(part)
    return dict(having)


def _net(lines: Sequence[bytes]) -> Lines:
    """Without those that are both removed and added, as another diff might leave them alone."""
    return frozenset(lines) - _inverted(lines)


def _inverted(lines: Iterable[bytes]) -> Lines:
    return frozenset((b"-" if line[:1] == b"+" else b"+") + line[1:] for line in lines)
