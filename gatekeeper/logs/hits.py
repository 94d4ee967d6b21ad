"""Finds the lines that rules match. Python looks only at lines that hold a keyword."""

from itertools import chain

from gatekeeper.logs.rules import KEYWORDS, classify
from gatekeeper.logs.rules.general import FLAGGED, KEY_PATTERNS, WARNING_KEYWORDS
from gatekeeper.logs.rules.rule import Role, Rule, Signal
from gatekeeper.logs.search import Keywords
from gatekeeper.logs.window import Window, clean

# Clean lines and their rules, by where the lines start.
Hits = dict[int, tuple[bytes, Rule]]

HASH = ord("#")
# Apart, because a pattern among the words makes them ten times as slow to compile.
_SEARCHES = (Keywords(KEYWORDS), Keywords(KEY_PATTERNS))
_WARNINGS = (Keywords(WARNING_KEYWORDS),)


def find_hits(window: Window, start: int, end: int) -> Hits:
    hits = _find(window, start, end, _SEARCHES)
    if any(rule.signal is Signal.WARNINGS_ARE_ERRORS for _, rule in hits.values()):
        warnings = _find(window, start, end, _WARNINGS, Role.WARNING)
        return dict(sorted((hits | warnings).items()))
    return hits


def _find(
    window: Window, start: int, end: int, searches: tuple[Keywords, ...], also: Role | None = None
) -> Hits:
    text = window.data[start:end]
    ends = sorted(chain.from_iterable(search.ends(text) for search in searches))
    starts, raws = window.lines_at(ends, start)
    hits: Hits = {}
    for at, raw, line in zip(starts, raws, clean(raws), strict=True):
        rule = classify(line)
        if rule and (rule.always_counts or (also and rule.role is also)):
            hits[at] = (line, rule)
        elif HASH in raw and b"##[" in raw:
            if line and b"##[error]" in raw:
                hits[at] = (line, rule if rule and rule.is_vague and rule.body else FLAGGED)
        elif rule and rule.is_vague:
            hits[at] = (line, rule)
    return hits
