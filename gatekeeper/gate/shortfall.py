"""Whether a failed job ran less than it does when it passes."""

from gatekeeper.gate.facts import Baseline
from gatekeeper.gate.findings import Reading

# Tests come and go from one commit to the next.
LEAST_SHARE, FEW = 0.95, 3


def shortfall(reading: Reading, baseline: Baseline) -> str | None:
    for full in baseline.full_run.workloads if baseline.full_run else ():
        own = next((each for each in reading.workloads if each.step == full.step), None)
        if own is None:
            continue
        # A PR may run less than a push does. If the push ran it all, the failure stops nothing.
        failed = [own, *(each for each in baseline.workloads if each.step == full.step)]
        if 0 < max(each.test_runs for each in failed) < full.test_runs:
            return _ended_after(own.test_runs, f"{full.test_runs} runs of tests")
        if 0 < max(each.tests for each in failed) < min(LEAST_SHARE * full.tests, full.tests - FEW):
            return _ended_after(own.tests, f"{full.tests} tests")
    return None


def _ended_after(done: int, due: str) -> str:
    return f"it ended after {done} of the {due} that it has when it passes"
