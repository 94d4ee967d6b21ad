"""Merges three versions of one file."""

import stat

from pygit2.enums import MergeFavor, ObjectType

from gatekeeper.picks.attributes import Driver
from gatekeeper.picks.lines import merge_lines
from gatekeeper.picks.objects import EMPTY_BLOB, MergedText, Objects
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
    merged = merge_text(objects, base, ours, theirs, driver)
    if merged is None:
        return "both changed a binary file"
    if not merged.clean:
        return "both changed" if base else "both added"
    return Entry(mode, objects.make(ObjectType.BLOB, merged.text))


def merge_text(
    objects: Objects, base: Entry | None, ours: Entry, theirs: Entry, driver: Driver = Driver.TEXT
) -> MergedText | None:
    """None for files that are not merged line by line."""
    if driver is Driver.BINARY or not (ours.is_regular and theirs.is_regular):
        return None
    ids = base.id if base and base.is_regular else EMPTY_BLOB, ours.id, theirs.id
    texts = objects.blob(ids[0]), objects.blob(ours.id), objects.blob(theirs.id)
    if any(map(is_binary, texts)):
        return None
    if driver is Driver.UNION:
        return merge_lines(*texts, MergeFavor.UNION)
    if not (merged := objects.merged_by_git.get(ids) or objects.merged_by_libgit2.get(ids)):
        merged = objects.merged_by_libgit2[ids] = merge_lines(*texts, MergeFavor.NORMAL)
    return merged
