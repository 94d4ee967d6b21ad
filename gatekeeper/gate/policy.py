"""A repository's settings for the gate. Every one has a default; policy_file.py reads them."""

import datetime
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.findings import LogRule

POLICY_PATH = ".github/gatekeeper.toml"

# Wildcards can't tell `3.13` from `fix.typo`, so the default is not a list of them.
_USUAL_RELEASE_BRANCH = re.compile(
    r"""
    (?:releases?|rel|stable|maintenance|maint|support|lts|branch)[-/_]v?\d+(?:[._]\d+)*(?:\.x)*
        (?:[-.]?(?:rc|alpha|beta|preview|lts|staging|stable)\.?\d*)?
    | v?\d+(?:[-._]\d+)*(?:[-.]x)*[-/_](?:release|stable|maintenance|maint|lts|branch|fixes|patches)
    | [vr]?\d+(?:\.(?:\d+|x)){1,3}
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


class InvalidPolicy(GatekeeperError):
    """The policy file can't be used. `line` counts from 1, and is None for the file as a whole."""

    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(problem, line)
        self.problem = problem
        self.line = line

    def __str__(self) -> str:
        place = f"{POLICY_PATH}, line {self.line}" if self.line else POLICY_PATH
        return f"{place}: {self.problem}"


def matches(pattern: str, name: str) -> bool:
    """Only `*` is special, since the names of checks hold brackets and parentheses."""
    if "*" not in pattern:
        return pattern == name
    first, *middle, last = pattern.split("*")
    start, end = len(first), len(name) - len(last)
    if start > end or not name.startswith(first) or not name.endswith(last):
        return False
    for part in middle:
        found = name.find(part, start, end)
        if found < 0:
            return False
        start = found + len(part)
    return True


def _any_matches(patterns: Iterable[str], *names: str) -> bool:
    return any(matches(pattern, name) for pattern in patterns for name in names)


@dataclass(frozen=True, slots=True)
class Reruns:
    """The budget for automatic reruns."""

    # For one job on one commit.
    per_job: int = 2
    # For one PR, over all its heads.
    per_pull: int = 20
    # For the whole repository.
    per_day: int = 100


@dataclass(frozen=True, slots=True)
class Slack:
    """Where and when the daily report goes. Nothing is posted without a channel."""

    channel: str | None = None
    time: datetime.time = datetime.time(9, 0)
    timezone: str = "UTC"


@dataclass(frozen=True, slots=True)
class Policy:
    # Empty means the usual spellings of release branches.
    branches: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    managers: tuple[str, ...] = ()
    # The branches that count as main. Empty means that they are worked out from the history.
    sources: tuple[str, ...] = ()
    mode: Literal["enforce", "observe"] = "enforce"
    require_request: bool = False
    require_up_to_date: bool = False
    # A PR's author can't waive or sign off their own PR.
    second_person: bool = False
    frozen: tuple[str, ...] = ()
    deadline_hours: int = 24
    start_deadline_minutes: int = 60
    baseline_days: int = 30
    waiver_days: int = 30
    known_issue_label: str = "Known Build Error"
    blocker_labels: tuple[str, ...] = ("release-blocker", "release blocker")
    # Templates with {branch} and {version}, beside the built-in spellings.
    request_labels: tuple[str, ...] = ()
    manual_steps: tuple[str, ...] = ()
    reruns: Reruns = Reruns()
    slack: Slack = Slack()
    log_rules: tuple[LogRule, ...] = ()

    @property
    def observing(self) -> bool:
        return self.mode == "observe"

    def gates(self, branch: str) -> bool:
        if self.branches:
            return _any_matches(self.branches, branch)
        return _USUAL_RELEASE_BRANCH.fullmatch(branch) is not None

    def is_frozen(self, branch: str) -> bool:
        return _any_matches(self.frozen, branch)

    def names_manager(self, login: str) -> bool:
        return login.lower() in (manager.lower() for manager in self.managers)

    def requires(self, names: Iterable[str]) -> bool:
        return _any_matches(self.required, *names)

    def ignores(self, names: Iterable[str]) -> bool:
        """Whether a check that goes by these names is left out. `required` outranks `ignore`."""
        known_as = tuple(names)
        return _any_matches(self.ignore, *known_as) and not self.requires(known_as)
