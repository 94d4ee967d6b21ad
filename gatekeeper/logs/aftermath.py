"""The words of the errors that follow a failed download: about it, or about what is not there."""

# The look-alike characters are the ones that tools print.
# ruff: noqa: RUF001

import re

from gatekeeper.logs.search import Sieve

MISSING = re.compile(r"(?i)no such file|not found|were found|does not exist|can't find")
OF_A_TRANSFER = re.compile(
    r"(?i)download|fetch|connect|clon(?:e|ing)|install|resol[vu]|retriev|transfer|request|http"
    r"|network|proxy|remote|writ|creat|exit|giving up|command|\b(?:git|curl|wget|tar|gzip|npm)\b"
)
AFTERMATH_LINES = 12

_NAME = r"[\w@+./\\-]+"
_LACKS = (
    rf"(?i)(?:^|[^\w@+./\\-])({_NAME})['’\"]?"
    r"(?:: (?:no such file|(?:command )?not found|cannot open)"
    r"| file not found|\s+does not (?:exist(?:$|[^ ]| [^i])|contain a CMakeLists)"
    r"|\s+which\s+is\s+not\s+an\s+existing)"
    r"|(?:module named|(?:find|resolve) (?:module|package)|can't (?:resolve|locate)|locate package"
    r"|load such file --|no such file or directory(?::|, \w+)|rule to make target|include file:"
    rf"|could not find|failed to reach|unable to find) ['‘\"`]?({_NAME})"
)
# Nearly every step holds these, so they tie nothing to a download.
_COMMON = frozenset(
    ("build", "config", "data", "dist", "file", "index", "install", "main", "test", "tests", "with")
)
TEXT_LENGTH = 2000
_MAY_LACK = Sieve([_LACKS])


def lacks_something(error: str) -> bool:
    return _lack(error) is not None


def missing_names(error: str) -> set[str]:
    """The words that name what is missing, in lower case."""
    if not (found := _lack(error)):
        return set()
    name = (found[1] or found[2]).removeprefix("-l").replace("\\", "/").rstrip("/")
    if name.startswith(("/", ".")):
        name = name.rpartition("/")[2]
    return _words(name) - _COMMON


def mentions(text: str, names: set[str]) -> bool:
    return not names.isdisjoint(_words(text))


def _words(text: str) -> set[str]:
    return {word.removeprefix("lib") for word in re.findall(r"[a-z][a-z\d]{3,}", text.lower())}


def _lack(error: str) -> re.Match[str] | None:
    error = error[:TEXT_LENGTH]
    return re.search(_LACKS, error) if _MAY_LACK.occurring(error) else None
