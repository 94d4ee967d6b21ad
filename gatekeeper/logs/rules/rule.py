"""What a rule is. Patterns match from the start of a clean line, in both RE2's and `re`'s syntax.

Named groups: `test` (with `owner` before it), `path` and `line`, `message`, `suite`, `command`,
`failed` and `errors` (a runner's counts), `done` and `total` (the counts that should add up, and
their sum), `index` and `due` (a test's number, and the last one's), `ran` (how many tests a runner
that may stop in silence ran), and `target` (what a tool gave up on, finished, or is to reach).
"""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from gatekeeper.gate.findings import Kind


class Role(Enum):
    FAILURE = auto()
    # Names a failed test. It is a finding unless another line gives that test with its error.
    MENTION = auto()
    # Looks like an error, from no known tool.
    VAGUE = auto()
    # Counts only where the tool says that warnings are errors.
    WARNING = auto()
    CONSEQUENCE = auto()
    # Not a failure, whatever words it holds.
    NOTICE = auto()


class Signal(Enum):
    STARTED = auto()
    FINISHED = auto()
    # One of a command's test programs finished.
    SUITE_FINISHED = auto()
    # It failed, too. The line is a finding only if none of its tests said why.
    SUITE_FAILED = auto()
    # The program itself says so, which it does only once all of its tests have run.
    VERDICT = auto()
    # A command has built its test programs, so those that follow are another run.
    BUILT = auto()
    STOPPED = auto()
    # TAP's plan: the run is over once the test of this number has been reported.
    PLANNED = auto()
    # It only says how far the run has got.
    COUNTED = auto()
    # A build tool gave up, so later tests did not run, unless it was told to keep going.
    HALTED = auto()
    KEPT_GOING = auto()
    # The indented lines below list failed tests, mostly without any keyword.
    LISTED = auto()
    # A script echoes a command of its own.
    COMMAND = auto()
    # Names the file or class of the tests that follow.
    SUITE_NAMED = auto()
    # One test or suite begins, and passes: the errors that it printed in between were expected.
    CASE_BEGAN = auto()
    CASE_PASSED = auto()
    # The named test, or those listed below, failed and then passed on another try.
    FLAKED = auto()
    # The network error just before is being tried again.
    RETRYING = auto()
    # The step's whole command is being tried again.
    RESTARTED = auto()
    WARNINGS_ARE_ERRORS = auto()


class Shape(Enum):
    """Layouts that take more than patterns to tell."""

    PLAIN = auto()
    # "1) name", which Mocha continues over further lines, up to a colon.
    NUMBERED = auto()
    # The first line of the body that matches `begins` names the test.
    NAMED_BELOW = auto()
    # The nearest line above that matches `begins` names the test.
    NAMED_ABOVE = auto()
    # A traceback in any of pytest's styles.
    PYTEST = auto()
    # With `go test -v`, the message comes before the verdict, under the test's name.
    GO = auto()
    # With `ctest -V`, the output comes before the verdict, with the test's number on each line.
    CTEST = auto()
    # The line gives only the place of the error on the line before.
    POINTER = auto()
    # The file is named once, above its errors.
    UNDER_FILE = auto()
    # The stack below says where it happened, and maybe in which test.
    TRACE = auto()


class Body(NamedTuple):
    """The lines after a failure's first line (or `before` it) that hold its message."""

    most: int = 400
    before: bool = False
    # The lines after it too, where `before` is set.
    after: "Body | None" = None
    shape: Shape = Shape.PLAIN
    # It ends at a line that matches `until`, or that does not match `within`.
    until: str | None = None
    within: str | None = None
    indented: bool = False
    ends_with_stack: bool = False
    # It also ends at the next failed test or summary, unless it is `closed` by `until` alone.
    closed: bool = False
    # Its stack ends where the error arose, whereas most begin there.
    innermost_last: bool = False
    # It ends at the next failure of any sort.
    yields: bool = False
    # If a line matches, those before it are the test's own output, not the message.
    begins: str | None = None
    # Only lines that match are the message.
    pick: str | None = None
    # From a line that starts as one of the first to one of the second, all lines are picked.
    whole: tuple[tuple[str, ...], tuple[str, ...]] | None = None
    # Where no line matches the pattern, so that there is little to pick, the other body applies.
    unless_marked: "tuple[str, Body] | None" = None
    # Lines that match are neither the message nor findings.
    skip: str | None = None
    # It is no failure unless one of the first lines matches `requires`, and none `unless`.
    requires: str | None = None
    unless: str | None = None
    # The first line is a mere heading, so the body's first lines sum the failure up.
    heading: bool = False
    # The nearest lines above that match name the test.
    title: str | None = None
    # The first line that matches has the test's true name.
    names: str | None = None
    # What joins the test's name to that of the last named suite.
    in_suite: str | None = None


@dataclass(frozen=True, eq=False)
class Rule:
    pattern: str
    example: str
    role: Role
    kind: Kind = Kind.UNKNOWN
    body: Body | None = None
    signal: Signal | None = None
    # Among findings of one sort, a heavier one is the likelier cause.
    weight: int = 0
    # The failed test is a whole program, which may hold any number of cases.
    is_program: bool = False

    # These are asked of every line that matches, so they are worked out once.
    @cached_property
    def is_specific(self) -> bool:
        return self.role in (Role.FAILURE, Role.MENTION)

    @cached_property
    def is_vague(self) -> bool:
        return self.role is Role.VAGUE

    @cached_property
    def always_counts(self) -> bool:
        covers_lines = self.role is Role.NOTICE and self.body is not None
        return (
            self.is_specific or self.role is Role.CONSEQUENCE or bool(self.signal) or covers_lines
        )

    @cached_property
    def has_groups(self) -> bool:
        return "(?P<" in self.pattern

    @cached_property
    def is_one_line(self) -> bool:
        return not (self.has_groups or self.body or self.signal)


INDENTED = Body(indented=True)
STACK = Body(ends_with_stack=True)
PATH = r"(?P<path>(?:[A-Za-z]:)?[^\s:()\[\]'\"]+\.[A-Za-z][\w+]*)"
PLACE = PATH + r":(?P<line>\d+)(?::\d+)?"
# An infrastructure fault of this weight explains even the test and build failures beside it.
OVERRIDING = 9


def keywords(*groups: str, any_case: str = "") -> tuple[str, ...]:
    """Plain words between bars, in which § stands for any digit, as patterns for Hyperscan.

    It compiles and finds plain words many times as fast as patterns.
    """
    words = [("", word) for group in groups for word in group.split("|")]
    words += [("(?i)", word) for word in any_case.split("|") if word]
    return tuple(
        flag + re.escape(word.replace("§", digit))
        for flag, word in words
        for digit in ("0123456789" if "§" in word else "0")
    )


def failed_test(
    pattern: str, example: str, body: Body | None = None, signal: Signal | None = None
) -> Rule:
    return Rule(pattern, example, Role.FAILURE, Kind.TEST, body, signal)


def mention(
    pattern: str, example: str, body: Body | None = None, signal: Signal | None = None
) -> Rule:
    return Rule(pattern, example, Role.MENTION, Kind.TEST, body, signal)


def failed_program(pattern: str, example: str, body: Body | None = None) -> Rule:
    return Rule(pattern, example, Role.MENTION, Kind.TEST, body, is_program=True)


def named_above(name: str, most: int, until: str | None = None) -> Body:
    return Body(most, before=True, shape=Shape.NAMED_ABOVE, until=until, closed=True, begins=name)


def build(pattern: str, example: str, body: Body | None = None, weight: int = 0) -> Rule:
    return Rule(pattern, example, Role.FAILURE, Kind.BUILD, body, weight=weight)


def lint(pattern: str, example: str, body: Body | None = None, weight: int = 0) -> Rule:
    return Rule(pattern, example, Role.FAILURE, Kind.LINT, body, weight=weight)


def infra(pattern: str, example: str, weight: int = 0) -> Rule:
    return Rule(pattern, example, Role.FAILURE, Kind.INFRA, weight=weight)


def ending(kind: Kind, pattern: str, example: str, body: Body | None = None) -> Rule:
    """A failure after which no more tests run."""
    return Rule(pattern, example, Role.FAILURE, kind, body, Signal.STOPPED)


def vague(weight: int, pattern: str, example: str, body: Body | None = None) -> Rule:
    return Rule(pattern, example, Role.VAGUE, body=body, weight=weight)


def warning(pattern: str, example: str) -> Rule:
    return Rule(pattern, example, Role.WARNING, Kind.LINT)


def follows(pattern: str, example: str, signal: Signal | None = None, weight: int = 0) -> Rule:
    """With a negative weight, the line may be part of another failure's message."""
    return Rule(pattern, example, Role.CONSEQUENCE, signal=signal, weight=weight)


def sums_up(kind: Kind, pattern: str, example: str) -> Rule:
    """A consequence of findings of this kind. Without any, it stands in for them."""
    return Rule(pattern, example, Role.CONSEQUENCE, kind)


def notice(
    pattern: str, example: str, signal: Signal | None = None, body: Body | None = None
) -> Rule:
    return Rule(pattern, example, Role.NOTICE, body=body, signal=signal)


def started(pattern: str, example: str) -> Rule:
    return notice(pattern, example, Signal.STARTED)


def finished(pattern: str, example: str) -> Rule:
    return notice(pattern, example, Signal.FINISHED)


def stopped(pattern: str, example: str) -> Rule:
    return notice(pattern, example, Signal.STOPPED)
