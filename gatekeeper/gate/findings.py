"""What a failed job's log or test report says. All of its text is already redacted."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    TEST = "test"
    BUILD = "build"
    LINT = "lint"
    INFRA = "infra"
    TIMEOUT = "timeout"
    CANCELLED = "cancelled"
    UNKNOWN = "unknown"


class Progress(StrEnum):
    """How far the tests got."""

    NO_TESTS_SEEN = "no_tests_seen"
    STOPPED_EARLY = "stopped_early"
    FINISHED = "finished"


@dataclass(frozen=True, slots=True)
class Finding:
    line: int
    kind: Kind
    text: str
    fingerprint: str
    # What the fingerprint was made from, and by which rules, so that later rules can remake it.
    source: str = ""
    version: int = 1
    test: str | None = None
    consequence: bool = False
    excerpt: str = ""
    path: str | None = None
    path_line: int | None = None


@dataclass(frozen=True, slots=True)
class Workload:
    """How much one step ran. A count is zero where there is no need to compare it."""

    # The same in every run of its job.
    step: str
    test_runs: int
    tests: int


@dataclass(frozen=True, slots=True)
class Reading:
    """Every distinct failure of one log, the root cause first."""

    findings: tuple[Finding, ...] = ()
    progress: Progress = Progress.NO_TESTS_SEEN
    failed_step: str | None = None
    # Why the log was not read whole, if it wasn't. A partial reading never excuses.
    partial: str | None = None
    # Read from test reports alone, not from a log.
    from_report: bool = False
    # Of the steps whose logs can't show that they left something out.
    workloads: tuple[Workload, ...] = ()

    @property
    def causes(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if not finding.consequence)

    @property
    def kind(self) -> Kind:
        return next((each.kind for each in self.findings if not each.consequence), Kind.UNKNOWN)

    @property
    def fingerprints(self) -> frozenset[str]:
        return frozenset(finding.fingerprint for finding in self.causes)


@dataclass(frozen=True, slots=True)
class LogRule:
    """A project's own rule, from its policy: lines that match the RE2 pattern are findings."""

    pattern: str
    kind: Kind = Kind.UNKNOWN
