"""The words of the errors that follow a failed download: about it, or about what is not there."""

import re

from gatekeeper.logs.lasting import lasting
from gatekeeper.logs.search import Sieve

MISSING = re.compile(r"(?i)no such file|not found|were found|does not exist|can't find")
OF_A_TRANSFER = re.compile(
    r"(?i)download|fetch|connect|clon(?:e|ing)|install|resol[vu]|retriev|transfer|request|http"
    r"|network|proxy|remote|writ|creat|exit|giving up|command|\b(?:git|curl|wget|tar|gzip|npm)\b"
)
AFTERMATH_LINES = 12

TEXT_LENGTH = 2000

_LACKS = (
    r"(?i)no such file|(?::|command|file|module \S+|dependency \S+|package \S+) not found"
    r"|does not (?:exist(?:$|[^ ]| [^i])|contain a CMakeLists)|is\s+not\s+an\s+existing"
    r"|module named|(?:cannot|can't|could not|unable to) (?:find|locate)|can't resolve"
    r"|load such file|rule to make|cannot open|failed to reach"
)
# Any fault may be put so, which is why such an error must also name the download.
_MAY_LACK = (
    r"(?i)could ?n[o']t|cannot|can't|unable to|missing|required|not found"
    r"|failed (?:to (?:load|open|read|get|import|resolve)|opening)"
)
_SORTS = Sieve([_LACKS, _MAY_LACK])
_PATH = re.compile(r"(?:://[^/\s]+|': )(/[\w@%+./-]*)")
# Many addresses hold these, so they tie no error to a download.
_COMMON = re.compile(
    r"(?:build|config|data|dist|download|file|index|install|main|master|latest|test|archive|simple"
    r"|release|package|upload|json|html|linux|head|tag|ref|with|from|source|python|node|java)s?$"
)


def lacks_something(error: str) -> bool:
    return 0 in _SORTS.occurring(error[:TEXT_LENGTH])


def may_lack(error: str) -> set[str]:
    """The words of an error that may be about something missing, less the checkout's place."""
    error = error[:TEXT_LENGTH]
    return _words(lasting(error)) if _SORTS.occurring(error) else set()


def downloads(text: str) -> set[str]:
    """What the addresses in a text fetch: the words of the last telling part of each path."""
    names: set[str] = set()
    for path in _PATH.findall(text):
        parts = (_words(part) for part in reversed(path.split("/")))
        telling = ({word for word in part if not _COMMON.match(word)} for part in parts)
        names.update(next(filter(None, telling), ()))
    return names


def _words(text: str) -> set[str]:
    """A library is `libz` in one place, and `-lz` or `z` in another."""
    return set(re.findall(r"(?:\blib|(?<= )-l)?([a-z][a-z\d]{3,})", text.lower()))
