"""How many runs of tests a step's script asks for. It stops at its first failed command."""

import re
import sys
from collections.abc import Iterator
from itertools import groupby

from gatekeeper.logs.detail import indent_of
from gatekeeper.logs.search import matcher

# Longer commands are cut: their runner is named at the start.
COMMAND_LENGTH = 500
UNCOUNTED = sys.maxsize

NO_TESTS = re.compile(
    r"skipTests|test\.skip|-x test|--no-run|lint|clippy|fmt|format|mypy|style|flake8"
)
_ONLY_ASKS = re.compile(r" (?:--(?:version|help|collect-only|co|list\w*|no-run|show-only)|-N)\b")
_WRAPPER = (
    r"(?:\w+=(?:\"[^\"]*\"|'[^']*'|\S+)|\"?\$\S+|env|sudo|time|timeout|xvfb-run"
    r"|npx|bunx|yarn|pnpm(?: exec)?|c8|nyc|bundle exec|(?:\S*/)?python[\d.]*"
    r"|(?:uv|poetry|pdm|hatch|pipenv|pixi|conda|coverage) run)"
    r"(?: +(?:--(?:extra|group|with|python|package|source)|-[nWX]) \S+| +-\S+| +\d+[smh]?)*+"
)
_START = rf"(?>{_WRAPPER} +)*?"
_RUNNER = (
    rf"{_START}(?:(?:[^\s=]*/)?(?:py\.?test|unittest|jest|vitest|mocha|rspec|phpunit|ctest)"
    r"|(?:go|cargo|dotnet|bazel|bun|deno|meson|mix|playwright|\S*manage\.py) test"
    r"|node --test|cargo nextest run|gotestsum)(?:\s|$)"
)
# These run whatever they are told to, linters included.
_TASK = (
    rf"{_START}(?:tox|nox|(?:npm|yarn|pnpm|lerna|turbo)(?: run)? test\S*"
    r"|make(?: [^\s&]+)*? (?:\S*test|check)"
    r"|(?:\./)?(?:mvnw?|gradlew?)(?: [^\s&]+)*? (?:\S*[Tt]est|check|verify|package|install|build))"
    r"(?:\s|$)"
)
_OWN_SCRIPT = rf"{_START}(?:(?:bash|sh|node) )?(?:\S*/)?(?:run[_-]?)?test[\w-]*\.(?:py|sh|js)\b"
_LOOP = re.compile(
    r"(?m)^(?:for \w+ in ([^;\n]*)|(?>(?:.*\| *)?while .*read )[^;\n]*+)"
    r"[;\n]\s*do\b((?:.*\n(?=\s))*+.*)"
)


def runs_asked_for(script: str) -> int:
    """Indented commands are left out, as they may be in a branch that was not taken."""
    return sum(map(_runs_tests, _commands(_unindented(script))))


def runs_if_one_failed(script: str) -> int:
    """Where a failure might be excused, a branch that runs tests is taken to be due as well."""
    commands = list(_commands(_unindented(script)))
    runs = [n for n, command in enumerate(commands) if _runs_tests(command)]
    nested = max(_rounds(script), min(filter(None, _runs_by_branch(script)), default=0))
    # A project's own script may print no summary, so it counts only after the known runners.
    later = commands[runs[-1] + 1 :] if runs else []
    return len(runs) + nested + any(map(matcher(_OWN_SCRIPT), later))


def _lines(script: str) -> list[str]:
    return re.sub(r"(?:\\|(?<=&&))\n\s*", " ", script).split("\n")


def _unindented(script: str) -> list[str]:
    return [line for line in _lines(script) if not indent_of(line)]


def _commands(lines: list[str]) -> Iterator[str]:
    for line in lines:
        if not line.lstrip().startswith(("#", "if ", "case ")):
            yield from (text.strip()[:COMMAND_LENGTH] for text in re.split(r"&&|;", line))


def _runs_tests(command: str) -> bool:
    if matcher(_RUNNER)(command):
        return not _ONLY_ASKS.search(command)
    return bool(matcher(_TASK)(command)) and not NO_TESTS.search(command)


def _runs_by_branch(script: str) -> Iterator[int]:
    for depth, block in groupby(_lines(script), indent_of):
        if depth:
            yield sum(map(_runs_tests, _commands(list(block))))


def _rounds(script: str) -> int:
    """How often a loop is to run tests, where their failure ends it."""
    if "set +e" in script:
        return 0
    for loop in _LOOP.finditer("\n".join(line[:COMMAND_LENGTH] for line in _lines(script))):
        unguarded = [line for line in loop[2].split("\n") if not re.search(r"\|\||&& *[be]", line)]
        if any(map(_runs_tests, _commands(unguarded))):
            is_listed = loop[1] and not re.search(r"[$*?{`]", loop[1])
            return len(loop[1].split()) if is_listed else UNCOUNTED
    return 0
