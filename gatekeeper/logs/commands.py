"""Whether one command of a script runs tests."""

import re

NO_TESTS = re.compile(
    r"skipTests|test\.skip|-x test|--no-run|lint|clippy|fmt|format|mypy|style|flake8"
)
# Any command may wrap a runner, as `docker run` and `mpirun` do, unless it is known not to.
_ONLY_MENTIONS = re.compile(
    r"^(?:sudo )?(?:echo|printf|cat|cd|pushd|cp|mv|rm|ln|ls|mkdir|touch|chmod|chown|export|source"
    r"|which|command|type|find|sed|awk|tail|head|tar|zip|git|gh|curl|wget"
    r"|strip|p?kill|du|for|test|\[+|[.}])\s|\{$"
    r"|(?:^|\s)(?:(?:un)?install|add|i|sync|grep|\W?import|(?:pip3?|conda|mamba)(?! run))(?:\s|$)"
)
_ONLY_ASKS = re.compile(
    r" (?:--(?:version|help|collect-only|co|list\w*|no-run|notest|show-only)|-N)\b"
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
_NAMES_TESTS = re.compile(
    r"(?<![a-z])(?:(?:run|unit|doc)?tests?|e2e|smoke|check-all|behave|cucumber|cypress|karma|bats)"
    r"(?![a-z])|[a-z](?:Test|Check)\b"
)
_SERVES_TESTS = re.compile(
    r"report|results?\b|upload|publish|cover|codecov|stats|summar|clean|tear|set_?up\w|prepare"
    r"|venv|stop|down\b|\blogs?\b"
)


def starts_runner(command: str) -> bool:
    return _starts(_RUNNER, command)


def runs_tests(command: str) -> bool:
    return starts_runner(command) or (_starts(_TASK, command) and not NO_TESTS.search(command))


def _starts(tool: re.Pattern[str], command: str) -> bool:
    found = tool.search(command)
    if not found or _ONLY_ASKS.search(command):
        return False
    return not _ONLY_MENTIONS.search(f"{command[: found.start()]} ")


def may_run_tests(command: str) -> bool:
    """Only its words say so, as in `./ci/gpu_tests.sh` or `just e2e`."""
    said = re.sub(r" -(?!-test\b(?!-))\S*|\w+=(?:\$\(.*|\$\{\{.*?\}\}|\S*)|[>|].*", "", command)
    if _SERVES_TESTS.search(said) or NO_TESTS.search(said) or _ONLY_ASKS.search(command):
        return False
    return bool(_NAMES_TESTS.search(said)) and not _ONLY_MENTIONS.search(command)
