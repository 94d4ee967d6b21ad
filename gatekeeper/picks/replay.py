"""Applies commits to trees, in memory, and describes what conflicts."""

import re
from collections.abc import Sequence

from pygit2.enums import ObjectType

from gatekeeper.gate.commits import Conflict
from gatekeeper.picks import trees
from gatekeeper.picks.contents import merge_text
from gatekeeper.picks.errors import HistoryError
from gatekeeper.picks.history import History
from gatekeeper.picks.merge import Clash, Merged, merge_trees
from gatekeeper.picks.objects import EMPTY_TREE, Id, Objects
from gatekeeper.picks.scratch import OURS, THEIRS
from gatekeeper.picks.text import capped, to_text

LONGEST_HUNK = 4000
MOST_HUNKS = 10
MOST_FILES_WITH_HUNKS = 50
MARKED = re.compile(rb"^<{7} %s\r?$.*?^>{7} %s\r?\n" % (OURS, THEIRS), re.MULTILINE | re.DOTALL)


def replay(history: History, onto: Id, sha: str) -> Merged:
    """As `git cherry-pick -m 1`."""
    base, theirs = history.tree_before(sha), history.tree(sha)
    if base == onto:
        return Merged(theirs)
    return merge_trees(history.objects, base, onto, theirs, history.changes(sha))


def changes_nothing(history: History, onto: Id, sha: str) -> bool:
    return replay(history, onto, sha) == Merged(onto)


def merge_base_of(history: History, a: str, b: str) -> str:
    base = history.merge_base(a, b)
    if base is None:
        raise HistoryError(
            f"{a[:10]} and {b[:10]} have unrelated histories. "
            "Check that both belong to this repository's line of development."
        )
    return base


def base_tree(history: History, a: str, b: str) -> Id:
    """The tree that a merge of two commits starts from. Several merge bases are merged first."""
    one = history.merge_base(a, b)
    if (
        one is None
        or one in (a, b)
        or _is_straight(history, one, a)
        or _is_straight(history, one, b)
    ):
        return history.tree(one) if one else EMPTY_TREE
    first, *others = history.git("merge-base", "--all", a, b).decode().split()
    tree = history.tree(first)
    for other in others:
        base = base_tree(history, first, other)
        tree = marked_tree(
            history.objects, merge_trees(history.objects, base, tree, history.tree(other))
        )
    return tree


def _is_straight(history: History, base: str, sha: str) -> bool:
    """With no merge between the two, there can be no other merge base."""
    while sha != base and len(parents := history.parents(sha)) == 1:
        sha = parents[0]
    return sha == base


def merge_commits(history: History, ours: str, theirs: str) -> Merged:
    base = base_tree(history, ours, theirs)
    return merge_trees(history.objects, base, history.tree(ours), history.tree(theirs))


def marked_tree(objects: Objects, merged: Merged) -> Id:
    """The tree as git leaves it for a person to resolve, with conflict markers."""
    edits = {}
    for clash in merged.clashes:
        if clash.ours and (text := _marked_text(objects, clash)):
            edits[clash.path] = clash.ours._replace(id=objects.make(ObjectType.BLOB, text))
        elif clash.theirs:
            edits[clash.path] = clash.theirs
    return trees.edit(objects, merged.tree, edits)[0]


def describe(
    objects: Objects, clashes: Sequence[Clash], hunks: bool = True
) -> tuple[Conflict, ...]:
    shown = MOST_FILES_WITH_HUNKS if hunks else 0
    return tuple(
        Conflict(to_text(clash.path), clash.reason, _hunks(objects, clash) if n < shown else ())
        for n, clash in enumerate(clashes)
    )


def _hunks(objects: Objects, clash: Clash) -> tuple[str, ...]:
    found = MARKED.findall(_marked_text(objects, clash))
    hunks = [capped([hunk], LONGEST_HUNK) for hunk in found[:MOST_HUNKS]]
    if len(found) > MOST_HUNKS:
        hunks.append(f"[cut: {len(found) - MOST_HUNKS:,} more in this file]\n")
    return tuple(hunks)


def _marked_text(objects: Objects, clash: Clash) -> bytes:
    merged = (
        clash.ours and clash.theirs and merge_text(objects, clash.base, clash.ours, clash.theirs)
    )
    return merged.text if merged and not merged.clean else b""
