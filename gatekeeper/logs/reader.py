"""Reads a log: finds the steps that failed, and scans those."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gatekeeper.gate.findings import Kind, LogRule, Reading
from gatekeeper.logs import limits
from gatekeeper.logs.combine import combine
from gatekeeper.logs.conclude import conclude
from gatekeeper.logs.framing import Framing, Outcome, Span, Step
from gatekeeper.logs.policy_rules import PolicyRules
from gatekeeper.logs.ranking import OWN_FAULTS
from gatekeeper.logs.redact import redact
from gatekeeper.logs.scan import Scan
from gatekeeper.logs.window import Window, windows


def read_log(chunks: Iterable[bytes], rules: Sequence[LogRule] = ()) -> Reading:
    """Every distinct failure of a log, which is streamed. Safe to call from several threads."""
    log = _Log(PolicyRules(rules))
    partial = None
    try:
        for window in windows(chunks):
            log.add(window)
    except limits.LimitReached as limit:
        partial = str(limit)
    return combine(*log.readings(), Reading(partial=partial))


class _Log:
    def __init__(self, policy: PolicyRules) -> None:
        self._policy = policy
        self._framing = Framing()
        self._scans: dict[Step, Scan] = {}
        # The last window's spans wait: most belong to steps that passed, and are never scanned.
        self._waiting: dict[Step, tuple[Window, Span]] = {}

    def add(self, window: Window) -> None:
        for step in list(self._waiting):
            self._scan(step)
        if sum(len(scan.notes) for scan in self._scans.values()) > 2 * limits.NOTES:
            raise limits.LimitReached(limits.TOO_MANY)
        self._waiting = {span.step: (window, span) for span in self._framing.spans(window)}

    def readings(self) -> list[Reading]:
        steps = self._framing.steps
        worst = min(step.outcome for step in steps)
        if worst is Outcome.PASSED:
            return []
        failed = {step: self._read(step) for step in steps if step.outcome is worst}
        readings = [reading for step, reading in failed.items() if not self._retried(step, reading)]
        if not any(reading.kind in (*OWN_FAULTS, Kind.INFRA, Kind.TIMEOUT) for reading in readings):
            readings += self._deferred_failures(steps[: steps.index(next(iter(failed)))])
        return sorted(readings, key=lambda reading: reading.kind not in OWN_FAULTS)

    def _retried(self, step: Step, reading: Reading) -> bool:
        later = self._framing.steps[self._framing.steps.index(step) + 1 :]
        return reading.kind is Kind.INFRA and any(
            (other.name, other.script, other.outcome) == (step.name, step.script, Outcome.PASSED)
            for other in later
            if other.name
        )

    def _deferred_failures(self, earlier: list[Step]) -> list[Reading]:
        """A step that says no more than "the tests failed" may speak for one that let them fail."""
        scanned = (step for step in earlier if self._scan(step).tally.all_failed)
        return [self._read(step) for step in scanned]

    def _scan(self, step: Step) -> Scan:
        scan = self._scans.setdefault(step, Scan(step.script, self._policy))
        if step in self._waiting:
            window, span = self._waiting.pop(step)
            scan.feed(window, span.start, span.end)
        return scan

    def _read(self, step: Step) -> Reading:
        reading = conclude(self._scan(step))
        line = reading.findings[0].line if reading.findings else 0
        name = next((name for at, name in reversed(step.headings) if at <= line), step.name)
        return replace(reading, failed_step=name and redact(name)[:200])
