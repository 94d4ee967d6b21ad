"""Reads the lines that belong to a failure's first line, as its rule's `Body` describes them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile

from gatekeeper.logs.detail import Detail, Line, any_matches, detail_of, indent_of, named
from gatekeeper.logs.go_output import said_earlier, without_subtests
from gatekeeper.logs.hits import Hits
from gatekeeper.logs.message import as_text, is_frame
from gatekeeper.logs.rules.go import FRAMEWORK_SUMMARIES
from gatekeeper.logs.rules.rule import Body, Role, Shape, Signal
from gatekeeper.logs.search import matcher
from gatekeeper.logs.window import Window

UNSTACKED_LINES = 40
_BOUNDARIES = (
    Signal.STARTED,
    Signal.FINISHED,
    Signal.SUITE_FINISHED,
    Signal.SUITE_FAILED,
    Signal.STOPPED,
    Signal.CASE_BEGAN,
)
# What goes on with an error after its stack: a cause, or another of the test's errors.
_GOES_ON = (
    r"\s*(?:Caused by: |Suppressed: |Cause:|Serialized Error: |Errors contained in |Message:"
    r"|\d+\.\d+\) )"
)
TITLE_LINES = 100
GO_LINES = 5000
# So many of a test program's last lines are its message.
PROGRAM_LINES = 60
CTEST_BYTES = 256 * 1024
LABEL_BYTES = 48
_LABEL = re.compile(rb"\d+: ")
VERBOSE_OUTPUT = "(its output)"


class Surroundings:
    """The output of one step within one window."""

    def __init__(self, window: Window, start: int, end: int, hits: Hits) -> None:
        self._window, self._hits = window, hits
        self._start, self._end = start, end
        self._file: tuple[int, str | None] = (self._start, None)
        self.lines_read = 0

    def following(self, at: int, size: int) -> bytes:
        """The raw text from `at`, in whole lines."""
        data = self._window.data
        return data[at : data.rfind(b"\n", at, min(at + size, self._end)) + 1]

    def detail(self, at: int, first: str, body: Body, test: str | None) -> Detail | None:
        """None where the lines around show that this is no failure."""
        if body.shape is Shape.UNDER_FILE:
            return Detail(path=self._file_above(at))
        if body.shape is Shape.NAMED_ABOVE:
            name, read = named((text for _, text in self._lines(at, first, body)), body.begins)
            self.lines_read += read
            return Detail(test=name) if name else None
        if body.shape is Shape.CTEST and (verbose := self._ctest_output(at, first)):
            return replace(verbose, test=test)
        if body.title:
            test = self._title(at, body.title)
        source = self._lines(at, first, body)
        if body.ends_with_stack:
            source = self._to_end_of_stack(source, bounded=body.indented)
        lines = list(islice(source, 4))
        # A numbered failure's message may begin further down, below its name.
        required = body.shape is not Shape.NUMBERED and body.requires
        if required and not any_matches(required, lines):
            return None
        lines += source
        self.lines_read += len(lines)
        if body.before:
            lines.reverse()
        if body.shape is Shape.GO:
            lines = self._go_lines(at, lines, test)
        detail = detail_of(lines, first, body, test)
        if detail and body.after and (more := self.detail(at, first, body.after, test)):
            detail.message += more.message
            detail.claimed += more.claimed
        return detail

    def _lines(self, at: int, first: str, body: Body) -> Iterator[Line]:
        if body.before:
            lines = islice(self._window.before(at, self._start), body.most)
        else:
            lines = islice(self._window.after(at, self._end), 1, body.most + 1)
        until = matcher(body.until) if body.until else None
        within = matcher(body.within) if body.within else None
        depth = indent_of(first) if body.indented else -1
        hits = () if body.closed else self._hits
        for start, line in lines:
            text = as_text(line)
            if (until and until(text)) or (within and not within(text)):
                return
            if (depth >= 0 and indent_of(text) <= depth) or (
                start in hits and self._ends(start, body)
            ):
                return
            yield start, text

    def _to_end_of_stack(self, lines: Iterator[Line], *, bounded: bool) -> Iterator[Line]:
        """A long run of lines is a message only if a stack ends it, or its indent does."""
        stacked = False
        unsure: list[Line] = []
        indents: set[int] = set()  # of the message
        for count, line in enumerate(lines):
            text = line[1]
            if is_frame(text):
                is_quoted = indent_of(text) < min(indents, default=0)
                # Node lists an error's fields after its stack, in braces.
                stacked = count > 0 and not (is_quoted or text.endswith(" {"))
            elif matcher(_GOES_ON)(text):
                stacked = False
            elif stacked:
                return
            elif count > UNSTACKED_LINES and not bounded:
                unsure.append(line)
                self.lines_read += 1
                continue
            else:
                indents.add(indent_of(text))
            yield from unsure
            unsure.clear()
            yield line

    def _ends(self, at: int, body: Body) -> bool:
        rule = self._hits[at][1]
        if rule.role is Role.FAILURE:
            numbered = rule.body and rule.body.shape is Shape.NUMBERED
            return body.yields or ("<test>" in rule.pattern and not numbered)
        summary = rule.role is Role.CONSEQUENCE and rule.weight >= 0
        names_test = rule.is_program or (rule.role is Role.MENTION and not rule.body)
        return summary or names_test or rule.signal in _BOUNDARIES

    def _title(self, at: int, title: str) -> str | None:
        above = [line for _, line in islice(self._window.before(at, self._start), TITLE_LINES)]
        self.lines_read += len(above)
        found = matcher(rf"(?:.*\n)*{title}")("\n".join(map(as_text, reversed(above))))
        return " ".join(found["test"].split()) if found else None

    def _file_above(self, at: int) -> str | None:
        """Looks back only as far as the last time, as a file may have thousands of errors."""
        since, path = self._file
        for _, line in self._window.before(at, since):
            if not line[:1].isspace() and not line.startswith((b"-", b"FOUND")):
                path = as_text(line).removeprefix("FILE: ")
                break
        self._file = (at, path)
        return path

    def _ctest_output(self, at: int, verdict: str) -> Detail | None:
        """The lines that bear the test's number. A known runner in them speaks for itself."""
        label = verdict.partition("#")[2].partition(":")[0].encode() + b": "
        data, earliest = self._window.data, max(self._start, at - CTEST_BYTES)
        opening = data.rfind(label + b"Test timeout computed", earliest, at)
        # Another test's number may end in this one's.
        while opening > 0 and data[opening - 1 : opening].isdigit():
            opening = data.rfind(label + b"Test timeout computed", earliest, opening)
        if opening < 0:
            return None
        lines = list(self._window.after(self._window.line_end(opening, at), at))
        self.lines_read += len(lines)
        own = [
            (n, line) for n, line in lines if label in _LABEL.findall(data, n, n + LABEL_BYTES)[:1]
        ]
        if any(n in self._hits and self._hits[n][1].is_specific for n, _ in own):
            return Detail()
        output = [as_text(line) for _, line in own[-PROGRAM_LINES:]]
        return Detail([VERBOSE_OUTPUT, *output]) if output else None

    def _go_lines(self, at: int, below: list[Line], test: str | None) -> list[Line]:
        if own := list(without_subtests(below)):
            return own
        # Where a framework such as Ginkgo sums its run up, it has reported the errors itself.
        above = takewhile(lambda line: not self._sums_up(line[0]), self._above(at))
        said = said_earlier(above, test, has_subtests=bool(below))
        return [line for line in said if indent_of(line[1]) or not self._is_failure(line[0])]

    def _above(self, at: int) -> Iterator[Line]:
        for start, line in islice(self._window.before(at, self._start), GO_LINES):
            self.lines_read += 1
            yield start, as_text(line)

    def _is_failure(self, at: int) -> bool:
        return at in self._hits and self._hits[at][1].is_specific

    def _sums_up(self, at: int) -> bool:
        return at in self._hits and self._hits[at][1] in FRAMEWORK_SUMMARIES
