"""Regular expressions that people write. They go to RE2 only, which takes linear time."""

from collections.abc import Callable
from functools import lru_cache
from typing import Protocol

import re2

# What any log holds, whether its job passed or failed.
_ORDINARY_LINES = (
    "",
    "Run actions/checkout@v4",
    "Cloning into '/home/runner/work/project/project'...",
    "Downloading requests-2.32.3-py3-none-any.whl (64 kB)",
    "Successfully installed packaging-24.1 pluggy-1.5.0",
    "[ 42%] Building CXX object src/CMakeFiles/core.dir/errors.cpp.o",
    "-- Performing Test HAVE_FLAG - Failed",
    "warning: unused variable 'count'",
    "tests/test_api.py::test_timeout PASSED [ 10%]",
    "============ test session starts ============",
    "100% tests passed, 0 tests failed out of 12",
    "Build succeeded. 0 Warning(s) 0 Error(s)",
)


class BadPattern(ValueError):
    """Its message follows the pattern's name."""


class Pattern(Protocol):
    def search(self, text: str, /) -> object: ...


@lru_cache(maxsize=512)
def compile_pattern(pattern: str, *, ignore_case: bool = False) -> Pattern:
    options = re2.Options()
    options.log_errors = False
    options.case_sensitive = not ignore_case
    options.max_mem = 4 << 20
    try:
        compiled: Pattern = re2.compile(pattern, options)
    except (re2.error, UnicodeError) as error:
        cause = error.args[0]
        text = cause.decode(errors="replace") if isinstance(cause, bytes) else str(cause)
        raise BadPattern(
            f"is not an RE2 regular expression ({' '.join(text.split())[:80]}). "
            "Correct it; RE2 has no lookaround or backreferences."
        ) from None
    return compiled


def ordinary_lines_matched(search: Callable[[str], object]) -> list[str]:
    return [line for line in _ORDINARY_LINES if search(line)]
