"""Finds earlier commits of main that make conflicting picks apply, and proves it by replay.

The lines that collide are followed back through their file's history. The newest commit that
touched them is added and all is replayed, until nothing conflicts. Then each addition that the
rest can do without is dropped.
"""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial

from gatekeeper.gate.commits import Prerequisites
from gatekeeper.gate.words import pick_command
from gatekeeper.picks import diffs, trees
from gatekeeper.picks.errors import MissingObject
from gatekeeper.picks.history import History
from gatekeeper.picks.merge import Clash, Merged
from gatekeeper.picks.objects import Id
from gatekeeper.picks.referee import confirmed
from gatekeeper.picks.renames import find_renames
from gatekeeper.picks.replay import replay
from gatekeeper.picks.trees import Entry

MOST_PREREQUISITES = 30
# The set may grow larger than that before it is pruned.
MOST_CANDIDATES = 60
SECONDS = 20.0

Span = tuple[int, int]


class _CutShort(Exception):
    pass


def find_prerequisites(
    history: History, branch: str, onto: Id, wanted: Sequence[str], seconds: float = SECONDS
) -> Prerequisites:
    """What `wanted` needs in order to apply to `onto`, a tree that stems from `branch`."""
    key = " ".join([branch, onto.hex(), *wanted])
    if stored := history.cache.get("prerequisites", [key]):
        sequence, allowed = json.loads(stored[key])
    if not stored or (sequence is None and allowed < seconds):
        with history.objects.temporarily():
            sequence = _search(history, branch, onto, wanted, time.monotonic() + seconds)
        history.cache.put("prerequisites", {key: json.dumps([sequence, seconds]).encode()})
    if needed := [sha for sha in sequence or () if sha not in wanted]:
        command = pick_command(history.commits(sequence))
        return Prerequisites(history.commits(needed), command=command)
    return Prerequisites(cut_short=sequence is None)


def _search(
    history: History, branch: str, onto: Id, wanted: Sequence[str], deadline: float
) -> list[str] | None:
    """All the commits to apply: none if no such set was found, and None if it was cut short."""
    cut_short = False
    # Whole PRs are what was reviewed. Where they drag in too much, their single commits may not.
    for whole_pulls in (True, False):
        search = _Search(history, branch, onto, wanted, whole_pulls, deadline)
        try:
            with suppress(MissingObject):
                if sequence := search.run():
                    return sequence
        except _CutShort:
            cut_short = True
        if not search.has_merges:
            break
    return None if cut_short else []


class _Search:
    def __init__(
        self,
        history: History,
        branch: str,
        onto: Id,
        wanted: Sequence[str],
        whole_pulls: bool,
        deadline: float,
    ) -> None:
        self.history, self.objects = history, history.objects
        self.branch, self.onto, self.wanted = branch, onto, list(wanted)
        self.walk = "--first-parent" if whole_pulls else "--no-merges"
        self.deadline = deadline
        # Commits that are no use as prerequisites.
        self.dead_ends = set(wanted)
        self.is_cut_short = False
        self.replay = cache(partial(replay, history))
        self.touching = cache(self._touching)
        self.hunks = cache(lambda old, new: diffs.hunks(self.objects, old, new))
        order = history.rev_list("--topo-order", "--reverse", *wanted, f"^{branch}")
        self.has_merges = bool(history.rev_list("--merges", "-1", *wanted, f"^{branch}"))
        self.position = {sha: n for n, sha in enumerate(order)}

    def run(self) -> list[str]:
        chosen: set[str] = set()
        while self._grow(chosen):
            chosen = self._pruned(chosen)
            if len(chosen) > MOST_PREREQUISITES:
                raise _CutShort
            if confirmed(self.objects, partial(self._applies_afresh, chosen)):
                return self._in_order(chosen.union(self.wanted))
        if self.is_cut_short:
            raise _CutShort
        return []

    def _grow(self, chosen: set[str]) -> bool:
        """Adds commits until all apply. False if a conflict is none of main's making."""
        while failure := self._first_conflict(chosen):
            self._watch_the_clock()
            sha, clashes = failure
            found = {clash: self._next_candidate(sha, clash, chosen) for clash in clashes}
            # A conflict over where a file is may go with the commit that mends another.
            is_stuck = not any(found.values()) or any(
                not candidate and clash.base and clash.ours and clash.theirs
                for clash, candidate in found.items()
            )
            if is_stuck and sha in self.wanted:
                return False
            chosen.update(filter(None, found.values()))
            if is_stuck:
                self._start_again_without(sha, chosen)
            elif len(chosen) > MOST_CANDIDATES:
                self._start_again_without(self._widest(chosen), chosen)
        return True

    def _start_again_without(self, sha: str, chosen: set[str]) -> None:
        self.dead_ends.add(sha)
        chosen.clear()

    def _widest(self, chosen: set[str]) -> str:
        """The commit most likely to have dragged in the rest of a set that is too large."""
        self.is_cut_short = True
        return max(self._in_order(chosen), key=lambda sha: len(self.history.changes(sha)))

    def _applies_afresh(self, chosen: set[str]) -> bool:
        self.replay.cache_clear()
        return not self._first_conflict(chosen)

    def _pruned(self, chosen: set[str]) -> set[str]:
        # A set that is proved stays good when time runs out before it is minimal.
        with suppress(_CutShort):
            for sha in reversed(self._in_order(chosen)):
                self._watch_the_clock()
                if not self._first_conflict(chosen - {sha}):
                    chosen = chosen - {sha}
        return chosen

    def _in_order(self, shas: set[str]) -> list[str]:
        return sorted(shas, key=lambda sha: self.position.get(sha, -1))

    def _first_conflict(self, chosen: set[str]) -> tuple[str, Sequence[Clash]] | None:
        tree = self.onto
        for sha in self._in_order(chosen.union(self.wanted)):
            merged = self.replay(tree, sha)
            if merged.clashes:
                return sha, merged.clashes
            tree = merged.tree
        return None

    def _watch_the_clock(self) -> None:
        if time.monotonic() > self.deadline:
            raise _CutShort

    def _next_candidate(self, sha: str, clash: Clash, chosen: set[str]) -> str | None:
        for spans in (self._colliding(clash), None):
            for candidate in self._blame(sha, clash, spans):
                is_new = candidate not in chosen and candidate not in self.dead_ends
                if is_new and self.replay(self.onto, candidate) != Merged(self.onto):
                    return candidate
        return None

    def _colliding(self, clash: Clash) -> list[Span] | None:
        """The base's lines in which the branch differs, beside those that the pick changes."""
        if not (clash.base and clash.ours and clash.theirs):
            return None
        picked = [hunk[:2] for hunk in self.hunks(clash.base, clash.theirs)]
        differing = [hunk[:2] for hunk in self.hunks(clash.base, clash.ours)]
        return [span for span in differing if any(_touch(span, other) for other in picked)]

    def _blame(self, sha: str, clash: Clash, spans: list[Span] | None) -> Iterator[str]:
        """Earlier commits that touched these lines, newest first; with no lines, the file."""
        if clash.base and not clash.ours:
            # Only the commit that made the file can help, and it is the oldest.
            yield from reversed([commit for commit, *_ in self._file_history(sha, clash.origin)])
            return
        newer = clash.base
        path = clash.origin if clash.base or clash.ours else trees.folder_of(clash.origin)
        for commit, old, new in self._file_history(sha, path or clash.origin):
            self._watch_the_clock()
            if spans is None:
                yield commit
                continue
            if new != newer:
                spans = _traced_back(spans, self.hunks(new, newer))
            hunks = self.hunks(old, new)
            if any(_touch(span, hunk[2:]) for span in spans for hunk in hunks):
                yield commit
            spans, newer = _traced_back(spans, hunks), old

    def _file_history(
        self, sha: str, path: bytes
    ) -> Iterator[tuple[str, Entry | None, Entry | None]]:
        for commit in self.touching(sha, path):
            before = self.history.tree_before(commit)
            old = trees.find_file(self.objects, before, path)
            new = trees.find_file(self.objects, self.history.tree(commit), path)
            if new and not old and (former := self._former_name(commit, path)):
                yield commit, trees.find_file(self.objects, before, former), new
                yield from self._file_history(commit, former)
                return
            yield commit, old, new

    def _touching(self, sha: str, path: bytes) -> list[str]:
        parents = self.history.parents(sha)[:1]
        options = self.walk, "--topo-order", *parents, f"^{self.branch}"
        return self.history.rev_list(*options, "--", path) if parents else []

    def _former_name(self, sha: str, path: bytes) -> bytes | None:
        undone = [trees.Change(name, new, old) for name, old, new in self.history.changes(sha)]
        return find_renames(self.objects, undone, {path}, self.history.tree_before(sha)).paths.get(
            path
        )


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
