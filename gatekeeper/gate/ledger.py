"""A release's ledger: each change that is meant for it, where that stands, and the next round."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from gatekeeper.gate.commits import Commit, Conflict, Prerequisites
from gatekeeper.gate.words import listing


class Via(StrEnum):
    """How a change came to be in the ledger."""

    LABEL = "label"
    MILESTONE = "milestone"
    TRACKER = "tracker"
    COMMAND = "command"
    # Nobody asked for the rest.
    FOLLOW_UP = "follow_up"
    OLDER_LINE = "older_line"
    # Found in an open PR, or on the branch.
    PULL = "pull"
    PUSH = "push"


class Stage(StrEnum):
    """In the order that the ledger lists them."""

    CONFLICTS = "conflicts"
    APPLIES = "applies"
    # It has not landed on main yet, so there is nothing to pick.
    REQUESTED = "requested"
    IN_PULL = "in_pull"
    # Only an older line has it, and the code that it changes is different here.
    DIFFERS = "differs"
    LANDED = "landed"
    REVERTED = "reverted"
    DECLINED = "declined"


OUTSTANDING = frozenset({Stage.CONFLICTS, Stage.APPLIES, Stage.REQUESTED})
STAGE_LABELS = {
    Stage.CONFLICTS: "Conflicts",
    Stage.APPLIES: "Applies",
    Stage.REQUESTED: "Requested",
    Stage.IN_PULL: "In a PR",
    Stage.DIFFERS: "Code differs",
    Stage.LANDED: "Landed",
    Stage.REVERTED: "Reverted",
    Stage.DECLINED: "Declined",
}


@dataclass(frozen=True, slots=True)
class Request:
    """Someone's wish that a PR into main be picked. It outlives the label that made it."""

    number: int
    via: Via
    # As in "Labelled backport 1.2".
    origin: str
    requested_at: datetime
    title: str = ""
    author: str = ""
    # The branch that the PR goes into. Empty where the number turned out to be no PR's.
    base: str = ""
    # Whether the PR is still open. One that was closed without landing has no commits either.
    pending: bool = True
    # What it landed, oldest first.
    commits: tuple[Commit, ...] = ()


@dataclass(frozen=True, slots=True)
class Decline:
    author: str
    reason: str
    at: datetime


@dataclass(frozen=True, slots=True)
class Entry:
    """One change. All of its text is untrusted."""

    # Safe in a URL, and the same from one judgement to the next.
    key: str
    title: str
    via: Via
    # Why it is here, as in "Labelled backport 1.2" or "On rel-1.1".
    origin: str
    stage: Stage = Stage.REQUESTED
    # Its PR into main, where that is known.
    number: int | None = None
    url: str = ""
    # The login of that PR's author, where GitHub was asked.
    owner: str = ""
    # On main, or else on an older line, oldest first. A release-only change has none.
    commits: tuple[Commit, ...] = ()
    # The PR into the release that holds it, while that is open.
    pull: int | None = None
    # On the release branch.
    landed_as: tuple[Commit, ...] = ()
    # On main if it never landed, else on the release branch.
    reverted_by: tuple[Commit, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    prerequisites: Prerequisites = field(default_factory=Prerequisites)
    # Picks it by hand, after its prerequisites.
    command: str = ""
    decline: Decline | None = None
    # The open PRs that hold any of its prerequisites. Until they are merged, it has no command.
    waits_for: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        return f"#{self.number}" if self.number else (self.commits or self.landed_as)[0].short

    @property
    def awaited(self) -> str:
        return listing(f"#{number}" for number in self.waits_for)

    @property
    def can_decline(self) -> bool:
        return self.stage in OUTSTANDING


@dataclass(frozen=True, slots=True)
class RoundPick:
    commit: Commit
    number: int | None
    title: str
    # Nobody asked for it, but another pick needs it.
    is_prerequisite: bool = False


@dataclass(frozen=True, slots=True)
class Plan:
    """The picks that one PR would hold, in main's order. Replay has shown that they apply."""

    onto: str
    picks: tuple[RoundPick, ...] = ()
    left_out: tuple[Entry, ...] = ()

    @property
    def digest(self) -> str:
        """A click carries this, so that it opens just what was shown."""
        shas = [self.onto, *(pick.commit.sha for pick in self.picks)]
        return hashlib.sha256(" ".join(shas).encode()).hexdigest()[:20]


@dataclass(frozen=True, slots=True)
class NextRound:
    plan: Plan
    # The offer, where proved prerequisites let more of the requests apply.
    with_prerequisites: Plan | None = None

    def plan_with(self, digest: str) -> Plan | None:
        plans = filter(None, (self.plan, self.with_prerequisites))
        return next((plan for plan in plans if plan.picks and plan.digest == digest), None)


def entry_key(number: int | None, sha: str = "") -> str:
    return f"pull-{number}" if number else f"commit-{sha}"


def labelled(label: str) -> str:
    """The origin of a request by label."""
    return f"Labelled “{label}”"
