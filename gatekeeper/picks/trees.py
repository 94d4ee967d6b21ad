"""Reads, compares and edits trees, opening only the folders that matter.

Trees are handled as bytes: pygit2's TreeBuilder refuses names that are not UTF-8, and its index
costs in proportion to the whole tree.
"""

import bisect
import re
import stat
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import compress, count
from operator import itemgetter, ne
from typing import NamedTuple

from pygit2.enums import ObjectType

from gatekeeper.picks.errors import HistoryError
from gatekeeper.picks.objects import EMPTY_TREE, Id, Objects

FOLDER, FILE, EXECUTABLE, SUBMODULE = 0o40000, 0o100644, 0o100755, 0o160000
DEEPEST = 200
MOST_CHANGES = 1_000_000
MOST_REMEMBERED = 10_000
RECORD = re.compile(rb"[0-7]++ [^\0]++\0.{20}", re.DOTALL)
# Splitting at it gives each record's mode and name, and then its id.
ID = re.compile(rb"\0(.{20})", re.DOTALL)
MODE = re.compile(rb"0*[1-7][0-7]*")
RECORDS_THEN_MODE = re.compile(rb"(?:[^\0]++\0.{20})*+([0-7]+)", re.DOTALL)


class Entry(NamedTuple):
    mode: int
    id: Id

    @property
    def is_regular(self) -> bool:
        return stat.S_ISREG(self.mode)


class Change(NamedTuple):
    path: bytes
    old: Entry | None
    new: Entry | None


class Turnover(NamedTuple):
    """The files that only the old tree has, and those that only the new one has, by path."""

    gone: dict[bytes, Entry]
    added: dict[bytes, Entry]

    @classmethod
    def of(cls, changes: Collection[Change]) -> "Turnover":
        return cls(
            {path: old for path, old, new in changes if old and not new},
            {path: new for path, old, new in changes if new and not old},
        )


Edits = Mapping[bytes, Entry | None]


def folder_of(path: bytes) -> bytes:
    return path.rpartition(b"/")[0]


def name_of(path: bytes) -> bytes:
    return path.rpartition(b"/")[2]


def entries(objects: Objects, tree: Id) -> dict[bytes, Entry]:
    records = RECORD.findall(objects.tree(tree))
    return {_name(record): entry for record in records if (entry := _entry(record))}


def child(objects: Objects, tree: Id, name: bytes) -> Entry | None:
    return _locate(objects.tree(tree), name)[1]


def find(objects: Objects, tree: Id, path: bytes) -> Entry | None:
    entry: Entry | None = Entry(FOLDER, tree)
    for name in path.split(b"/") if path else ():
        if entry is None or entry.mode != FOLDER:
            return None
        entry = child(objects, entry.id, name)
    return entry


def find_file(objects: Objects, tree: Id, path: bytes) -> Entry | None:
    return _split(find(objects, tree, path))[0]


def has_folder(objects: Objects, tree: Id, path: bytes) -> bool:
    entry = find(objects, tree, path)
    return entry is not None and entry.mode == FOLDER


def share_an_entry(objects: Objects, one: Id, other: Id) -> bool:
    theirs = objects.tree(other)
    return any(record[0] in theirs for record in RECORD.finditer(objects.tree(one)))


def compare(objects: Objects, old: Id, new: Id) -> list[Change]:
    """The files that differ, sorted by path. A rename is a deletion and an addition."""
    changes: list[Change] = []
    pending = [(b"", old, new)] if old != new else []
    while pending:
        prefix, old, new = pending.pop()
        files, folders = _compare_folder(prefix, objects.tree(old), objects.tree(new), True)
        changes += files
        pending += reversed(folders)
        _check_size(len(changes) + len(pending))
    return sorted(changes, key=itemgetter(0))


def turnover(objects: Objects, old: Id, new: Id) -> Turnover:
    """It is remembered, so it must not be changed."""
    if len(objects.turnovers) > MOST_REMEMBERED:
        objects.turnovers.clear()
    return _turnover(objects, b"", old, new)


def _turnover(objects: Objects, prefix: bytes, old: Id, new: Id) -> Turnover:
    # Each search for renames compares much the same two trees as the last.
    if (found := objects.turnovers.get((prefix, old, new))) is None:
        files, folders = _compare_folder(prefix, objects.tree(old), objects.tree(new), False)
        gone, added = found = Turnover.of(files) if files else Turnover({}, {})
        for folder in folders:
            inside = _turnover(objects, *folder)
            gone |= inside.gone
            added |= inside.added
            _check_size(len(gone) + len(added))
        objects.turnovers[prefix, old, new] = found
    return found


def _check_size(files: int) -> None:
    if files > MOST_CHANGES:
        raise HistoryError(f"A change has over {MOST_CHANGES:,} files. Split it.")


def _compare_folder(
    prefix: bytes, old: bytes, new: bytes, with_edits: bool
) -> tuple[list[Change], list[tuple[bytes, Id, Id]]]:
    """The files that differ between two raw trees, and the folders to look into."""
    if prefix.count(b"/") > DEEPEST:
        raise HistoryError(f"Folders are nested over {DEEPEST} deep. Flatten them.")
    files, folders = [], []
    for name, (old_mode, old_id), (new_mode, new_id) in _differing(old, new):
        if old_mode == new_mode == FOLDER:
            folders.append((prefix + name + b"/", old_id, new_id))
        elif with_edits or old_mode != new_mode:
            old_file, old_tree = _sides(old_mode, old_id)
            new_file, new_tree = _sides(new_mode, new_id)
            if old_tree != new_tree:
                folders.append((prefix + name + b"/", old_tree, new_tree))
            if old_file != new_file:
                files.append(Change(prefix + name, old_file, new_file))
    return files, folders


def _differing(old: bytes, new: bytes) -> Iterator[tuple[bytes, tuple[int, Id], tuple[int, Id]]]:
    """Each name whose record differs, with its mode and id on each side. A mode of 0 is none."""
    olds, news = ID.split(old), ID.split(new)
    heads, old_ids, new_ids = olds[::2], olds[1::2], news[1::2]
    # Mostly the names and modes are the same, and the ids can be compared side by side.
    if heads == news[::2]:
        for n in compress(count(), map(ne, old_ids, new_ids)):
            digits, _, name = heads[n].partition(b" ")
            yield name, (mode := _mode(digits), old_ids[n]), (mode, new_ids[n])
        return
    was, now = set(zip(heads, old_ids, strict=False)), set(zip(news[::2], new_ids, strict=False))
    before, after = _by_name(was - now), _by_name(now - was)
    for name in sorted(before.keys() | after.keys()):
        yield name, before.get(name, (0, b"")), after.get(name, (0, b""))


def _by_name(records: Iterable[tuple[bytes, Id]]) -> dict[bytes, tuple[int, Id]]:
    parts = ((head.partition(b" "), id) for head, id in records)
    return {name: (_mode(digits), id) for (digits, _, name), id in parts}


def _sides(mode: int, id: Id) -> tuple[Entry | None, Id]:
    return (None, id) if mode == FOLDER else (Entry(mode, id) if mode else None, EMPTY_TREE)


def edit(objects: Objects, tree: Id, edits: Edits) -> tuple[Id, list[bytes]]:
    """The tree with files set or removed, and the paths left out as a file and a folder collide."""
    files: dict[bytes, Entry | None] = {}
    folders: dict[bytes, dict[bytes, Entry | None]] = defaultdict(dict)
    for path, entry in edits.items():
        name, slash, rest = path.partition(b"/")
        if slash:
            folders[name][rest] = entry
        else:
            files[name] = entry
    raw, left_out = objects.tree(tree), []
    for name in files.keys() | folders.keys():
        old_file, folder = _split(child(objects, tree, name))
        file = files.get(name, old_file)
        if name in folders:
            folder, inside = edit(objects, folder, folders[name])
            left_out += [name + b"/" + path for path in inside]
        if file and folder != EMPTY_TREE:
            added = [name + b"/" + path for path, entry in folders.get(name, {}).items() if entry]
            left_out += added if old_file else [name]
        else:
            raw = _put(raw, name, file or (Entry(FOLDER, folder) if folder != EMPTY_TREE else None))
    return objects.make(ObjectType.TREE, raw), left_out


def made_within(objects: Objects, tree: Id) -> Iterator[Id]:
    """The tree and what it holds, as far as they are in memory only."""
    if objects.was_made(tree):
        for entry in entries(objects, tree).values():
            if entry.mode == FOLDER:
                yield from made_within(objects, entry.id)
            elif objects.was_made(entry.id):
                yield entry.id
        yield tree


def _put(raw: bytes, name: bytes, entry: Entry | None) -> bytes:
    record = b"%o %s\0%s" % (entry.mode, name, entry.id) if entry else b""
    span, old = _locate(raw, name)
    if not entry or (old and (old.mode == FOLDER) == (entry.mode == FOLDER)):
        return raw[: span.start] + record + raw[span.stop :]
    records = RECORD.findall(raw[: span.start] + raw[span.stop :])
    bisect.insort(records, record, key=_sort_key)
    return b"".join(records)


# One merge looks up the same folders for each file, for its attributes, and to write it.
@lru_cache(1024)
def _locate(raw: bytes, name: bytes) -> tuple[slice, Entry | None]:
    needle = b" %s\0" % name
    at = raw.find(needle)
    while at >= 0:
        # The needle may also end a longer name, or lie in an id.
        if before := RECORDS_THEN_MODE.fullmatch(raw, 0, at):
            span = slice(before.start(1), at + len(needle) + 20)
            return span, _entry(raw[span])
        at = raw.find(needle, at + 1)
    return slice(0, 0), None


def _entry(record: bytes) -> Entry | None:
    return Entry(_mode(record[: record.index(b" ")]), record[-20:]) if record else None


@lru_cache(32)
def _mode(digits: bytes) -> int:
    if not MODE.fullmatch(digits):
        raise HistoryError("A tree is malformed. Check the repository with `git fsck`.")
    mode = int(digits, 8)
    if stat.S_ISREG(mode):
        return EXECUTABLE if mode & stat.S_IXUSR else FILE
    return mode


def _name(record: bytes) -> bytes:
    return record[record.index(b" ") + 1 : -21]


def _sort_key(record: bytes) -> bytes:
    return _name(record) + b"/" if record.lstrip(b"0").startswith(b"4") else _name(record)


def _split(entry: Entry | None) -> tuple[Entry | None, Id]:
    """As a file and as a folder, of which at most one is there."""
    return (None, entry.id) if entry and entry.mode == FOLDER else (entry, EMPTY_TREE)
