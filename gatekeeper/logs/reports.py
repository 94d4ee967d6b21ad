"""Failed tests as a report gives them: a name and the text of an error."""

import re
from collections.abc import Iterable
from itertools import groupby

from gatekeeper.gate.findings import Finding, Kind, Progress, Reading
from gatekeeper.logs import limits
from gatekeeper.logs.cleaning import clean
from gatekeeper.logs.fingerprint import make_finding
from gatekeeper.logs.message import as_text, gist, headline, place
from gatekeeper.logs.rules.python import BETWEEN_CAUSES
from gatekeeper.logs.statements import marked_as_pytest_does
from gatekeeper.logs.tally import left_tests_unrun

ERROR_LENGTH = 64 * 1024
_PYTEST_ERROR = re.compile(r"[E>] {3}")
# Vitest and Node report a file that could not be loaded as a test.
_WHOLE_FILE = re.compile(r"\S+\.(?:test|spec)\.[cm]?[jt]sx?$")
# All that CTest, Meson and Bazel say of a failed test, apart from its output.
_VERDICT = re.compile(
    r"(?i)(?:fail(?:ed|ure)?|error|timeout|segfault|illegal|numerical|other_fault"
    r"|(?:\w+ )?(?:aborted|killed)(?:\*+Exception:)?|Exception: \w+|exited with error code \d+)?"
)


def is_verdict(error: str) -> bool:
    return _VERDICT.fullmatch(error.strip()) is not None


def _marked(lines: list[str]) -> list[str]:
    """pytest's lines of error, and the causes that it prints in another way."""
    parts = (list(part) for between, part in groupby(lines, _is_between_causes) if not between)
    marked, any_marked = [], False
    for part in parts:
        picked = filter(_PYTEST_ERROR.match, marked_as_pytest_does(part))
        errors = [text if text[0] == ">" else text[1:].strip() for text in picked]
        any_marked |= bool(errors)
        marked += errors or part
    return marked if any_marked else []


def _unmarked(lines: list[str]) -> list[str]:
    return [text[1:].strip() if text.startswith(">   ") else text for text in lines]


def _doctest(lines: list[str]) -> list[str]:
    """What pytest says of a doctest, less the source that it quotes with line numbers."""
    if not lines or not lines[-1].endswith((": DocTestFailure", ": UnexpectedException")):
        return []
    return [text for text in lines if not text[:3].isdigit()]


def _is_between_causes(line: str) -> bool:
    return line.startswith(BETWEEN_CAUSES)


def only_names(finding: Finding) -> bool:
    """Such a finding can't tell one error of its test from another."""
    return bool(finding.test) and (finding.source == finding.test or is_verdict(finding.source))


def read_test_failures(failures: Iterable[tuple[str, str]]) -> Reading:
    """A list of failures does not say whether the other tests ran, so neither does the reading."""
    report = Report()
    try:
        for name, error in failures:
            report.add(name, error)
    except limits.LimitReached as limit:
        return report.reading(str(limit))
    return report.reading()


class Report:
    def __init__(self) -> None:
        self.progress = Progress.NO_TESTS_SEEN
        self.failures = 0
        self._findings: dict[str, Finding] = {}

    def add(self, name: str, error: str, line: int = 0, path: str | None = None) -> None:
        self.failures += 1
        raw = error[:ERROR_LENGTH].encode(errors="replace").splitlines()
        lines = [as_text(text) for text in map(clean, raw) if text]
        marked = _marked(lines) or _doctest(lines)
        message = _unmarked(gist(marked)) if marked else gist(lines)
        phase = [text for text in lines[:1] if text.startswith("failed on ")]
        found, path_line = place(lines)
        name = as_text(" ".join(name.split()).encode(errors="replace")) or "(unnamed test)"
        self.note(
            make_finding(
                line or self.failures,
                Kind.TEST,
                f"{name}: {headline(message)}" if message else name,
                "\n".join(message) or name,
                test=name,
                excerpt="\n".join(phase + _unmarked(marked) if marked else lines[:40]),
                path=found or path,
                path_line=path_line,
            )
        )

    def note(self, finding: Finding) -> None:
        self._findings.setdefault(finding.fingerprint, finding)
        if len(self._findings) >= limits.FINDINGS or self.failures >= limits.FAILURE_LINES:
            raise limits.LimitReached(limits.TOO_MANY)

    def reading(self, partial: str | None = None) -> Reading:
        findings = tuple(self._findings.values())
        unrun = left_tests_unrun(findings) or any(_WHOLE_FILE.match(f.test or "") for f in findings)
        progress = Progress.STOPPED_EARLY if unrun else self.progress
        return Reading(findings, progress, partial=partial, from_report=True)
