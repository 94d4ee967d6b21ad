"""What a step's runners say about how far they got, and how many tests failed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from gatekeeper.gate.findings import Finding, Kind, Progress
from gatekeeper.logs.commands import NO_TESTS
from gatekeeper.logs.rules.rule import Rule, Signal
from gatekeeper.logs.script import hides_its_runs, runs_asked_for, runs_if_one_failed

COMMANDS = 20
_FAILS_FAST = re.compile(
    r"--bail\b(?![= ](?:0|false))|[-.]fail-?[Ff]ast\b(?!=false)(?<!no-fail-fast)"
    r"|--stop-on-(?:fail|err|defect)"
    r"|(?i:gtest_fail_fast)|skipAfterFailureCount|unittest .*-[bcqv]*f[bcqv]*\b|mocha .*-b\b"
    r"|(?:nosetests|nox) .*(?:-x\b|--stop-on-first)"
    r"|--max-?fail(?:ures)?[= ][1-9]|--no-keep-going|--abort\b|--exitonfailure|behave .*--stop\b"
)
_TAP_NUMBER = re.compile(rb"\bok (\d+)")
# With one package to run, pnpm has nothing to give up on.
_KEEPS_GOING = re.compile(
    r"--no-fail-fast|--continue\b|--keep[-_]going|make .*-k\b"
    r"|pnpm (?:--filter|-F)[ =][\w@/-]+ (?!-)"
)
# Failures that are reported as one test's, and keep others from running.
_IN_PLACE_OF_TESTS = re.compile(
    r'"(?:before all|before each|after each)" hook|\bsetUp(?:Class|Module)\b|\[BeforeAll\]'
    r"|^@Before|loader\.(?:_FailedTest|ModuleImportFailure)|\binitializationError\b"
    r"| > classMethod$"
)
_NOT_SET_UP = re.compile(r"[_― ]*ERROR at setup of |failed on setup with ")
_NOT_RUN = re.compile(
    r"(?m)^\s*(?:(?:error: )?'(?:test failed'|Promise resolution is still|test did not finish bef)"
    r"|Not Run$|Not run because a beforeAll)"
)


def left_tests_unrun(findings: Sequence[Finding]) -> bool:
    """A fixture that fails for one test costs no more than that test's failing does."""
    not_set_up = sum(_NOT_SET_UP.match(finding.excerpt) is not None for finding in findings)
    return not_set_up > 1 or any(map(_stands_for_others, findings))


def _stands_for_others(finding: Finding) -> bool:
    if not finding.test:
        return False
    # PHPUnit lays a class's failed set-up to its first test.
    return "::setUpBeforeClass" in finding.excerpt or bool(
        _IN_PLACE_OF_TESTS.search(finding.test) or _NOT_RUN.search(finding.source)
    )


@dataclass(slots=True)
class Tally:
    script: str
    # What scripts within the script echoed, such as those of npm.
    commands: list[str] = field(default_factory=list)
    started: int = 0
    finished: int = 0
    # Go and Cargo sum up each of a command's test programs, so these may be fewer.
    runs: int = 0
    programs: set[str | None] = field(default_factory=set)
    stopped: bool = False
    halted: bool = False
    kept_going: bool = False
    planned: str | None = None
    # By the last line that numbered a test, as in "2/9".
    tests_left: int = 0
    # Those of the runners that a settings file can stop at a failure, without their saying so.
    tests: int = 0
    # The most failures that one summary counts, and what all count together.
    most_failed: int = 0
    all_failed: int = 0
    # Each runner's count, over all of its runs. One runner may sum up another's.
    by_runner: Counter[Rule] = field(default_factory=Counter)
    _failed_in_suite: int = 0
    _has_verdict: bool = False  # since the last failed test

    def hear(self, signal: Signal, subject: str | None) -> None:
        self.started += signal is Signal.STARTED
        if signal is Signal.FINISHED:
            self.finished += 1
            self.runs += 1
        if signal in (Signal.SUITE_FINISHED, Signal.SUITE_FAILED):
            self._finish_program(subject)
        if signal in (Signal.FINISHED, Signal.BUILT):
            self.programs.clear()
        self._has_verdict |= signal is Signal.VERDICT
        self.stopped |= signal is Signal.STOPPED
        self.kept_going |= signal is Signal.KEPT_GOING
        if signal is Signal.PLANNED:
            self.planned = subject
        if signal is Signal.HALTED:
            self.halted |= not self._is_last_goal(subject)
        if signal is Signal.COMMAND and subject:
            self.commands = [*self.commands[-COMMANDS:], subject]

    def _finish_program(self, name: str | None) -> None:
        if name and name in self.programs:
            self.programs.clear()
        self.finished += 1
        self.runs += not self.programs
        self.programs.add(name)

    def is_news(self, rule: Rule) -> bool:
        """Takes note of a failure. That of a suite is no news if one of its tests failed."""
        if rule.signal is Signal.SUITE_FAILED:
            # Go gives no count, and its packages' tests may share a name.
            failed, self._failed_in_suite = self._failed_in_suite, 0
            self.by_runner[rule] += failed
            # With no failed test or no verdict, its program exited, maybe in the middle of them.
            self.stopped |= not (failed and self._has_verdict)
            return not failed
        if rule.kind is Kind.TEST:
            self._failed_in_suite += 1
            self._has_verdict = False
        return True

    def count(self, runner: Rule, failed: int) -> None:
        self.by_runner[runner] += failed
        self.most_failed = max(self.most_failed, failed)
        self.all_failed += failed

    def progress(self, kinds: set[Kind], tail: bytes) -> Progress:
        """`kinds` are those of the step's failures, and `tail` is how its output ends."""
        tests_failed, build_failed = Kind.TEST in kinds, Kind.BUILD in kinds
        finished = self.finished or self._kept_to_plan(tail)
        if self.stopped or self.tests_left > 0 or self.started > finished:
            return Progress.STOPPED_EARLY
        scripts = [self.script, *self.commands]
        gave_up = self.halted and not (self.kept_going or _KEEPS_GOING.search(self.script))
        asked_for = runs_if_one_failed if tests_failed else runs_asked_for
        commands_left = max(map(asked_for, scripts)) > (self.runs or finished)
        if not finished:
            cut_short = (
                tests_failed or commands_left or (gave_up and not NO_TESTS.search(self.script))
            )
            return Progress.STOPPED_EARLY if cut_short else Progress.NO_TESTS_SEEN
        failed_fast = tests_failed and any(map(_FAILS_FAST.search, scripts))
        if build_failed or gave_up or failed_fast or commands_left:
            return Progress.STOPPED_EARLY
        return Progress.FINISHED

    def counts_to_compare(self) -> tuple[int, int]:
        """The runs, unless the script shows how many are due, and the tests."""
        return self.runs if self.runs and hides_its_runs(self.script) else 0, self.tests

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
