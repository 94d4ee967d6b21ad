"""The three-way merge of trees, by the rules of git's own.

It starts from what `theirs` changed, so its cost follows the size of the pick and not that of the
tree. libgit2 merges the files. Its merge of whole trees is not used: that knows nothing of renamed
folders, and calls several of git's conflicts clean.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from gatekeeper.picks import referee, trees
from gatekeeper.picks.attributes import merge_driver
from gatekeeper.picks.contents import merge_entries
from gatekeeper.picks.objects import EMPTY_TREE, Id, Objects
from gatekeeper.picks.renames import find_renames
from gatekeeper.picks.trees import Change, Entry, Turnover, folder_of, name_of


@dataclass(frozen=True, slots=True)
class Clash:
    """A conflict, with the three versions of its file."""

    path: bytes
    reason: str
    base: Entry | None
    ours: Entry | None
    theirs: Entry | None
    # The file's path in the base.
    origin: bytes


@dataclass(frozen=True, slots=True)
class Merged:
    # Where there is a clash, it holds our side.
    tree: Id
    clashes: tuple[Clash, ...] = ()


def merge_trees(
    objects: Objects, base: Id, ours: Id, theirs: Id, changes: Iterable[Change] | None = None
) -> Merged:
    """`changes` are those from `base` to `theirs`, if they are known."""
    if base == ours:
        return Merged(theirs)
    changes = trees.compare(objects, base, theirs) if changes is None else changes
    merge = _Merge(objects, base, ours, theirs, changes)
    merged = merge.run()
    if not merge.in_doubt or any(map(merge.is_certain, merged.clashes)):
        return merged
    tree, paths = referee.merge_trees(objects, base, ours, theirs)
    if not paths or not merged.clashes:
        reason = "renamed, and changed on the other side"
        return Merged(tree, tuple(Clash(path, reason, None, None, None, path) for path in paths))
    return merged


class _Merge:
    def __init__(
        self, objects: Objects, base: Id, ours: Id, theirs: Id, changes: Iterable[Change]
    ) -> None:
        self.objects, self.base, self.ours, self.theirs = objects, base, ours, theirs
        self.changes = {change.path: change for change in changes}
        self.mine = {path: trees.find_file(objects, ours, path) for path in self.changes}
        self.edits: dict[bytes, Entry | None] = {}
        self.clashes: dict[bytes, Clash] = {}
        # Files of the base that git may follow to another path.
        self.in_doubt: set[bytes] = set()
        # Additions that a rename accounts for.
        self.arrived: set[bytes] = set()

    def run(self) -> Merged:
        our_renames, their_renames = self._our_renames(), self._their_renames()
        for path, old, new in self.changes.values():
            if old and (path in our_renames or path in their_renames):
                self._merge_renamed(path, old, our_renames.get(path), their_renames.get(path))
            elif old:
                self._merge(path, old, self.mine[path], new, path)
        for path, old, new in self.changes.values():
            if not old and path not in self.arrived and path not in self.clashes:
                self._merge(path, None, self.edits.get(path, self.mine[path]), new, path)
        if not self.edits:
            return Merged(self.ours, self._sorted_clashes())
        tree, left_out = trees.edit(self.objects, self.ours, self.edits)
        for path in left_out:
            reason = "a file on one side and a folder on the other"
            self._clash(Clash(path, reason, None, None, self.edits[path], path))
        return Merged(tree, self._sorted_clashes())

    def is_certain(self, clash: Clash) -> bool:
        """Whether the file conflicts however the doubtful renames fall."""
        return (
            bool(clash.base and clash.ours and clash.theirs) and clash.origin not in self.in_doubt
        )

    def _sorted_clashes(self) -> tuple[Clash, ...]:
        return tuple(self.clashes[path] for path in sorted(self.clashes))

    def _clash(self, clash: Clash) -> None:
        self.clashes.setdefault(clash.path, clash)

    def _merge(
        self, path: bytes, base: Entry | None, ours: Entry | None, theirs: Entry | None, old: bytes
    ) -> None:
        merged: Entry | str | None
        if ours in (base, theirs) or theirs == base:
            merged = theirs if ours == base else ours
        elif ours and theirs:
            driver = merge_driver(self.objects, self.ours, path)
            merged = merge_entries(self.objects, base, ours, theirs, driver)
        else:
            merged = "changed on the branch, deleted here" if ours else "not on the branch"
        if isinstance(merged, str):
            self._clash(Clash(path, merged, base, ours, theirs, old))
        self.edits[path] = ours if isinstance(merged, str) else merged

    def _merge_renamed(
        self, old: bytes, base: Entry, our_path: bytes | None, their_path: bytes | None
    ) -> None:
        ours = trees.find_file(self.objects, self.ours, our_path or old)
        theirs = self.changes[their_path or old].new
        path = their_path or our_path or old
        if their_path:
            self.arrived.add(their_path)
        if not ours or not theirs:
            reason = "renamed on one side and deleted on the other"
        elif our_path and their_path and our_path != their_path:
            reason = "renamed differently on each side"
        elif ours.is_regular != theirs.is_regular:
            reason = "renamed on one side, and of another type on the other"
        else:
            # Where it lands on a file that the other side added, git has rules of its own.
            if not their_path and path in self.changes:
                self.in_doubt.add(old)
            self.edits[old] = None
            self._merge(path, base, ours, theirs, old)
            if not our_path and self.mine[path] and path not in self.clashes:
                self._merge(path, None, self.mine[path], self.edits[path], old)
            return
        self._clash(Clash(path, reason, base, ours, theirs, old))

    def _our_renames(self) -> dict[bytes, bytes]:
        changes = self.changes.values()
        wanted = {path for path, old, _ in changes if old and not self.mine[path]}
        added = [change for change in changes if not change.old and not self.mine[change.path]]
        folders = self._removed_folders(added, self.ours)
        if not wanted and not folders:
            return {}
        turnover = trees.turnover(self.objects, self.base, self.ours)
        renames = self._find_renames(turnover, wanted, folders, self.ours)
        for change, path in _displaced(added, folders, renames):
            self.arrived.add(change.path)
            reason = "added in a folder that the branch has renamed"
            self._clash(Clash(path, reason, None, None, change.new, change.path))
        return renames

    def _their_renames(self) -> dict[bytes, bytes]:
        changes = self.changes.values()
        deleted = [change for change in changes if not change.new]
        if not deleted or all(change.old for change in changes):
            return {}
        wanted = {path for path, old, _ in deleted if self.mine[path] != old}
        added = self._our_additions(self._removed_folders(deleted, self.theirs))
        folders = self._removed_folders(added, self.theirs)
        if not wanted and not folders:
            return {}
        renames = self._find_renames(Turnover.of(changes), wanted, folders, self.theirs)
        for change, path in _displaced(added, folders, renames):
            reason = "added on the branch, in a folder that is renamed here"
            self._clash(Clash(path, reason, None, change.new, None, change.path))
        return renames

    def _find_renames(
        self, turnover: Turnover, files: set[bytes], folders: set[bytes], side: Id
    ) -> dict[bytes, bytes]:
        """Where these files went, and those of these folders."""
        prefixes = tuple(folder + b"/" for folder in folders)
        inside = {path for path in turnover.gone if path.startswith(prefixes)} if folders else ()
        renames = find_renames(self.objects, turnover, files.union(inside), side)
        self.in_doubt |= renames.in_doubt
        return renames.paths

    def _removed_folders(self, changes: list[Change], side: Id) -> set[bytes]:
        """The folders of these files that the base has, and `side` does not."""
        return {
            folder
            for folder in {folder_of(change.path) for change in changes}
            if not trees.has_folder(self.objects, side, folder)
            and trees.has_folder(self.objects, self.base, folder)
        }

    def _our_additions(self, folders: set[bytes]) -> list[Change]:
        parents = {parent for folder in folders for parent in _with_parents(folder)}
        added = []
        for folder in parents:
            if trees.has_folder(self.objects, self.theirs, folder):
                continue
            before, after = (self._files_in(tree, folder) for tree in (self.base, self.ours))
            added += [Change(folder + b"/" + n, None, after[n]) for n in after.keys() - before]
        return added

    def _files_in(self, tree: Id, folder: bytes) -> dict[bytes, Entry]:
        found = trees.find(self.objects, tree, folder)
        inside = found.id if found and found.mode == trees.FOLDER else EMPTY_TREE
        listed = trees.entries(self.objects, inside)
        return {name: entry for name, entry in listed.items() if entry.mode != trees.FOLDER}


def _displaced(
    added: list[Change], folders: set[bytes], renames: dict[bytes, bytes]
) -> list[tuple[Change, bytes]]:
    """Files added in a folder that the other side renamed, each with its likely new path."""
    moves = _folder_moves(renames) if folders else {}
    displaced = []
    for change in added:
        parents = _with_parents(folder_of(change.path))
        if folder := next((f for f in parents if f in folders and f in moves), None):
            target = moves[folder].most_common(1)[0][0]
            displaced.append((change, (target + change.path[len(folder) :]).lstrip(b"/")))
    return displaced


def _with_parents(folder: bytes) -> list[bytes]:
    names = folder.split(b"/") if folder else []
    return [b"/".join(names[:depth]) for depth in range(len(names), 0, -1)]


def _folder_moves(renames: dict[bytes, bytes]) -> dict[bytes, Counter[bytes]]:
    """Where each folder's files went. a/x/f to b/x/f speaks for a to b as well."""
    moves: dict[bytes, Counter[bytes]] = {}
    for old, new in renames.items():
        while old := folder_of(old):
            new = folder_of(new)
            moves.setdefault(old, Counter())[new] += 1
            if not new or name_of(old) != name_of(new):
                break
    return moves
