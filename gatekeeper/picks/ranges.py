"""Audits the commits that have landed on a release branch."""

from collections.abc import Container, Iterable, Sequence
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


class Range:
    """The commits of `base..head`, beside main's commits since the first of them."""

    def __init__(self, history: History, base: str, head: str, mains: Sequence[str]) -> None:
        self.history, self.head = history, history.resolve(head)
        self.mains = [history.resolve(main) for main in mains]
        base = history.resolve(base)
        self.own = Log(history, [self.head], [base])
        # Finding a merge base is slow, and only a range with a root commit can lack one.
        has_root = any(not commit.parents for commit in self.own.commits.values())
        for other in {base, *self.mains} - (set() if has_root else {base}):
            merge_base_of(history, other, self.head)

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
        picks: dict[str, Pick | None] = {p.commit.sha: p for p in known if self._still_holds(p)}
        if self.history.cache.file:
            # It needs pydantic, which would double the start-up of `gatekeeper audit`.
            from gatekeeper.picks import audited

            picks |= audited.load(self.main, self.own.commits.keys() - picks.keys())
            picks |= (fresh := self._judge_all(picks, True, progress))
            audited.store(self.main, fresh)
        else:
            picks |= self._judge_all(picks, details, progress)
        return reports.with_undoing(list(filter(None, map(picks.get, self.own.commits))), self.own)

    def _judge_all(
        self, known: Container[str], details: bool, progress: Progress | None
    ) -> dict[str, Pick | None]:
        new = [commit for sha, commit in self.own.commits.items() if sha not in known]
        judged = {}
        for n, commit in enumerate(new, 1):
            if progress:
                progress(f"Auditing commit {n:,} of {len(new):,}")
            with self.history.objects.temporarily():
                judged[commit.sha] = self._judge(commit, details)
        return judged

    def carried(self, shas: Iterable[str], picks: Sequence[Pick]) -> set[str]:
        """Those of main's commits that the head has."""
        picked, tree = reports.covered(self.main, picks), self.history.tree(self.head)
        return {
            sha
            for sha in shas
            if sha in picked or self._inherits(sha) or changes_nothing(self.history, tree, sha)
        }

    def _inherits(self, sha: str) -> bool:
        if sha in self.main.commits and not self._shares_with_main:
            return False
        return self.history.is_ancestor(sha, self.head) and not self._aftermath.reverts(sha)

    @cached_property
    def _shares_with_main(self) -> bool:
        parents = (parent for commit in self.own.commits.values() for parent in commit.parents)
        return any(sha in self.main.commits for sha in (self.head, *parents))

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

    def _still_holds(self, pick: Pick) -> bool:
        """Main may since have gained the source of a commit that had none."""
        is_sourced = bool(pick.sources) and all(map(self.main.reaches, reports.shas_of(pick)))
        return is_sourced and not pick.unlanded and not pick.marker_files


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
