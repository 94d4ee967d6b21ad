"""Asks the git command about the few merges whose outcome hangs on its own choices.

Only git knows which of several equally good renames it takes, and how it lines up files that have
no rare line in common.
"""

from typing import Literal

from pygit2.enums import ObjectType

from gatekeeper.picks import trees
from gatekeeper.picks.objects import Id, MergedText, Objects, Versions


def merge_file(
    objects: Objects, versions: Versions, driver: Literal["text", "union"] = "text"
) -> MergedText:
    # Before 2.44, `git merge-file` can't use the diff that merges of trees do.
    sides = (objects.make(ObjectType.TREE, b"100644 file\0" + id) for id in versions)
    tree, conflicts = _merge(objects, *sides, driver=driver)
    return MergedText(not conflicts, objects.read(trees.entries(objects, tree)[b"file"].id))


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


def _merge(objects: Objects, *sides: Id, driver: str = "text") -> tuple[Id, list[bytes]]:
    for side in sides:
        for id in trees.made_within(objects, side):
            objects.copy_to_scratch(id)
    return objects.scratch.merge(*sides, driver=driver)
