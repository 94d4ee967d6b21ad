"""Compares what a commit did with the replay of its sources."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from gatekeeper.gate.codes import Code
from gatekeeper.picks import diffs, trees
from gatekeeper.picks.attributes import merge_driver
from gatekeeper.picks.contents import merge_entries, merge_text
from gatekeeper.picks.history import History
from gatekeeper.picks.merge import Clash, Merged, merge_trees
from gatekeeper.picks.objects import Id, Objects
from gatekeeper.picks.replay import MARKED, base_tree, replay
from gatekeeper.picks.trees import Entry


@dataclass(frozen=True, slots=True)
class Comparison:
    # Faithful, adapted or altered.
    code: Code
    sources: tuple[str, ...]
    # The code may be plain without the whole replay, which then waits until it is to be shown.
    replayed: Callable[[], Merged]

    @property
    def is_faithful(self) -> bool:
        return self.code is Code.FAITHFUL


def compare_with_sources(
    history: History, before: Id, after: Id, sources: Sequence[str]
) -> Comparison:
    if _is_plainly_adapted(history, before, after, sources):
        later = partial(_replay_all, history, before, sources)
        return Comparison(Code.ADAPTED, tuple(sources), later)
    replayed = _replay_all(history, before, sources)
    return Comparison(_judge(history.objects, replayed, after), tuple(sources), lambda: replayed)


def _replay_all(history: History, tree: Id, sources: Sequence[str]) -> Merged:
    clashes = list[Clash]()
    for source in sources:
        merged = replay(history, tree, source)
        tree = merged.tree
        clashes += merged.clashes
    return Merged(tree, tuple(clashes))


def _is_plainly_adapted(history: History, before: Id, after: Id, sources: Sequence[str]) -> bool:
    """Whether files that no rename can touch already show both a conflict and an edit."""
    objects, conflicts, differs = history.objects, False, False
    for path, file, edits in _edits_in_place(history, before, sources):
        driver, clashes = merge_driver(objects, before, path), []
        for old, new in edits:
            if isinstance(merged := merge_entries(objects, old, file, new, driver), str):
                clashes.append(Clash(path, merged, old, file, new, path))
            else:
                file = merged
        change = trees.Change(path, file, trees.find_file(objects, after, path))
        if clashes:
            conflicts = True
            differs = differs or file == change.new or not _same_lines(objects, clashes, change)
        else:
            differs |= file != change.new
        if conflicts and differs:
            return True
    return False


def _edits_in_place(
    history: History, tree: Id, sources: Sequence[str]
) -> Iterator[tuple[bytes, Entry, list[tuple[Entry, Entry]]]]:
    """The files that the tree and every source have at one path, with the sources' edits."""
    objects, edits = history.objects, defaultdict(list)
    changes = [change for source in sources for change in history.changes(source)]
    unsettled = {path for path, old, new in changes if not (old and new)}
    for path, old, new in changes:
        if old and new and path not in unsettled:
            edits[path].append((old, new))
    files = {path: file for path in edits if (file := trees.find_file(objects, tree, path))}
    # One source that needs no search for renames is as quickly replayed whole.
    if len(sources) == 1 and len(files) == len(changes):
        return
    if any(trees.name_of(change.path) == b".gitattributes" for change in changes):
        return
    bases = [history.tree_before(source) for source in sources]
    for path, file in files.items():
        if len(edits[path]) == len(bases) or all(trees.find_file(objects, b, path) for b in bases):
            yield path, file, edits[path]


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
    return Comparison(_judge(history.objects, replayed, history.tree(sha)), (), lambda: replayed)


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
    if _unslid(expected) != _unslid(diffs.edited_lines(objects, change.old, change.new)):
        return False
    # The same lines in another function are another change, unless the code has moved there.
    return _keeps_to_conflicts(objects, base, wanted, change) or (
        diffs.places(objects, base, wanted) == diffs.places(objects, change.old, change.new)
    )


def _keeps_to_conflicts(
    objects: Objects, base: Entry | None, wanted: Entry | None, change: trees.Change
) -> bool:
    """Whether the file equals the merge everywhere but between the conflict markers."""
    merged = change.old and wanted and merge_text(objects, base, change.old, wanted)
    if not (merged and change.new):
        return True
    text, (first, *others) = objects.blob(change.new.id), MARKED.split(merged.text)
    if not others:
        return text == first
    *middle, last = others
    at, end = len(first), len(text) - len(last)
    for part in middle:
        if (found := text.find(part, at, end)) < 0:
            return False
        at = found + len(part)
    return at <= end and text.startswith(first) and text.endswith(last)


def _unslid(lines: Iterable[bytes]) -> list[bytes]:
    """Blank lines last: a diff may take the one before a new block or the one after it."""
    return sorted(lines, key=lambda line: line if line in (b"+", b"-") else b"")
