"""Finds what a Go test said, among the lines of the other tests."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

from gatekeeper.logs.detail import Line, indent_of

PRINTED_LINES = 20

_VERDICT = re.compile(r"\s*(?:---|===) (?:FAIL|PASS|SKIP): ")
_HEADER = re.compile(r"(?:=== (RUN|CONT|NAME|PAUSE) +|(?=Benchmark\S*$))(\S+)")
_NOT_PRINTED = (" ", "\t", "--- ", "##[", "go: ", "?   \t")
_BEFORE_PACKAGE = ("ok  \t", "FAIL\t")


def without_subtests(lines: Iterable[Line]) -> Iterator[Line]:
    """A test's own lines may follow those of its subtests."""
    depth = None
    for line in lines:
        if depth is None or indent_of(line[1]) <= depth:
            depth = indent_of(line[1]) if _VERDICT.match(line[1]) else None
        if depth is None:
            yield line


def said_earlier(above: Iterable[Line], test: str | None, *, has_subtests: bool) -> list[Line]:
    """Its messages under `go test -v`. A test that fails without any is known by what it printed.

    `above` goes backwards from its verdict.
    """
    own: list[Line] = []
    turn: list[Line] = []
    for line in above:
        if header := _HEADER.match(line[1]):
            own += turn if header[2] == test else []
            turn = []
            if header[2] == test and header[1] in ("RUN", None):
                break
        elif line[1].startswith(_BEFORE_PACKAGE):
            break
        else:
            turn.append(line)
    logged = [line for line in own if indent_of(line[1]) and not _VERDICT.match(line[1])]
    if logged or has_subtests:
        return logged[::-1]
    # Without `-v`, nothing marks whose output it is. Indented lines are an earlier test's messages.
    near = takewhile(lambda line: not _VERDICT.match(line[1]), turn)
    printed = (line for line in own or near if not line[1].startswith(_NOT_PRINTED))
    return list(islice(printed, PRINTED_LINES))[::-1]
