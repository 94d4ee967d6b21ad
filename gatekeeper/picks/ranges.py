"""Audits the commits that have landed on a release branch."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from gatekeeper.gate.codes import Code
from gatekeeper.gate.commits import Pick
from gatekeeper.picks import reports
from gatekeeper.picks.aftermath import Aftermath
from gatekeeper.picks.errors import MissingObject
from gatekeeper.picks.history import History, Progress
from gatekeeper.picks.log import Log, Logged
from gatekeeper.picks.replay import changes_nothing, merge_base_of
from gatekeeper.picks.sources import Tracer

# Change it whenever a commit could be judged differently.
CACHED_PICKS = "pick-1"


class Range:
    """The commits of `base..head`, beside main's commits since the first of them."""

    def __init__(self, history: History, base: str, head: str, mains: Sequence[str]) -> None:
        self.history, self.head = history, history.resolve(head)
        self.mains = [history.resolve(main) for main in mains]
        base = history.resolve(base)
        for other in dict.fromkeys([base, *self.mains]):
            merge_base_of(history, other, self.head)
        self.own = Log(history, [self.head], [base])

    @cached_property
    def main(self) -> Log:
        line = (c for c in self.own.commits.values() if self.own.landed_by[c.sha] == c.sha)
        oldest = next(line, None)
        return Log(self.history, self.mains, oldest.parents[:1] if oldest else [self.head])

    def audit(
        self, known: Iterable[Pick] = (), *, details: bool = True, progress: Progress | None = None
    ) -> list[Pick]:
        picks = self.traced(known, details=details, progress=progress)
        return reports.with_aftermath(picks, self.main, lambda shas: self.carried(shas, picks))

    def traced(
        self, known: Iterable[Pick] = (), *, details: bool = True, progress: Progress | None = None
    ) -> list[Pick]:
        """The picks, without what main did to their sources afterwards."""
        earlier = self._load() | {pick.commit.sha: pick for pick in known}
        picks = {sha: pick for sha, pick in earlier.items() if self._still_holds(pick)}
        fresh: dict[str, Pick | None] = {}
        for n, commit in enumerate(self.own.commits.values(), 1):
            if commit.sha not in picks:
                if progress:
                    progress(f"Auditing commit {n:,} of {len(self.own.commits):,}")
                fresh[commit.sha] = self._judge(commit, details)
        if details:
            self._store(fresh)
        found = map((picks | fresh).get, self.own.commits)
        return reports.with_undoing([pick for pick in found if pick], self.own)

    def carried(self, shas: Iterable[str], picks: Sequence[Pick]) -> set[str]:
        """Those of main's commits that the head has."""
        picked, tree = reports.covered(self.main, picks), self.history.tree(self.head)
        return {
            sha
            for sha in shas
            if sha in picked or self._inherits(sha) or changes_nothing(self.history, tree, sha)
        }

    def _inherits(self, sha: str) -> bool:
        is_new = sha in self.main.commits and sha not in self.own.commits
        if is_new and not self._has_merges:
            return False
        return self.history.is_ancestor(sha, self.head) and not self._aftermath.reverts(sha)

    @cached_property
    def _has_merges(self) -> bool:
        return any(commit.parents[1:] for commit in self.own.commits.values())

    @cached_property
    def _aftermath(self) -> Aftermath:
        return Aftermath(self.own)

    def _judge(self, commit: Logged, details: bool) -> Pick | None:
        history, sha = self.history, commit.sha
        try:
            if commit.parents[1:]:
                pick = reports.merge_pick(history, sha)
            else:
                trace = Tracer(self.main, [commit]).trace()
                pick = reports.traced_pick(history, sha, trace, details)
            return pick and reports.with_markers(history, pick, self.head)
        except MissingObject as error:
            return Pick(history.commit(sha), (Code.UNREADABLE,), difference=str(error))

    def _still_holds(self, pick: Pick | None) -> bool:
        """Main may since have gained the source of a commit that had none."""
        if pick is None:
            return True
        if pick.commit.sha not in self.own.commits or pick.unlanded or pick.marker_files:
            return False
        return bool(pick.sources) and all(map(self.main.reaches, reports.shas_of(pick)))

    def _load(self) -> dict[str, Pick | None]:
        stored = self.history.cache.get(CACHED_PICKS, self.own.commits)
        if not stored:
            return {}
        from pydantic import TypeAdapter

        adapter: TypeAdapter[Pick | None] = TypeAdapter(Pick | None)
        return {sha: adapter.validate_json(value) for sha, value in stored.items()}

    def _store(self, picks: dict[str, Pick | None]) -> None:
        if self.history.cache.file and picks:
            from pydantic import TypeAdapter

            dump = TypeAdapter(Pick | None).dump_json
            self.history.cache.put(CACHED_PICKS, {sha: dump(pick) for sha, pick in picks.items()})


def audit_range(
    history: History,
    base: str,
    head: str,
    mains: Sequence[str],
    known: Iterable[Pick] = (),
    *,
    progress: Progress | None = None,
) -> list[Pick]:
    """Oldest first. Picks in `known` are not replayed again, but their aftermath is refreshed."""
    return Range(history, base, head, mains).audit(known, progress=progress)


def carried(
    history: History, branch: str, commits: Iterable[str], mains: Sequence[str]
) -> set[str]:
    """The commits of main that a branch has, by ancestry, pick or content, and has not reverted."""
    release = Range(history, mains[0], branch, mains)
    return release.carried(commits, release.traced())


def missing_from(
    history: History, older_branch: str, branch: str, mains: Sequence[str]
) -> list[Pick]:
    """The standing picks of an older release line whose sources a newer one lacks."""
    picks = [
        pick
        for pick in audit_range(history, mains[0], older_branch, mains[:1])
        if pick.sources and not (pick.undone_by or pick.reverted_by or pick.unlanded)
    ]
    here = carried(history, branch, {sha for pick in picks for sha in reports.shas_of(pick)}, mains)
    return [pick for pick in picks if not here.issuperset(reports.shas_of(pick))]
