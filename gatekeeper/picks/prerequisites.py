"""Finds earlier commits of main that make conflicting picks apply, and proves it by replay.

For each conflict, the commits that it is blamed on are tried in turn, each with prerequisites of
its own. What is learnt about a commit is kept. The search starts with room for a small set only,
and gets more while that is what it lacks, so a sweeping commit is the last resort.
"""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

from gatekeeper.gate.commits import Prerequisites
from gatekeeper.gate.words import pick_command
from gatekeeper.picks import trees
from gatekeeper.picks.blame import Blame
from gatekeeper.picks.effort import THOROUGH, Effort, Overdue, Spent
from gatekeeper.picks.errors import MissingObject
from gatekeeper.picks.history import History
from gatekeeper.picks.merge import Clash, Merged
from gatekeeper.picks.objects import Id
from gatekeeper.picks.referee import confirmed
from gatekeeper.picks.replay import replay

# Change it whenever a search could end differently.
KIND = "prerequisites-3"
MOST_PREREQUISITES = 30
# A set may grow larger than that before it is pruned.
MOST_CANDIDATES = 45
# A commit weighs 1, and 1 more for every so many files. The rooms are for a set's weight.
FILES_A_COMMIT = 10
ROOMS = (6, 18, 54, 1000)
# How many suspects may prove useless before a line of inquiry is dropped.
PATIENCE = 3
STEPS_A_REPLAY, STEPS_A_FILE, STEPS_FOR_RENAMES = 5, 3, 100
MOST_FILES_BLAMED = 3

Shas = frozenset[str]


class _Found(NamedTuple):
    # All the commits to apply, the wanted ones among them.
    sequence: list[str]
    cut_short: bool
    blamed: list[str]


def find_prerequisites(
    history: History,
    branch: str,
    onto: Id,
    wanted: Sequence[str],
    steps: int = THOROUGH,
    deadline: float | None = None,
) -> Prerequisites:
    """What `wanted` needs in order to apply to `onto`, a tree that stems from `branch`."""
    key = " ".join([str(steps), branch, onto.hex(), *wanted])
    if stored := history.cache.get(KIND, [key]):
        found = _Found(*json.loads(stored[key]))
    else:
        try:
            with history.objects.temporarily():
                found = _search(history, branch, onto, wanted, Effort(steps, deadline))
        except Overdue:
            return Prerequisites(cut_short=True)
        history.cache.put(KIND, {key: json.dumps(found).encode()})
    if needed := [sha for sha in found.sequence if sha not in wanted]:
        command = pick_command(history.commits(found.sequence))
        return Prerequisites(history.commits(needed), command=command)
    return Prerequisites(cut_short=found.cut_short, blamed=history.commits(found.blamed))


def _search(
    history: History, branch: str, onto: Id, wanted: Sequence[str], effort: Effort
) -> _Found:
    search = _Search(history, Blame(history, branch, wanted, effort), onto, wanted)
    blamed: list[str] = []
    try:
        blamed = search.blamed()
        sequence = search.run()
    except MissingObject:
        sequence = []
    except Overdue:
        raise
    except Spent:
        sequence = None
    return _Found(sequence or [], sequence is None, blamed)


class _Search:
    def __init__(self, history: History, blame: Blame, onto: Id, wanted: Sequence[str]) -> None:
        self.history, self.blame, self.effort = history, blame, blame.effort
        self.onto, self.wanted = onto, frozenset(wanted)
        self.replay = cache(self._replay)
        self.weight = cache(self._weigh)
        # The wanted commits that apply so far, and what they need.
        self.settled = Shas()
        # For each commit, itself and what it needs; or else the room in which that wasn't found.
        self.solved: dict[str, Shas] = {}
        self.failed: dict[str, float] = {}
        # How often a limit turned a commit away. A failure without that is final.
        self.times_cramped = 0
        self.depth = 0

    def blamed(self) -> list[str]:
        """The likeliest suspect for each of the first conflicts."""
        sha, clashes = self._first_conflict(self.wanted) or ("", ())
        found: list[str] = []
        for clash in clashes[:MOST_FILES_BLAMED]:
            suspects = next(self.blame.suspects(sha, clash))
            lacking = (s for s in suspects if s not in self.wanted and not self._is_on_branch(s))
            found += islice(lacking, 1)
        return self._in_order(Shas(found))

    def run(self) -> list[str] | None:
        """All the commits to apply: none if no such set was found, and None if a limit was met."""
        while chosen := self._settle_all():
            chosen = self._pruned(chosen)
            if len(chosen - self.wanted) > MOST_PREREQUISITES:
                return None
            if confirmed(self.history.objects, partial(self._applies_afresh, chosen)):
                return self._in_order(chosen)
        return None if self.times_cramped else []

    def _settle_all(self) -> Shas | None:
        self.settled = Shas()
        for sha in self._in_order(self.wanted):
            self.solved, self.failed = {}, {}
            for room in ROOMS:
                self.times_cramped = 0
                if (found := self._grow(sha, room)) or not self.times_cramped:
                    break
            if not found:
                return None
            self.settled = found
        return self.settled

    def _solve(self, sha: str, room: float) -> Shas | None:
        """A commit with what it needs, if all that fits in the room."""
        if sha in self.solved:
            return self.solved[sha]
        if self.failed.get(sha) == math.inf:
            return None
        is_too_deep = self.depth >= MOST_PREREQUISITES
        if is_too_deep or room <= self.failed.get(sha, 0) or room < self.weight(sha):
            self.times_cramped += 1
            return None
        before = self.times_cramped
        self.depth += 1
        found = self._grow(sha, room - self.weight(sha))
        self.depth -= 1
        if found:
            self.solved[sha] = found
        else:
            self.failed[sha] = math.inf if self.times_cramped == before else room
        return found

    def _grow(self, sha: str, room: float) -> Shas | None:
        position = self.blame.position
        given = Shas(one for one in self.settled if position(one) <= position(sha)) | {sha}
        # Each suspect that was taken, with what it needs.
        taken: dict[str, Shas] = {}
        refused = set(self.wanted)
        while failure := self._first_conflict(chosen := given.union(*taken.values())):
            left = room - sum(map(self.weight, chosen - given))
            if found := self._mend(*failure, chosen, refused, left):
                taken.update([found])
            elif failure[0] == sha or not taken:
                return None
            else:
                # The last suspect applies alone, but not with the others.
                refused.add(taken.popitem()[0])
        return chosen

    def _mend(
        self, sha: str, clashes: Sequence[Clash], chosen: Shas, refused: set[str], room: float
    ) -> tuple[str, Shas] | None:
        """A suspect for one of a commit's conflicts, with what it needs."""
        for clash in clashes:
            for suspects in self.blame.suspects(sha, clash):
                new = (one for one in suspects if one not in chosen and one not in refused)
                if found := next(self._usable(new, chosen, room), None):
                    return found
            # Only a conflict over where a new file goes may end with the commit that mends another.
            if clash.base and clash.theirs:
                break
        return None

    def _usable(
        self, suspects: Iterable[str], chosen: Shas, room: float
    ) -> Iterator[tuple[str, Shas]]:
        patience = PATIENCE
        for sha in suspects:
            needed = self._solve(sha, room)
            if needed and self._is_on_branch(sha):
                continue
            if needed and self._fits(needed, chosen, room):
                yield sha, needed
            self.times_cramped += bool(needed)
            if not (patience := patience - 1):
                return

    def _fits(self, needed: Shas, chosen: Shas, room: float) -> bool:
        is_few = len((needed | chosen) - self.wanted) <= MOST_CANDIDATES
        return is_few and sum(map(self.weight, needed - chosen)) <= room

    def _is_on_branch(self, sha: str) -> bool:
        return self.replay(self.onto, sha) == Merged(self.onto)

    def _applies_afresh(self, chosen: Shas) -> bool:
        self.replay.cache_clear()
        tree = self.onto
        for sha in self._in_order(chosen):
            if (merged := replay(self.history, tree, sha)).clashes:
                return False
            tree = merged.tree
        return True

    def _pruned(self, chosen: Shas) -> Shas:
        for sha in reversed(self._in_order(chosen - self.wanted)):
            try:
                if not self._first_conflict(chosen - {sha}):
                    chosen -= {sha}
            except Overdue:
                raise
            except Spent:
                # A set that applies stays good, although it may not be the smallest.
                break
        return chosen

    def _in_order(self, shas: Shas) -> list[str]:
        return sorted(shas, key=lambda sha: (self.blame.position(sha), sha))

    def _first_conflict(self, chosen: Shas) -> tuple[str, Sequence[Clash]] | None:
        self.effort.spend(1)
        tree = self.onto
        for sha in self._in_order(chosen):
            merged = self.replay(tree, sha)
            if merged.clashes:
                return sha, merged.clashes
            tree = merged.tree
        return None

    def _replay(self, tree: Id, sha: str) -> Merged:
        objects, changes = self.history.objects, self.history.changes(sha)
        has_moved = any(
            old and not trees.find_file(objects, tree, path) for path, old, _ in changes
        )
        steps = STEPS_A_REPLAY + STEPS_A_FILE * len(changes) + STEPS_FOR_RENAMES * has_moved
        self.effort.spend(steps)
        return replay(self.history, tree, sha)

    def _weigh(self, sha: str) -> float:
        files = len(self.history.changes(sha))
        self.effort.spend(1 + files // 10)
        return 1 + files // FILES_A_COMMIT
