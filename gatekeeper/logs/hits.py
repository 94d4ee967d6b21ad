"""Finds the lines that rules match. Python looks only at lines that hold a keyword."""

from functools import cache

from gatekeeper.logs.rules import KEYWORDS, classify
from gatekeeper.logs.rules.general import FLAGGED, WARNING_KEYWORDS
from gatekeeper.logs.rules.rule import Role, Rule, Signal
from gatekeeper.logs.search import Keywords
from gatekeeper.logs.window import Window, clean

# Clean lines and their rules, by where the lines start.
Hits = dict[int, tuple[bytes, Rule]]

_keywords = cache(Keywords)


def find_hits(window: Window, start: int, end: int) -> Hits:
    hits = _find(window, start, end, KEYWORDS)
    if any(rule.signal is Signal.WARNINGS_ARE_ERRORS for _, rule in hits.values()):
        return _find(window, start, end, KEYWORDS + WARNING_KEYWORDS, Role.WARNING)
    return hits


def _find(
    window: Window, start: int, end: int, keywords: tuple[str, ...], also: Role | None = None
) -> Hits:
    starts, raws = window.lines_at(_keywords(keywords).ends(window.data[start:end]), start)
    hits: Hits = {}
    vague, counted = Role.VAGUE, (Role.FAILURE, Role.MENTION, Role.CONSEQUENCE, also)
    for at, raw, line in zip(starts, raws, clean(raws), strict=True):
        rule = classify(line)
        if rule and (rule.signal or rule.role in counted):
            hits[at] = (line, rule)
        elif b"##[error]" in raw and line and not raw.startswith(b"##[group]"):
            hits[at] = (line, rule if rule and rule.role is vague and rule.body else FLAGGED)
        elif rule and rule.role is vague and b"##[warning]" not in raw:
            hits[at] = (line, rule)
    return hits
