"""JUnit XML, alone or in a zip. It is streamed, and entities are refused."""

import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import IO
from xml.parsers import expat

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.findings import Kind, Progress, Reading
from gatekeeper.logs import limits
from gatekeeper.logs.archive import members
from gatekeeper.logs.combine import combine
from gatekeeper.logs.fingerprint import make_finding
from gatekeeper.logs.message import digest_word
from gatekeeper.logs.reader import read_log
from gatekeeper.logs.reports import Report, is_verdict

CHUNK = limits.MIB
SNIFFED = 4096
OUTPUT_LENGTH = limits.MIB
# Reading even a short output takes as long as this much of it.
LEAST_OUTPUT = 2048
_CUT_BY_CTEST = "output was removed since it exceeds the threshold"
# Runners leave these in, though XML forbids them.
_COLOURS = re.compile(rb"(?:\x1b|&#27;|&#x1[Bb];)(?:\[[0-9;]*m)?")
_FAILURES = ("failure", "error")
_OUTPUTS = ("system-out", "system-err")
_SUITES = ("testsuite", "testsuites")


def read_junit(stream: IO[bytes]) -> Reading:
    """A report that is cut short or malformed gives a partial reading."""
    return read_junit_chunks(iter(partial(stream.read, CHUNK), b""))


def read_junit_chunks(chunks: Iterable[bytes]) -> Reading:
    parser = _Parser()
    try:
        parser.parse(chunks)
    except limits.LimitReached as limit:
        return parser.report.reading(str(limit))
    except (expat.ExpatError, ValueError, LookupError) as error:
        return parser.report.reading(f"it is not well-formed XML ({error})")
    return parser.report.reading()


def read_reports_zip(stream: IO[bytes]) -> Reading:
    """All JUnit reports of an archive; other files are passed over."""
    readings, count = [Reading(from_report=True)], 0
    try:
        for _, chunks in members(stream, ".xml"):
            readings.append(read_if_junit(chunks))
            count += len(readings[-1].findings)
            if count >= limits.FINDINGS:
                raise limits.LimitReached(limits.TOO_MANY)
    except (limits.LimitReached, GatekeeperError) as error:
        readings.append(Reading(partial=str(error), from_report=True))
    return combine(*readings)


def read_if_junit(chunks: Iterator[bytes]) -> Reading:
    head = next(chunks, b"")
    return read_junit_chunks(chain([head], chunks)) if is_junit(head) else Reading(from_report=True)


def is_junit(head: bytes) -> bool:
    """Whether a file that begins like this is a JUnit report."""
    text = head[:SNIFFED].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return text.startswith(b"<") and (b"<testsuite" in text or b"<testcase" in text)


@dataclass
class _Suite:
    name: str
    claimed: int
    failures_before: int


@dataclass
class _Case:
    name: str
    path: str | None
    line: int
    failed: bool
    errors: list[str] = field(default_factory=list)
    # The errors in its output, where the report itself gives none.
    printed: list[str] = field(default_factory=list)

    @property
    def lacks_error(self) -> bool:
        return (self.failed or bool(self.errors)) and all(map(is_verdict, self.errors))


class _Parser:
    def __init__(self) -> None:
        self.report = Report()
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._open
        self._expat.EndElementHandler = self._close
        self._expat.EntityDeclHandler = self._refuse_entity
        self._suites: list[_Suite] = []
        self._case: _Case | None = None
        self._message = self._text = ""
        self._depth = self._failures = self._checksum = self._output = 0
        self._seen_junit = False

    def parse(self, chunks: Iterable[bytes]) -> None:
        size = 0
        for chunk in chunks:
            # XML allows nothing before its declaration, but files are saved with blank lines there.
            data = chunk if size or 0 in chunk[:4] else chunk.removeprefix(BOM_UTF8).lstrip()
            size += len(data)
            self._checksum = zlib.crc32(data, self._checksum)
            self._expat.Parse(data if 0 in data[:4] else _COLOURS.sub(b"", data))
            if size > limits.REPORT_BYTES:
                raise limits.LimitReached(
                    f"it is over {limits.REPORT_BYTES // limits.MIB} MiB long"
                )
            if size - self._expat.CurrentByteIndex > 4 * limits.LINE_BYTES:
                raise limits.LimitReached("one of its tags is over 16 MiB long")
        self._expat.Parse(b"", True)
        if not self._seen_junit:
            raise limits.LimitReached("it is XML, but not a JUnit report")

    def _refuse_entity(self, *_declaration: object) -> None:
        raise limits.LimitReached("it declares XML entities, which no test report needs")

    def _open(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > limits.REPORT_DEPTH:
            raise limits.LimitReached(f"it is nested over {limits.REPORT_DEPTH} deep")
        line = self._expat.CurrentLineNumber
        if tag == "testcase":
            self._seen_junit = True
            if self.report.progress is Progress.NO_TESTS_SEEN:
                self.report.progress = Progress.FINISHED
            failed = attributes.get("status", "").lower() in ("fail", "failed", "failure", "error")
            self._case = _Case(self._name(attributes), attributes.get("file"), line, failed)
        elif tag in _SUITES:
            self._seen_junit = True
            claimed = sum(_count(attributes.get(key, "")) for key in ("failures", "errors"))
            self._suites.append(_Suite(attributes.get("name", ""), claimed, self._failures))
        elif tag in _FAILURES:
            self._failures += 1
            self._message, self._text = attributes.get("message") or attributes.get("type", ""), ""
            self._expat.CharacterDataHandler = self._collect
        elif tag in _OUTPUTS and self._case and self._case.lacks_error:
            self._text = ""
            self._expat.CharacterDataHandler = self._collect

    def _collect(self, text: str) -> None:
        if len(self._text) < OUTPUT_LENGTH:
            self._text += text

    def _close(self, tag: str) -> None:
        self._depth -= 1
        if tag in _FAILURES:
            self._expat.CharacterDataHandler = None
            self._close_failure()
        elif tag in _OUTPUTS and self._case and self._case.lacks_error:
            self._expat.CharacterDataHandler = None
            self._close_output(self._case)
        elif tag == "testcase" and (case := self._case):
            self._case = None
            self._failures += case.failed and not case.errors
            if case.errors or case.failed:
                error = "\n".join(case.errors + case.printed)
                self.report.add(case.name, error, case.line, case.path)
        elif tag in _SUITES:
            self._close_suite(self._suites.pop())

    def _close_failure(self) -> None:
        message, text = self._message.strip(), self._text.strip("\r\n")
        error = text if message in text else f"{message}\n{text}"
        if message == "collection failure":
            self.report.progress = Progress.STOPPED_EARLY
        if self._case is None:
            self.report.progress = Progress.STOPPED_EARLY
            name = self._suites[-1].name if self._suites else ""
            self.report.add(name, error, self._expat.CurrentLineNumber)
        elif len(self._case.errors) < 100:
            self._case.errors.append(error)

    def _close_output(self, case: _Case) -> None:
        if self._text.strip():
            self._output += max(len(self._text), LEAST_OUTPUT)
            if self._output > limits.REPORT_OUTPUT_BYTES:
                raise limits.LimitReached("its tests give too much output in place of errors")
            case.printed += _errors_in(self._text)

    def _close_suite(self, suite: _Suite) -> None:
        missing = suite.claimed - (self._failures - suite.failures_before)
        if missing > 0:
            self._failures += missing
            text = f"The suite {suite.name[:200]!r} counts {missing} more failed than it lists"
            source = f"{text} {digest_word(str(self._checksum).encode())}"
            self.report.note(make_finding(self._expat.CurrentLineNumber, Kind.TEST, text, source))

    def _name(self, attributes: dict[str, str]) -> str:
        name = attributes.get("name", "").strip()
        suite = self._suites[-1].name if self._suites else ""
        owner = attributes.get("classname", suite).strip()
        return (
            name
            if name == owner or name.startswith(f"{owner}.") or not owner
            else f"{owner}.{name}"
        )


def _errors_in(output: str) -> list[str]:
    """A program's passing cases and its timings are no part of its failure."""
    if len(output) >= OUTPUT_LENGTH or _CUT_BY_CTEST in output:
        return []
    reading = read_log([output.encode()])
    causes = () if reading.partial else reading.causes
    return [" ".join(filter(None, (cause.test, cause.source))) for cause in causes]


def _count(text: str) -> int:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else 0
