"""How release branches, and the open PRs into one, relate to each other."""

import re
from collections.abc import Iterable, Mapping
from itertools import combinations

from gatekeeper.gate.commits import PullConflict
from gatekeeper.picks import trees
from gatekeeper.picks.history import History
from gatekeeper.picks.merge import merge_trees
from gatekeeper.picks.replay import merge_commits
from gatekeeper.picks.text import to_text


def source_branches(
    history: History, branch: str, default_branch: str, candidates: Iterable[str]
) -> list[str]:
    """The default branch, and the release line that this branch was cut from, if any.

    Git can't tell which of two branches was cut from the other, so their versions decide.
    """
    version, fork = _version(branch), history.merge_base(branch, default_branch)
    ranked = []
    for name in candidates:
        other = _version(name)
        if name == default_branch or not other or other >= version or not history.tip(name):
            continue
        is_its_series = other == version[: len(other)]
        shared = history.merge_base(branch, name)
        if shared and shared == fork == history.merge_base(name, default_branch) and is_its_series:
            ranked.append((0, True, other, name))
        elif shared and (depth := len(history.commits_between(default_branch, shared))):
            ranked.append((depth, is_its_series, other, name))
    return [default_branch, max(ranked)[-1]] if ranked else [default_branch]


def _version(branch: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,12}", branch)))


def conflicts_between(
    history: History, base_tip: str, heads: Mapping[int, str]
) -> list[PullConflict]:
    """Pairs of PRs that each merge into the tip, but not one after the other."""
    objects, base = history.objects, history.resolve(base_tip)
    tip, merged, touched = history.tree(base), {}, {}
    for number, head in sorted(heads.items()):
        if history.has(head) and history.merge_base(base, head):
            merge = merge_commits(history, base, head)
            if not merge.clashes:
                merged[number] = merge.tree
                touched[number] = _reach(trees.compare(objects, tip, merge.tree))
    conflicts = []
    for first, second in combinations(merged, 2):
        if touched[first] & touched[second]:
            # One that is stacked on the other merges after it, whatever it changes.
            if history.merge_base(heads[first], heads[second]) in (heads[first], heads[second]):
                continue
            if clashes := merge_trees(objects, tip, merged[first], merged[second]).clashes:
                files = tuple(to_text(clash.path) for clash in clashes)
                conflicts.append(PullConflict(first, second, files))
    return conflicts


def _reach(changes: list[trees.Change]) -> set[bytes]:
    """The paths at which another change could collide with this one."""
    moved = (change.path for change in changes if not (change.old and change.new))
    return {change.path for change in changes} | {path.partition(b"/")[0] for path in moved}
