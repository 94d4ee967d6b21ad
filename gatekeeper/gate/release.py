"""Whether a release can be tagged: what the page, Slack, the API and the terminal show."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from gatekeeper.gate.codes import State
from gatekeeper.gate.ledger import OUTSTANDING, Entry, NextRound
from gatekeeper.gate.rows import Row, rows
from gatekeeper.gate.verdict import Verdict
from gatekeeper.gate.waivers import Waiver


@dataclass(frozen=True, slots=True)
class Tag:
    name: str
    sha: str
    # When its commit was made.
    at: datetime


@dataclass(frozen=True, slots=True)
class OpenPull:
    number: int
    title: str
    author: str
    url: str
    head: str
    draft: bool
    # Since when it has had this head.
    since: datetime
    # The gate's verdict on that head. None where it has none yet.
    state: State | None = None
    headline: str = ""


@dataclass(frozen=True, slots=True)
class Obstacle:
    """An open row of the checklist, with whom to ask and where to go."""

    row: Row
    # Logins. With none, it is up to the release managers.
    owners: tuple[str, ...]
    # Empty where the release's own page is the place.
    url: str


@dataclass(frozen=True, slots=True)
class Release:
    branch: str
    # The checklist. Its head is the commit that would be tagged.
    verdict: Verdict
    judged_at: datetime
    # Logins, by item key.
    owners: Mapping[str, str] = field(default_factory=dict)
    pulls: tuple[OpenPull, ...] = ()
    ledger: tuple[Entry, ...] = ()
    # None while the facts can't be read.
    next_round: NextRound | None = None
    # The last release before this commit.
    last_tag: Tag | None = None
    # The release tag on this very commit, if it has one already.
    tagged_as: str | None = None
    # Waivers, sign-offs and overrides since the last tag, oldest first and without findings.
    waivers: tuple[Waiver, ...] = ()
    # The branches that it picks from. Empty until its facts have been read.
    sources: tuple[str, ...] = ()

    @property
    def state(self) -> State:
        return self.verdict.state

    @property
    def obstacles(self) -> list[Obstacle]:
        """The worst first."""
        return [
            Obstacle(row, self.owners_of(row), row.lead.url)
            for row in rows(self.verdict.open_items)
        ]

    @property
    def outstanding(self) -> list[Entry]:
        return [entry for entry in self.ledger if entry.stage in OUTSTANDING]

    def owners_of(self, row: Row) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (self.owners.get(i.key) for i in row.items))))
