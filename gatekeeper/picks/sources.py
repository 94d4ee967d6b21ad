"""Finds the commits of main that a change carries.

Messages, authors and content only suggest sources. Nothing is called faithful but by replay.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

from gatekeeper.gate.codes import Code
from gatekeeper.picks import conventions, trees
from gatekeeper.picks.fidelity import Comparison, compare_with_sources
from gatekeeper.picks.log import Log, Logged, marks, names_in
from gatekeeper.picks.objects import Id, Objects
from gatekeeper.picks.patches import Patch

MOST_KIN = 12
# How many commits are weighed as the parts of a squash that names none, by its number of files.
FEWEST_PARTS, MOST_PARTS = 16, 400
MOST_LINES = 5000
MOST_HOPS = 4
MOST_FETCHED = 50
# The share of lines from which a commit is taken for an edited copy, with nothing else to go by.
ALIKE = 0.6
# It needs that share of the files too, but for this many.
STRAY_FILES = 10


@dataclass(frozen=True, slots=True)
class Trace:
    comparison: Comparison | None = None
    # Commits that it names, or was matched with, and that main does not have.
    unlanded: tuple[str, ...] = ()

    @property
    def sources(self) -> tuple[str, ...]:
        return self.comparison.sources if self.comparison else ()

    @property
    def is_proved(self) -> bool:
        return bool(self.comparison and self.comparison.is_faithful and not self.unlanded)


class Tracer:
    """Traces one commit, or several in a row that are taken as one change."""

    def __init__(self, main: Log, commits: Sequence[Logged], named: Sequence[str] = ()) -> None:
        self.main, self.history, self.commits, self.named = main, main.history, commits, named
        self.before: Id = self.history.tree_before(commits[0].sha)
        self.after: Id = self.history.tree(commits[-1].sha)
        self._is_there = cache(partial(_has_file, self.history.objects, self.before))
        self._compared: dict[tuple[str, ...], Comparison] = {}

    @cached_property
    def changes(self) -> list[trees.Change]:
        if len(self.commits) == 1:
            return self.history.changes(self.commits[0].sha)
        return trees.compare(self.history.objects, self.before, self.after)

    @cached_property
    def names(self) -> frozenset[bytes]:
        return names_in(self.changes)

    @cached_property
    def patch(self) -> Patch:
        return Patch(self.history.objects, self.changes)

    def compare(self, sources: Iterable[str]) -> Comparison:
        key = tuple(self.main.in_order(sources))
        if key not in self._compared:
            self._compared[key] = compare_with_sources(self.history, self.before, self.after, key)
        return self._compared[key]

    def trace(self) -> Trace:
        stated, unlanded = self._stated()
        if proved := self._prove(stated):
            return Trace(proved)
        if all(commit.sha in self.main.commits for commit in self.commits):
            return Trace(self.compare(commit.sha for commit in self.commits))
        if unlanded:
            absent = [digits for digits in unlanded if not self.history.expand(digits)]
            self.history.fetch(commits=absent[:MOST_FETCHED])
            stated, unlanded = self._stated()
            if proved := self._prove(stated):
                return Trace(proved)
        if unlanded and (stated or not self._closest(strictly=True)):
            sources = [*stated, *filter(None, map(self.history.expand, unlanded))]
            return Trace(self.compare(sources) if sources else None, tuple(unlanded))
        sources = stated or self._closest(strictly=False)
        return Trace(self.compare(sources) if sources else None)

    def resembling(self, pool: Sequence[str]) -> list[str]:
        """The commits of a pool that share lines with this change or, failing that, files."""
        near = [sha for sha in pool if self.names & self.main.names(sha)]
        return [sha for sha in near if self.patch.shared(self.main.patch(sha))] or near

    def _stated(self) -> tuple[list[str], list[str]]:
        """What its trailers name: the commits on main, and the ids that lead to none."""
        stated, unlanded = [], []
        for commit in self.commits:
            for digits in conventions.trailers(commit.message):
                sha = self.history.expand(digits)
                origins = origins_on_main(self.main, sha) if sha else []
                stated += origins
                unlanded += [] if origins else [sha or digits]
        # A pick of a pick names both, and carries the change once.
        copies = {sha for sha in stated if self._named_by(sha).intersection(stated)}
        return self.main.in_order(sha for sha in stated if sha not in copies), unlanded

    def _named_by(self, sha: str) -> set[str | None]:
        return set(map(self.history.expand, conventions.trailers(self.history.message(sha))))

    def _prove(self, stated: list[str]) -> Comparison | None:
        if stated and self.compare(stated).is_faithful:
            return self.compare(stated)
        likelier = [stated] if stated else []
        for sources in self._guesses(stated) if self.changes else ():
            if not (sources and self._fits_its_claims(sources, stated)):
                continue
            # Lines rule a guess out for less than a replay, which may have to search for renames.
            # The likeliest is mostly replayed in any case.
            is_likeliest = sources == self._kin[:1]
            is_possible = is_likeliest or len(sources) > 1 or self._may_be_made_of(sources)
            if is_possible and (comparison := self.compare(sources)).is_faithful:
                # Once a likelier source has replayed cleanly and differed, only equality will do.
                codes = (self.compare(others).code for others in likelier)
                if not (comparison.replayed().clashes and Code.ALTERED in codes):
                    return comparison
            if is_likeliest:
                likelier.append(sources)
        return None

    def _may_be_made_of(self, shas: Sequence[str]) -> bool:
        return self.patch.may_be_made_of([self.main.patch(sha) for sha in shas], self._is_there)

    def _fits_its_claims(self, sources: list[str], stated: Sequence[str] = ()) -> bool:
        """It is not faithful to name one commit and carry another, instead or as well.

        Resolving a conflict often brings in the commit that it collided with.
        """
        meant = ({sha, *self.main.brought_in.get(sha, ()), *self._named_by(sha)} for sha in sources)
        if stated and not set().union(*meant).issuperset(stated):
            return False
        if len(sources) == 1:
            return True
        return len(self._claimed(sources, stated)) in (0, len(sources))

    def _claimed(self, shas: Iterable[str], stated: Sequence[str]) -> list[str]:
        claims = {*stated, *self._kin, *self._cited, *self.named}
        return [sha for sha in shas if not claims.isdisjoint(self.main.family(sha))]

    def _guesses(self, stated: list[str]) -> Iterator[list[str]]:
        """Sets of sources, the cheapest and likeliest first."""
        yield from ([sha] for sha in self._kin)
        named = [sha for sha in self.named if self.main.names(sha) <= self.names]
        yield from ([sha] for sha in named if self.main.names(sha) == self.names)
        yield self._without_repeats(named)
        cited = [sha for sha in self._cited if self.main.names(sha) <= self.names]
        if self._may_be_made_of(cited):
            yield self._without_repeats(cited)
        same_files = self._foreign(self.main.by_names.get(self.names, []))
        same_files = [sha for sha in same_files if self._fits_its_claims([sha], stated)]
        same_size = same_files and self.main.with_growth(self.main.growth(self.changes), same_files)
        same_lines = [sha for sha in same_size if self.patch.equals(self.main.patch(sha))]
        yield from ([sha] for sha in same_lines[-MOST_KIN:])
        # Beside a stated source, no other fits unless it is claimed too.
        pool = self._claimed(self._pool, stated) if stated else self._pool
        if pool != stated and self._may_be_made_of(pool):
            yield from (self._parts(share, pool) for share in (0.5, 0.9, 1.0))

    @cached_property
    def _kin(self) -> list[str]:
        """Commits that share its author and time, its subject, a review id or a PR number."""
        votes: dict[str, float] = {}
        for commit in self.commits:
            groups = [self.main.by_mark.get(mark, []) for mark in marks(commit)]
            numbers = conventions.references(commit.subject).numbers
            numbers += tuple(map(int, conventions.LANDED_AS.findall(commit.message)))
            groups += [self.main.by_number.get(number, []) for number in numbers]
            for group in groups:
                for sha in group:
                    votes[sha] = votes.get(sha, 0) + 1 / len(group)
        ranked = sorted(self._foreign(votes), key=lambda sha: (-votes[sha], self._apart(sha)))
        return [sha for sha in ranked[:MOST_KIN] if self.names & self.main.names(sha)]

    @cached_property
    def _cited(self) -> list[str]:
        """Commits that its message refers to in any way, as the list in a squashed round does."""
        cited = conventions.references("\n".join(commit.message for commit in self.commits))
        shas = [sha for number in cited.numbers for sha in self.main.by_number.get(number, [])]
        shas += [sha for sha in map(self.history.expand, cited.digits) if sha in self.main.commits]
        lines = (
            line for commit in self.commits for line in commit.message.split("\n")[1:MOST_LINES]
        )
        subjects = (conventions.plain_subject(line.strip("*- \r")[:200]) for line in lines)
        shas += [sha for one in subjects for sha in self.main.by_mark.get(f"subject {one}", [])]
        return self._foreign(shas)[:MOST_PARTS]

    @cached_property
    def _pool(self) -> list[str]:
        """What may be a part of it: commits that it refers to, or that keep to its files."""
        nearest = sorted(self._foreign(self.main.within(self.names)), key=self._apart)
        nearest = nearest[: min(MOST_PARTS, FEWEST_PARTS + 4 * len(self.names))]
        pool = dict.fromkeys([*self.named, *self._cited, *nearest])
        return [sha for sha in pool if self.names & self.main.names(sha)]

    def _having(self, share: float, shas: Iterable[str]) -> list[str]:
        """The commits of which it has this share of the lines."""
        return [sha for sha in shas if self.patch.has(share, self.main.patch(sha))]

    def _parts(self, share: float, pool: Iterable[str]) -> list[str]:
        return self._without_repeats(self._having(share, pool))

    def _without_repeats(self, shas: list[str]) -> list[str]:
        """Leaves out commits whose merge is among them, and those that add no line of their own."""
        kept, covered = [], set[tuple[bytes, bytes]]()
        outer = [
            sha
            for sha in shas
            if sha == (by := self.main.landed_by.get(sha, sha)) or by not in shas
        ]
        for sha in sorted(outer, key=lambda sha: -self.main.patch(sha).size):
            shared = self.patch.shared(self.main.patch(sha))
            if sha in self.named or not shared <= covered:
                kept.append(sha)
                covered |= shared
        return kept

    def _closest(self, strictly: bool) -> list[str]:
        """The likeliest sources of a change that is faithful to none."""
        if not self.changes:
            return []
        own = {mark for commit in self.commits for mark in marks(commit)}
        scored = []
        for sha in self._kin:
            likeness = self._likeness([sha])
            shared = own & marks(self.main.commits[sha])
            is_telling = any(len(self.main.by_mark[mark]) <= 3 for mark in shared)
            if likeness > 0 or (is_telling and not strictly):
                scored.append((likeness + (0.3 if is_telling else 0), [sha]))
        if cited := self._parts(0.5, filter(self._pool.__contains__, self._cited)):
            scored.append((self._likeness(cited), cited))
        for sources in self._lookalikes(max([ALIKE, *(score for score, _ in scored)])):
            if (likeness := self._likeness(sources)) >= ALIKE and self._fits_its_claims(sources):
                scored.append((likeness, sources))
        return max(scored, key=lambda pair: pair[0])[1] if scored else []

    def _lookalikes(self, least: float) -> list[list[str]]:
        """Sets from the pool, unless all of it together has too few of the lines."""
        pool = list(map(self.main.patch, self._pool))
        # Reading all of a wide change is slow, and a copy shares files as well as lines.
        touched = self.names.intersection(name for part in pool for name in part.files)
        if len(touched) + STRAY_FILES < ALIKE * len(self.names):
            return []
        if least >= 1 or not self.patch.is_covered(least, pool):
            return []
        groups = [self._parts(share, self._pool) for share in (0.9, ALIKE)]
        return [*filter(None, groups), *([sha] for sha in self._having(ALIKE, self._pool))]

    def _likeness(self, sources: list[str]) -> float:
        changes = (change for sha in sources for change in self.main.changes(sha))
        return self.patch.likeness(Patch(self.history.objects, changes))

    def _apart(self, sha: str) -> int:
        """Seconds between the writing of the two."""
        return abs(self.commits[-1].authored_at - self.main.commits[sha].authored_at)

    def _foreign(self, shas: Iterable[str]) -> list[str]:
        own = {commit.sha for commit in self.commits}
        own |= {self.main.landed_by.get(sha, sha) for sha in own}
        return [sha for sha in dict.fromkeys(shas) if sha not in own]


def _has_file(objects: Objects, tree: Id, path: bytes) -> bool:
    return trees.find_file(objects, tree, path) is not None


def origins_on_main(main: Log, sha: str, hops: int = MOST_HOPS) -> list[str]:
    """A commit of main itself, or those that its trailers lead to."""
    if main.reaches(sha):
        return [sha]
    named = map(
        main.history.expand, conventions.trailers(main.history.message(sha)) if hops else ()
    )
    return [origin for one in named if one for origin in origins_on_main(main, one, hops - 1)]
