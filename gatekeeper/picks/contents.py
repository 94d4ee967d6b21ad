"""Merges three versions of one file."""

import stat

from pygit2.enums import MergeFavor, ObjectType
from pygit2.errors import check_error
from pygit2.ffi import C, ffi

from gatekeeper.picks.attributes import Driver
from gatekeeper.picks.objects import EMPTY_BLOB, MergedText, Objects, Versions
from gatekeeper.picks.scratch import OURS, THEIRS
from gatekeeper.picks.trees import FILE, Entry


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
    if driver is Driver.UNION:
        return _merge_blobs(objects, ids, MergeFavor.UNION)
    if known := objects.merged_by_git.get(ids) or objects.merged_by_libgit2.get(ids):
        return known
    if merged := _merge_blobs(objects, ids, MergeFavor.NORMAL):
        objects.merged_by_libgit2[ids] = merged
    return merged


def _merge_blobs(objects: Objects, ids: Versions, favor: MergeFavor) -> MergedText | None:
    # pygit2's own wrapper of this call raises on text that is not UTF-8, and cuts it at a NUL.
    labels = [ffi.new("char[]", label) for label in (b"base", OURS, THEIRS)]
    sides = [ffi.new("git_index_entry *") for _ in ids]
    for side, id, label in zip(sides, ids, labels, strict=True):
        objects.copy_to_scratch(id)
        ffi.buffer(ffi.addressof(side, "id"))[:] = id
        side.mode, side.path = FILE, label
    options = ffi.new("git_merge_file_options *", {"version": 1, "favor": favor})
    result = ffi.new("git_merge_file_result *")
    if error := C.git_merge_file_from_index(result, objects.repository._repo, *sides, options):
        # Reading them here names the one that is missing.
        for id in ids:
            objects.read(id)
        check_error(error)
    try:
        # Only a binary file conflicts without markers.
        if not (result.automergeable or result.len):
            return None
        return MergedText(bool(result.automergeable), ffi.buffer(result.ptr, result.len)[:])
    finally:
        C.git_merge_file_result_free(result)
