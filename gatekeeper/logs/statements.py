"""Which statement of a test failed. Two of its checks may fail in the very same words."""

import re
from collections.abc import Iterator
from itertools import pairwise

STATEMENT_LINES = 6

_SHORT_FRAME = re.compile(r"\S+:\d+: in \S+$")
# A test's own frame, or that of a helper in a file of tests.
_OF_A_TEST = re.compile(r" in test|(?:^|[/\\\"])(?:test\w*|\w+_test)\.py\b")
# A quoted line and what follows it, as Vitest and Bun, and then test-unit, point at it.
_POINTED_AT = re.compile(r" *\d+(?:\| (.*)\n *\|| \| (.*)\n) *\^$| *=> +\d+: (.*)")


def marked_as_pytest_does(lines: list[str]) -> list[str]:
    """It puts `>` only before a statement's first line, and in short tracebacks not at all."""
    marked = list(lines)
    last = None
    for at, line in enumerate(lines):
        if line.startswith(">   "):
            _mark(marked, at)
            last = None
        elif line.startswith("E   "):
            if last:
                _mark(marked, last)
            last = None
        elif at and line.startswith("    ") and _SHORT_FRAME.match(lines[at - 1]):
            last = at
            if is_frame_of_test(lines[at - 1]):
                _mark(marked, at)
    return marked


def marked_as_jest_does(lines: list[str]) -> Iterator[str]:
    for line, below in pairwise([*lines, ""]):
        may_be = below.endswith("^") or "=> " in line
        found = _POINTED_AT.match(f"{line}\n{below}") if may_be else None
        yield f"> {found[1] or found[2] or found[3]}" if found else line


def is_frame_of_test(frame: str) -> bool:
    return _OF_A_TEST.search(frame) is not None


def goes_on(statement: str) -> bool:
    return sum(map(statement.count, "([{")) > sum(map(statement.count, ")]}"))


def _mark(lines: list[str], first: int) -> None:
    statement = ""
    for at in range(first, min(first + STATEMENT_LINES, len(lines))):
        if statement and not (goes_on(statement) and lines[at].startswith("    ")):
            return
        if lines[at].strip("^~ "):
            statement += lines[at]
            lines[at] = f">{lines[at].removeprefix('>')}"
