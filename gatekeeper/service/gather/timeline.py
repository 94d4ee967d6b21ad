"""One pipeline's runs along a branch, read only as far as a question needs."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby, islice

from gatekeeper.errors import Unavailable
from gatekeeper.gate.executions import Execution, pipelines
from gatekeeper.gate.failures import usable_reading
from gatekeeper.gate.findings import Finding
from gatekeeper.gate.runs import Outcome, Run
from gatekeeper.github.parallel import in_parallel
from gatekeeper.service.gather.evidence import EvidenceReader, record_runs


@dataclass(frozen=True)
class Stop:
    """A commit on which the pipeline ran."""

    # Counted from the branch's tip, which is 0.
    position: int
    sha: str
    branch: str
    # Its runs, with their jobs.
    load: Callable[[], list[Run]]
    # The PR that it is the head of, if it is not the branch's own commit.
    pull: int | None = None
    # Whether its runs are known to have passed, with no need to load them.
    all_passed: bool = False
    # A merged PR ran before its commit landed, so any other result on that commit is newer.
    before_landing: bool = False


@dataclass
class Timeline:
    reader: EvidenceReader
    since: datetime
    # The jobs whose logs are worth reading.
    wanted: Callable[[Execution], bool]
    _loaded: MutableMapping[tuple[str, int | None], dict[str, Execution]] = field(
        default_factory=dict
    )

    def without_logs(self) -> "Timeline":
        """One that reads no more logs. It sees the stops loaded here, and keeps its own apart."""
        return Timeline(self.reader, self.since, lambda _: False, ChainMap({}, self._loaded))

    def results(self, stop: Stop) -> dict[str, Execution]:
        """By job name, the newest execution there that passed or failed."""
        key = stop.sha, stop.pull
        if key not in self._loaded:
            recent = [run for run in stop.load() if run.started_at >= self.since]
            for run in recent:
                # To pass over it would let an older result decide.
                if run.problem and not run.gone:
                    raise Unavailable(run.problem)
            runs = self.reader.read((run for run in recent if not run.problem), self.wanted)
            record_runs(self.reader.repo, runs, stop.branch, stop.pull)
            deciding = [job.deciding for each in pipelines(runs, {}) for job in each.jobs]
            ended = [each for each in deciding if each.passed or each.failed]
            ended.sort(key=lambda each: each.order)
            self._loaded[key] = {each.job.name: each for each in ended}
        return self._loaded[key]

    def walk(self, name: str, stops: Iterable[Stop], most: int) -> Iterator[tuple[Stop, Execution]]:
        """The job's newest result at each of the first `most` positions."""
        for _, group in islice(groupby(stops, key=lambda stop: stop.position), most):
            found: list[tuple[Stop, Execution]] = []
            for stop in sorted(group, key=lambda stop: stop.before_landing):
                if found and stop.before_landing:
                    break
                if execution := self.results(stop).get(name):
                    found.append((stop, execution))
            if found:
                yield max(found, key=lambda result: result[1].order)


def branch_stops(
    reader: EvidenceReader, runs: Iterable[Run], positions: Mapping[str, int], branch: str
) -> list[Stop]:
    """Newest first. Runs on commits that the branch no longer has are left out."""
    by_commit: dict[str, list[Run]] = {}
    for run in runs:
        if run.sha in positions:
            by_commit.setdefault(run.sha, []).append(run)

    def stop(sha: str, there: list[Run]) -> Stop:
        return Stop(
            positions[sha],
            sha,
            branch,
            lambda: in_parallel(reader.repo.results.with_jobs, there),
            all_passed=all(run.outcome is Outcome.PASSED for run in there),
        )

    return sorted((stop(*each) for each in by_commit.items()), key=lambda each: each.position)


def findings_of(execution: Execution) -> tuple[Finding, ...]:
    reading = usable_reading(execution.job.evidence) if execution.failed else None
    return reading.causes if reading else ()


def fingerprints_of(execution: Execution) -> frozenset[str]:
    return frozenset(finding.fingerprint for finding in findings_of(execution))
