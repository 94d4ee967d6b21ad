"""Cuts a log into its steps, by the marks that CI services leave, and tells which ones failed."""

import re
from collections.abc import Sized
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from gatekeeper.logs import limits
from gatekeeper.logs.cleaning import clean
from gatekeeper.logs.message import LINE_LENGTH, as_text
from gatekeeper.logs.rules.rule import keywords
from gatekeeper.logs.search import Keywords
from gatekeeper.logs.window import Window

ECHO_BYTES = 128 * 1024
_OF_ACTIONS = "##[group]Run |##[error]|##[section]Starting: |Post job cleanup|Cleaning up orphan"
_OF_TRAVIS = "travis_time:| exited with |No output has been received|The job exceeded the max"
_OF_OTHERS = "[Pipeline] { (|Finished: SUCCESS|~~~ Running|~~~ Preparing|#!/bin/"
# A few words are found twice as fast as all, so the service is told from the log's opening.
_MARKS = {
    "actions": Keywords(keywords(_OF_ACTIONS)),
    "travis": Keywords(keywords(_OF_TRAVIS)),
    None: Keywords(keywords(_OF_ACTIONS, _OF_TRAVIS, _OF_OTHERS)),
}
_OPENING = re.compile(
    rb"(?s).{0,40}(?:Current runner version|travis_(?P<travis>fold):start:worker)"
)
_ENDS_A_SCRIPT = re.compile(
    rb"Process completed with exit code|The (?:operation was|action .*has timed|runner has|job )"
    rb"|An error occurred trying to start"
)
_ACTION = re.compile(rb"[\w.-]+/\S+@\S+$|/?\.\.?/\S*$|docker://")
_GROUP_EDGE = re.compile(rb"##\[(?:end)?group\]")
_TIMER = re.compile(rb"travis_time:(start|end):(\w+)")
_TIMED = re.compile(rb"\s*(?:\x1b\[[\d;]*[Km])*\$ ([^\r\n\x1b]*)")
_EXIT = re.compile(rb'.*" (?:failed and )?exited with (\d+)')
_HEADING = re.compile(rb"\[Pipeline\] \{ \((.*)\)$|~~~ (.*)")


class Outcome(IntEnum):
    FAILED = 0
    # It printed an error, which the service may not have held against it.
    SUSPECT = 1
    UNKNOWN = 2
    PASSED = 3


@dataclass(eq=False)
class Step:
    name: str | None = None
    script: str = ""
    outcome: Outcome = Outcome.UNKNOWN
    repeated_and_passed: bool = False
    # Jenkins' stages and Buildkite's phases, by line. Their logs don't say which of them failed.
    headings: list[tuple[int, str]] = field(default_factory=list)


class Span(NamedTuple):
    """Some of a step's output, without the script that the service echoes."""

    step: Step
    start: int
    end: int


class Framing:
    def __init__(self) -> None:
        self.steps = [Step()]
        self.service: str | None = None
        self._timer: bytes | None = None
        self._spans: list[Span] = []
        self._marks = 0
        self._failed: dict[tuple[str | None, str], Step] = {}
        self._from = 0  # in the log, where the present step's unread output begins

    def spans(self, window: Window) -> list[Span]:
        self._spans = []
        if not window.origin and (opening := _OPENING.match(window.data)):
            self.service = "travis" if opening["travis"] else "actions"
        starts, raws = window.lines_at(_MARKS[self.service].ends(window.data), 0)
        self._marks += len(starts)
        if self._marks > 4 * limits.FAILURE_LINES:
            raise limits.LimitReached(limits.TOO_MANY_LINES)
        for at, raw in zip(starts, raws, strict=True):
            if not self._from - window.origin <= at < window.end:
                continue
            if self.service != "actions" and (timer := _TIMER.search(raw)):
                self.service = "travis"
                self._time(window, at + len(raw), *timer.groups())
            else:
                self._take_mark(window, at, raw, clean(raw))
        self._cut(window, window.end)
        return self._spans

    def _take_mark(self, window: Window, at: int, raw: bytes, line: bytes) -> None:
        if self.service != "travis" and (b"##[" in raw or self.service == "actions"):
            self.service = "actions"
            self._actions(window, at, raw, line)
        elif self.service == "travis" or line.startswith(b'The command "'):
            self.service = "travis"
            self._travis(window, at, raw, line)
        elif heading := _HEADING.match(line):
            self._count(self.steps[-1].headings)
            self.steps[-1].headings.append(
                (window.line_number(at), as_text(heading[1] or heading[2] or b""))
            )
        elif line == b"Finished: SUCCESS" and len(window.data) - at < 200:
            self._pass()
        elif line.startswith(b"#!/bin/") and window.origin + at <= 3:
            self.steps[-1].script = "\n".join(
                as_text(text) for _, text in window.after(at, min(window.end, 300))
            )

    def _actions(self, window: Window, at: int, raw: bytes, line: bytes) -> None:
        """GitHub Actions, and Azure Pipelines, from which it descends."""
        step = self.steps[-1]
        if len(self.steps) == 1 and b"Current runner version" in window.data[:100]:
            step.name = "Set up job"
        if line.startswith(b"##[group]Run "):
            self._open_actions_step(window, at, line[13:])
        elif line.startswith(b"##[section]Starting: "):
            self._open_azure_step(window, at, line[21:])
        elif line == b"Post job cleanup.":
            self._open(window, at, Step("Post job cleanup"))
        elif line == b"Cleaning up orphan processes":
            self._open(window, at, Step("Complete job", outcome=Outcome.PASSED))
        elif b"##[error]" in raw:
            # Problem matchers mark errors in scripts that go on to pass.
            fatal = not step.script or _ENDS_A_SCRIPT.match(line)
            step.outcome = min(step.outcome, Outcome.FAILED if fatal else Outcome.SUSPECT)

    def _open_actions_step(self, window: Window, at: int, name: bytes) -> None:
        ending = _GROUP_EDGE.search(
            window.data, window.line_end(at, len(window.data)), at + ECHO_BYTES
        )
        end = ending.start() if ending else at
        echo = [line[:LINE_LENGTH] for _, line in window.after(at, end)][1:]
        shell = next((n for n, line in enumerate(echo) if line.startswith(b"shell: ")), None)
        if shell is None and _ACTION.match(name):
            script = b""
        elif shell is not None or (echo and echo[0].strip() == name[:LINE_LENGTH].strip()):
            script = b"\n".join(echo[:shell]) or name
        else:
            return  # a group that a script opened, and happened to call "Run ..."
        step = Step(f"Run {as_text(name)}", script.decode(errors="replace"))
        self._open(window, at, step, end)

    def _open_azure_step(self, window: Window, at: int, name: bytes) -> None:
        end = window.data.find(b"= Starting Command Output =", at, at + ECHO_BYTES)
        if end < 0 or window.data.find(b"##[section]Finishing", at, end) >= 0:
            end = at
        self._open(window, at, Step(as_text(name)), end)

    def _travis(self, window: Window, at: int, raw: bytes, line: bytes) -> None:
        step = self.steps[-1]
        if ended := _EXIT.match(line):
            if ended[1] != b"0":
                step.outcome = Outcome.FAILED
            self._timer = None
            self._open(window, at + len(raw), Step())
        elif line.startswith((b"No output has been received", b"The job exceeded the max")):
            step.outcome = Outcome.FAILED
        elif line.startswith(b"Done. Your build exited with 0"):
            self._pass()

    def _time(self, window: Window, at: int, edge: bytes, timer: bytes) -> None:
        """Travis times each command. Timers within one are the project's own."""
        if edge == b"end":
            self._timer = None if timer == self._timer else self._timer
        elif self._timer is None and (command := _TIMED.match(window.data, at, at + 400)):
            self._timer = timer
            text = command[1].decode(errors="replace").strip()
            self._open(window, at, Step(text, text))

    def _open(self, window: Window, at: int, step: Step, output: int = 0) -> None:
        self._count(self.steps)
        self._cut(window, at)
        self._pass()
        self.steps.append(step)
        self._from = window.origin + max(at, output)

    def _pass(self) -> None:
        step = self.steps[-1]
        if step.outcome is Outcome.UNKNOWN:
            step.outcome = Outcome.PASSED
            if earlier := self._failed.pop((step.name, step.script), None):
                earlier.repeated_and_passed = True
        elif step.name:
            self._failed[step.name, step.script] = step

    def _cut(self, window: Window, at: int) -> None:
        if (start := self._from - window.origin) < at:
            self._spans.append(Span(self.steps[-1], start, at))
            self._from = window.origin + at

    def _count(self, steps: Sized) -> None:
        if len(steps) >= limits.STEPS:
            raise limits.LimitReached(f"it has over {limits.STEPS} steps")
