"""Reads a log: finds the steps that failed, and scans those."""

import re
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


LAST_STEPS = 8
TERSE_BYTES = 2000
# Steps that run nothing of the project's.
_MACHINERY = re.compile(
    r"Run (?:actions/(?:checkout|cache|download-artifact)|docker/(?:login|setup-)|aws-actions/)"
    r"|Checkout |Initialize (?:job|containers)|Set up job"
)
_MISSING = re.compile(r"(?i)no such file|not found|no files were found|does not exist|can't find")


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
        if worst is Outcome.UNKNOWN and self._framing.service == "travis":
            # Its own build scripts can fail without a mark, so any of the last may be the one.
            return _own_faults_first(
                [self._read(step, last=step is steps[-1]) for step in steps[:-LAST_STEPS:-1]]
            )
        failed = {step: self._read(step) for step in steps if step.outcome is worst}
        readings = [reading for step, reading in failed.items() if not self._retried(step, reading)]
        if all(self._is_terse(step, reading) for step, reading in failed.items()):
            readings += self._deferred_failures(steps[: steps.index(next(iter(failed)))])
        if readings and readings[0].kind is Kind.INFRA:
            readings[1:] = map(_after_infra, readings[1:])
        return _own_faults_first(readings)

    def _retried(self, step: Step, reading: Reading) -> bool:
        later = self._framing.steps[self._framing.steps.index(step) + 1 :]
        return reading.kind is Kind.INFRA and any(
            (other.name, other.script, other.outcome) == (step.name, step.script, Outcome.PASSED)
            for other in later
            if other.name
        )

    def _is_terse(self, step: Step, reading: Reading) -> bool:
        return reading.kind is Kind.UNKNOWN and len(self._scans[step].tail) < TERSE_BYTES

    def _deferred_failures(self, earlier: list[Step]) -> list[Reading]:
        """A step that says no more than "the tests failed" may speak for one that let them fail."""
        scanned = (step for step in earlier if self._scan(step).tally.all_failed)
        return [self._read(step) for step in scanned]

    def _scan(self, step: Step) -> Scan:
        scan = self._scans[step] = self._scans.get(step) or Scan(step.script, self._policy)
        if step in self._waiting:
            window, span = self._waiting.pop(step)
            scan.feed(window, span.start, span.end)
        return scan

    def _read(self, step: Step, *, last: bool = True) -> Reading:
        reading = conclude(self._scan(step), last=last)
        if reading.causes and reading.kind is Kind.UNKNOWN and _MACHINERY.match(step.name or ""):
            first, *rest = reading.findings
            reading = replace(reading, findings=(replace(first, kind=Kind.INFRA), *rest))
        line = reading.findings[0].line if reading.findings else 0
        name = next((name for at, name in reversed(step.headings) if at <= line), step.name)
        return replace(reading, failed_step=name and redact(name)[:200])


def _own_faults_first(readings: list[Reading]) -> list[Reading]:
    return sorted(readings, key=lambda reading: reading.kind not in OWN_FAULTS)


def _after_infra(reading: Reading) -> Reading:
    """Steps that always run go on to miss the files that a broken one never brought."""
    if reading.kind is not Kind.UNKNOWN or not any(_MISSING.search(f.text) for f in reading.causes):
        return reading
    return replace(reading, findings=tuple(replace(f, consequence=True) for f in reading.findings))
