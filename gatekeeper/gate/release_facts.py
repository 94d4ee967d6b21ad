"""Everything that a release's readiness is decided from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from gatekeeper.gate.commits import Pick, PullConflict
from gatekeeper.gate.facts import CiFacts
from gatekeeper.gate.ledger import Entry, NextRound
from gatekeeper.gate.release import OpenPull, Tag
from gatekeeper.gate.verdict import Clearance
from gatekeeper.gate.waivers import Waiver
from gatekeeper.gate.workflows import Workflow


@dataclass(frozen=True, slots=True)
class Survey:
    """What git says about a release. It is kept until a branch, a PR or a request changes."""

    next_round: NextRound
    ledger: tuple[Entry, ...] = ()
    # The branch's commits that still stand and are anything but plainly faithful.
    doubtful: tuple[Pick, ...] = ()
    pull_conflicts: tuple[PullConflict, ...] = ()


@dataclass(frozen=True, slots=True)
class Arrival:
    """How a commit that no release holds yet came to be on the branch."""

    # Who pushed it, or wrote its PR.
    login: str = ""
    pull: int | None = None
    # The gate saw this commit's PR, and nothing stood against its picks.
    passed_gate: bool = False
    approval: Clearance | None = None
    pushed_by_manager: bool = False


@dataclass(frozen=True, slots=True)
class BlockerIssue:
    number: int
    title: str
    url: str
    owner: str
    label: str


@dataclass(frozen=True, slots=True)
class ReleaseFacts:
    now: datetime
    ci: CiFacts
    survey: Survey
    repository_url: str = ""
    policy_problem: str | None = None
    skip_marker: str | None = None
    last_tag: Tag | None = None
    tagged_as: str | None = None
    # By commit, for the doubtful ones since the last tag.
    arrivals: Mapping[str, Arrival] = field(default_factory=dict)
    pulls: tuple[OpenPull, ...] = ()
    issues: tuple[BlockerIssue, ...] = ()
    coverage_gaps: tuple[Workflow, ...] = ()
    # All of the branch's, oldest first: its PRs' too.
    waivers: tuple[Waiver, ...] = ()
    # The branches that it picks from.
    sources: tuple[str, ...] = ()
