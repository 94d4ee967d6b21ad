"""Compares what a commit did with the replay of its sources."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gatekeeper.gate.codes import Code
from gatekeeper.picks import diffs, trees
from gatekeeper.picks.contents import merge_entries
from gatekeeper.picks.history import History
from gatekeeper.picks.merge import Clash, Merged, merge_trees
from gatekeeper.picks.objects import Id, Objects
from gatekeeper.picks.replay import base_tree, replay
from gatekeeper.picks.trees import Entry


@dataclass(frozen=True, slots=True)
class Comparison:
    # Faithful, adapted or altered.
    code: Code
    sources: tuple[str, ...]
    replayed: Merged

    @property
    def is_faithful(self) -> bool:
        return self.code is Code.FAITHFUL


def compare_with_sources(
    history: History, before: Id, after: Id, sources: Sequence[str]
) -> Comparison:
    tree, clashes = before, list[Clash]()
    for source in sources:
        merged = replay(history, tree, source)
        tree = merged.tree
        clashes += merged.clashes
    replayed = Merged(tree, tuple(clashes))
    return Comparison(_judge(history.objects, replayed, after), tuple(sources), replayed)


def compare_merge(history: History, sha: str) -> Comparison:
    """A merge commit, compared with the merge of its parents."""
    first, *others = history.parents(sha)
    tree, clashes = history.tree(first), list[Clash]()
    for other in others:
        # What was merged in is usually the release branch, so it is "our" side.
        base = base_tree(history, first, other)
        merged = merge_trees(history.objects, base, history.tree(other), tree)
        tree = merged.tree
        clashes += merged.clashes
    replayed = Merged(tree, tuple(clashes))
    return Comparison(_judge(history.objects, replayed, history.tree(sha)), (), replayed)


def _judge(objects: Objects, replayed: Merged, actual: Id) -> Code:
    if not replayed.clashes:
        return Code.FAITHFUL if replayed.tree == actual else Code.ALTERED
    by_path = defaultdict(list)
    for clash in replayed.clashes:
        by_path[clash.path].append(clash)
    # Outside the conflicts it must equal the replay, which has our side within them.
    rest = trees.compare(objects, replayed.tree, actual)
    same = {change.path for change in rest} == by_path.keys() and all(
        _same_lines(objects, by_path[change.path], change) for change in rest
    )
    return Code.FAITHFUL if same else Code.ADAPTED


def _same_lines(objects: Objects, clashes: Sequence[Clash], change: trees.Change) -> bool:
    base, wanted = clashes[0].base, clashes[0].theirs
    for clash in clashes[1:]:
        if not (wanted and clash.theirs):
            return False
        merged: Entry | str = merge_entries(objects, clash.base, wanted, clash.theirs)
        if isinstance(merged, str):
            return False
        wanted = merged
    expected = diffs.edited_lines(objects, base, wanted)
    return _unslid(expected) == _unslid(diffs.edited_lines(objects, change.old, change.new))


def _unslid(lines: Iterable[bytes]) -> list[bytes]:
    """Blank lines last: a diff may take the one before a new block or the one after it."""
    return sorted(lines, key=lambda line: line if line in (b"+", b"-") else b"")
