"""Finds how each failed job ended without this change."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property, partial

from gatekeeper.errors import Unavailable
from gatekeeper.gate.commits import Pick
from gatekeeper.gate.executions import Execution
from gatekeeper.gate.facts import Baseline
from gatekeeper.gate.runs import JobKey, Run
from gatekeeper.gate.workflows import Workflow, shard_family
from gatekeeper.github.parallel import in_parallel
from gatekeeper.github.pulls import Pull
from gatekeeper.service.gather.evidence import EvidenceReader
from gatekeeper.service.gather.full_runs import FullRunSearch
from gatekeeper.service.gather.neighbours import Neighbours, StandIn
from gatekeeper.service.gather.snapshot import Checkout
from gatekeeper.service.gather.timeline import (
    Stop,
    Timeline,
    branch_stops,
    findings_of,
    fingerprints_of,
)

LONGEST_LINE = 500
MOST_STOPS = 10


@dataclass(frozen=True)
class FailingPipeline:
    run: Run
    workflow: Workflow | None
    failures: tuple[Execution, ...]

    def family(self, name: str) -> str:
        return self.workflow.shard_family(name) if self.workflow else shard_family(name)

    @cached_property
    def _families(self) -> set[str]:
        return {self.family(each.job.name) for each in self.failures}

    def concerns(self, execution: Execution) -> bool:
        """Whether it is of a job that failed here, or of another shard of one."""
        return self.family(execution.job.name) in self._families

    def timeline(self, reader: EvidenceReader, since: datetime) -> Timeline:
        return Timeline(reader, since, self.concerns)


@dataclass(frozen=True)
class BaselineSearch:
    checkout: Checkout
    reader: EvidenceReader
    neighbours: Neighbours
    # The commit of the branch that the change was tested on, unless a run says otherwise.
    fork_point: str
    picks: Sequence[Pick]
    since: datetime

    def find(self, failing: Sequence[FailingPipeline]) -> dict[JobKey, Baseline]:
        git = self.checkout.history
        line = [each.sha for each in git.first_parents(self.checkout.tip, limit=LONGEST_LINE)]
        positions = {sha: position for position, sha in enumerate(line)}
        search = partial(self._on_branch, positions, self.neighbours.stand_ins(line))
        found = _merged(in_parallel(partial(self._guarded, search), failing))
        left = [
            replace(each, failures=rest)
            for each in failing
            if (rest := tuple(f for f in each.failures if f.key not in found))
        ]
        if left and len(self.neighbours.pulls) > 1:
            search = partial(self._on_other_pulls, self.neighbours.independent(self.picks))
            found |= _merged(in_parallel(partial(self._guarded, search), left))
        return found

    def _guarded(
        self, search: Callable[[FailingPipeline], dict[JobKey, Baseline]], pipeline: FailingPipeline
    ) -> dict[JobKey, Baseline]:
        """One provider's outage excuses nothing, and keeps no other pipeline from being judged."""
        try:
            return search(pipeline)
        except Unavailable as error:
            return {each.key: self._unknown(error) for each in pipeline.failures}

    def _unknown(self, error: Unavailable) -> Baseline:
        return Baseline(self.checkout.branch, "", failed=None, problem=error.public)

    def _on_branch(
        self, positions: Mapping[str, int], stand_ins: Sequence[StandIn], pipeline: FailingPipeline
    ) -> dict[JobKey, Baseline]:
        built_on = positions.get(self.fork_point)
        if built_on is None:
            return {}
        built_on = min(built_on, positions.get(pipeline.run.base_sha or "", built_on))
        stops = self._stops(pipeline.run, positions, stand_ins)
        earlier = [stop for stop in stops if stop.position >= built_on]
        later = [stop for stop in stops if stop.position < built_on]
        timeline, found = pipeline.timeline(self.reader, self.since), {}
        full_runs = FullRunSearch(timeline, earlier + later[::-1])
        line = list(positions)
        for failure in pipeline.failures:
            name = failure.job.name
            for stop, execution in timeline.walk(name, earlier, MOST_STOPS):
                where = f"{self.checkout.branch} at {line[stop.position][:10]}"
                where += f" (as tested by #{stop.pull})" if stop.pull else ""
                shards = _sibling_shards(pipeline, execution, timeline.results(stop))
                baseline = self._baseline(where, execution, shards)
                if execution.failed:
                    newest = next(timeline.walk(name, later, MOST_STOPS), None)
                    if newest and newest[1].passed:
                        baseline = replace(baseline, repaired_at=line[newest[0].position])
                # What a shard holds changes from commit to commit.
                if pipeline.family(name) == name:
                    baseline = self._with_full_run(full_runs, failure, baseline, execution)
                found[failure.key] = baseline
                break
        return found

    def _with_full_run(
        self, search: FullRunSearch, failure: Execution, baseline: Baseline, on_branch: Execution
    ) -> Baseline:
        try:
            return replace(baseline, full_run=search.find(failure, baseline, on_branch.run.event))
        except Unavailable as error:
            return self._unknown(error)

    def _stops(
        self, like: Run, positions: Mapping[str, int], stand_ins: Sequence[StandIn]
    ) -> list[Stop]:
        """Newest first. The commits from before the cut were tested as main's."""
        results, branch = self.checkout.repo.results, self.checkout.branch
        names = [branch, *self.checkout.mains]
        listed = in_parallel(lambda name: results.branch_runs(like, name, self.since), names)
        stops = branch_stops(
            self.reader, (run for runs in listed for run in runs), positions, branch
        )
        stops += [self._pull_stop(position, pull, like) for position, pull in stand_ins]
        return sorted(stops, key=lambda stop: stop.position)

    def _pull_stop(self, position: int, pull: Pull, like: Run) -> Stop:
        load = partial(self.neighbours.runs_of, pull, like)
        return Stop(
            position,
            pull.head_sha,
            self.checkout.branch,
            load,
            pull.number,
            before_landing=pull.merged,
        )

    def _on_other_pulls(
        self, others: Sequence[Pull], pipeline: FailingPipeline
    ) -> dict[JobKey, Baseline]:
        """One other PR could have a fault of its own, so it takes the two newest with a result."""
        stops = [self._pull_stop(at, pull, pipeline.run) for at, pull in enumerate(others)]
        timeline, found = pipeline.timeline(self.reader, self.since), {}
        for failure in pipeline.failures:
            results = timeline.walk(failure.job.name, stops, MOST_STOPS)
            first, second = next(results, None), next(results, None)
            if first and second and first[1].failed and second[1].failed:
                baseline = self._baseline(f"#{first[0].pull} and #{second[0].pull}", first[1], [])
                in_both = fingerprints_of(second[1])
                shared = tuple(f for f in baseline.findings if f.fingerprint in in_both)
                if shared:
                    found[failure.key] = replace(baseline, findings=shared)
        return found

    def _baseline(self, where: str, own: Execution, shards: Sequence[Execution]) -> Baseline:
        """A test that moves between shards is the same test. Other failures stay put."""
        moved = tuple(finding for each in shards for finding in findings_of(each) if finding.test)
        shown = own if own.failed or not moved else shards[0]
        evidence = shown.job.evidence
        return Baseline(
            where=where,
            url=shown.job.url or shown.run.url,
            expires_at=own.run.started_at + timedelta(days=self.checkout.policy.baseline_days),
            failed=own.failed,
            findings=findings_of(own) + moved,
            workloads=evidence.reading.workloads if evidence and evidence.reading else (),
            problem=evidence.problem if evidence and evidence.retry else None,
            private=any(each.job.evidence and each.job.evidence.private for each in (own, *shards)),
        )


def _sibling_shards(
    pipeline: FailingPipeline, own: Execution, results: Mapping[str, Execution]
) -> list[Execution]:
    family = pipeline.family(own.job.name)
    return [
        each
        for name, each in results.items()
        if each is not own and each.failed and pipeline.family(name) == family
    ]


def _merged(parts: Sequence[Mapping[JobKey, Baseline]]) -> dict[JobKey, Baseline]:
    return {key: baseline for part in parts for key, baseline in part.items()}
