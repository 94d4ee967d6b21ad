"""Crashes, hangs and leaks all read alike. Only their stack says which one it is."""

import re
from collections.abc import Iterable

from gatekeeper.logs.lasting import relative_path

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
_RUNTIME_PLACE = re.compile(
    r"libsanitizer|compiler-rt|vg_replace|/usr/include/|-packages|[/\\][Ll]ib[/\\]python|<frozen"
)
_PYTHON_TEST = re.compile(r' +File "(.*\.py)", line \d+,? in (test\w*)$')
_NO_TEST_FILE = re.compile(r"(?!.*[/\\]tests?[/\\]).*-packages|.*conftest\.py$")


def is_traced(line: str) -> bool:
    return _frame(line) is not None


def functions(lines: Iterable[str]) -> list[str]:
    """The first few that are the project's, or any where none is."""
    frames = list(filter(None, map(_frame, lines)))
    own = list(filter(_is_own, frames))
    return [f"in {frame['name'].strip()}" for frame in (own or frames)[:FUNCTIONS]]


def without_runtime(lines: list[str]) -> list[str]:
    """What a person needs of a stack: the project's frames, if it has any."""
    kept, has_own, above = [], False, None
    for line in lines:
        frame = _frame(line)
        about = frame or (above if line[0].isspace() else None)
        if not about or _is_own(about):
            kept.append(line)
            has_own |= bool(frame)
        above = frame
    return kept if has_own else lines


def running_test(lines: Iterable[str]) -> str | None:
    for found in filter(None, map(_PYTHON_TEST.match, lines)):
        if not _NO_TEST_FILE.match(found[1]):
            return f"{relative_path(found[1])}::{found[2]}"
    return None


def _is_own(frame: re.Match[str]) -> bool:
    return not (_RUNTIME_NAME.match(frame["name"]) or _RUNTIME_PLACE.search(frame["place"]))


def _frame(line: str) -> re.Match[str] | None:
    return next(filter(None, (frame.match(line) for frame in _FRAMES)), None)
