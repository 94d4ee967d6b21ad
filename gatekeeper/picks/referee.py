"""Asks the git command about the few merges whose outcome hangs on its own choices.

libgit2 lacks the histogram diff that git merges files with, and only git knows which of several
equally good renames it takes.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from pygit2.enums import ObjectType

from gatekeeper.picks import trees
from gatekeeper.picks.objects import Id, MergedText, Objects, Versions

Result = TypeVar("Result")


def confirmed(objects: Objects, work: Callable[[], Result]) -> Result:
    """Does the work, and again for as long as git would merge one of its files differently."""
    while True:
        objects.merged_by_libgit2.clear()
        result = work()
        ours = objects.merged_by_libgit2
        gits = _merge_files(objects, list(ours)) if ours else []
        pairs = zip(ours.values(), gits, strict=True)
        if all(one == other or not (one.clean or other.clean) for one, other in pairs):
            return result


def _merge_files(objects: Objects, files: Sequence[Versions]) -> list[MergedText]:
    """All in one run of git. Its answers are remembered."""
    names = [b"%09d" % n for n in range(len(files))]
    sides = (
        objects.make(
            ObjectType.TREE, b"".join(map(b"100644 %s\0%s".__mod__, zip(names, ids, strict=True)))
        )
        for ids in zip(*files, strict=True)
    )
    tree, conflicts = _merge(objects, *sides)
    texts = {name: objects.read(file.id) for name, file in trees.entries(objects, tree).items()}
    merged = [MergedText(name not in conflicts, texts[name]) for name in names]
    objects.merged_by_git.update(zip(files, merged, strict=True))
    return merged


def merge_trees(objects: Objects, base: Id, ours: Id, theirs: Id) -> tuple[Id, list[bytes]]:
    """The merged tree, with our side where there is a conflict, and the paths of those."""
    tree, conflicts = _merge(objects, base, ours, theirs)
    edits = {
        path: new for path, _, new in trees.compare(objects, ours, tree) if path not in conflicts
    }
    # What git wrote is in the scratch repository only, so it is made again here.
    for entry in edits.values():
        if entry and entry.is_regular:
            objects.make(ObjectType.BLOB, objects.read(entry.id))
    return trees.edit(objects, ours, edits)[0], conflicts


def _merge(objects: Objects, *sides: Id) -> tuple[Id, list[bytes]]:
    for side in sides:
        for id in trees.made_within(objects, side):
            objects.copy_to_scratch(id)
    return objects.scratch.merge(*sides)
