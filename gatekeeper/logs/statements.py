"""Which statement of a test failed. Two of its checks may fail in the very same words."""

import re
from collections.abc import Iterator
from itertools import pairwise

_SHORT_FRAME = re.compile(r"\S+:\d+: in (\S+)$")
_NUMBERED = re.compile(r" *\d+\| (.*)")
_CARET = re.compile(r" *\| *\^$")


def marked_as_pytest_does(lines: list[str]) -> list[str]:
    """Its short tracebacks leave out the `>` before the test's statement, and before the last."""
    marked = list(lines)
    last = None
    for at, (above, line) in enumerate(pairwise(lines), 1):
        if line.startswith("    ") and (frame := _SHORT_FRAME.match(above)):
            last = at
            if frame[1].startswith("test"):
                marked[at] = f">{line}"
        elif line.startswith((">   ", "E   ")):
            if last and line.startswith("E"):
                marked[last] = f">{lines[last]}"
            last = None
    return marked


def marked_as_jest_does(lines: list[str]) -> Iterator[str]:
    """Vitest only puts a caret below the statement."""
    for line, below in pairwise([*lines, ""]):
        quoted = _NUMBERED.match(line) if below.endswith("^") and _CARET.match(below) else None
        yield f"> {quoted[1]}" if quoted else line
