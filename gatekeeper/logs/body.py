"""Reads the lines that belong to a failure's first line, as its rule's `Body` describes them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from gatekeeper.logs.message import as_text, is_frame
from gatekeeper.logs.rules.rule import Body, Role, Rule, Shape, Signal
from gatekeeper.logs.window import Window

Hits = dict[int, tuple[bytes, Rule]]
Line = tuple[int, str]

UNSTACKED_LINES = 40
_BOUNDARIES = (Signal.STARTED, Signal.FINISHED, Signal.STOPPED, Signal.CASE_BEGAN)
_CAUSE = re.compile(r"\s*(?:Caused by|Suppressed): ")
_FAILED = re.compile(r"(?i)error|fail|expect|assert|exception|\*\* \(|timeout|match")
_GO_TURN = re.compile(r"=== (?:RUN|CONT|NAME|PAUSE) +(\S+)")


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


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
        self._start = 0 if start == window.start else start
        self._end = len(window.data) if end == window.end else end

    def detail(self, at: int, first: str, body: Body, test: str | None) -> Detail | None:
        """None where the lines around show that this is no failure."""
        if body.shape is Shape.UNDER_FILE:
            return self._under_file(at, body)
        lines = list(self._lines(at, first, body))
        if body.before:
            lines.reverse()
        if body.shape is Shape.GO and not lines:
            lines = self._go_output(at, test)
        if body.shape is Shape.NUMBERED:
            return _numbered(lines, body, test or "")
        if body.shape is Shape.NAMED_BELOW and lines and (name := _name_below(lines[0][1])):
            detail = _detail(lines[1:], body)
            detail.test, detail.lines = name, [text for _, text in lines]
            detail.claimed.append(lines[0][0])
            return detail
        return _detail(lines, body)

    def _lines(self, at: int, first: str, body: Body) -> Iterator[Line]:
        if body.before:
            lines = islice(self._window.before(at, self._start, 256), body.most)
        else:
            lines = islice(self._window.after(at, self._end, 256), 1, body.most + 1)
        until = compiled(body.until).match if body.until else None
        within = compiled(body.within).match if body.within else None
        depth, stacked = _indent(first), False
        for count, (start, line) in enumerate(lines):
            text = as_text(line)
            if (until and until(text)) or (within and not within(text)):
                return
            if (body.indented and _indent(text) <= depth) or self._is_boundary(start, body):
                return
            if body.ends_with_stack:
                frame = is_frame(text)
                if not frame and (stacked or count > UNSTACKED_LINES) and not _CAUSE.match(text):
                    return
                stacked |= frame and count > 0
            yield start, text

    def _is_boundary(self, at: int, body: Body) -> bool:
        if at not in self._hits or body.shape is Shape.POINTER:
            return False
        rule = self._hits[at][1]
        if rule.role is Role.FAILURE:
            numbered = rule.body and rule.body.shape is Shape.NUMBERED
            return body.yields or ("<test>" in rule.pattern and not numbered)
        return rule.role in (Role.MENTION, Role.CONSEQUENCE) or rule.signal in _BOUNDARIES

    def _under_file(self, at: int, body: Body) -> Detail:
        for _, line in islice(self._window.before(at, self._start, 256), body.most):
            if not line[:1].isspace() and not line.startswith((b"-", b"FOUND")):
                return Detail(path=as_text(line).removeprefix("FILE: "))
        return Detail()

    def _go_output(self, at: int, test: str | None) -> list[Line]:
        found: list[Line] = []
        turn: list[Line] = []
        for start, line in islice(self._window.before(at, self._start), 1000):
            text = as_text(line)
            if header := _GO_TURN.match(text):
                found += turn if header[1] == test else []
                turn = []
                if header[1] == test and text.startswith("=== RUN"):
                    break
            elif text[:1].isspace() and not text.lstrip().startswith("--- "):
                turn.append((start, text))
            elif text.startswith(("ok  \t", "FAIL\t")):
                break
        return found[::-1]


def _detail(lines: list[Line], body: Body) -> Detail:
    if body.begins:
        begins = compiled(body.begins).match
        lines = lines[next((n for n, (_, text) in enumerate(lines) if begins(text)), 0) :]
    detail = Detail(lines=[text for _, text in lines])
    pick = compiled(body.pick).match if body.pick else None
    skip = compiled(body.skip).match if body.skip else None
    for start, text in lines:
        picked = pick(text) if pick else not (skip and skip(text))
        if picked:
            detail.message.append(text)
        if picked or (skip and skip(text)):
            detail.claimed.append(start)
    return detail


def _numbered(lines: list[Line], body: Body, name: str) -> Detail | None:
    """Mocha indents each further part of a name by two more, and ends the last with a colon."""
    parts = 0
    while parts < len(lines) and _indent(lines[parts][1]) == 7 + 2 * parts:
        parts += 1
        if lines[parts - 1][1].endswith(":"):
            name = " ".join([name, *(text.strip() for _, text in lines[:parts])])
            break
    else:
        parts = 0
    detail = _detail(lines[parts:], body)
    if not any(
        _FAILED.search(text) for text in detail.message[:4] if "✓" not in text and "✔" not in text
    ):
        return None
    if any(text.lstrip().startswith(("✓", "✔", "# ")) for text in detail.message[:2]):
        return None
    detail.test = name.removesuffix(":")
    detail.claimed += [start for start, _ in lines[:parts]]
    return detail


def _name_below(line: str) -> str | None:
    found = re.match(r"(\S.*#test_.*?|test_\w+\(\S+\))(?: \[.*\])?:$", line)
    return found[1] if found else None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
