"""All rules, in order: the first that matches a line decides what it is."""

import re
from functools import lru_cache

from gatekeeper.logs.rules import (
    builds,
    crashes,
    general,
    go,
    infrastructure,
    javascript,
    jvm,
    linters,
    native,
    other_runners,
    python,
    services,
)
from gatekeeper.logs.rules.rule import Role, Rule
from gatekeeper.logs.search import PatternSet, PhraseSet

_RUNNERS = (python, jvm, javascript, go, native, other_runners)
_TOOLS = (services, *_RUNNERS, infrastructure, crashes, linters, builds)
_KNOWN: tuple[Rule, ...] = tuple(rule for tool in _TOOLS for rule in tool.RULES)

RULES = _KNOWN + general.RULES
# Only lines that hold one of these are shown to the rules.
KEYWORDS: tuple[str, ...] = tuple(word for tool in (*_TOOLS, general) for word in tool.KEYWORDS)

# In one automaton, patterns that may match anywhere multiply the others' states: 15 times slower.
_FLOATS = [rule.pattern.startswith(".*") or "|.*" in rule.pattern for rule in _KNOWN]
_ANCHORED_AT = [index for index, floats in enumerate(_FLOATS) if not floats]
_FLOATING_AT = [index for index, floats in enumerate(_FLOATS) if floats]
_ANCHORED = PatternSet([_KNOWN[index].pattern for index in _ANCHORED_AT])
_FLOATING = PhraseSet([_KNOWN[index].pattern for index in _FLOATING_AT])
_GENERAL = PatternSet([rule.pattern for rule in general.RULES])
_NO_TROUBLE = re.compile(general.NO_TROUBLE.encode())
_DENIES_TROUBLE = PatternSet([f".*{general.NO_TROUBLE}"])
# The runners that print the titles of their suites and passing tests, indented.
LIST_TITLES = frozenset((*javascript.RULES, *other_runners.RULES))
_REMEMBERED_LENGTH = 400


def classify(line: bytes) -> Rule | None:
    return _remembered(line) if len(line) < _REMEMBERED_LENGTH else _classify(line)


def classify_loosely(line: bytes) -> Rule | None:
    """For a line that looked like a known tool's, until the lines around it said otherwise."""
    rules = (general.RULES[index] for index in sorted(_GENERAL.match(line)))
    return next((rule for rule in rules if rule.role is not Role.FAILURE), None)


def _classify(line: bytes) -> Rule | None:
    first = len(_KNOWN)
    if found := _ANCHORED.match(line):
        first = _ANCHORED_AT[min(found)]
    if found := _FLOATING.match(line):
        first = min(first, _FLOATING_AT[min(found)])
    if first < len(_KNOWN):
        return _KNOWN[first]
    rule = _first_general(line)
    if rule and rule.is_vague and rule.weight < 2 and _DENIES_TROUBLE.match(line):
        return _first_general(_NO_TROUBLE.sub(b" ", line))
    return rule


def _first_general(line: bytes) -> Rule | None:
    found = _GENERAL.match(line)
    return general.RULES[min(found)] if found else None


_remembered = lru_cache(maxsize=16_384)(_classify)
