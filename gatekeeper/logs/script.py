"""How many runs of tests a step's script asks for. It stops at its first failed command."""

import re
import sys
from collections.abc import Iterator
from itertools import groupby

from gatekeeper.logs.detail import indent_of

# Longer commands are cut: their runner is named at the start.
COMMAND_LENGTH = 500
UNCOUNTED = sys.maxsize

NO_TESTS = re.compile(
    r"skipTests|test\.skip|-x test|--no-run|lint|clippy|fmt|format|mypy|style|flake8"
)
# Any command may wrap a runner, as `docker run` and `mpirun` do, unless it is known not to.
_ONLY_MENTIONS = re.compile(
    r"^(?:sudo )?(?:echo|printf|cat|cd|pushd|cp|mv|rm|ln|ls|mkdir|touch|chmod|chown|export|source"
    r"|which|command|type|find|sed|awk|tail|head|tar|zip|git|gh|curl|wget|strip|for|test|\[+|[.}])\s|\{$"
    r"|\b(?:(?:un)?install|grep|import|sync)\b(?![/_-])|\b(?:pip3?|conda|mamba) (?!run)| (?:add|i) "
    r"| (?:--(?:version|help|collect-only|co|list\w*|no-run|notest|show-only)|-N)\b"
)
_OPENS, _CLOSES = r"(?:^|[\s(\"'])", r"(?:[\s)\"']|$)"
_RUNNER = re.compile(
    rf"{_OPENS}(?:(?:[^\s=]*bin/)?(?:py\.?test|unittest|jest|vitest|mocha|rspec|phpunit|ctest)"
    r"|(?:go|cargo|dotnet|bazel|bun|deno|meson|mix|playwright|\S*manage\.py) test"
    rf"|node --test|cargo nextest run|gotestsum){_CLOSES}"
)
# These run whatever they are told to, linters included.
_TASK = re.compile(
    rf"{_OPENS}(?:tox|nox|(?:npm|yarn|pnpm|lerna|turbo)(?: run)? test\S*"
    r"|make(?: [^\s&]+)*? (?:\S*test|check)"
    r"|(?:\./)?(?:mvnw?|gradlew?)(?: [^\s&]+)*? (?:\S*[Tt]est|check|verify|package|install|build))"
    rf"{_CLOSES}"
)
_NAMES_TESTS = re.compile(r"(?<![a-z])(?:(?:run|unit|doc)?tests?|e2e|check-all)(?![a-z])")
_SERVES_TESTS = re.compile(
    r"report|results?\b|upload|publish|cover|codecov|stats|summar|clean|tear|set_?up\w|prepare"
    r"|venv|stop|down\b|\blogs?\b"
)
_HERE_DOCUMENT = re.compile(r"(?ms)<<-? ?['\"]?(\w+)['\"]?[^\n]*$.{0,5000}?^\s*\1$")
_FUNCTION = re.compile(r"(?m)^(?:function )?([\w-]+) ?(?:\(\) ?)?\{\n((?:\s.*\n)*+)")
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
    branches = min(filter(None, _runs_by_branch(script)), default=0)
    nested = max(_rounds(script), _calls(script, commands), branches)
    # A project's own script may print no summary, so it counts only after the known runners.
    own = sum(map(_may_run_tests, commands[runs[-1] + 1 :] if runs else commands))
    return len(runs) + nested + own


def hides_its_runs(script: str) -> bool:
    """Whether it leaves the running of tests to another script, or to a tool such as tox."""
    commands = list(_commands(_lines(script)))
    direct = [command for command in commands if _RUNNER.search(command) and _runs_tests(command)]
    others = (command for command in commands if command not in direct)
    return not direct or any(_runs_tests(each) or _may_run_tests(each) for each in others)


def _lines(script: str) -> list[str]:
    return re.sub(r"(?:\\|(?<=&&))\n\s*", " ", _HERE_DOCUMENT.sub("", script)).split("\n")


def _unindented(script: str) -> list[str]:
    return [line for line in _lines(script) if not indent_of(line)]


def _commands(lines: list[str]) -> Iterator[str]:
    for line in lines:
        if not line.lstrip().startswith(("#", "if ", "case ")):
            yield from (text.strip()[:COMMAND_LENGTH] for text in re.split(r"&&|;", line))


def _runs_tests(command: str) -> bool:
    if task := _TASK.search(command):
        # As a goal of Maven's, "install" runs tests.
        around = command.replace(task[0], " ")
        return not (NO_TESTS.search(command) or _ONLY_MENTIONS.search(around))
    return bool(_RUNNER.search(command)) and not _ONLY_MENTIONS.search(command)


def _may_run_tests(command: str) -> bool:
    """Only its words say so, as in `./ci/gpu_tests.sh` or `just e2e`. Its options say nothing."""
    said = re.sub(r" -\S*|\w+=(?:\$\(.*|\$\{\{.*?\}\}|\S*)|[>|].*", "", command)
    excluded = _SERVES_TESTS.search(said) or NO_TESTS.search(said) or _ONLY_MENTIONS.search(command)
    return bool(_NAMES_TESTS.search(said)) and not excluded


def _calls(script: str, commands: list[str]) -> int:
    """How often the script calls those of its own functions that run tests."""
    testing = {
        name
        for name, body in _FUNCTION.findall(script)
        if any(map(_runs_tests, _commands(body.split("\n"))))
    }
    return sum(command.partition(" ")[0] in testing for command in commands if "{" not in command)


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
