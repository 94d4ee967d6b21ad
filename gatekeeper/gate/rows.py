"""Items as people read them: twenty-seven jobs with one cause are one row."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gatekeeper.gate.codes import EXCUSES, ROUTINE, Code, State
from gatekeeper.gate.grouping import grouped
from gatekeeper.gate.verdict import Item, digest
from gatekeeper.gate.words import count, shorten

TITLE_LENGTH = 140

LABELS = {
    Code.INVALID_POLICY: "Invalid policy",
    Code.FROZEN: "Branch frozen",
    Code.RELEASE_BLOCKER: "Release blocker",
    Code.CONFLICT: "Conflict",
    Code.NEW_FAILURE: "New failure",
    Code.CI_SKIPPED: "CI skipped",
    Code.INFRA: "CI infrastructure failed",
    Code.UNREADABLE: "Unreadable result",
    Code.SUSPECTED_FLAKY: "Suspected flaky",
    Code.UNTESTED: "Untested",
    Code.CONFLICT_MARKERS: "Conflict markers",
    Code.REVERTED: "Reverted on main",
    Code.ALTERED: "Differs from its source",
    Code.INCOMPLETE: "Incomplete pick",
    Code.NOT_ON_MAIN: "Not on main",
    Code.ADAPTED: "Conflict resolved by hand",
    Code.RELEASE_ONLY: "Release-only change",
    Code.CI_CHANGED: "CI changed",
    Code.COVERAGE_GAP: "Coverage gap",
    Code.NOT_REQUESTED: "Not requested",
    Code.OUT_OF_DATE: "Out of date",
    Code.PULLS_CONFLICT: "PRs conflict",
    Code.REQUEST_CONFLICTS: "Request conflicts",
    Code.OPEN_PULL: "Open PR",
    Code.NOT_PICKED: "Not picked yet",
    Code.ON_OLDER_LINE: "Only on an older line",
    Code.MANUAL_STEP: "Manual step",
    Code.NEEDS_APPROVAL: "Needs approval",
    Code.RUNNING: "Running",
    Code.NOT_STARTED: "Not started",
    Code.CONSEQUENCE: "Follows other jobs",
    Code.OVERRIDDEN: "Overridden",
    Code.WAIVED: "Waived",
    Code.BROKEN_ON_BASE: "Broken on the branch",
    Code.FIXED_ON_BASE: "Since fixed on the branch",
    Code.FLAKY: "Flaky",
    Code.ALLOWED_FAILURE: "Allowed failure",
    Code.MISSING_FOLLOW_UP: "Follow-up not picked",
    Code.FIXED: "Fixed",
    Code.ALREADY_PRESENT: "Already present",
    Code.FAITHFUL: "Faithful",
    Code.PASSED: "Passed",
    Code.SKIPPED: "Skipped",
}


@dataclass(frozen=True, slots=True)
class Row:
    """Items with one cause, the most telling first."""

    items: tuple[Item, ...]

    @property
    def lead(self) -> Item:
        return self.items[0]

    @property
    def id(self) -> str:
        """Short enough to type in a comment, and safe in a URL."""
        return hashlib.sha256(repr(_grouping(self.lead)).encode()).hexdigest()[:6]

    @property
    def label(self) -> str:
        return LABELS[self.lead.code]

    @property
    def subject(self) -> str:
        more = len(self.items) - 1
        return f"{self.lead.subject} and {more} more" if more else self.lead.subject

    def digest(self, head: str) -> str:
        return digest(head, self.items)


def rows(items: Iterable[Item]) -> list[Row]:
    """The worst row comes first."""
    groups = grouped(sorted(items, key=lambda item: item.rank), _grouping)
    return [Row(tuple(group)) for group in groups.values()]


def _grouping(item: Item) -> tuple[bool, str]:
    cause = item.cause or item.key
    return item.open, cause if item.open else f"{item.code}:{cause}"


def headline(items: Iterable[Item]) -> str:
    """One line that names the main obstacle, or says what a green rests on."""
    every = list(items)
    obstacles = rows(item for item in every if item.open)
    if not obstacles:
        return _ready_headline(every)
    first, *rest = obstacles
    alike = sum(row.lead.state is first.lead.state for row in rest)
    if first.lead.state is State.WAITING:
        lead, tail = f"Waiting: {first.label.lower()}", f" (+{count(alike, 'other item')})"
    else:
        lead, tail = first.label, f" (+{count(alike, 'more blocker')})"
    tail = tail if alike else ""
    return shorten(f"{lead}: {first.subject}", TITLE_LENGTH - len(tail)) + tail


def totals(items: Sequence[Item]) -> str:
    """The routine items, counted."""
    passed, skipped, faithful = (sum(item.code is code for item in items) for code in ROUTINE)
    parts = [
        (faithful, count(faithful, "faithful pick")),
        (passed, f"{count(passed, 'job')} passed"),
        (skipped, f"{skipped} skipped"),
    ]
    return " · ".join(text for number, text in parts if number)


def _ready_headline(items: list[Item]) -> str:
    for item in items:
        if item.code is Code.OVERRIDDEN:
            return shorten(f"Overridden by {item.cleared_by[0].author}", TITLE_LENGTH)
    passed = sum(item.code in (Code.PASSED, Code.FIXED) for item in items)
    excused = sum(item.code in EXCUSES for item in items)
    waived = sum(item.code is Code.WAIVED for item in items)
    signed = sum(bool(item.cleared_by) for item in items) - waived
    parts = [
        (passed, f"{count(passed, 'job')} passed"),
        (excused, f"{count(excused, 'failure')} excused"),
        (waived, f"{waived} waived"),
        (signed, f"{signed} signed off"),
    ]
    return "Ready: " + (", ".join(text for number, text in parts if number) or "nothing to test")
