"""What a step's runners say about how far they got, and how many tests failed."""

import re
from collections import Counter
from dataclasses import dataclass, field

from gatekeeper.gate.findings import Kind, Progress
from gatekeeper.logs.rules.rule import Rule, Signal

COMMANDS = 20
_RUNNER = (
    r"(?:py\.?test|unittest|jest|vitest|mocha|rspec|phpunit|ctest|tox|nox"
    r"|(?:go|cargo|dotnet|bazel|npm|yarn|pnpm)(?: run)? test\S*"
    r"|make(?: [^\s&]+)*? (?:\S*test|check)"
    r"|(?:\./)?(?:mvnw?|gradlew?)(?: [^\s&]+)*? (?:\S*[Tt]est|check|verify|package|install|build))"
)
_NO_TESTS = re.compile(
    r"skipTests|test\.skip|-x test|--no-run|lint|clippy|fmt|format|mypy|style|flake8"
)
_FAILS_FAST = re.compile(
    r"--bail\b(?![= ](?:0|false))|\s--?fail-?fast\b(?!=false)|--stop-on-(?:fail|err|defect)"
    r"|gtest_fail_fast|skipAfterFailureCount|unittest .*-f\b|mocha .*-b\b|nosetests .*-x\b"
    r"|--max-?fail(?:ures)?[= ][1-9]|--no-keep-going|--abort\b|--exitonfailure|behave .*--stop\b"
)
_TAP_NUMBER = re.compile(rb"\bok (\d+)")
_KEEPS_GOING = re.compile(r"--no-fail-fast|--continue\b|--keep[-_]going|make .*-k\b")
_RUNS_TESTS = re.compile(
    rf"(?:\w+=\S+ )*(?:python\S* -m |(?:uv|poetry) run |npx |bundle exec )?{_RUNNER}(?:\s|$)"
)


@dataclass(slots=True)
class Tally:
    script: str
    # What scripts within the script echoed, such as those of npm.
    commands: list[str] = field(default_factory=list)
    started: int = 0
    finished: int = 0
    stopped: bool = False
    halted: bool = False
    kept_going: bool = False
    planned: str | None = None
    # The most failures that one summary counts, and what all count together.
    most_failed: int = 0
    all_failed: int = 0
    # Each runner's count, over all of its runs. One runner may sum up another's.
    by_runner: Counter[Rule] = field(default_factory=Counter)

    def hear(self, signal: Signal, subject: str | None) -> None:
        self.started += signal is Signal.STARTED
        self.finished += signal in (Signal.FINISHED, Signal.SUITE_FAILED)
        self.stopped |= signal is Signal.STOPPED
        self.kept_going |= signal is Signal.KEPT_GOING
        if signal is Signal.PLANNED:
            self.planned = subject
        if signal is Signal.HALTED:
            self.halted |= not self._is_last_goal(subject)
        if signal is Signal.COMMAND and subject:
            self.commands = [*self.commands[-COMMANDS:], subject]

    def count(self, runner: Rule, failed: int) -> None:
        self.by_runner[runner] += failed
        self.most_failed = max(self.most_failed, failed)
        self.all_failed += failed

    def progress(self, kinds: set[Kind], tail: bytes) -> Progress:
        """`kinds` are those of the step's failures, and `tail` is how its output ends."""
        tests_failed, build_failed = Kind.TEST in kinds, Kind.BUILD in kinds
        finished = self.finished or self._kept_to_plan(tail)
        if self.stopped or self.started > finished:
            return Progress.STOPPED_EARLY
        scripts = [self.script, *self.commands]
        gave_up = self.halted and not (self.kept_going or _KEEPS_GOING.search(self.script))
        # A script stops at its first failed command.
        commands_left = max(map(_test_commands, scripts)) > finished
        if not finished:
            cut_short = (
                tests_failed or commands_left or (gave_up and not _NO_TESTS.search(self.script))
            )
            return Progress.STOPPED_EARLY if cut_short else Progress.NO_TESTS_SEEN
        failed_fast = tests_failed and any(map(_FAILS_FAST.search, scripts))
        if build_failed or gave_up or failed_fast or commands_left:
            return Progress.STOPPED_EARLY
        return Progress.FINISHED

    def _kept_to_plan(self, tail: bytes) -> bool:
        """Bats, for one, prints no summary."""
        if not self.planned:
            return False
        return _TAP_NUMBER.findall(tail)[-1:] == [self.planned.encode()]

    def _is_last_goal(self, target: str | None) -> bool:
        """A tool that gave up on the last thing that it was asked for had nothing left to do."""
        words = self.script.split()
        goals = [word.lstrip(":") for word in words if not word.startswith("-") and "=" not in word]
        return bool(target) and (goals[-1:] == [target] or self.script.endswith(f" {target}"))


def _test_commands(script: str) -> int:
    """Indented commands are left out, as they may be in a branch that was not taken."""
    commands = re.split(r"\n|&& *", script)
    return sum(bool(_RUNS_TESTS.match(text) and not _NO_TESTS.search(text)) for text in commands)
