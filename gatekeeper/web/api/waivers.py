"""Waivers, sign-offs and overrides: making, reading and revoking them."""

from collections.abc import Collection
from datetime import datetime
from functools import partial

from pydantic import Field

from gatekeeper.gate import waivers as decided
from gatekeeper.gate.codes import Code
from gatekeeper.gate.rows import Row
from gatekeeper.gate.verdict import Remedy
from gatekeeper.gate.verdict_json import FindingJson, Shape
from gatekeeper.gate.words import count
from gatekeeper.service import waive
from gatekeeper.store import waivers
from gatekeeper.store.columns import utc_now
from gatekeeper.web.access import Grant
from gatekeeper.web.api.addresses import PULL, RELEASE, REPO
from gatekeeper.web.api.callers import Actor
from gatekeeper.web.api.checklists import Done
from gatekeeper.web.api.inputs import Clearing, Input, JsonNumber, Name, Reason
from gatekeeper.web.api.operations import operation
from gatekeeper.web.api.paging import ByPage, Page
from gatekeeper.web.api.pulls import known_pull, open_pull
from gatekeeper.web.api.refusals import Missing
from gatekeeper.web.api.releases import judged_release

MOST_REVOKED = 1_000


class Waiver(Shape):
    id: int
    remedy: Remedy
    code: Code
    item_key: str
    subject: str
    branch: str
    pull: int | None = Field(description="Null for the whole release.")
    head: str | None = Field(description="Set where it holds for one commit only.")
    author: str
    reason: str
    created_at: datetime
    expires_at: datetime | None
    revoked_by: str | None
    revoked_at: datetime | None
    holds: bool = Field(description="It has neither expired nor been revoked.")
    findings: tuple[FindingJson, ...] = ()


class Cleared(Done):
    waivers: tuple[Waiver, ...] = Field(description="All that now hold for those items.")


class PullClearing(Clearing):
    whole_release: bool = Field(False, description="Waive the findings on every PR of the branch.")


class Override(Input):
    digest: Name = Field(description="The PR's `digest`. If that has changed, the answer is 409.")
    reason: Reason


class Revocation(Input):
    waivers: list[JsonNumber] = Field(
        min_length=1, max_length=MOST_REVOKED, description="Their ids."
    )
    reason: Reason


@operation("GET", f"{REPO}/waivers/<number:waiver_id>")
def get_waiver(grant: Grant, waiver_id: int) -> Waiver:
    """Get a waiver, a sign-off or an override."""
    with grant.service.database.reading() as conn:
        waiver = waivers.get(conn, grant.record.id, waiver_id)
    if waiver is None:
        raise Missing(f"There is no waiver {waiver_id} here. List a PR's or a release's waivers.")
    return _shape(grant, waiver)


@operation("GET", f"{PULL}/waivers")
def list_pull_waivers(grant: Grant, number: int, query: ByPage) -> Page[Waiver]:
    """List a PR's own waivers and those for its whole release, the newest first."""
    with grant.service.database.reading() as conn:
        base = known_pull(conn, grant, number).base
        found = waivers.bearing_on(conn, grant.record.id, base, number)
    return query.cut(found[::-1], partial(_shape, grant))


@operation("GET", f"{RELEASE}/waivers")
def list_release_waivers(grant: Grant, branch: str, query: ByPage) -> Page[Waiver]:
    """List the waivers on a release and its PRs since the last tag, the newest first.

    They are as of the last judgement, and come without their findings.
    """
    return query.cut(judged_release(grant, branch).waivers[::-1], partial(_shape, grant))


@operation("POST", f"{PULL}/waivers")
def clear_pull_row(actor: Actor, number: int, body: PullClearing) -> Cleared:
    """Waive or sign off a row of a PR, as its `remedy` says. For release managers."""
    pull, verdict = open_pull(actor, number)
    row = waive.shown_row(verdict, body.row, body.digest)
    waive.clear_on_pull(actor.repo, pull, row.items, body.decision(actor.login, body.whole_release))
    return _cleared(actor, row, pull.base, number, verdict.head)


@operation("POST", f"{RELEASE}/waivers")
def clear_release_row(actor: Actor, branch: str, body: Clearing) -> Cleared:
    """Waive or sign off a row of a release's checklist. For release managers.

    On an open PR, a request or an issue, a sign-off means "ship without it".
    """
    verdict = judged_release(actor.grant, branch).verdict
    row = waive.shown_row(verdict, body.row, body.digest)
    waive.clear_on_release(actor.repo, branch, verdict.head, row.items, body.decision(actor.login))
    return _cleared(actor, row, branch, None, verdict.head)


@operation("POST", f"{PULL}/override")
def override_pull(actor: Actor, number: int, body: Override) -> Cleared:
    """Pass a PR's present head, whatever blocks it. For release managers."""
    pull, verdict = open_pull(actor, number)
    waive.shown_obstacles(verdict, body.digest)
    waive.override(actor.repo, pull, verdict.head, waive.Decision(actor.login, body.reason))
    made = _holding(actor, [decided.OVERRIDE_KEY], pull.base, number, verdict.head)
    return Cleared(message=f"{verdict.head[:10]} passes, whatever blocks it.", waivers=made)


@operation("POST", f"{REPO}/revocations")
def revoke_waivers(actor: Actor, body: Revocation) -> Done:
    """Revoke waivers, sign-offs, ticks or overrides: all of them, or none. For release managers."""
    ids = [*set(body.waivers)]
    waive.revoke(actor.repo, ids, actor.login, body.reason)
    return Done(message=f"Revoked {count(len(ids), 'decision')}.")


def _cleared(actor: Actor, row: Row, branch: str, pull: int | None, head: str) -> Cleared:
    done = "Waived" if row.lead.remedy is Remedy.WAIVER else "Signed off"
    made = _holding(actor, {item.key for item in row.items}, branch, pull, head)
    return Cleared(message=f"{done}: {row.subject}.", waivers=made)


def _holding(
    actor: Actor, keys: Collection[str], branch: str, pull: int | None, head: str
) -> tuple[Waiver, ...]:
    with actor.repo.database.reading() as conn:
        found = waivers.bearing_on(conn, actor.repo.id, branch, pull)
    return tuple(
        _shape(actor.grant, each)
        for each in found
        if each.item_key in keys and each.head in (None, head) and each.holds(utc_now())
    )


def _shape(grant: Grant, waiver: decided.Waiver) -> Waiver:
    return Waiver.of(grant.waiver(waiver), holds=waiver.holds(utc_now()))
