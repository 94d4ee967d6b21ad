"""Reads the lines that belong to a failure's first line, as its rule's `Body` describes them."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from gatekeeper.logs.hits import Hits
from gatekeeper.logs.message import as_text, is_frame
from gatekeeper.logs.rules.rule import Body, Role, Shape, Signal
from gatekeeper.logs.window import Window

Line = tuple[int, str]

UNSTACKED_LINES = 40
_BOUNDARIES = (
    Signal.STARTED,
    Signal.FINISHED,
    Signal.SUITE_FAILED,
    Signal.STOPPED,
    Signal.CASE_BEGAN,
)
_CAUSES = ("Caused by: ", "Suppressed: ")
TITLE_LINES = 100
MOCHA_INDENT = 5
# So many of a test program's last lines are its message.
PROGRAM_LINES = 60
CTEST_BYTES = 256 * 1024
LABEL_BYTES = 48
_LABEL = re.compile(rb"\d+: ")
VERBOSE_OUTPUT = "(its output)"


@cache
def matcher(pattern: str) -> Callable[[str], re.Match[str] | None]:
    return re.compile(pattern, re.ASCII).match


@dataclass(slots=True)
class Detail:
    message: list[str] = field(default_factory=list)
    # Every line, for the excerpt and for finding a file and line.
    lines: list[str] = field(default_factory=list)
    # Where the lines start that are accounted for, and so are no findings of their own.
    claimed: list[int] = field(default_factory=list)
    test: str | None = None
    path: str | None = None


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
            name, read = _named(self._lines(at, first, body), body)
            self.lines_read += read
            return Detail(test=name) if name else None
        if body.shape is Shape.CTEST and (output := self._ctest_output(at, first)):
            return Detail([VERBOSE_OUTPUT, *output[-PROGRAM_LINES:]], test=test)
        if body.title:
            test = self._title(at, body.title)
        source = self._lines(at, first, body)
        lines = list(islice(source, 4))
        if body.requires and body.shape is not Shape.NUMBERED and not _holds(body.requires, lines):
            return None
        lines += source
        self.lines_read += len(lines)
        if body.before:
            lines.reverse()
        if body.shape is Shape.GO and not lines:
            lines = self._go_output(at, test)
        if body.shape is Shape.NAMED_BELOW:
            return _named_below(lines, body)
        numbered = body.shape is Shape.NUMBERED
        name, named_by = _numbered(lines, test, _indent(first)) if numbered else (test, 0)
        if not _is_failure(lines[named_by : named_by + 4], body, name):
            return None
        detail = _detail(lines[named_by:], body)
        detail.test = name
        if named_by:
            detail.claimed += [start for start, _ in lines[:named_by]]
            detail.lines = [text for _, text in lines]
        return detail

    def _lines(self, at: int, first: str, body: Body) -> Iterator[Line]:
        if body.before:
            lines = islice(self._window.before(at, self._start), body.most)
        else:
            lines = islice(self._window.after(at, self._end), 1, body.most + 1)
        until = matcher(body.until) if body.until else None
        within = matcher(body.within) if body.within else None
        depth = _indent(first) if body.indented else -1
        hits = () if body.closed else self._hits
        stacked = False
        for count, (start, line) in enumerate(lines):
            text = as_text(line)
            if (until and until(text)) or (within and not within(text)):
                return
            if (depth >= 0 and _indent(text) <= depth) or (
                start in hits and self._ends(start, body)
            ):
                return
            if body.ends_with_stack:
                if is_frame(text):
                    stacked = count > 0
                elif text.lstrip().startswith(_CAUSES):
                    stacked = False
                elif stacked or (count > UNSTACKED_LINES and not body.indented):
                    return
            yield start, text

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
        return found["test"] if found else None

    def _file_above(self, at: int) -> str | None:
        """Looks back only as far as the last time, as a file may have thousands of errors."""
        since, path = self._file
        for _, line in self._window.before(at, since):
            if not line[:1].isspace() and not line.startswith((b"-", b"FOUND")):
                path = as_text(line).removeprefix("FILE: ")
                break
        self._file = (at, path)
        return path

    def _ctest_output(self, at: int, verdict: str) -> list[str]:
        """The lines that bear the test's number, unless a known runner speaks in them."""
        label = verdict.partition("#")[2].partition(":")[0].encode() + b": "
        data, earliest = self._window.data, max(self._start, at - CTEST_BYTES)
        opening = data.rfind(label + b"Test timeout computed", earliest, at)
        # Another test's number may end in this one's.
        while opening > 0 and data[opening - 1 : opening].isdigit():
            opening = data.rfind(label + b"Test timeout computed", earliest, opening)
        if opening < 0:
            return []
        lines = list(self._window.after(self._window.line_end(opening, at), at))
        self.lines_read += len(lines)
        own = [
            (n, line) for n, line in lines if label in _LABEL.findall(data, n, n + LABEL_BYTES)[:1]
        ]
        if any(n in self._hits and self._hits[n][1].is_specific for n, _ in own):
            return []
        return [as_text(line) for _, line in own]

    def _go_output(self, at: int, test: str | None) -> list[Line]:
        found: list[Line] = []
        turn: list[Line] = []
        for start, line in islice(self._window.before(at, self._start), 5000):
            self.lines_read += 1
            text = as_text(line)
            if header := matcher(r"=== (RUN|CONT|NAME|PAUSE) +(\S+)")(text):
                found += turn if header[2] == test else []
                turn = []
                if header.groups() == ("RUN", test):
                    break
            elif text[:1].isspace() and not text.lstrip().startswith("--- "):
                turn.append((start, text))
            elif text.startswith(("ok  \t", "FAIL\t")):
                break
        return found[::-1]


def _is_failure(first: list[Line], body: Body, name: str | None) -> bool:
    if not name and body.shape is Shape.NUMBERED:
        return False
    if body.unless and _holds(body.unless, first[:3]):
        return False
    return not body.requires or _holds(body.requires, first)


def _holds(pattern: str, lines: list[Line]) -> bool:
    return any(matcher(pattern)(text) for _, text in lines)


def _detail(lines: list[Line], body: Body) -> Detail:
    if body.begins:
        begins = matcher(body.begins)
        lines = lines[next((n for n, (_, text) in enumerate(lines) if begins(text)), 0) :]
    texts = [text for _, text in lines]
    if not (body.pick or body.skip):
        return Detail(texts, texts, [start for start, _ in lines])
    detail = Detail(lines=texts)
    pick = matcher(body.pick) if body.pick else None
    skip = matcher(body.skip) if body.skip else None
    for start, text in lines:
        picked = pick(text) if pick else not (skip and skip(text))
        if picked:
            detail.message.append(text)
        if picked or (skip and skip(text)):
            detail.claimed.append(start)
    return detail


def _named(lines: Iterable[Line], body: Body) -> tuple[str | None, int]:
    """The test that the first fitting line names, and how many lines were read to find it."""
    read = 0
    for read, (_, text) in enumerate(lines, 1):
        if body.begins and (found := matcher(body.begins)(text)):
            return found["test"], read
    return None, read


def _named_below(lines: list[Line], body: Body) -> Detail | None:
    name, read = _named(lines, body)
    texts = [text for _, text in lines]
    message = texts[: read - 1] + texts[read:]
    return Detail(message, texts, [start for start, _ in lines], name) if name else None


def _numbered(lines: list[Line], first: str | None, indent: int) -> tuple[str | None, int]:
    """The test's whole name, and how many lines of the body it takes."""
    parts, taken, depth = [first or ""], 0, max(indent, 2) + MOCHA_INDENT
    for _, text in lines[:10]:
        if _indent(text) < depth or "Failure/Error" in text:
            break
        if parts[-1].endswith(":") and _indent(text) > depth:
            break
        parts.append(text.strip())
        depth += 2
        if text.endswith(":"):
            taken = len(parts) - 1
    return " ".join(parts[: taken + 1]).strip().removesuffix(":"), taken


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
