"""Finds renames as git's merge does: equal content, then equal names, then the most alike."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from gatekeeper.picks.contents import is_binary
from gatekeeper.picks.errors import MissingObject
from gatekeeper.picks.objects import EMPTY_BLOB, Id, Objects
from gatekeeper.picks.trees import FILE, Change, Entry, name_of

# The pieces by which git compares files: lines, split every 64 bytes.
CHUNK = re.compile(rb"[^\n]{0,63}\n|[^\n]{64}")
ALIKE, ALIKE_BY_NAME = 0.5, 0.75
RENAME_LIMIT = 7000

Weights = dict[bytes, int]


class Renames(NamedTuple):
    # New paths by old ones.
    paths: dict[bytes, bytes]
    # Whether a wanted file could as well have been paired otherwise.
    in_doubt: bool


def find_renames(objects: Objects, changes: Iterable[Change], wanted: Collection[bytes]) -> Renames:
    """Only the `wanted` old paths are followed through an edit."""
    finder = _Finder(objects, changes)
    finder.pair_identical(wanted)
    finder.pair_by_name(wanted)
    finder.pair_most_alike(wanted)
    return Renames(finder.renames, finder.in_doubt)


class _Finder:
    def __init__(self, objects: Objects, changes: Iterable[Change]) -> None:
        self.objects = objects
        self.renames: dict[bytes, bytes] = {}
        self.in_doubt = False
        self.gone: dict[bytes, Entry] = {}
        self.added: dict[bytes, Entry] = {}
        for path, old, new in changes:
            if old and not new and old.id != EMPTY_BLOB:
                self.gone[path] = old
            if new and not old and new.id != EMPTY_BLOB:
                self.added[path] = new

    def pair_identical(self, wanted: Collection[bytes]) -> None:
        gone, added = _by_content(self.gone), _by_content(self.added)
        for content in gone.keys() & added.keys():
            olds, news = gone[content], added[content]
            if len(olds) + len(news) > 2 and any(old in wanted for old in olds):
                self.in_doubt = True
            for old, new in zip(olds, news, strict=False):
                self._pair(old, new)

    def pair_by_name(self, wanted: Collection[bytes]) -> None:
        olds, news = _by_unique_name(self.gone), _by_unique_name(self.added)
        for old in wanted:
            if olds.get(name_of(old)) == old and (new := news.get(name_of(old))):
                sizes = self._size(self.gone[old]), self._size(self.added[new])
                if _may_be_alike(*sizes):
                    pair = self._weigh(self.gone[old].id), self._weigh(self.added[new].id)
                    if _shared(*pair) >= ALIKE_BY_NAME * max(sizes):
                        self._pair(old, new)

    def pair_most_alike(self, wanted: Collection[bytes]) -> None:
        olds = [path for path in self.gone if path in wanted]
        if not 0 < len(olds) * len(self.added) <= RENAME_LIMIT**2:
            return
        for _, new, old in sorted(self._scores(olds)):
            if old in self.gone and new in self.added:
                self._pair(old, new)
            else:
                self.in_doubt = True

    def _scores(self, olds: list[bytes]) -> Iterable[tuple[float, bytes, bytes]]:
        sizes = {old: size for old in olds if (size := self._size(self.gone[old]))}
        weights = {old: self._weigh(self.gone[old].id) for old in sizes}
        every_chunk = set().union(*weights.values())
        for new, entry in self.added.items():
            size = self._size(entry)
            near = [old for old in sizes if _may_be_alike(sizes[old], size)]
            chunks = self._chunks(entry.id) if near else []
            if sum(map(len, filter(every_chunk.__contains__, chunks))) < ALIKE * size:
                continue
            mine = _weights(chunks)
            for old in near:
                if (score := _shared(weights[old], mine) / max(sizes[old], size)) >= ALIKE:
                    yield -score, new, old

    def _pair(self, old: bytes, new: bytes) -> None:
        self.renames[old] = new
        del self.gone[old], self.added[new]

    def _size(self, entry: Entry) -> int:
        """Zero for what can't be compared. Passing over a file can only leave a conflict."""
        try:
            return self.objects.size(entry.id) if entry.is_regular else 0
        except MissingObject:
            return 0

    def _chunks(self, id: Id) -> list[bytes]:
        data = self.objects.read(id)
        return CHUNK.findall(data if is_binary(data) else data.replace(b"\r\n", b"\n"))

    def _weigh(self, id: Id) -> Weights:
        return _weights(self._chunks(id))


def _by_content(files: dict[bytes, Entry]) -> dict[Entry, list[bytes]]:
    paths = defaultdict(list)
    for path, entry in files.items():
        paths[Entry(FILE, entry.id) if entry.is_regular else entry].append(path)
    return paths


def _by_unique_name(paths: Collection[bytes]) -> dict[bytes, bytes]:
    counts = Counter(map(name_of, paths))
    return {name_of(path): path for path in paths if counts[name_of(path)] == 1}


def _may_be_alike(size: int, other: int) -> bool:
    return 0 < ALIKE * max(size, other) <= min(size, other)


def _weights(chunks: list[bytes]) -> Weights:
    return {chunk: count * len(chunk) for chunk, count in Counter(chunks).items()}


def _shared(one: Weights, other: Weights) -> int:
    both = one.keys() & other.keys()
    return sum(map(min, map(one.__getitem__, both), map(other.__getitem__, both)))
