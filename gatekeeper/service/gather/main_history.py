"""Looks up a failure on main: did it come with a pick's source, and did a later commit cure it?"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from gatekeeper.errors import Unavailable
from gatekeeper.gate.blame import mentions_any
from gatekeeper.gate.commits import Commit
from gatekeeper.gate.executions import Execution
from gatekeeper.gate.facts import MainHistory
from gatekeeper.gate.runs import JobKey
from gatekeeper.github.parallel import in_parallel
from gatekeeper.picks import carried
from gatekeeper.service.gather.baselines import FailingPipeline
from gatekeeper.service.gather.evidence import EvidenceReader
from gatekeeper.service.gather.snapshot import Checkout
from gatekeeper.service.gather.timeline import (
    Stop,
    Timeline,
    branch_stops,
    findings_of,
    fingerprints_of,
)

LONGEST_LINE = 5000
MOST_STOPS = 4
MOST_CURES = 3
MOST_CANDIDATES = 200


@dataclass(frozen=True)
class MainSearch:
    checkout: Checkout
    reader: EvidenceReader
    sources: Sequence[Commit]
    since: datetime

    def find(self, failing: Sequence[FailingPipeline]) -> dict[JobKey, MainHistory]:
        git, main = self.checkout.history, self.checkout.mains[0]
        line = git.first_parents(git.resolve(main), since=self.since, limit=LONGEST_LINE)
        positions = {commit.sha: position for position, commit in enumerate(line)}
        landed = self._landing_positions(line)

        def search(pipeline: FailingPipeline) -> dict[JobKey, MainHistory]:
            runs = self.checkout.repo.results.branch_runs(pipeline.run, main, self.since)
            stops = branch_stops(self.reader, runs, positions, main)
            timeline = pipeline.timeline(self.reader, self.since)
            return {
                failure.key: replace(
                    _origin(failure, timeline, stops, landed),
                    cure=_last_seen_to_gone(failure, timeline, stops, line),
                )
                for failure in pipeline.failures
            }

        def guarded(pipeline: FailingPipeline) -> dict[JobKey, MainHistory]:
            try:
                return search(pipeline)
            except Unavailable as error:
                return {each.key: MainHistory(problem=error.public) for each in pipeline.failures}

        found = {key: each for part in in_parallel(guarded, failing) for key, each in part.items()}
        return {
            failure.key: replace(found[failure.key], cure=self._narrow(failure, found[failure.key]))
            for pipeline in failing
            for failure in pipeline.failures
        }

    def _landing_positions(self, line: Sequence[Commit]) -> dict[Commit, int]:
        """For each source, the position of the commit of main's own line that brought it."""
        git = self.checkout.history

        def first_without(source: Commit) -> int:
            return bisect_left(line, True, key=lambda c: not git.is_ancestor(source.sha, c.sha))

        return {source: at - 1 for source in self.sources if (at := first_without(source))}

    def _narrow(self, failure: Execution, history: MainHistory) -> tuple[Commit, ...]:
        """Of the commits with which a failure went away, those worth picking."""
        git, candidates = self.checkout.history, history.cure
        if len(candidates) > 1:
            findings = findings_of(failure)
            candidates = tuple(
                commit
                for commit in candidates[:MOST_CANDIDATES]
                if mentions_any(findings, git.changed_files(commit.sha))
            )
        if not 0 < len(candidates) <= MOST_CURES:
            return ()
        shas = [commit.sha for commit in candidates]
        here = carried(git, self.checkout.tip, shas, self.checkout.mains)
        here |= {source.sha for source in self.sources}
        return tuple(commit for commit in candidates if commit.sha not in here)


def _origin(
    failure: Execution, timeline: Timeline, stops: Sequence[Stop], landed: Mapping[Commit, int]
) -> MainHistory:
    name, ours = failure.job.name, fingerprints_of(failure)
    sources, url = [], ""
    for source, position in landed.items():
        with_it = [stop for stop in reversed(stops) if stop.position <= position]
        if not with_it or with_it[0].all_passed:
            continue
        without_it = [stop for stop in stops if stop.position > position]
        after = next(timeline.walk(name, with_it, MOST_STOPS), None)
        if not (after and (shared := ours & _fingerprints(after[1]))):
            continue
        before = next(timeline.walk(name, without_it, MOST_STOPS), None)
        is_known = before and (before[1].passed or _fingerprints(before[1]))
        if before and is_known and shared - fingerprints_of(before[1]):
            sources.append(source)
            url = after[1].job.url
    return MainHistory(tuple(sources), url)


def _fingerprints(execution: Execution) -> frozenset[str]:
    """A log that is out of reach for now might hold the veto."""
    evidence = execution.job.evidence
    if execution.failed and evidence and evidence.retry and evidence.problem:
        raise Unavailable(evidence.problem)
    return fingerprints_of(execution)


def _last_seen_to_gone(
    failure: Execution, timeline: Timeline, stops: Sequence[Stop], line: Sequence[Commit]
) -> tuple[Commit, ...]:
    """Main's commits, oldest first, from after the last run with this failure to the next pass."""
    name, ours = failure.job.name, fingerprints_of(failure)
    red = (stop for stop in stops if not stop.all_passed)
    for stop, execution in timeline.walk(name, red, MOST_STOPS):
        if ours & fingerprints_of(execution):
            newer = (each for each in reversed(stops) if each.position < stop.position)
            gone = next(timeline.walk(name, newer, MOST_STOPS), None)
            if gone and gone[1].passed:
                return tuple(reversed(line[gone[0].position : stop.position]))
            break
    return ()
