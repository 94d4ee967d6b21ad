"""Names the earlier commits of main that a conflict may be due to, the likeliest first."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from gatekeeper.picks import diffs, trees
from gatekeeper.picks.contents import merge_entries
from gatekeeper.picks.effort import Effort
from gatekeeper.picks.history import History
from gatekeeper.picks.merge import Clash
from gatekeeper.picks.renames import find_renames
from gatekeeper.picks.trees import Entry, Turnover

# Picking such a merge would bring all that main did meanwhile. GitLab quotes the target of a PR.
INTO_TOPIC = re.compile(r"Merge (?:remote-tracking )?branch .* into [^']")
BYTES_A_STEP = 10_000
# How many commits git walks in a step, and the steps that it takes to start.
COMMITS_A_STEP, STEPS_TO_START = 4, 50

Span = tuple[int, int]


class Edit(NamedTuple):
    """What a commit did to one file."""

    sha: str
    old: Entry | None
    new: Entry | None


class Blame:
    """Knows the commits that lead to `tips`, and that `branch` lacks."""

    def __init__(self, history: History, branch: str, tips: Sequence[str], effort: Effort) -> None:
        self.history, self.objects, self.effort = history, history.objects, effort
        self._range = "--topo-order", *tips, f"^{branch}"
        listed = history.git("rev-list", "--parents", "--reverse", *self._range).decode()
        rows = [line.split() for line in listed.splitlines()]
        self._position = {row[0]: n for n, row in enumerate(rows)}
        # Another project's history, which main took in with a merge. Only that merge can be picked.
        self._foreign: set[str] = set()
        for sha, *parents in rows:
            if self._foreign.issuperset(parents):
                self._foreign.add(sha)
        # Whole PRs are what was reviewed. Where they drag in too much, their commits may not.
        has_merges = any(len(row) > 2 for row in rows)
        self._walks = ["--first-parent", "--no-merges"] if has_merges else ["--first-parent"]
        self._touching = cache(self._list_touching)
        self._edit = cache(self._read_edit)
        self._hunks = cache(self._diff)
        self._merged = cache(self._merge)

    def position(self, sha: str) -> int:
        return self._position.get(sha, -1)

    def suspects(self, sha: str, clash: Clash) -> Iterator[Iterator[str]]:
        """Lines of inquiry into a conflict of this commit. Each starts with its best guess."""
        if clash.base and not clash.ours:
            for walk in self._walks:
                # The oldest made the file. The next may have edited it past recognition.
                yield self._pickable(reversed(list(self._edits(walk, sha, clash.origin))))
            return
        spans = self._colliding(clash)
        for walk in self._walks:
            yield self._pickable(self._blamed(walk, sha, clash, spans))
        # A merge may align the lines otherwise than the diffs did, and a revert hides an edit.
        for walk in self._walks if spans is not None else ():
            edits = self._edits(walk, sha, clash.origin)
            yield self._pickable(edit for edit in edits if self._settles(edit, clash))

    def _pickable(self, edits: Iterable[Edit]) -> Iterator[str]:
        for sha, _, _ in edits:
            commit = self.history.commit(sha)
            if not (commit.is_merge and INTO_TOPIC.match(commit.subject)):
                yield sha

    def _colliding(self, clash: Clash) -> list[Span] | None:
        """The base's lines in which the branch differs, beside those that the pick changes.

        None if the conflict is not over lines, but over the file's name, mode or existence.
        """
        sides = clash.base, clash.ours, clash.theirs
        if not all(sides) or self._merged(*sides):
            return None
        picked = [hunk[:2] for hunk in self._hunks(clash.base, clash.theirs)]
        differing = [hunk[:2] for hunk in self._hunks(clash.base, clash.ours)]
        return [span for span in differing if any(_touch(span, other) for other in picked)] or None

    def _blamed(
        self, walk: str, sha: str, clash: Clash, spans: list[Span] | None
    ) -> Iterator[Edit]:
        """Earlier edits of these lines, newest first; with no lines, of the file."""
        newer = clash.base
        path = clash.origin if clash.base or clash.ours else trees.folder_of(clash.origin)
        for edit in self._edits(walk, sha, path or clash.origin):
            if spans is None:
                yield edit
                continue
            if edit.new != newer:
                spans = _traced_back(spans, self._hunks(edit.new, newer))
            hunks = self._hunks(edit.old, edit.new)
            self.effort.spend(len(spans) * len(hunks) // 200)
            if any(_touch(span, hunk[2:]) for span in spans for hunk in hunks):
                yield edit
            spans, newer = _traced_back(spans, hunks), edit.old

    def _settles(self, edit: Edit, clash: Clash) -> bool:
        """Whether this edit alone lets the file merge."""
        ours = self._merged(edit.old, clash.ours, edit.new)
        return ours != clash.ours and bool(self._merged(clash.base, ours, clash.theirs))

    def _edits(self, walk: str, sha: str, path: bytes) -> Iterator[Edit]:
        """A file's history before a commit, newest first and across renames."""
        for earlier in self._touching(walk, path):
            if self.position(earlier) < self.position(sha):
                edit, former = self._edit(earlier, path)
                yield edit
                if former:
                    yield from self._edits(walk, earlier, former)
                    return

    def _list_touching(self, walk: str, path: bytes) -> list[str]:
        self.effort.spend(STEPS_TO_START + len(self._position) // COMMITS_A_STEP)
        touching = self.history.rev_list(walk, *self._range, "--", path)
        return [sha for sha in touching if sha not in self._foreign]

    def _read_edit(self, sha: str, path: bytes) -> tuple[Edit, bytes | None]:
        """With the file's former path, if the commit renamed it."""
        self.effort.spend(1)
        before, former = self.history.tree_before(sha), None
        old = trees.find_file(self.objects, before, path)
        new = trees.find_file(self.objects, self.history.tree(sha), path)
        if new and not old:
            undone = [trees.Change(name, now, was) for name, was, now in self.history.changes(sha)]
            self.effort.spend(len(undone) // 4)
            former = find_renames(self.objects, Turnover.of(undone), {path}, before).paths.get(path)
            old = trees.find_file(self.objects, before, former) if former else None
        return Edit(sha, old, new), former

    def _diff(self, old: Entry | None, new: Entry | None) -> list[diffs.Hunk]:
        self._pay_for(old, new)
        return diffs.hunks(self.objects, old, new)

    def _merge(self, base: Entry | None, ours: Entry | None, theirs: Entry | None) -> Entry | None:
        if not (ours and theirs):
            return None
        self._pay_for(base, ours, theirs)
        merged = merge_entries(self.objects, base, ours, theirs)
        return None if isinstance(merged, str) else merged

    def _pay_for(self, *files: Entry | None) -> None:
        size = sum(self.objects.size(file.id) for file in files if file and file.is_regular)
        self.effort.spend(1 + size // BYTES_A_STEP)


def _touch(one: Span, other: Span) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


def _traced_back(spans: list[Span], hunks: list[diffs.Hunk]) -> list[Span]:
    """Where lines of the new file were in the old one, widened by the hunks that they touch."""
    traced = []
    for start, end in spans:
        before = [hunk for hunk in hunks if hunk.new_end < start]
        touched = [hunk for hunk in hunks if _touch((start, end), hunk[2:])]
        first = before[-1].old_end - before[-1].new_end if before else 0
        if touched:
            last = touched[-1]
            end = max(last.old_end, end + last.old_end - last.new_end)
            traced.append((min(touched[0].old_start, start + first), end))
        else:
            traced.append((start + first, end + first))
    return traced
