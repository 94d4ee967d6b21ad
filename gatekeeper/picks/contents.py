"""Merges three versions of one file."""

import stat

from pygit2.enums import ObjectType
from pygit2.errors import check_error
from pygit2.ffi import C, ffi

from gatekeeper.picks import referee
from gatekeeper.picks.attributes import Driver
from gatekeeper.picks.histogram import Undecided
from gatekeeper.picks.objects import EMPTY_BLOB, MergedText, Objects, Versions
from gatekeeper.picks.scratch import OURS, THEIRS
from gatekeeper.picks.texts import merge_lines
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
    versions = _texts(objects, base, ours, theirs, driver)
    if versions is None:
        return "both changed a binary file"
    text = _merged(objects, versions)
    if text is None and driver is Driver.UNION:
        text = referee.merge_file(objects, versions, "union").text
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
    marked = _merge_by_libgit2(objects, versions)
    return referee.merge_file(objects, versions) if marked.clean else marked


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


def _merge_by_libgit2(objects: Objects, ids: Versions) -> MergedText:
    # pygit2's own wrapper of this call raises on text that is not UTF-8, and cuts it at a NUL.
    labels = [ffi.new("char[]", label) for label in (b"base", OURS, THEIRS)]
    sides = [ffi.new("git_index_entry *") for _ in ids]
    for side, id, label in zip(sides, ids, labels, strict=True):
        objects.copy_to_scratch(id)
        ffi.buffer(ffi.addressof(side, "id"))[:] = id
        side.mode, side.path = FILE, label
    options = ffi.new("git_merge_file_options *", {"version": 1})
    result = ffi.new("git_merge_file_result *")
    check_error(C.git_merge_file_from_index(result, objects.repository._repo, *sides, options))
    try:
        return MergedText(bool(result.automergeable), ffi.buffer(result.ptr, result.len)[:])
    finally:
        C.git_merge_file_result_free(result)
