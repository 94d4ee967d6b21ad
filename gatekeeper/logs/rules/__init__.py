"""All rules, in order: the first that matches a line decides what it is."""

from gatekeeper.logs.rules import (
    builds,
    crashes,
    general,
    infrastructure,
    javascript,
    jvm,
    linters,
    native,
    python,
    scripting,
    services,
)
from gatekeeper.logs.rules.rule import Rule
from gatekeeper.logs.search import PatternSet

_RUNNERS = (python, jvm, javascript, native, scripting)
_TOOLS = (services, *_RUNNERS, infrastructure, crashes, linters, builds, general)

RULES: tuple[Rule, ...] = tuple(rule for tool in _TOOLS for rule in tool.RULES)
# Only lines that hold one of these are shown to the rules.
KEYWORDS: tuple[str, ...] = tuple(keyword for tool in _TOOLS for keyword in tool.KEYWORDS)
PATTERNS = PatternSet([rule.pattern for rule in RULES])


def classify(line: bytes) -> Rule | None:
    found = PATTERNS.match(line)
    return RULES[min(found)] if found else None
