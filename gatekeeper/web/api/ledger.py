"""A release's ledger of requested picks, and the rounds that carry them out."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from gatekeeper.gate.ledger import Entry, Stage, Via
from gatekeeper.gate.release_json import entry_json, round_json
from gatekeeper.gate.verdict_json import Shape
from gatekeeper.service import ledger
from gatekeeper.service.rounds import request_round
from gatekeeper.store import rounds
from gatekeeper.web.access import Grant
from gatekeeper.web.api.addresses import RELEASE
from gatekeeper.web.api.callers import Actor
from gatekeeper.web.api.checklists import Done
from gatekeeper.web.api.inputs import Input, JsonNumber, Name, Reason
from gatekeeper.web.api.operations import operation
from gatekeeper.web.api.paging import ByPage, Page
from gatekeeper.web.api.releases import judged_release, require_release


class Decline(Shape):
    author: str
    reason: str


class LedgerEntry(Shape):
    """One change that is meant for the release."""

    key: str
    stage: Stage
    number: int | None = Field(description="Its PR into main.")
    title: str
    url: str
    via: Via
    origin: str = Field(description="Why it is here, in words.")
    commits: tuple[str, ...] = Field(description="On main, oldest first.")
    pull: int | None = Field(description="The PR into the release that holds it, or landed it.")
    landed_as: tuple[str, ...]
    conflicts: tuple[str, ...] = Field(description="The paths that conflict.")
    prerequisites: tuple[str, ...] = Field(description="Commits that were proved to make it apply.")
    declined: Decline | None
    owner: str = ""
    command: str = Field("", description="Picks it by hand, after its prerequisites.")


class RoundPick(Shape):
    commit: str
    number: int | None
    title: str
    is_prerequisite: bool


class Plan(Shape):
    """The picks that one PR would hold."""

    digest: str = Field(description="Send it to open this plan.")
    onto: str
    picks: tuple[RoundPick, ...]
    left_out: tuple[LedgerEntry, ...]


class NextRound(Plan):
    with_prerequisites: Plan | None = Field(description="Where those let more requests apply.")


class Round(Shape):
    digest: str
    requested_by: str
    requested_at: datetime
    status: Literal["pending", "opened", "failed"]
    pull: int | None
    url: str
    problem: str = Field(description="Why it failed.")


class Rounds(Shape):
    next: NextRound | None = Field(description="Null while the facts can't be read.")
    last: Round | None = Field(description="The one that was last asked for.")


class LedgerQuery(ByPage):
    stage: Stage | None = None


class PickRequest(Input):
    pull: JsonNumber = Field(description="A PR into main.")


class EntryDecision(Input):
    key: Name = Field(description="The ledger entry's `key`.")
    reason: Reason


class ShownPlan(Input):
    digest: Name = Field(description="The plan's `digest`. If that has changed, the answer is 409.")


@operation("GET", f"{RELEASE}/ledger")
def list_ledger(grant: Grant, branch: str, query: LedgerQuery) -> Page[LedgerEntry]:
    """List the changes that are meant for a release, the outstanding ones first."""
    entries = judged_release(grant, branch).ledger
    return query.cut([each for each in entries if query.stage in (None, each.stage)], _entry)


@operation("POST", f"{RELEASE}/requests")
def request_pick(actor: Actor, branch: str, body: PickRequest) -> Done:
    """Ask for a PR to be picked into a release. Needs write access."""
    return Done(message=ledger.request_pick(actor.repo, body.pull, branch, actor.login))


@operation("POST", f"{RELEASE}/declines")
def decline_pick(actor: Actor, branch: str, body: EntryDecision) -> Done:
    """Keep a change out of a release. For release managers."""
    require_release(actor.grant, branch)
    ledger.decline(actor.repo, branch, body.key, actor.login, body.reason)
    return Done(message=f"Declined for {branch}.")


@operation("POST", f"{RELEASE}/restorations")
def restore_pick(actor: Actor, branch: str, body: EntryDecision) -> Done:
    """Undo a decline. For release managers."""
    require_release(actor.grant, branch)
    ledger.restore(actor.repo, branch, body.key, actor.login, body.reason)
    return Done(message=f"It is requested for {branch} again.")


@operation("GET", f"{RELEASE}/rounds")
def get_rounds(grant: Grant, branch: str) -> Rounds:
    """Preview the next round of picks, and see what came of the last."""
    upcoming = judged_release(grant, branch).next_round
    with grant.service.database.reading() as conn:
        last = rounds.latest(conn, grant.record.id, branch)
    return Rounds.model_validate({"next": upcoming and round_json(upcoming), "last": last})


@operation("POST", f"{RELEASE}/rounds", 202)
def open_round(actor: Actor, branch: str, body: ShownPlan) -> Round:
    """Open the next round's PR. For release managers.

    Asking twice opens one PR. Its number appears under `last` when the rounds are read.
    """
    require_release(actor.grant, branch)
    return Round.of(request_round(actor.repo, branch, body.digest, actor.login))


def _entry(entry: Entry) -> LedgerEntry:
    return LedgerEntry.of(entry, **entry_json(entry))
