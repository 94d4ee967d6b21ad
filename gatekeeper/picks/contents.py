"""Merges three versions of one file."""

import stat
from typing import Literal

from pygit2.enums import ObjectType

from gatekeeper.picks import referee
from gatekeeper.picks.attributes import Driver
from gatekeeper.picks.conflicts import with_both_sides
from gatekeeper.picks.histogram import Undecided
from gatekeeper.picks.objects import EMPTY_BLOB, MergedText, Objects, Versions
from gatekeeper.picks.texts import merge_lines
from gatekeeper.picks.trees import Entry


def is_binary(data: bytes) -> bool:
    return data.find(b"\0", 0, 8000) >= 0


def merge_entries(
    objects: Objects, base: Entry | None, ours: Entry, theirs: Entry, driver: Driver = Driver.TEXT
) -> Entry | str:
    """The merged file, or why there is none."""
    if ours == base:
        return theirs
    if theirs in (base, ours):
        return ours
    if stat.S_IFMT(ours.mode) != stat.S_IFMT(theirs.mode):
        return "a different type of file on each side"
    base_mode, base_id = base or (0, b"")
    if ours.mode != theirs.mode and base_mode not in (ours.mode, theirs.mode):
        return "a different mode on each side"
    mode = theirs.mode if ours.mode == base_mode else ours.mode
    if ours.id in (base_id, theirs.id) or theirs.id == base_id:
        return Entry(mode, theirs.id if ours.id == base_id else ours.id)
    if not ours.is_regular:
        return "both changed the " + ("link" if stat.S_ISLNK(mode) else "submodule")
    versions = _texts(objects, base, ours, theirs, driver)
    if versions is None:
        return "both changed a binary file"
    text = _merged(objects, versions)
    if text is None and driver is Driver.UNION:
        text = _with_both_sides(objects, versions, "union")
    if text is None:
        return "both changed" if base else "both added"
    return Entry(mode, objects.make(ObjectType.BLOB, text))


def merge_text(
    objects: Objects, base: Entry | None, ours: Entry, theirs: Entry
) -> MergedText | None:
    """With its conflicts marked. None for files that are not merged line by line."""
    if not (versions := _texts(objects, base, ours, theirs, Driver.TEXT)):
        return None
    if (text := _merged(objects, versions)) is not None:
        return MergedText(True, text)
    return MergedText(False, _with_both_sides(objects, versions, "text"))


def _texts(
    objects: Objects, base: Entry | None, ours: Entry, theirs: Entry, driver: Driver
) -> Versions | None:
    if driver is Driver.BINARY or not (ours.is_regular and theirs.is_regular):
        return None
    ids = base.id if base and base.is_regular else EMPTY_BLOB, ours.id, theirs.id
    is_text = ids in objects.merged or not any(is_binary(objects.blob(id)) for id in ids)
    return ids if is_text else None


def _merged(objects: Objects, ids: Versions) -> bytes | None:
    if ids not in objects.merged:
        try:
            objects.merged[ids] = merge_lines(*map(objects.blob, ids))
        except Undecided:
            clean, text = referee.merge_file(objects, ids)
            objects.merged[ids] = text if clean else None
    return objects.merged[ids]


def _with_both_sides(objects: Objects, ids: Versions, driver: Literal["text", "union"]) -> bytes:
    base, ours, theirs = map(objects.blob, ids)
    try:
        return with_both_sides(base, ours, theirs, marked=driver == "text")
    except Undecided:
        return referee.merge_file(objects, ids, driver).text
