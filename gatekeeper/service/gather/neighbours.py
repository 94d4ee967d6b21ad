"""What other PRs into the same branch can tell: they are often the only CI that it has."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from heapq import nlargest
from itertools import dropwhile, islice
from typing import NamedTuple

from gatekeeper.gate.commits import Pick
from gatekeeper.gate.facts import Expectation, Origin
from gatekeeper.gate.runs import Run
from gatekeeper.github.pages import PAGE_SIZE
from gatekeeper.github.pulls import Pull, State
from gatekeeper.picks import HistoryError
from gatekeeper.service.gather.pull_runs import runs_as_evidence
from gatekeeper.service.gather.snapshot import Checkout
from gatekeeper.store import history

MOST_NEIGHBOURS = 30
MOST_MERGED = 10
MOST_INDEPENDENT = 5
LEARN_FROM = range(2, 6)
# By then, whatever was going to report on a PR has done so.
SETTLED_AFTER = timedelta(hours=1)
CLOCK_SKEW = timedelta(hours=1)


class StandIn(NamedTuple):
    """A PR whose CI ran on the very tree of the branch's commit at this position."""

    position: int
    pull: Pull


@dataclass(frozen=True)
class Neighbours:
    checkout: Checkout
    # The commit being judged, and its PR.
    head: str
    number: int | None
    now: datetime

    @cached_property
    def pulls(self) -> list[Pull]:
        """The most recent first."""
        page = self._newest("all", self.checkout.branch)
        # What was merged last speaks for the branch, however long ago it was opened.
        merged = self._last_merged(page if len(page) < PAGE_SIZE else None)
        by_number = {pull.number: pull for pull in [*page[:MOST_NEIGHBOURS], *merged]}
        return self._usable(by_number[number] for number in sorted(by_number, reverse=True))

    @property
    def _since(self) -> datetime:
        return self.now - timedelta(days=self.checkout.policy.baseline_days)

    def _newest(self, state: State, base: str) -> list[Pull]:
        listed = self.checkout.repo.api.pulls.each(state=state, base=base)
        listed = dropwhile(lambda pull: pull.created_at > self.now + CLOCK_SKEW, listed)
        return list(islice(listed, PAGE_SIZE))

    def _last_merged(self, every: Sequence[Pull] | None) -> list[Pull]:
        """`every` is all of the branch's PRs, where those are known."""
        listed = (
            self.checkout.repo.api.pulls.each("closed", self.checkout.branch, sort="updated")
            if every is None
            else sorted(every, key=lambda pull: pull.updated_at, reverse=True)
        )
        found: list[tuple[datetime, Pull]] = []
        for pull in listed:
            # Merging updates a PR, so no later one in the list was merged after this.
            if pull.updated_at < (found[-1][0] if len(found) == MOST_MERGED else self._since):
                break
            if pull.merged_at and pull.merged_at <= self.now + CLOCK_SKEW:
                found.append((pull.merged_at, pull))
                found = nlargest(MOST_MERGED, found, key=lambda each: each[0])
        return [pull for _, pull in found]

    def _usable(self, pulls: Iterable[Pull]) -> list[Pull]:
        others = (p for p in pulls if p.number != self.number and p.head_sha != self.head)
        return [pull for pull in others if self._since <= pull.updated_at]

    @cached_property
    def _fetched(self) -> Checkout:
        heads = {pull.number: pull.head_sha for pull in self.pulls}
        if all(map(self.checkout.history.has, heads.values())):
            return self.checkout
        fetched = self.checkout.snapshot.checkout(self.checkout.branch, heads)
        return replace(fetched, tip=self.checkout.tip)

    def stand_ins(self, line: Sequence[str]) -> list[StandIn]:
        """The most recent PR first."""
        git = self._fetched.history
        by_tree = {git.tree_id(sha): position for position, sha in reversed(list(enumerate(line)))}
        by_commit = {sha: position for position, sha in enumerate(line)}
        found = []
        for pull in self.pulls:
            if not git.has(pull.head_sha):
                continue
            landed = pull.landed_sha
            # CI runs on the merge into the base, which is what lands unless the base moves first.
            if landed in by_commit and landed and git.parents(landed)[:1] == [pull.base_sha]:
                found.append(StandIn(by_commit[landed], pull))
            elif git.tree_id(pull.head_sha) in by_tree and self._tested_own_tree(pull):
                found.append(StandIn(by_tree[git.tree_id(pull.head_sha)], pull))
            elif not pull.merged and pull.base_sha in by_commit and self._is_empty(pull):
                found.append(StandIn(by_commit[pull.base_sha], pull))
        return found

    def independent(self, picks: Sequence[Pick]) -> list[Pull]:
        """PRs that share no pick with these, or with each other."""
        taken, found = _identities(picks), []
        for pull in self.pulls:
            try:
                report = self._audited(pull)
            except HistoryError:
                # Not for GitHub's trouble, which would let older PRs decide in its place.
                continue
            if report and not taken & _identities(report):
                taken |= _identities(report)
                found.append(pull)
            if len(found) == MOST_INDEPENDENT:
                break
        return found

    def runs_of(self, pull: Pull, like: Run) -> list[Run]:
        """One pipeline's runs on another PR. Safe to call from any thread."""
        repo = self.checkout.repo
        runs = repo.results.runs_on(pull.head_sha, lambda path: path == like.pipeline)
        same = (like.provider, like.pipeline)
        runs = [run for run in runs if (run.provider, run.pipeline) == same]
        marked = runs_as_evidence(repo, pull, runs).runs
        # A failure that may be of a PR into another base says nothing of this one.
        return [run for run in marked if not (run.contested and run.outcome.went_wrong)]

    def learned(self, reported: Collection[str]) -> list[Expectation]:
        """The outside pipelines that reported on all recent PRs, but are not among `reported`."""
        recent = [pull for pull in self.pulls if pull.merged]
        if len(recent) < LEARN_FROM.start:
            recent += self._open_pulls()
        if len(recent) < LEARN_FROM.start:
            # A new branch has no PRs to learn from, and should be tested as main is.
            on_main = self._usable(self._newest("closed", self.checkout.mains[0]))
            recent += (pull for pull in on_main if pull.merged)
        if len(recent) < LEARN_FROM.start:
            return []
        missing: Mapping[str, str] | None = None
        for pull in recent[: LEARN_FROM.stop - 1]:
            titles = self._outside_pipelines(pull)
            names = (titles if missing is None else missing).keys() & titles.keys()
            missing = {name: titles[name] for name in sorted(names) if name not in reported}
            if not missing:
                break
        return [Expectation(Origin.LEARNED, *each) for each in (missing or {}).items()]

    def _open_pulls(self) -> Iterator[Pull]:
        settled = (pull for pull in self.pulls if self.now - pull.created_at > SETTLED_AFTER)
        return (pull for pull in settled if pull.is_open and not pull.draft)

    def _outside_pipelines(self, pull: Pull) -> dict[str, str]:
        repo = self.checkout.repo
        with repo.database.reading() as conn:
            titles = history.pipelines_on(conn, repo.id, pull.head_sha)
        if titles is None:
            outside = repo.results.runs_on(pull.head_sha, lambda _: False)
            titles = {run.pipeline: run.title for run in outside}
            if pull.merged or self.now - pull.updated_at > SETTLED_AFTER:
                with repo.database.transaction() as conn:
                    history.save_pipelines_on(conn, repo.id, pull.head_sha, titles)
        return titles

    def _tested_own_tree(self, pull: Pull) -> bool:
        git = self._fetched.history
        return pull.merged or (
            git.has(pull.base_sha) and git.is_ancestor(pull.base_sha, pull.head_sha)
        )

    def _is_empty(self, pull: Pull) -> bool:
        git = self._fetched.history
        fork_point = git.merge_base(pull.base_sha, pull.head_sha)
        return fork_point is not None and git.tree_id(fork_point) == git.tree_id(pull.head_sha)

    def _audited(self, pull: Pull) -> tuple[Pick, ...]:
        # Against its own base: once it has landed, the branch's tip would show none of its commits.
        if not all(map(self._fetched.history.has, (pull.base_sha, pull.head_sha))):
            return ()
        return replace(self._fetched, tip=pull.base_sha).audit(pull).picks


def _identities(picks: Sequence[Pick]) -> set[str]:
    """Whatever would show that two PRs carry the same change."""
    found = {pick.commit.sha for pick in picks} | {pick.change_id for pick in picks}
    found |= {source.sha for pick in picks for source in pick.sources}
    return found - {""}
