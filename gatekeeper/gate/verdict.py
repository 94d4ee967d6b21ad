"""The verdict: the one value that the check, the page, the JSON, the terminal and Slack render.

All of its text is plain and may be untrusted, so each renderer escapes it.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.commits import Commit, Conflict, Pick, Prerequisites
from gatekeeper.gate.findings import Finding
from gatekeeper.gate.runs import JobKey

_SEVERITY = {State.BLOCKED: 0, State.WAITING: 1, State.READY: 2}
_CODE_ORDER = {code: rank for rank, code in enumerate(Code)}


class Section(StrEnum):
    PULL = "pull"
    PICKS = "picks"
    PIPELINES = "pipelines"
    # The rest are on a release's checklist only.
    RELEASE = "release"
    OPEN_PULLS = "open_pulls"
    REQUESTS = "requests"
    STEPS = "steps"


class Remedy(StrEnum):
    """How a release manager can clear an item."""

    WAIVER = "waiver"
    SIGN_OFF = "sign_off"
    OVERRIDE = "override"


class Reach(StrEnum):
    """What a waiver or sign-off of an item holds for."""

    COMMIT = "commit"
    PULL = "pull"
    RELEASE = "release"


@dataclass(frozen=True, slots=True)
class Link:
    label: str
    url: str


@dataclass(frozen=True, slots=True)
class Clearance:
    """Who cleared an item, and why."""

    author: str
    reason: str
    # None where GitHub's own record clears it, as an approving review does.
    waiver_id: int | None = None


@dataclass(frozen=True, slots=True)
class Comparison:
    """The same job without this change."""

    where: str
    url: str
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True, slots=True)
class RunRef:
    provider: str
    id: str
    attempt: int


@dataclass(frozen=True, slots=True)
class Item:
    # Names the item from one judgement to the next. A waiver is tied to it.
    key: str
    section: Section
    code: Code
    state: State
    subject: str
    summary: str
    next_step: str = ""
    url: str = ""
    links: tuple[Link, ...] = ()
    # When time alone changes it: a deadline, or the expiry of what clears it.
    changes_at: datetime | None = None
    # Something could not be read that may be readable later, with no event to say so.
    retry: bool = False

    remedy: Remedy | None = None
    reach: Reach = Reach.COMMIT
    cleared_by: tuple[Clearance, ...] = ()
    # Items with one cause are shown as one row and cleared together.
    cause: str = ""

    pipeline: str = ""
    job: JobKey | None = None
    job_id: str = ""
    run: RunRef | None = None
    # Set on a release's checklist where the run of another commit stands in for the tip's.
    ran_on: str = ""
    can_rerun: bool = False
    # It earns no rerun of its own, though it joins one of a job with the same cause.
    rerun_is_futile: bool = False
    findings: tuple[Finding, ...] = ()
    # The fingerprints that no evidence explains.
    unexplained: frozenset[str] = frozenset()
    stopped_early: bool = False
    # Its findings come from a CI that is not public. The other fields never quote them.
    private: bool = False
    comparison: Comparison | None = None
    suspects: tuple[Commit, ...] = ()
    cure: tuple[Commit, ...] = ()
    offers_update: bool = False

    pick: Pick | None = None
    conflicts: tuple[Conflict, ...] = ()
    prerequisites: Prerequisites | None = None
    command: str = ""

    @property
    def open(self) -> bool:
        return self.state is not State.READY

    @property
    def rank(self) -> tuple[int, int]:
        return _SEVERITY[self.state], _CODE_ORDER[self.code]


@dataclass(frozen=True, slots=True)
class Rerun:
    """Jobs of one ended run that are due to be run again."""

    run: RunRef
    jobs: tuple[JobKey, ...]


@dataclass(frozen=True, slots=True)
class Verdict:
    head: str
    state: State
    # Names the main obstacle.
    title: str
    # The worst first.
    items: tuple[Item, ...]
    reruns: tuple[Rerun, ...] = ()

    @property
    def open_items(self) -> tuple[Item, ...]:
        return tuple(item for item in self.items if item.open)

    @property
    def changes_at(self) -> datetime | None:
        return min((item.changes_at for item in self.items if item.changes_at), default=None)


def worst(states: Iterable[State]) -> State:
    return min(states, key=_SEVERITY.__getitem__, default=State.READY)


def digest(head: str, items: Iterable[Item]) -> str:
    """Stands for what someone was shown, so that a click on anything else can be refused."""
    shown = sorted(
        (
            item.key,
            item.code.value,
            item.stopped_early,
            sorted(f.fingerprint for f in item.findings),
        )
        for item in items
    )
    return hashlib.sha256(repr((head, shown)).encode()).hexdigest()[:20]
