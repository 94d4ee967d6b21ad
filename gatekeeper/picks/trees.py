"""Reads, compares and edits trees, opening only the folders that matter.

Trees are handled as bytes: pygit2's TreeBuilder refuses names that are not UTF-8, and its index
costs in proportion to the whole tree.
"""

import bisect
import re
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from pygit2.enums import ObjectType

from gatekeeper.picks.errors import HistoryError
from gatekeeper.picks.objects import EMPTY_TREE, Id, Objects

FOLDER, FILE, EXECUTABLE, SUBMODULE = 0o40000, 0o100644, 0o100755, 0o160000
DEEPEST = 200
MOST_CHANGES = 1_000_000
MOST_REMEMBERED = 10_000
RECORD = re.compile(rb"[0-7]++ [^\0]++\0.{20}", re.DOTALL)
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


def added_or_removed(objects: Objects, old: Id, new: Id) -> list[Change]:
    """As `compare`, but it may leave out files that were only edited."""
    if len(objects.added_or_removed) > MOST_REMEMBERED:
        objects.added_or_removed.clear()
    return sorted(_added_or_removed(objects, b"", old, new), key=itemgetter(0))


def _added_or_removed(objects: Objects, prefix: bytes, old: Id, new: Id) -> list[Change]:
    # Each search for renames compares much the same two trees as the last.
    if (found := objects.added_or_removed.get((prefix, old, new))) is None:
        files, folders = _compare_folder(prefix, objects.tree(old), objects.tree(new), False)
        found = list(files)
        for folder in folders:
            found += _added_or_removed(objects, *folder)
            _check_size(len(found))
        objects.added_or_removed[prefix, old, new] = found
    return found


def _check_size(files: int) -> None:
    if files > MOST_CHANGES:
        raise HistoryError(f"A change has over {MOST_CHANGES:,} files. Split it.")


# A source is compared with its parent once to be recognised, and again to be replayed.
@lru_cache(1024)
def _compare_folder(
    prefix: bytes, old: bytes, new: bytes, with_edits: bool
) -> tuple[list[Change], list[tuple[bytes, Id, Id]]]:
    """The files that differ between two raw trees, and the folders to look into."""
    if prefix.count(b"/") > DEEPEST:
        raise HistoryError(f"Folders are nested over {DEEPEST} deep. Flatten them.")
    olds, news = set(RECORD.findall(old)), set(RECORD.findall(new))
    before = {_name(record): record for record in olds - news}
    after = {_name(record): record for record in news - olds}
    files, folders = [], []
    for name in sorted(before.keys() | after.keys()):
        was, now = before.get(name, b""), after.get(name, b"")
        if was[:6] == now[:6] == b"40000 ":
            folders.append((prefix + name + b"/", was[-20:], now[-20:]))
        elif with_edits or was[:6] != now[:6]:
            (old_file, old_tree), (new_file, new_tree) = _split(_entry(was)), _split(_entry(now))
            if old_tree != new_tree:
                folders.append((prefix + name + b"/", old_tree, new_tree))
            if old_file != new_file:
                files.append(Change(prefix + name, old_file, new_file))
    return files, folders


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
