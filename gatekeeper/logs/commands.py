"""Whether one command of a script runs tests."""

import re

from gatekeeper.logs.search import matcher

NO_TESTS = re.compile(
    r"skipTests|test\.skip|-x test|--no-run|lint|clippy|fmt|format|mypy|style|flake8"
)
_ONLY_ASKS = re.compile(
    r" --(?:version|help|collect-only|co|list[\w-]*|no-run|notest|show-only)\b|ctest .*-N\b"
)
_ONLY_MENTIONS = re.compile(
    r"\W*(?:echo|printf|Write-\w+|cat|cd|cp|mv|rm|ls|mkdir|touch|chmod|export|which|git|p?kill"
    r"|test|for|elif|grep|sed)\s(?:[^|]|\|\|)*$"
    r"|(?!.*setup\.py).*\s(?:(?:un)?install|add|build -t|\W?import)\s"
)
_WRAPPER = (
    r"(?:\w+=(?:\"[^\"]*\"|'[^']*'|\S+)|\"?\$[^\s/]+|env|sudo|time|timeout|xvfb-run|mpirun"
    r"|npx|bunx|yarn|pnpm(?: exec)?|c8|nyc|bundle exec|(?:\S*/)?python[\d.]*|(?:ba)?sh"
    r"|(?:uv|poetry|pdm|hatch|pipenv|pixi|conda|coverage) run)"
    r"(?: +(?:--(?:extra|group|with|python|package|source)|-[nWX]) \S+| +-\S+| +\d+[smh]?)*+"
)
_CONTAINER = r"docker (?:run|exec) (?!.*\binstall\b)(?:\S+ +)+?"
_START = rf"\(?(?:{_CONTAINER}|(?>{_WRAPPER} +)*?)(?:(?<=c )[\"'])?"
_END = r"(?:[\s)\"'>]|$)"
_RUNNER = (
    r"(?:[^\s=]*/)?(?:py\.?test|unittest|jest|vitest|mocha|rspec|phpunit|ctest|gotestsum"
    r"|(?:go|cargo|dotnet|bazel|bun|deno|meson|mix|playwright|manage\.py) test"
    rf"|node --test|cargo nextest run){_END}"
)
# These run whatever they are told to, linters included.
_TASK = (
    r"(?:tox|nox|(?:npm|yarn|pnpm|lerna|turbo)(?: run)? test\S*"
    r"|make(?: [^\s&]+)*? (?:\S*test|check)"
    r"|(?:\./)?(?:mvnw?|gradlew?)(?: [^\s&]+)*? (?:\S*[Tt]est|check|verify|package|install|build))"
    rf"{_END}"
)
_TESTS = r"(?:tests?|e2e|smoke)"
_NAMED_FOR_TESTS = (
    r"(?:(?:run[_-]?)?test[\w.-]*"
    r"|(?!\S*(?:report|upload|publish|cover|stats|build|clean|setup|prepare))"
    rf"(?:[\w:.-]*[_:-])?{_TESTS}(?:[_:.-][\w:.-]*)?)"
)
_OWN = re.compile(
    # A program, a script that an interpreter is given, a tool's task, or a rarer runner.
    rf"^(?:\w+=\S* |& |sudo )*(?:\S*[/\\])?{_NAMED_FOR_TESTS}{_END}"
    r"|(?:python[\d.]*|sh|node|run|\$\S+)(?: -\S+(?: \d+)?)* (?:\S*[/\\])?"
    rf"(?=\S+\.(?:py|sh|js)\b){_NAMED_FOR_TESTS}{_END}"
    r"|\b(?:(?:make|ninja)(?: -C \S+)?|just|npm run|yarn|pnpm|rake|hatch(?: run)?|spin|sbt|swift"
    rf"|xcodebuild|gradlew?|setup\.py(?: \w+)?) (?:{_NAMED_FOR_TESTS}|check-all|\w+Check){_END}"
    rf"| --(?:target )?test{_END}|\bcypress run|\bkarma start|^(?:behave|cucumber|bats|prove) "
    # Any other program may be a wrapper, as `srun` is.
    rf"|[\s\"'](?:{_RUNNER}|{_TASK})"
)


def starts_runner(command: str) -> bool:
    return bool(matcher(_START + _RUNNER)(command)) and not _ONLY_ASKS.search(command)


def runs_tests(command: str) -> bool:
    if matcher(_START + _TASK)(command):
        return not (NO_TESTS.search(command) or _ONLY_ASKS.search(command))
    return starts_runner(command)


def may_run_tests(command: str) -> bool:
    """Only its words say so, as those of `./ci/gpu_tests.sh` or `just e2e` do."""
    if _ONLY_MENTIONS.match(command) or _ONLY_ASKS.search(command):
        return False
    # A task that is known by its name has been judged by that.
    return bool(_OWN.search(command)) and not matcher(_START + _TASK)(command)
