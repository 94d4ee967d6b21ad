"""Finds renames as git's merge does: equal content, then equal names, then the most alike."""

import re
import stat
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cache, partial
from itertools import accumulate, compress
from operator import attrgetter, itemgetter
from typing import NamedTuple

from gatekeeper.picks.contents import is_binary
from gatekeeper.picks.errors import MissingObject
from gatekeeper.picks.objects import EMPTY_BLOB, Id, Objects
from gatekeeper.picks.trees import Entry, Turnover, folder_of, has_folder, name_of

# The pieces by which git compares files: lines, split every 64 bytes.
CHUNK = re.compile(rb"[^\n]{0,63}+.", re.DOTALL)
ALIKE, ALIKE_BY_NAME = 0.5, 0.75
# Git's scores can be a little higher than these, as its hashes of the chunks collide.
MARGIN = 0.1
RENAME_LIMIT = 7000
SKETCH_BITS = 8192
MOST_WEIGHED = 1000
ID = attrgetter("id")

# How many bytes of a file each distinct chunk makes up, by its hash.
Weights = dict[int, int]


class Renames(NamedTuple):
    # New paths by old ones.
    paths: dict[bytes, bytes]
    # The wanted files that could as well have been paired otherwise.
    in_doubt: set[bytes]


def find_renames(
    objects: Objects, files: Turnover, wanted: Collection[bytes], after: Id
) -> Renames:
    """`after` is the new tree. Only `wanted` old paths are followed through edits."""
    finder = _Finder(objects, files)
    finder.pair_identical(wanted)
    finder.pair_by_name(wanted, after)
    finder.pair_most_alike(wanted)
    return Renames(finder.renames, finder.in_doubt)


class _Finder:
    def __init__(self, objects: Objects, files: Turnover) -> None:
        self.objects = objects
        self.renames: dict[bytes, bytes] = {}
        self.in_doubt: set[bytes] = set()
        self.gone, self.added = _without_empty(files.gone), _without_empty(files.added)

    def pair_identical(self, wanted: Collection[bytes]) -> None:
        ids = set(map(ID, self.gone.values())).intersection(map(ID, self.added.values()))
        gone, added = _by_content(self.gone, ids), _by_content(self.added, ids)
        for content in gone.keys() & added.keys():
            olds, news = gone[content], added[content]
            if len(olds) + len(news) > 2:
                self.in_doubt.update(old for old in olds if old in wanted)
            for old, new in zip(olds, news, strict=False):
                self._pair(old, new)

    def pair_by_name(self, wanted: Collection[bytes], after: Id) -> None:
        olds = sorted(self.gone.keys() & wanted)
        if not olds:
            return
        names = set(map(name_of, olds))
        gone, added = _with_names(self.gone, names), _with_names(self.added, names)
        moved = cache(partial(self._where_folder_went, dict(self.renames), after))
        for old in olds:
            news = added.get(name := name_of(old), [])
            if news and len(gone[name]) + len(news) > 2:
                news = [new for new in news if folder_of(new) == moved(folder_of(old))]
            if news and news[0] in self.added and self._is_alike_enough(old, news[0]):
                self._pair(old, news[0])

    def _where_folder_went(
        self, identical: dict[bytes, bytes], after: Id, folder: bytes
    ) -> bytes | None:
        """Where most of the unchanged files of a folder are, if it is gone."""
        if has_folder(self.objects, after, folder):
            return None
        near = (old for old in identical if old.startswith(folder) and folder_of(old) == folder)
        votes = Counter(folder_of(identical[old]) for old in near)
        most = max(votes.values(), default=0)
        targets = [target for target, count in votes.items() if count == most]
        return targets[0] if len(targets) == 1 else None

    def _is_alike_enough(self, old: bytes, new: bytes) -> bool:
        pair = self.gone[old], self.added[new]
        sizes = list(map(self._size, pair))
        least = ALIKE_BY_NAME * max(sizes)
        return min(sizes) >= least > 0 and _shared(*(self._weigh(e.id) for e in pair)) >= least

    def pair_most_alike(self, wanted: Collection[bytes]) -> None:
        olds = sorted(self.gone.keys() & wanted)
        if not 0 < len(olds) * len(self.added) <= RENAME_LIMIT**2:
            return
        taken_by: dict[bytes, bytes] = {}
        best: dict[bytes, float] = {}
        for negated, new, old in sorted(self._scores(olds)):
            if old in self.gone and new in self.added:
                self._pair(old, new)
                taken_by[new], best[old] = old, -negated
            elif old not in best or _is_a_rival(-negated, best[old], name_of(old) == name_of(new)):
                self.in_doubt |= {old, taken_by.get(new, old)}

    def _scores(self, olds: list[bytes]) -> Iterable[tuple[float, bytes, bytes]]:
        news = sorted((self._size(entry), new, entry.id) for new, entry in self.added.items())
        for old in olds:
            size = self._size(self.gone[old])
            least = bisect_left(news, size * ALIKE, key=itemgetter(0))
            near = news[least : bisect_right(news, size / ALIKE, key=itemgetter(0))]
            if not (size and near):
                continue
            mine = self._weigh(self.gone[old].id)
            sketch, most_shared = _sketch(mine), _most_shared(mine)
            for its_size, new, id in near:
                larger = max(size, its_size)
                is_possible = (
                    most_shared[(sketch & self._sketch_of(id)).bit_count()] >= ALIKE * larger
                )
                if is_possible and (score := _shared(mine, self._weigh(id)) / larger) >= ALIKE:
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

    def _sketch_of(self, id: Id) -> int:
        if (sketch := self.objects.sketches.get(id)) is None:
            sketch = self.objects.sketches[id] = _sketch(map(hash, self._chunks(id)))
        return sketch

    def _weigh(self, id: Id) -> Weights:
        known = self.objects.weights
        if id not in known:
            if len(known) > MOST_WEIGHED:
                known.clear()
            counts = Counter(self._chunks(id))
            known[id] = {hash(chunk): len(chunk) * count for chunk, count in counts.items()}
        return known[id]

    def _chunks(self, id: Id) -> list[bytes]:
        data = self.objects.blob(id)
        has_crlf = b"\r" in data and not is_binary(data)
        return CHUNK.findall(data.replace(b"\r\n", b"\n") if has_crlf else data)


def _is_a_rival(score: float, best: float, has_same_name: bool) -> bool:
    """Whether git might take a file's second choice. It tries a namesake before all others."""
    return score + MARGIN >= (min(best, ALIKE_BY_NAME) if has_same_name else best)


def _having(files: dict[bytes, Entry], ids: set[Id]) -> Iterable[bytes]:
    """Their paths. There are thousands of files, and this runs no Python for each."""
    return compress(files, map(ids.__contains__, map(ID, files.values())))


def _without_empty(files: dict[bytes, Entry]) -> dict[bytes, Entry]:
    kept = files.copy()
    for path in _having(files, {EMPTY_BLOB}):
        del kept[path]
    return kept


def _by_content(files: dict[bytes, Entry], ids: set[Id]) -> dict[tuple[int, Id], list[bytes]]:
    paths = defaultdict(list)
    for path in sorted(_having(files, ids)):
        mode, id = files[path]
        paths[stat.S_IFMT(mode), id].append(path)
    return paths


def _with_names(paths: Iterable[bytes], names: set[bytes]) -> dict[bytes, list[bytes]]:
    found = defaultdict(list)
    for path in sorted(path for path in paths if path.rpartition(b"/")[2] in names):
        found[name_of(path)].append(path)
    return found


def _sketch(hashes: Iterable[int]) -> int:
    """A bit for each chunk. Files that share few bits share few chunks, which is quick to see."""
    digits, one = bytearray(b"0" * SKETCH_BITS), ord("1")
    for value in hashes:
        digits[value % SKETCH_BITS] = one
    return int(digits, 2)


def _most_shared(weights: Weights) -> list[int]:
    """The most bytes that another file can share with it, by the bits that their sketches share."""
    by_bit: dict[int, int] = defaultdict(int)
    for one, weight in weights.items():
        by_bit[one % SKETCH_BITS] += weight
    return list(accumulate(sorted(by_bit.values(), reverse=True), initial=0))


def _shared(one: Weights, other: Weights) -> int:
    both = one.keys() & other.keys()
    return sum(map(min, map(one.__getitem__, both), map(other.__getitem__, both)))
