"""Audits a PR into a release branch: its commits, and its merge into the branch's tip."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby, pairwise

from gatekeeper.gate.codes import Code
from gatekeeper.gate.commits import IncompleteSource, Pick, PickReport, Prerequisites
from gatekeeper.picks import conventions, diffs, reports, trees
from gatekeeper.picks.aftermath import Aftermath
from gatekeeper.picks.effort import BRIEF
from gatekeeper.picks.errors import HistoryError
from gatekeeper.picks.history import History
from gatekeeper.picks.log import Log, Logged
from gatekeeper.picks.named import FindPull, Named, look_up
from gatekeeper.picks.prerequisites import find_prerequisites
from gatekeeper.picks.ranges import Range
from gatekeeper.picks.referee import confirmed
from gatekeeper.picks.replay import changes_nothing, describe, merge_base_of, merge_commits
from gatekeeper.picks.sources import Trace, Tracer
from gatekeeper.picks.text import to_text

MOST_COMMITS = 5000
# Runs of unproved commits up to this length are tried in every grouping, longer ones only whole.
LONGEST_REGROUPED = 8
MOST_ADAPTED_SEARCHED = 5


def audit_pull(
    history: History,
    *,
    base: str,
    head: str,
    mains: Sequence[str],
    title: str = "",
    body: str = "",
    head_branch: str = "",
    find_pull: FindPull | None = None,
    repository: str = "",
) -> PickReport:
    base, head = history.resolve(base), history.resolve(head)
    merge_base = merge_base_of(history, base, head)
    main = Log(history, [history.resolve(main) for main in mains], [base])
    claims = conventions.named_by_pull(title, body, head_branch, repository)
    audit = _Audit(main, base, head, look_up(claims, main, base, find_pull))
    changes = trees.compare(history.objects, history.tree(merge_base), history.tree(head))
    picks = reports.with_aftermath(audit.picks, main, audit.carried, audit.named.numbers)
    return PickReport(
        merge_base=merge_base,
        picks=tuple(audit.with_prerequisites(picks)),
        changed_files=tuple(to_text(change.path) for change in changes),
        conflicts=describe(history.objects, audit.merged.clashes),
        prerequisites=audit.prerequisites(),
        incomplete=tuple(audit.incomplete()),
        merged_tree=None if audit.merged.clashes else audit.merged.tree.hex(),
    )


class _Audit:
    def __init__(self, main: Log, base: str, head: str, named: Named) -> None:
        self.history, self.main, self.named = main.history, main, named
        self.base, self.head = base, head
        self.own = Log(self.history, [head], [base])
        self.merged = confirmed(
            self.history.objects, lambda: merge_commits(self.history, base, head)
        )

    @cached_property
    def picks(self) -> list[Pick]:
        wholesale = self._wholesale()
        swallowed = {sha for shas in wholesale.values() for sha in shas}
        commits = [c for c in self.own.commits.values() if c.sha not in swallowed]
        if len(commits) > MOST_COMMITS:
            raise HistoryError(f"The PR has over {MOST_COMMITS:,} commits. Split it.")
        ordinary = [commit for commit in commits if not commit.parents[1:]]
        traces = confirmed(self.history.objects, lambda: self._traces(ordinary))
        picks = []
        for sha in self.own.commits:
            if sha in wholesale:
                picks.append(self._wholesale_pick(sha, wholesale[sha]))
            elif sha in traces:
                picks.append(self._pick(sha, traces[sha]))
            elif sha not in swallowed and (pick := reports.merge_pick(self.history, sha)):
                picks.append(reports.with_markers(self.history, pick, self.head))
        return reports.with_undoing(picks, self.own)

    def _wholesale(self) -> dict[str, set[str]]:
        """Stretches of main's own line that were merged in or branched from, by last commit."""
        stretches: dict[str, set[str]] = {}
        seen = set(self.named.commits)
        for sha in reversed(self.own.commits):
            if self.main.landed_by.get(sha) == sha and sha not in seen:
                stretches[sha] = set(self.history.commits_between(self.base, sha))
                seen |= stretches[sha]
        return stretches

    def _wholesale_pick(self, sha: str, stretch: set[str]) -> Pick:
        history = self.history
        before = history.tree(merge_base_of(history, self.base, sha))
        changes = trees.compare(history.objects, before, history.tree(sha))
        return Pick(
            history.commit(sha),
            (Code.RELEASE_ONLY,),
            files=tuple(to_text(change.path) for change in changes),
            difference=diffs.unified(history.objects, changes),
            change_id=sha,
            merged_from_main=len(stretch),
        )

    def _traces(self, commits: list[Logged]) -> dict[str, Trace]:
        tracers = {
            commit.sha: Tracer(self.main, [commit], self.named.commits) for commit in commits
        }
        traces = {sha: tracer.trace() for sha, tracer in tracers.items()}
        proved = {sha for sha, trace in traces.items() if trace.is_proved}
        for is_proved, run in groupby(commits, lambda commit: commit.sha in proved):
            if not is_proved:
                traces |= self._regrouped(list(run))
        for sha, tracer in tracers.items():
            if not traces[sha].is_proved:
                traces[sha] = self._from_named(tracer, traces[sha], traces)
        return traces

    def _regrouped(self, run: list[Logged]) -> dict[str, Trace]:
        """Commits in a row that together are one source, as those of a PR that main squashed."""
        count = len(run)
        for length in range(count, 1, -1) if count <= LONGEST_REGROUPED else [count]:
            for start in range(count - length + 1):
                group = run[start : start + length]
                if any(new.parents != [old.sha] for old, new in pairwise(group)):
                    continue
                tracer = Tracer(self.main, group, self.named.commits)
                if tracer.changes and (trace := tracer.trace()).is_proved:
                    rest = self._regrouped(run[:start]) | self._regrouped(run[start + length :])
                    return rest | {commit.sha: trace for commit in group}
        return {}

    def _from_named(self, tracer: Tracer, trace: Trace, traces: dict[str, Trace]) -> Trace:
        """Matches an unproved commit with what the PR names, and no other commit carries."""
        is_stated = trace.unlanded or conventions.trailers(tracer.commits[0].message)
        if is_stated or not (self.named.landed or self.named.unlanded):
            return trace
        taken = {
            s for other in traces.values() for one in other.sources for s in self.main.family(one)
        }
        landed = tracer.resembling([sha for sha in self.named.commits if sha not in taken])
        unlanded = tracer.resembling([sha for sha in self.named.unlanded if sha not in taken])
        if unlanded:
            exact = ([sha] for sha in unlanded if tracer.compare([sha]).is_faithful)
            unlanded = next(exact, unlanded)
        if not landed and not unlanded:
            return trace
        kept = [sha for sha in trace.sources if sha in self.named.commits]
        return Trace(tracer.compare([*kept, *landed, *unlanded]), tuple(unlanded))

    def _pick(self, sha: str, trace: Trace) -> Pick:
        pick = reports.traced_pick(self.history, sha, trace)
        if self._is_present(sha, trace):
            return replace(pick, codes=(Code.ALREADY_PRESENT,), difference="", replay_conflicts=())
        return reports.with_markers(self.history, pick, self.head)

    def _is_present(self, sha: str, trace: Trace) -> bool:
        history, tip = self.history, self.history.tree(self.base)
        if not changes_nothing(history, tip, sha):
            return False
        # It must not stand in for a source that the branch still lacks.
        if not trace.is_proved and not all(changes_nothing(history, tip, s) for s in trace.sources):
            return False
        # Undoing an earlier commit of the PR changes nothing on the tip either, yet it matters.
        before, after = (
            [merge_commits(history, self.base, c) for c in commits]
            for commits in (history.parents(sha), [sha])
        )
        return before == after

    def carried(self, shas: Sequence[str]) -> set[str]:
        """Those of main's commits that the branch has once the PR is merged."""
        here = reports.covered(self.main, self.picks)
        rest = {sha for sha in shas if sha not in here}
        rest = {sha for sha in rest if not changes_nothing(self.history, self.merged.tree, sha)}
        if rest:
            release = self._release
            rest -= release.carried(rest, self._landed_picks)
        return set(shas) - rest

    @cached_property
    def _release(self) -> Range:
        return Range(self.history, self.main.tips[0], self.base, self.main.tips)

    @cached_property
    def _landed_picks(self) -> list[Pick]:
        return self._release.traced()

    def incomplete(self) -> Iterator[IncompleteSource]:
        aftermath = Aftermath(self.main)
        for number, landed in self._named_with_own().items():
            here = self.carried(landed)
            parts = [
                p for sha in landed if sha not in here for p in self.main.brought_in.get(sha, [sha])
            ]
            here = self.carried(parts)
            missing = [sha for sha in parts if sha not in here]
            # A PR that was landed, reverted and landed again counts once.
            if len(missing) < len(landed):
                missing = [sha for sha in missing if not self._was_replaced(aftermath, sha, landed)]
            if missing:
                yield IncompleteSource(number, self.history.commits(missing))

    def _was_replaced(self, aftermath: Aftermath, sha: str, landed: list[str]) -> bool:
        return sha in landed[:-1] and bool(aftermath.reverts(sha))

    def _named_with_own(self) -> dict[int, list[str]]:
        """Adds the PRs that commits name, where they carry something of them."""
        landed = dict(self.named.landed)
        for pick in self.picks:
            number = conventions.own_number(
                pick.commit.subject, self.history.message(pick.commit.sha)
            )
            if number and number in map(self.main.number, reports.shas_of(pick)):
                landed.setdefault(number, self.main.by_number.get(number, []))
        return landed

    def prerequisites(self) -> Prerequisites:
        sources = [
            sha for pick in self.picks for sha in reports.shas_of(pick) if sha in self.main.commits
        ]
        if not self.merged.clashes or not sources:
            return Prerequisites()
        return find_prerequisites(self.history, self.base, self.history.tree(self.base), sources)

    def with_prerequisites(self, picks: list[Pick]) -> Iterator[Pick]:
        searches = MOST_ADAPTED_SEARCHED
        for pick in picks:
            if searches and Code.ADAPTED in pick.codes and pick.sources and not pick.unlanded:
                searches -= 1
                before, sources = self.history.tree_before(pick.commit.sha), reports.shas_of(pick)
                needs = find_prerequisites(self.history, self.base, before, sources, BRIEF)
                pick = replace(pick, prerequisites=needs)
            yield pick
