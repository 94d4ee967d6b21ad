"""Crashes, hangs and leaks all read alike. Only their stack says which one it is."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gatekeeper.logs.lasting import relative_path
from gatekeeper.logs.message import LIBRARY

FUNCTIONS = 3

# Those of sanitizers, Valgrind, Python and Go.
_FRAMES = (
    re.compile(r" *#\d+ (?:0x\w+ +(?:in )?)?(?P<name>[^\s(][^(]*?)(?P<place>(?:\(| \S*[/.]).*|)$"),
    re.compile(r"==\d+== +(?:at|by) 0x\w+: (?P<name>[^(]+)(?P<place>.*)"),
    re.compile(r' +File "(?P<place>[^"]*)", line \d+,? in (?P<name>\S+)'),
    re.compile(
        r"(?:[\w./-]*/)?(?P<name>panic|[\w-]++\.(?:\(\*?\w+\)\.)?[\w.]++)\((?P<place>[^()]*)\)$"
    ),
)
_RUNTIME_NAME = re.compile(
    r"(?:\w+ )?(?:__|operator |std::|testing[:.]|fuzzer::|runtime\.|debug\.|Py|_Py)"
    r"|(?:panic|raise|abort|gsignal|malloc|calloc|realloc|free|_start|<null>.*|\?\?\?) ?$"
)
_PYTHON_TEST = re.compile(r' +File "(.*\.py)", line \d+,? in (test\w*)$')
_NO_TEST_FILE = re.compile(r"(?!.*[/\\]tests?[/\\]).*-packages|.*conftest\.py$")


class Traced(NamedTuple):
    text: str
    # The frame that the line is or details, if any.
    frame: re.Match[str] | None
    is_frame: bool


def traced(lines: Iterable[str]) -> Iterator[Traced]:
    above = None
    for line in lines:
        frame = _frame(line)
        # Python quotes the source below a frame, and Go gives its file there.
        yield Traced(line, frame or (above if line[0].isspace() else None), frame is not None)
        above = frame


def functions(stack: list[Traced]) -> list[str]:
    frames = [line.frame for line in stack if line.frame and line.is_frame]
    return [f"in {frame['name'].strip()}" for frame in frames[:FUNCTIONS]]


def without_runtime(stack: list[Traced]) -> list[Traced]:
    """Less the frames of libraries and of the runtime, unless there are no others."""
    kept = [line for line in stack if not line.frame or _is_own(line.frame)]
    return kept if any(line.frame for line in kept) else stack


def running_test(lines: Iterable[str]) -> str | None:
    for found in filter(None, map(_PYTHON_TEST.match, lines)):
        if not _NO_TEST_FILE.match(found[1]):
            return f"{relative_path(found[1])}::{found[2]}"
    return None


def _is_own(frame: re.Match[str]) -> bool:
    return not (_RUNTIME_NAME.match(frame["name"]) or LIBRARY.search(frame["place"]))


def _frame(line: str) -> re.Match[str] | None:
    return next(filter(None, (frame.match(line) for frame in _FRAMES)), None)
