"""Whether a step builds or tests anything. In doubt, it does."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from gatekeeper.gate.workflows.conditions import only_on_failure
from gatekeeper.gate.workflows.shell import commands


def words(name: str) -> str:
    """`PublishTestResults` and `publish_test-results` both become `publish test results`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:500])
    return " ".join(re.findall(r"[a-z0-9]+|[&+,]", spaced.lower()))


_RUNNERS_OWN = re.compile(
    r"(set up (job|runner)|complete (job|runner)|(initialize|stop) containers|finalize job)$"
    r"|post (?!(build|install|deploy|merge|submit|commit|release)\w* (\w+ )?(test|check))"
)
_HOUSEKEEPING = re.compile(
    r"(run )?(upload|publish|archiv|stor|sav|cach|notify|send|report|comment|clean(up)?|tear ?down"
    r"|remov|delet|prun|stop|shut ?down|kill|log ?out|print|show|display|dump|collect|gather"
    r"|summari[sz]|annotat|codecov|coveralls|chown)(e|ing)?\b"
    r"|(\w+ ){0,2}(coverage|test|junit) (reports?|results?|summary|upload)$"
    r"|(combine|merge|convert|process) (\w+ )?coverage"
    r"|\w+ (clean ?up|notification|stats|statistics)$"
)
# As in "Clean and build", "Clean build" or "Cache tests (slow)", but not "Upload test results".
_ALSO_WORKS = re.compile(
    r"(\b(and|then)|[&+,]) (re ?)?(run|build|compile|test|check|verify|validate|lint)"
    r"(?! (results?|reports?|logs?)\b)"
    r"|^(?!.*\b(results?|reports?|logs?|artifacts?|coverage|summary|output|files|data)\b)"
    r".*\b(tests?|testing|suite|checks?|(re)?build)\b"
    r"|^(run|execute) (\w+ )*tests?\b|\btests$"
)
_QUIET_ACTION = re.compile(
    r"^actions/(?!github-script)|^github/codeql-action|^ossf/|^step-security/|^codecov/"
    r"|^coverallsapp/|^dorny/|^pypa/gh-action-pypi-publish|changed-files|harden-runner"
    r"|\b(set-?up|checkout|s?c?cache|upload|download|artifacts?|publish|deploy|pages|login"
    r"|credentials|token|slack|notify|notification|comments?|label(s|l?er)?|stale|triage|assign"
    r"|backport|cla|dco|semantic|release|changelog|reporter|report|summary|teardown|cleanup"
    r"|auto-?merge|lock-threads|cancel|skip-duplicate|fetch-metadata|toolchain)\b"
)
_QUIET_COMMANDS = frozenset(
    {"echo", "printf", "true", ":", "set", "export", "cd", "pwd", "ls", "cat", "env", "printenv"}
    | {"mkdir", "cp", "mv", "rm", "tar", "zip", "chown", "df", "du", "sleep", "tee", "gh"}
    | {"ccache", "sccache", "codecov", "coveralls", "twine"}
)
_TEST_COMMAND = re.compile(
    r"(?<![\w.-])(pytest|py\.test|unittest|tox|nox|ctest|jest|vitest|mocha|rspec|phpunit|nextest)"
    r"(?![\w./-])|\b(make|ninja|cargo|go|npm|yarn|pnpm|mvnw?|gradlew?|bazel(isk)?|dotnet|spin|meson"
    r"|swift|mix|rake) (\S+ ){0,4}?(test|check|verify)(?![./-])"
    r"|\b(run[_-]?)?tests?\w{0,40}\.(sh|py|bat|ps1)\b"
)
_BUILD_COMMAND = re.compile(
    r"(?<![\w./-])(make(?! (-C \S+ )?(clean|html|docs?)\b)|cmake|ninja|msbuild|mvn|gradle|bazel"
    r"|meson|cibuildwheel|(cargo|go|dotnet|docker|swift|spin|-m|npm run|yarn) build)(?![\w./-])"
)
_LINTING = re.compile(
    r"lint|fmt|\b(format\w*|style|checkstyle|static|analy[sz]\w+|quality|pre commit|typ(es?|ing)"
    r"|typecheck|spell\w*|ruff|flake8|black|isort|mypy|pyright|clippy|tidy|prettier|rubocop|tsc)\b"
)
_INSTALL_LINE = re.compile(r"^.*\b(install|echo)\b[^&;|\n]*$|^[ \t]*#.*$", re.MULTILINE)


def names_testing(name: str) -> bool:
    return bool(re.search(r"\btests?\b", words(name)))


def names_linting(name: str) -> bool:
    return bool(_LINTING.search(words(name)))


def step_runs_tests(name: str) -> bool:
    """Judges a step by its name alone."""
    if action := re.fullmatch(r"Run ([\w.-]+/[\w./-]+)@\S+", name):
        return not _QUIET_ACTION.search(action[1].lower())
    said = words(name)
    if _RUNNERS_OWN.match(said):
        return False
    return not _HOUSEKEEPING.match(said) or bool(_ALSO_WORKS.search(said))


@dataclass(frozen=True)
class WorkflowStep:
    name: str
    # In lower case, without its version.
    action: str
    script: str
    condition: str
    inputs: Mapping[str, str]
    may_tolerate_failure: bool

    @cached_property
    def _work(self) -> str:
        """The script without the lines that only mention a tool."""
        lines = (line[:500] for line in self.script.replace("\\\n", " ").split("\n"))
        return _INSTALL_LINE.sub("", "\n".join(lines))

    @cached_property
    def surely_tests(self) -> bool:
        if _TEST_COMMAND.search(self._work):
            return True
        return names_testing(self.name) and self.runs_tests

    @cached_property
    def surely_builds(self) -> bool:
        return bool(_BUILD_COMMAND.search(self._work))

    @cached_property
    def runs_tests(self) -> bool:
        if only_on_failure(self.condition):
            return False
        if self.action:
            return self._action_runs_tests()
        if _TEST_COMMAND.search(self._work) or self.surely_builds:
            return True
        if commands(self.script) <= _QUIET_COMMANDS:
            return False
        return step_runs_tests(self.name)

    def _action_runs_tests(self) -> bool:
        # Some actions that set up a tool also run it, given a command.
        if any(_TEST_COMMAND.search(self.inputs.get(key, "")) for key in ("run", "command")):
            return True
        if self.action == "actions/github-script":
            return "exec" in self.inputs.get("script", "")
        if self.action.startswith("./") or "/.github/" in self.action:
            own_name = self.action.rstrip("/").rpartition("/")[2]
            return step_runs_tests(own_name) and step_runs_tests(self.name)
        works = re.search(r"\b(build|run|lint)\b", self.action.partition("/")[2])
        return bool(works) or not _QUIET_ACTION.search(self.action)
