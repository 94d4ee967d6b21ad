"""The lines that changes add and remove, by which they are recognised.

Diffs are most of what the search for sources costs. So a file is only read when an answer hangs on
it, and each question stops at the first file that settles it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate

from gatekeeper.picks import diffs
from gatekeeper.picks.errors import MissingObject
from gatekeeper.picks.objects import Objects
from gatekeeper.picks.trees import Change, name_of

# Each after its sign.
Lines = frozenset[bytes]
# A patch's files of one name.
Place = tuple["Patch", bytes]


class Patch:
    """Files go by their names, which they keep when their folder moves."""

    def __init__(self, objects: Objects, changes: Iterable[Change]) -> None:
        self.objects = objects
        self.files: dict[bytes, list[Change]] = {}
        for change in changes:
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
        return self.files.keys() == other.files.keys() and all(
            self.lines(name) == other.lines(name) for name in self._smallest_first
        )

    def undoes(self, other: "Patch") -> bool:
        """A change that only moves lines is its own inverse, and undoes nothing."""
        return (
            self.files.keys() == other.files.keys()
            and all(self.lines(n) == _inverted(other.lines(n)) for n in other._smallest_first)
            and not self.equals(other)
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
            most -= len(_lacking(self.lines(name), ((part, name) for part in having[name])))
            if most / self.size < share:
                return False
        return True

    def may_be_made_of(self, parts: Sequence["Patch"]) -> bool:
        """Whether they have every line that its files gain or lose, as a replay's sources must.

        Lines are sought under the same name, and in parts with a file that may have been renamed.
        """
        having = _by_name(parts)
        renamed = [(part, n) for part in parts if self._lacks_a_file(part) for n in part.files]
        for name in sorted(self.files, key=lambda name: len(having.get(name, ()))):
            places = [*((part, name) for part in having.get(name, ())), *renamed]
            if not places or (
                self._needs_lines(name, places) and _lacking(_net(self.lines(name)), places)
            ):
                return False
        return True

    def _lacks_a_file(self, part: "Patch") -> bool:
        return any(len(some) > len(self.files.get(name, ())) for name, some in part.files.items())

    def _needs_lines(self, name: bytes, places: Sequence[Place]) -> bool:
        changes = self.files[name]
        # A file that is moved takes along lines that only the branch has.
        is_edit = all(old and new for _, old, new in changes)
        return is_edit and not any(changes == part.files[other] for part, other in places)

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


def _lacking(lines: Lines, places: Iterable[Place]) -> Lines:
    for part, name in places:
        if not lines:
            break
        lines -= part.lines(name)
    return lines


def _net(lines: Lines) -> Lines:
    """Without those that are both removed and added, as another diff might leave them alone."""
    return lines - _inverted(lines)


def _inverted(lines: Lines) -> Lines:
    return frozenset((b"-" if line[:1] == b"+" else b"+") + line[1:] for line in lines)
