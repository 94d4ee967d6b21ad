"""How many runs of tests a step's script asks for. It stops at its first failed command."""

import re
import sys
from collections.abc import Iterator
from itertools import groupby

from gatekeeper.logs.commands import may_run_tests, runs_tests, starts_runner
from gatekeeper.logs.detail import indent_of

# Longer commands are cut.
COMMAND_LENGTH = 500
UNCOUNTED = sys.maxsize

_FUNCTION = re.compile(r"(?m)^(?:function )?([\w-]+) ?(?:\(\) ?)?\{\n((?:\s.*\n)*+)")
_LOOP = re.compile(
    r"(?m)^(?:for \w+ in ([^;\n]*)|(?>(?:.*\| *)?while .*read )[^;\n]*+)"
    r"[;\n]\s*do\b((?:.*\n(?=\s))*+.*)"
)


def runs_asked_for(script: str) -> int:
    """Indented commands are left out, as they may be in a branch that was not taken."""
    return sum(map(runs_tests, _commands(_unindented(script))))


def runs_if_one_failed(script: str) -> int:
    """Where a failure might be excused, a branch that runs tests is taken to be due as well."""
    bodies = {name: body.split("\n") for name, body in _FUNCTION.findall(script)}
    testing = {name for name, body in bodies.items() if any(map(runs_tests, _commands(body)))}
    every = list(_commands(_unindented(_FUNCTION.sub("", script))))
    commands = [command for command in every if command.partition(" ")[0] not in testing]
    calls = len(every) - len(commands)
    runs = [n for n, command in enumerate(commands) if runs_tests(command)]
    branches = min(filter(None, _runs_by_branch(script)), default=0)
    nested = max(_rounds(script), calls, branches)
    # A project's own script may print no summary, so it counts only after the known runners.
    own = sum(map(may_run_tests, commands[runs[-1] + 1 :] if runs else commands))
    return len(runs) + nested + own


def hides_its_runs(script: str) -> bool:
    """Whether it leaves the running of tests to another script, or to a tool such as tox."""
    commands = list(_commands(_lines(script)))
    others = (command for command in commands if not starts_runner(command))
    return not any(map(starts_runner, commands)) or any(
        runs_tests(each) or may_run_tests(each) for each in others
    )


def _lines(script: str) -> list[str]:
    """One for each command line, with each branch of an `if` or a `case` indented on its own."""
    joined = re.sub(r"(?:\\|(?<=&&))\n\s*", " ", script)
    branched = re.sub(r"; *else +", "\nelse\n  ", re.sub(r"; *then +", "\n  ", joined))
    return re.sub(r"(?<=\S) +# .*", "", branched).replace(";;", "\n;;").split("\n")


def _unindented(script: str) -> list[str]:
    return [line for line in _lines(script) if not indent_of(line)]


def _commands(lines: list[str]) -> Iterator[str]:
    for line in lines:
        if not line.lstrip().startswith(("#", "if ", "case ")):
            yield from (text.strip()[:COMMAND_LENGTH] for text in re.split(r"&&|;", line))


def _runs_by_branch(script: str) -> Iterator[int]:
    for depth, block in groupby(_lines(script), indent_of):
        if depth:
            yield sum(map(runs_tests, _commands(list(block))))


def _rounds(script: str) -> int:
    """How often a loop is to run tests, where their failure ends it."""
    if "set +e" in script:
        return 0
    for loop in _LOOP.finditer("\n".join(line[:COMMAND_LENGTH] for line in _lines(script))):
        unguarded = [line for line in loop[2].split("\n") if not re.search(r"\|\||&& *[be]", line)]
        if any(map(runs_tests, _commands(unguarded))):
            is_listed = loop[1] and not re.search(r"[$*?{`]", loop[1])
            return len(loop[1].split()) if is_listed else UNCOUNTED
    return 0
