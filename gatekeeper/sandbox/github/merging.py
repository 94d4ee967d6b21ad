"""Compare and merge trees. The git command is needed only where both sides changed one file."""

import difflib
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from gatekeeper.sandbox.github.errors import Refused
from gatekeeper.sandbox.github.git import FOLDER, Commit, Entry, Git, Signature, run_git


class Conflict(Refused):
    def __init__(self, paths: list[str]) -> None:
        super().__init__(409, f"Merge conflict in {', '.join(paths)}")


@dataclass(frozen=True)
class Change:
    path: str
    sha: str
    status: str
    before: list[str]
    after: list[str]

    @property
    def additions(self) -> int:
        return (Counter(self.after) - Counter(self.before)).total()

    @property
    def deletions(self) -> int:
        return (Counter(self.before) - Counter(self.after)).total()

    @property
    def patch(self) -> str:
        return "\n".join(list(difflib.unified_diff(self.before, self.after, lineterm=""))[2:])


def changes(git: Git, old: str, new: str, prefix: str = "") -> Iterator[Change]:
    olds, news = git.tree(old), git.tree(new)
    for name in sorted(olds.keys() | news.keys()):
        sides = olds.get(name), news.get(name)
        if sides[0] == sides[1]:
            continue
        if any(side and side.mode == FOLDER for side in sides):
            old_folder, new_folder = map(git.as_folder, sides)
            yield from changes(git, old_folder, new_folder, f"{prefix}{name}/")
        before, after = (side if side and side.mode != FOLDER else None for side in sides)
        if file := after or before:
            status = "modified" if before and after else "added" if after else "removed"
            yield Change(prefix + name, file.sha, status, _lines(git, before), _lines(git, after))


def parent_tree(git: Git, commit: Commit) -> str:
    return git.commit(commit.parents[0]).tree if commit.parents else git.empty_tree


def three_dot_changes(git: Git, base: str, head: str) -> list[Change]:
    return list(changes(git, _fork_tree(git, base, head), git.commit(head).tree))


def merge_commits(git: Git, ours: str, theirs: str) -> str:
    base = _fork_tree(git, ours, theirs)
    return merge_trees(git, base, git.commit(ours).tree, git.commit(theirs).tree)


def merge_trees(
    git: Git, base: str, ours: str, theirs: str, resolved: frozenset[str] = frozenset()
) -> str:
    """Raises Conflict, unless every conflicting path is among those that the caller resolves."""
    conflicts: list[str] = []
    tree = _merge_folder(git, [base, ours, theirs], "", conflicts)
    unresolved = [path for path in conflicts if path not in resolved]
    if not unresolved:
        return tree
    one_side_lost_a_file = any(
        not (git.entry(ours, path) and git.entry(theirs, path)) for path in unresolved
    )
    if one_side_lost_a_file and (followed := _merge_following_renames(git, base, ours, theirs)):
        return followed
    raise Conflict(unresolved)


def _fork_tree(git: Git, one: str, other: str) -> str:
    fork = git.merge_base(one, other)
    return git.commit(fork).tree if fork else git.empty_tree


def _lines(git: Git, entry: Entry | None) -> list[str]:
    if not entry or not entry.mode.startswith("10"):
        return []
    return git.read(entry.sha)[1].decode(errors="replace").splitlines()


def _merge_folder(git: Git, trees: list[str], prefix: str, conflicts: list[str]) -> str:
    listings = [git.tree(tree) for tree in trees]
    merged = {}
    for name in sorted({name for listing in listings for name in listing}):
        base, ours, theirs = sides = [listing.get(name) for listing in listings]
        if base == ours:
            entry = theirs
        elif theirs in (base, ours):
            entry = ours
        elif all(side is None or side.mode == FOLDER for side in sides):
            folders = [git.as_folder(side) for side in sides]
            entry = Entry(FOLDER, _merge_folder(git, folders, f"{prefix}{name}/", conflicts))
        elif not (entry := _merge_file(git, base, ours, theirs)):
            conflicts.append(prefix + name)
        if entry and entry != Entry(FOLDER, git.empty_tree):
            merged[name] = entry
    return git.write_tree(merged)


def _merge_file(
    git: Git, base: Entry | None, ours: Entry | None, theirs: Entry | None
) -> Entry | None:
    if not (base and ours and theirs):
        return None
    sides = {"ours": ours, "base": base, "theirs": theirs}
    if not all(side.mode.startswith("10") for side in sides.values()):
        return None
    with tempfile.TemporaryDirectory() as folder:
        for name, side in sides.items():
            Path(folder, name).write_bytes(git.read(side.sha)[1])
        result = run_git(Path(folder), "merge-file", "--stdout", *sides, check=False)
    mode = theirs.mode if ours.mode == base.mode else ours.mode
    return None if result.returncode else Entry(mode, git.write("blob", result.stdout))


def _merge_following_renames(git: Git, base: str, ours: str, theirs: str) -> str | None:
    """Needs git 2.38. With an older one, a change to a renamed file is a conflict."""
    who = Signature("sandbox", "sandbox@example.com", datetime.fromtimestamp(0, UTC))
    root = git.write_commit(base, [], "base", who, who)
    tips = [git.write_commit(tree, [root], "side", who, who) for tree in (ours, theirs)]
    result = run_git(git.path, "merge-tree", "--write-tree", *tips, check=False)
    return None if result.returncode else result.stdout[:40].decode()
