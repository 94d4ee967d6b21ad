"""What makes two failures the same: their text, less whatever changes from run to run."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial

from gatekeeper.gate.findings import Finding, Kind
from gatekeeper.logs.redact import holds_secret, redact
from gatekeeper.logs.search import PatternSet

VERSION = 1
TEXT_LENGTH = 400
EXCERPT_LINES = 16
EXCERPT_LENGTH = 2000

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_TIME_UNIT = r"(?:[nuµm]?s|m?secs?|(?:milli)?seconds?|mins?|minutes?)".replace(
    "[nuµm]", "(?:[num]|µ)"
)
_WORKSPACE = (
    r"(?:[A-Za-z]:)?(?:/[\w.@-]+)*?/(?:(?:work|_work|__w|a)/(?:\d+/[sab]|[\w.-]+/[\w.-]+)"
    r"|travis/build/[\w.-]+/[\w.-]+|workspace(?:/[\w.@%-]+)?|circleci/[\w.-]+"
    r"|buildkite[\w-]*/builds/[\w.-]+/[\w.-]+/[\w.-]+)/"
)
WORKSPACE = re.compile(_WORKSPACE)


def _hex_id(match: re.Match[str]) -> str:
    """A hash has both digits and letters; a word or a plain number stays."""
    return match[0] if match[2].isdigit() or match[2].isalpha() else f"{match[1]}ID"


# In order. Other numbers stay: "expected 2, got 3" and "expected 2, got 4" are different errors.
_VOLATILE: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (r"\\+", "/"),
    (
        r"(?:/private)?(?:/tmp|/var/tmp|/var/folders|/dev/shm|/_temp|/Temp)/[^\s/'\":]+"
        r"(?:/pytest-\d+(?:/popen-gw\d+)?|/\w{20,}/T/[^\s/'\":]+)?",
        "/TMP",
    ),
    (rf"(^|[\s'\"(\[=:]){_WORKSPACE}", r"\1"),
    (r"\b(tmp|temp|\.tmp|cc)[a-zA-Z0-9_]{6,8}(\.o\b|/)", r"TMP\2"),
    (r"[0-9a-fA-F]{8}(?:[-_][0-9a-fA-F]{4}){3}[-_][0-9a-fA-F]{12}", "ID"),
    (
        r"\d{4}[-/]\d\d[-/]\d\d(?:[T _]\d\d[:-]\d\d[:-]\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?)?",
        "T",
    ),
    (
        rf"(?:\b[A-Z][a-z][a-z],? )?(?:\d\d?[ /-]{_MONTH}[ /-]\d{{4}}|{_MONTH} +\d\d?(?:, \d{{4}})?)\b",
        "T",
    ),
    (r"\b\d\d?:\d\d:\d\d(?:[.,:]\d+)?(?: ?[AP]M)?\b|\[\d\d:\d\d(?:\.\d+)?\]", "T"),
    (r"\b0x[0-9a-fA-F]{5,}|@[0-9a-f]{5,8}\b|\$\$Lambda[$/]\w*", "ADDRESS"),
    (r"\b\d{1,3}(?:\.\d{1,3}){3}\b(?::\d+)?|(?:localhost|\]|::1?):\d{2,5}\b", "HOST"),
    (r"(://[\w.-]+):\d+", r"\1"),
    (
        r"(\.[A-Za-z]\w{0,9}|[Mm]akefile\w*|<\w+>)(?::\d+(?:[:.-]\d+)*|:?[(\[]\d+(?:, ?\d+)*[)\]])",
        r"\1",
    ),
    (
        r"(?i:\b(lines?|col|column|port|pid|tid|process|thread|worker|goroutine|seed|id|attempt|job)[ :=#-]{0,3}\d+)",
        r"\1",
    ),
    (r"==\d+==|\bgw\d+\b|\(node:\d+\)|#PID<[\d.]+>|<\d+\.\d+\.\d+>", "PROCESS"),
    (r"\d+ (Segmentation|Killed|Abort|Bus error|Illegal|Floating|Terminated)", r"\1"),
    (r"(?m:^\s*> *\d+ \|)|(\.\w+):\[\d+,\d+\]", r"\1"),
    (r"(thread '[^']*') \(\d+\)", r"\1"),
    (rf"\b(?:\d+[hm] ?)*\d+(?:[.,]\d+)? ?{_TIME_UNIT}\b", "DURATION"),
    (r"\b\d+(?:\.\d+)? ?(?:[kKMGT]i?B|[kM]b)\b", "SIZE"),
    (r"(^|\.\.|[^0-9a-zA-Z.])([0-9a-f]{7,})\b", _hex_id),
    (r"(^|[^\d.])\d{10,}", r"\1ID"),
)
_PRESENT = PatternSet([f"(?s:.*)(?:{pattern})" for pattern, _ in _VOLATILE])
_OBJECT_ID = re.compile(r" at 0x[0-9a-fA-F]{6,}|@[0-9a-f]{6,8}\b")
_NUMBER = re.compile(r"(?<![\w-])[a-f-]*+\d[\da-f-]*+(?!\w)|0x[\da-f]++|\d++")


def make_finding(
    line: int,
    kind: Kind,
    text: str,
    source: str,
    *,
    test: str | None = None,
    consequence: bool = False,
    excerpt: str = "",
    path: str | None = None,
    path_line: int | None = None,
) -> Finding:
    """The one way in which findings are made, so that none holds a secret."""
    shown = (source, text, excerpt or text, test or "", path or "")
    if holds_secret("\n".join(dict.fromkeys(shown))):
        source, text, excerpt, test, path = map(redact, shown)
    excerpt = excerpt or text
    if excerpt.count("\n") >= EXCERPT_LINES:
        excerpt = "\n".join(excerpt.split("\n")[:EXCERPT_LINES])
    return Finding(
        line=line,
        kind=kind,
        text=_shorten(text.strip(), TEXT_LENGTH),
        fingerprint=fingerprint(test, source),
        source=source,
        version=VERSION,
        test=test or None,
        consequence=consequence,
        excerpt=_shorten(excerpt, EXCERPT_LENGTH),
        path=_relative(path) if path else None,
        path_line=path_line,
    )


def refingerprint(finding: Finding) -> Finding:
    """A stored finding, with the fingerprint that today's rules give its source."""
    if not finding.source:
        return finding
    return replace(finding, fingerprint=fingerprint(finding.test, finding.source), version=VERSION)


def fingerprint(test: str | None, source: str) -> str:
    # The logs of one job share most of their findings, word for word.
    return (_remembered if len(source) < TEXT_LENGTH else _fingerprint)(test, source)


def _fingerprint(test: str | None, source: str) -> str:
    return digest(
        f"{_lasting_name(test) if test else ''}\0{_lasting(source)}".encode(errors="replace")
    )


_remembered = lru_cache(maxsize=8192)(_fingerprint)


def digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=10).hexdigest()


def without_numbers(text: str) -> str:
    """For the lines of a program's own log, whose numbers are counters and ids."""
    return _NUMBER.sub("0", text)


def _lasting(text: str) -> str:
    for index in _PRESENT.matching(text):
        text = _replacer(index)(text)
    return " ".join(text.split())


@cache
def _replacer(index: int) -> Callable[[str], str]:
    pattern, stand_in = _VOLATILE[index]
    return partial(re.compile(pattern, re.ASCII).sub, stand_in)


def _lasting_name(test: str) -> str:
    """A test's parameters tell it from its siblings, even where they look like dates or sizes."""
    return _OBJECT_ID.sub("", test)


def _relative(path: str) -> str:
    path = path.replace("\\", "/").removeprefix("file://")
    inside = WORKSPACE.match(path)
    return path[inside.end() :] if inside else path.removeprefix("./")


def _shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
