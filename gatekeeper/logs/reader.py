"""Reads a log: finds the steps that failed, and scans those."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gatekeeper.gate.findings import Kind, LogRule, Reading, Workload
from gatekeeper.logs import limits
from gatekeeper.logs.aftermath import downloads
from gatekeeper.logs.combine import combine
from gatekeeper.logs.conclude import conclude
from gatekeeper.logs.fingerprint import digest
from gatekeeper.logs.framing import Framing, Outcome, Span, Step
from gatekeeper.logs.lasting import lasting
from gatekeeper.logs.outages import outage_of
from gatekeeper.logs.policy_rules import PolicyRules
from gatekeeper.logs.redact import redact
from gatekeeper.logs.scan import TAIL_BYTES, Scan
from gatekeeper.logs.steps import (
    blame_download,
    blame_machinery,
    each_step_early,
    in_order,
    only_sets_up,
    own_faults_first,
    what_is_missing,
    wraps_up,
)
from gatekeeper.logs.window import Window, windows

LAST_STEPS = 7
TERSE_BYTES = 2000
NAME_LENGTH = 200
NO_STEP_FAILED = "none of its steps is marked as failed, though these tests failed"


def read_log(
    chunks: Iterable[bytes], rules: Sequence[LogRule] = (), *, passed: bool = False
) -> Reading:
    """Every distinct failure of a log, which is streamed. Safe to call from several threads.

    Of a job that `passed`, whatever errors it printed, it only gives how much each step ran.
    """
    log = _Log(PolicyRules(rules))
    partial = None
    try:
        for window in windows(chunks):
            log.add(window)
    except limits.LimitReached as limit:
        partial = str(limit)
    readings = [] if passed else log.readings()
    of_the_whole = Reading(partial=partial, workloads=tuple(log.workloads(passed=passed)))
    return each_step_early(combine(*readings, of_the_whole), readings)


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
            # If the job failed all the same, these tests may or may not be why.
            tests = self._deferred_failures(steps)
            return [replace(reading, partial=NO_STEP_FAILED) for reading in tests]
        if worst is Outcome.UNKNOWN and self._framing.service == "travis":
            # Its own build scripts can fail without a mark, so any of the last may be the one.
            last = reversed(steps[-LAST_STEPS:])
            return own_faults_first([self._read(step, last=step is steps[-1]) for step in last])
        failed = self._read_failed([step for step in steps if step.outcome is worst])
        readings = in_order(failed, self._framing)
        earlier = steps[: steps.index(next(iter(failed)))]
        if all(self._is_terse(step, reading) for step, reading in failed.items()):
            readings += self._deferred_failures(earlier)
        return [self._with_earlier_outage(readings[0], earlier), *readings[1:]]

    def workloads(self, *, passed: bool) -> Iterator[Workload]:
        """Those of the steps that failed, or else of all. Steps that share a name are numbered."""
        steps = self._framing.steps
        worst = min(step.outcome for step in steps)
        names: Counter[str] = Counter()
        for step in steps:
            # A script's first line may hold a commit or a run's id.
            names[name := lasting(step.name or "")] += 1
            is_wanted = passed or (step.outcome is worst and step in self._scans)
            if is_wanted and any(counts := self._scan(step).tally.counts_to_compare()):
                yield Workload(digest(f"{names[name]} {name}".encode()), *counts)

    def _with_earlier_outage(self, reading: Reading, earlier: list[Step]) -> Reading:
        """A step can pass although its download failed, and leave the next to miss the file."""
        if earlier and (words := what_is_missing(reading)):
            for step in reversed(earlier[-LAST_STEPS:]):
                # Most steps that passed need no scan, as they fetch nothing of that name.
                named = words & downloads(f"{step.script}\n{self._ending(step)}")
                if named and (outage := outage_of(named, self._scan(step))):
                    return blame_download(reading, outage)
        return reading

    def _ending(self, step: Step) -> str:
        tail = self._scans[step].tail if step in self._scans else b""
        if step in self._waiting:
            window, span = self._waiting[step]
            tail += window.data[max(span.start, span.end - TAIL_BYTES) : span.end]
        return tail.decode(errors="replace")

    def _read_failed(self, steps: list[Step]) -> dict[Step, Reading]:
        failed: dict[Step, Reading] = {}
        count = 0
        for step in steps:
            reading = self._read(step)
            if reading.kind is Kind.INFRA and step.repeated_and_passed and step is not steps[-1]:
                continue
            count += len(reading.causes)
            if count > limits.FINDINGS:
                return failed | {step: replace(reading, partial=limits.TOO_MANY)}
            failed[step] = reading
        return failed

    def _is_terse(self, step: Step, reading: Reading) -> bool:
        short = len(self._scans[step].tail) < TERSE_BYTES
        return reading.kind is Kind.UNKNOWN and (short or wraps_up(step))

    def _deferred_failures(self, earlier: list[Step]) -> list[Reading]:
        """A step that says no more than "the tests failed" may speak for one that let them fail."""
        scans = {step: self._scan(step) for step in earlier if not only_sets_up(step)}
        failed = [step for step, scan in scans.items() if scan.tally.all_failed or scan.reports]
        return [self._read(step) for step in failed[-LAST_STEPS:]]

    def _scan(self, step: Step) -> Scan:
        scan = self._scans[step] = self._scans.get(step) or Scan(step.script, self._policy)
        if step in self._waiting:
            window, span = self._waiting.pop(step)
            scan.feed(window, span.start, span.end)
        return scan

    def _read(self, step: Step, *, last: bool = True) -> Reading:
        reading = blame_machinery(step, conclude(self._scan(step), last=last))
        line = reading.findings[0].line if reading.findings else 0
        name = next((name for at, name in reversed(step.headings) if at <= line), step.name)
        return replace(reading, failed_step=name and redact(name)[:NAME_LENGTH])
