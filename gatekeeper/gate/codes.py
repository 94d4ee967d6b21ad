"""The names that a verdict is made of. Scripts rely on their values."""

from enum import StrEnum


class State(StrEnum):
    READY = "ready"
    WAITING = "waiting"
    BLOCKED = "blocked"


class Code(StrEnum):
    """Why an item has its state. The order is that in which obstacles are named."""

    INVALID_POLICY = "invalid_policy"
    FROZEN = "frozen"
    RELEASE_BLOCKER = "release_blocker"
    CONFLICT = "conflict"
    NEW_FAILURE = "new_failure"
    CI_SKIPPED = "ci_skipped"
    INFRA = "infra"
    UNREADABLE = "unreadable"
    SUSPECTED_FLAKY = "suspected_flaky"
    UNTESTED = "untested"
    CONFLICT_MARKERS = "conflict_markers"
    REVERTED = "reverted"
    ALTERED = "altered"
    INCOMPLETE = "incomplete"
    NOT_ON_MAIN = "not_on_main"
    ADAPTED = "adapted"
    RELEASE_ONLY = "release_only"
    CI_CHANGED = "ci_changed"
    COVERAGE_GAP = "coverage_gap"
    NOT_REQUESTED = "not_requested"
    OUT_OF_DATE = "out_of_date"
    PULLS_CONFLICT = "pulls_conflict"
    REQUEST_CONFLICTS = "request_conflicts"
    OPEN_PULL = "open_pull"
    NOT_PICKED = "not_picked"
    ON_OLDER_LINE = "on_older_line"
    MANUAL_STEP = "manual_step"
    NEEDS_APPROVAL = "needs_approval"
    RUNNING = "running"
    NOT_STARTED = "not_started"
    CONSEQUENCE = "consequence"
    OVERRIDDEN = "overridden"
    WAIVED = "waived"
    BROKEN_ON_BASE = "broken_on_base"
    FIXED_ON_BASE = "fixed_on_base"
    FLAKY = "flaky"
    ALLOWED_FAILURE = "allowed_failure"
    MISSING_FOLLOW_UP = "missing_follow_up"
    FIXED = "fixed"
    ALREADY_PRESENT = "already_present"
    FAITHFUL = "faithful"
    PASSED = "passed"
    SKIPPED = "skipped"


# What is counted rather than listed.
ROUTINE = (Code.PASSED, Code.SKIPPED, Code.FAITHFUL)
# Failures that evidence lets pass.
EXCUSES = (Code.BROKEN_ON_BASE, Code.FIXED_ON_BASE, Code.FLAKY, Code.ALLOWED_FAILURE)
# What a release manager's approving review signs off.
TICKED_BY_REVIEW = frozenset({Code.ADAPTED, Code.ALTERED, Code.RELEASE_ONLY})
