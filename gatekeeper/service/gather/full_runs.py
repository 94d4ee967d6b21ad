"""A script or runner that stops at a failure may not say what it left out. A pass shows it."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from gatekeeper.errors import Unavailable
from gatekeeper.gate.executions import Execution
from gatekeeper.gate.facts import Baseline, FullRun
from gatekeeper.gate.failures import usable_reading
from gatekeeper.gate.findings import Progress
from gatekeeper.gate.runs import ACTIONS, Evidence
from gatekeeper.service.gather.timeline import Stop, Timeline

MOST_STOPS = 10
# A pass may have skipped the step, or its log may be gone.
MOST_PASSES = 3
# Such runs often do more than those of pushes and PRs.
_SPECIAL_EVENTS = ("schedule", "workflow_dispatch")


class FullRunSearch:
    def __init__(self, timeline: Timeline, stops: Sequence[Stop]) -> None:
        """`stops` are in the order in which they are to be tried."""
        self._timeline, self._stops = timeline.without_logs(), stops

    def find(self, failure: Execution, baseline: Baseline, event: str) -> FullRun | None:
        """`event` started the baseline's run."""
        if not (steps := _steps_in_doubt(failure, baseline)):
            return None
        for passed in islice(self._passes(failure.job.name, event), MOST_PASSES):
            evidence = self._timeline.reader.read_one(passed)
            if evidence.problem and _may_yet_come(passed, evidence):
                raise Unavailable(evidence.problem)
            workloads = evidence.reading.workloads if evidence.reading else ()
            if any(each.step in steps for each in workloads):
                return FullRun(passed.job.url or passed.run.url, workloads)
        return None

    def _passes(self, name: str, event: str) -> Iterator[Execution]:
        # A pipeline that passed as a whole is found without listing the jobs of those between.
        green = (stop for stop in self._stops if stop.all_passed)
        others = (stop for stop in self._stops if not stop.all_passed)
        walks = (self._timeline.walk(name, stops, MOST_STOPS) for stops in (green, others))
        for _, each in chain.from_iterable(walks):
            if each.passed and (each.run.event == event or each.run.event not in _SPECIAL_EVENTS):
                yield each


def _steps_in_doubt(failure: Execution, baseline: Baseline) -> set[str]:
    """None, unless the failure would otherwise be excused with nothing known to be left."""
    reading = usable_reading(failure.job.evidence)
    known = {finding.fingerprint for finding in baseline.findings}
    if reading and reading.progress is Progress.FINISHED and reading.fingerprints <= known:
        return {each.step for each in reading.workloads}
    return set()


def _may_yet_come(passed: Execution, evidence: Evidence) -> bool:
    """Only Actions tells a log that is late from one that was discarded."""
    return evidence.retry and (not evidence.gone or passed.run.provider == ACTIONS)
