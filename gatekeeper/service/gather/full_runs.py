"""A script or runner that stops at a failure may not say what it left out. A pass shows it."""

from collections.abc import Sequence
from datetime import datetime
from itertools import chain

from gatekeeper.errors import Unavailable
from gatekeeper.gate.executions import Execution
from gatekeeper.gate.facts import Baseline, FullRun
from gatekeeper.gate.failures import usable_reading
from gatekeeper.gate.findings import Progress
from gatekeeper.service.gather.evidence import EvidenceReader
from gatekeeper.service.gather.timeline import Stop, Timeline

MOST_STOPS = 10


class FullRunSearch:
    def __init__(self, reader: EvidenceReader, stops: Sequence[Stop], since: datetime) -> None:
        self._reader, self._stops = reader, stops
        self._timeline = Timeline(reader, since, wanted=lambda _: False)

    def find(self, failure: Execution, baseline: Baseline) -> FullRun | None:
        if not (_hangs_on_it(failure, baseline) and (passed := self._pass_of(failure.job.name))):
            return None
        evidence = self._reader.read_one(passed)
        if evidence.retry and evidence.problem and not evidence.gone:
            raise Unavailable(evidence.problem)
        workloads = evidence.reading.workloads if evidence.reading else ()
        return FullRun(passed.job.url or passed.run.url, workloads)

    def _pass_of(self, name: str) -> Execution | None:
        # A pipeline that passed as a whole is found without listing the jobs of those between.
        green = (stop for stop in self._stops if stop.all_passed)
        results = chain(
            self._timeline.walk(name, green, 1), self._timeline.walk(name, self._stops, MOST_STOPS)
        )
        return next((execution for _, execution in results if execution.passed), None)


def _hangs_on_it(failure: Execution, baseline: Baseline) -> bool:
    """Whether the failure would otherwise be excused, with nothing known to be left."""
    reading = usable_reading(failure.job.evidence)
    if not (reading and reading.workloads and reading.progress is Progress.FINISHED):
        return False
    return reading.fingerprints <= {finding.fingerprint for finding in baseline.findings}
