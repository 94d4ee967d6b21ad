"""What a change does to lines: to show it, to recognise it, and to tell it from another."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pygit2
from pygit2.enums import DiffOption

from gatekeeper.picks.contents import is_binary
from gatekeeper.picks.ends import without_common_ends
from gatekeeper.picks.objects import Objects
from gatekeeper.picks.text import capped
from gatekeeper.picks.trees import FILE, SUBMODULE, Change, Entry

LONGEST_DIFFERENCE = 200_000
MOST_REMEMBERED = 4096
HUNK_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*\n", re.MULTILINE)
EDITED_LINE = re.compile(rb"^[-+].*(?:\n\\)?", re.MULTILINE)
# A row of equals signs alone also underlines headings.
MARKER = re.compile(rb"\n((?:<{7}|>{7})(?: .*|\r?$))", re.MULTILINE)
UNPRINTABLE = re.compile(rb"[\x00-\x1f\x7f]")
OPTIONS = DiffOption.FORCE_TEXT | DiffOption.INDENT_HEURISTIC


class Hunk(NamedTuple):
    """Lines from `old_start` up to `old_end`, counted from zero, became the new ones."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def hunks(objects: Objects, old: Entry | None, new: Entry | None) -> list[Hunk]:
    found = []
    for numbers in HUNK_HEADER.findall(_patch(_text(objects, old), _text(objects, new), context=0)):
        old_at, old_count, new_at, new_count = (int(number or 1) for number in numbers)
        old_at, new_at = old_at - bool(old_count), new_at - bool(new_count)
        found.append(Hunk(old_at, old_at + old_count, new_at, new_at + new_count))
    return found


def edited_lines(objects: Objects, old: Entry | None, new: Entry | None) -> list[bytes]:
    """Each removed or added line, in order, after its sign. A mode or a binary file is a line."""
    known = objects.edited_lines
    if (old, new) not in known:
        if len(known) > MOST_REMEMBERED:
            known.clear()
        known[old, new] = _edited_lines(objects, old, new)
    return known[old, new]


def _edited_lines(objects: Objects, old: Entry | None, new: Entry | None) -> list[bytes]:
    before, after = without_common_ends(_text(objects, old), _text(objects, new))
    if before and after:
        patch = _patch(before, after, context=0)
    else:
        patch = _whole(b"-", before) + _whole(b"+", after)
    lines: list[bytes] = EDITED_LINE.findall(patch)
    if old and new and old.mode == new.mode:
        return lines
    sides = (b"-", old), (b"+", new)
    return [b"%s\0mode %o" % (sign, side.mode) for sign, side in sides if side] + lines


def places(objects: Objects, old: Entry | None, new: Entry | None) -> list[list[bytes]]:
    """Where each edit is: at the lines it removes, if those occur once, or amid its neighbours."""
    lines, found = _text(objects, old).split(b"\n"), []
    counts = Counter(lines)
    for start, end, _, _ in hunks(objects, old, new):
        removed = [line for line in lines[start:end] if line]
        is_telling = any(counts[line] == 1 for line in removed)
        found.append(removed if is_telling else lines[max(0, start - 3) : end + 3])
    return found


def unified(objects: Objects, changes: Iterable[Change]) -> str:
    return capped((_file_patch(objects, change) for change in changes), LONGEST_DIFFERENCE)


def change_id(objects: Objects, changes: Iterable[Change], sources: Iterable[str]) -> str:
    """A digest of every changed line and its neighbours, but not of their line numbers."""
    digest = hashlib.sha256(" ".join(sources).encode())
    for change in changes:
        patch = HUNK_HEADER.sub(b"@@\n", _file_patch(objects, change))
        digest.update(b"\0%s\0%d\0%s" % (change.path, len(patch), patch))
    return digest.hexdigest()


def added_markers(objects: Objects, old: Entry | None, new: Entry | None) -> Counter[bytes]:
    """The lines that open or close a conflict, and that the old file did not have."""
    markers = _markers(objects, new)
    return markers - _markers(objects, old) if markers else markers


def _markers(objects: Objects, entry: Entry | None) -> Counter[bytes]:
    data = objects.blob(entry.id) if entry and entry.is_regular else b""
    may_have_some = (b"<<<<<<<" in data or b">>>>>>>" in data) and not is_binary(data)
    return Counter(MARKER.findall(b"\n" + data) if may_have_some else ())


def _file_patch(objects: Objects, change: Change) -> bytes:
    path = UNPRINTABLE.sub(lambda found: b"\\x%02x" % found[0][0], change.path)
    patch = _patch(_text(objects, change.old), _text(objects, change.new), context=3)
    return b"".join(_header(path, change.old, change.new)) + patch


def _header(path: bytes, old: Entry | None, new: Entry | None) -> Iterator[bytes]:
    yield b"diff --git a/%s b/%s\n" % (path, path)
    if old and new and old.mode != new.mode:
        yield b"old mode %o\nnew mode %o\n" % (old.mode, new.mode)
    elif not (old and new):
        yield b"%s file mode %o\n" % (b"new" if new else b"deleted", (new or old or [FILE])[0])
    yield b"--- a/%s\n" % path if old else b"--- /dev/null\n"
    yield b"+++ b/%s\n" % path if new else b"+++ /dev/null\n"


def _patch(old: bytes, new: bytes, context: int) -> bytes:
    """The hunks of a unified diff."""
    patch = pygit2.Patch.create_from(old, new, flag=OPTIONS, context_lines=context).data
    start = patch.find(b"\n@@ ")
    return patch[start + 1 :] if start >= 0 else b""


def _whole(sign: bytes, text: bytes) -> bytes:
    """The lines of the patch that adds or removes all of a text."""
    lines = sign + text.replace(b"\n", b"\n" + sign)
    return lines[:-1] if text[-1:] in b"\n" else lines + b"\n\\"


def _text(objects: Objects, entry: Entry | None) -> bytes:
    if entry is None:
        return b""
    if entry.mode == SUBMODULE:
        return b"Subproject commit %s\n" % entry.id.hex().encode()
    data = objects.blob(entry.id)
    if is_binary(data):
        return b"Binary file of %d bytes, %s\n" % (len(data), entry.id.hex().encode())
    return data
