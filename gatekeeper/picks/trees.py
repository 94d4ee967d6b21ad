"""Reads, compares and edits trees, opening only the folders that matter.

Trees are handled as bytes: pygit2's TreeBuilder refuses names that are not UTF-8, and its index
costs in proportion to the whole tree.
"""

import bisect
import re
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pygit2.enums import ObjectType

from gatekeeper.picks.errors import HistoryError
from gatekeeper.picks.objects import EMPTY_TREE, Id, Objects

FOLDER, FILE, EXECUTABLE, SYMLINK, SUBMODULE = 0o40000, 0o100644, 0o100755, 0o120000, 0o160000
DEEPEST = 200
MOST_CHANGES = 1_000_000
RECORD = re.compile(rb"[0-7]+ [^\0]+\0.{20}", re.DOTALL)
RECORDS_THEN_MODE = re.compile(rb"(?:[0-7]+ [^\0]+\0.{20})*+([0-7]+)", re.DOTALL)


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
    return dict(map(_parse, RECORD.findall(objects.tree(tree))))


def child(objects: Objects, tree: Id, name: bytes) -> Entry | None:
    raw = objects.tree(tree)
    span = _locate(raw, name)
    return _parse(raw[span])[1] if span else None


def find(objects: Objects, tree: Id, path: bytes) -> Entry | None:
    entry: Entry | None = Entry(FOLDER, tree)
    for name in path.split(b"/") if path else ():
        if entry is None or entry.mode != FOLDER:
            return None
        entry = child(objects, entry.id, name)
    return entry


def find_file(objects: Objects, tree: Id, path: bytes) -> Entry | None:
    return _as_file(find(objects, tree, path))


def has_folder(objects: Objects, tree: Id, path: bytes) -> bool:
    entry = find(objects, tree, path)
    return entry is not None and entry.mode == FOLDER


def compare(objects: Objects, old: Id, new: Id) -> list[Change]:
    """The files that differ, sorted by path. A rename is a deletion and an addition."""
    changes: list[Change] = []
    pending = [(b"", old, new)] if old != new else []
    while pending:
        prefix, old, new = pending.pop()
        if len(changes) > MOST_CHANGES or prefix.count(b"/") > DEEPEST:
            raise HistoryError(
                f"A change has over {MOST_CHANGES:,} files, or folders over {DEEPEST} deep. "
                "Split it, or flatten its folders."
            )
        olds, news = (set(RECORD.findall(objects.tree(tree))) for tree in (old, new))
        before, after = dict(map(_parse, olds - news)), dict(map(_parse, news - olds))
        for name in before.keys() | after.keys():
            was, now = before.get(name), after.get(name)
            if _as_tree(was) != _as_tree(now):
                pending.append((prefix + name + b"/", _as_tree(was), _as_tree(now)))
            if _as_file(was) != _as_file(now):
                changes.append(Change(prefix + name, _as_file(was), _as_file(now)))
    return sorted(changes)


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
        was = child(objects, tree, name)
        file, folder = files.get(name, _as_file(was)), _as_tree(was)
        if name in folders:
            folder, inside = edit(objects, folder, folders[name])
            left_out += [name + b"/" + path for path in inside]
        if file and folder != EMPTY_TREE:
            added = [name + b"/" + path for path, entry in folders.get(name, {}).items() if entry]
            left_out += added if _as_file(was) else [name]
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
    if span := _locate(raw, name):
        if not record or _sort_key(raw[span]) == _sort_key(record):
            return raw[: span.start] + record + raw[span.stop :]
        raw = raw[: span.start] + raw[span.stop :]
    if not record:
        return raw
    records = RECORD.findall(raw)
    bisect.insort(records, record, key=_sort_key)
    return b"".join(records)


def _locate(raw: bytes, name: bytes) -> slice | None:
    needle = b" %s\0" % name
    at = raw.find(needle)
    while at >= 0:
        # The needle may also end a longer name, or lie in an id.
        if before := RECORDS_THEN_MODE.fullmatch(raw, 0, at):
            return slice(before.start(1), at + len(needle) + 20)
        at = raw.find(needle, at + 1)
    return None


def _parse(record: bytes) -> tuple[bytes, Entry]:
    digits, _, name = record[:-21].partition(b" ")
    mode = int(digits, 8)
    if stat.S_ISREG(mode):
        mode = EXECUTABLE if mode & stat.S_IXUSR else FILE
    return name, Entry(mode, record[-20:])


def _sort_key(record: bytes) -> bytes:
    name, entry = _parse(record)
    return name + b"/" if entry.mode == FOLDER else name


def _as_tree(entry: Entry | None) -> Id:
    return entry.id if entry and entry.mode == FOLDER else EMPTY_TREE


def _as_file(entry: Entry | None) -> Entry | None:
    return entry if entry and entry.mode != FOLDER else None
