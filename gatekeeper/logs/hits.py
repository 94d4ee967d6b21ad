"""Finds the lines that rules match. Python looks only at lines that hold a keyword."""

from collections.abc import Iterator
from itertools import chain, islice

from gatekeeper.gate.findings import Kind
from gatekeeper.logs import limits
from gatekeeper.logs.cleaning import clean
from gatekeeper.logs.message import is_quoted_source
from gatekeeper.logs.rules import KEYWORDS, classify
from gatekeeper.logs.rules.general import FLAGGED, KEY_PATTERNS, WARNING_KEYWORDS
from gatekeeper.logs.rules.rule import Role, Rule, Signal
from gatekeeper.logs.search import Keywords
from gatekeeper.logs.window import Window

# Clean lines and their rules, by where the lines start.
Hits = dict[int, tuple[bytes, Rule]]

PIECE = limits.MIB
KEYWORDS_A_PIECE = 80_000
FRAME_END = 100
HASH = ord("#")
# Apart, because a pattern among the words makes them ten times as slow to compile.
_SEARCHES = (Keywords(KEYWORDS), Keywords(KEY_PATTERNS))
_WARNINGS = (Keywords(WARNING_KEYWORDS),)


def find_hits(window: Window, start: int, end: int) -> tuple[Hits, bool]:
    """The hits, and whether there were too many to find them all."""
    hits, whole = _find(window, start, end, _SEARCHES, None)
    signals = [(at, rule.signal) for at, (_, rule) in hits.items() if rule.signal]
    more: Hits = {}
    if whole and any(signal is Signal.WARNINGS_ARE_ERRORS for _, signal in signals):
        more, whole = _find(window, start, end, _WARNINGS, Role.WARNING)
    for at, signal in signals:
        if signal is Signal.LISTED:
            more.update(_listed(window, at, end))
    return dict(sorted((hits | more).items())) if more else hits, not whole


def _listed(window: Window, heading: int, end: int) -> Iterator[tuple[int, tuple[bytes, Rule]]]:
    for at, line in islice(window.after(heading, end), 1, limits.FINDINGS):
        rule = classify(line)
        if rule and rule.signal:
            return
        if rule and rule.role is Role.MENTION:
            yield at, (line, rule)


def _find(
    window: Window, start: int, end: int, searches: tuple[Keywords, ...], also: Role | None
) -> tuple[Hits, bool]:
    hits: Hits = {}
    while start < end:
        stop = window.line_end(start + PIECE, end)
        # From the end of the line before, as some keywords begin a line.
        text = window.data[start - 1 : stop] if start else b"\n" + window.data[:stop]
        ends = sorted(chain.from_iterable(search.ends(text) for search in searches))
        _classify(window, *window.lines_at(ends[:KEYWORDS_A_PIECE], start - 1), also, hits)
        if len(ends) > KEYWORDS_A_PIECE or len(hits) > limits.FAILURE_LINES:
            return hits, False
        start = stop
    return hits, True


def _classify(
    window: Window, starts: list[int], raws: list[bytes], also: Role | None, hits: Hits
) -> None:
    infra = Kind.INFRA
    for at, raw, line in zip(starts, raws, map(clean, raws), strict=True):
        rule = classify(line)
        if rule and rule.kind is infra and b"##[warning]" in raw:
            continue
        if rule and (rule.always_counts or (also and rule.role is also)):
            hits[at] = (line, rule)
        elif HASH in raw and b"##[" in raw:
            if line and b"##[error]" in raw:
                hits[at] = (line, rule if rule and rule.is_vague and rule.body else FLAGGED)
        elif (
            rule and rule.is_vague and not (line.startswith(b"    ") and _quotes(window, at, line))
        ):
            hits[at] = (line, rule)


def _quotes(window: Window, at: int, line: bytes) -> bool:
    """Whether this is the source under a frame of a Python traceback."""
    if window.data.find(b'", line ', max(at - FRAME_END, 0), at) < 0:
        return False
    return any(is_quoted_source(line, above) for _, above in islice(window.before(at, 0), 1))
