"""Releases: whether each can be tagged, and its freeze and manual steps."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import Field

from gatekeeper.gate import release as readiness
from gatekeeper.gate.codes import State
from gatekeeper.gate.rows import rows
from gatekeeper.gate.verdict_json import Shape
from gatekeeper.gate.words import shorten
from gatekeeper.service import due, recheck, steps, waive
from gatekeeper.service.release_rerun import rerun_on_release
from gatekeeper.store import branches, releases
from gatekeeper.store.database import Connection
from gatekeeper.store.releases import Summary
from gatekeeper.store.repositories import RepoRecord
from gatekeeper.web.access import Grant, Viewer
from gatekeeper.web.api.addresses import BARE_RELEASE, RELEASE, REPO
from gatekeeper.web.api.callers import Actor
from gatekeeper.web.api.checklists import (
    PENDING,
    ChecklistRow,
    Done,
    RowQuery,
    is_pending,
    row_shaper,
)
from gatekeeper.web.api.inputs import Input, Name, Reason, ShownRow
from gatekeeper.web.api.operations import operation
from gatekeeper.web.api.paging import LARGEST_PAGE, ByPage, Page
from gatekeeper.web.api.refusals import Missing
from gatekeeper.web.serving import current_service, shared


class Release(Shape):
    repository: str
    branch: str
    head: str = Field(description="The commit that was judged. Tag this one, and no other.")
    state: State
    headline: str = Field(description="The main obstacle, or what a green rests on.")
    owners: tuple[str, ...] = Field(description="Who must act on it. With none, the managers.")
    blocked: int = Field(description="The number of rows that block.")
    waiting: int = Field(description="The number of rows that wait.")
    open_pulls: int
    outstanding: int = Field(description="Changes in the ledger that are still to be picked.")
    last_tag: str | None
    judged_at: datetime


class Freeze(Shape):
    author: str
    reason: str


class ReleaseDetail(Release):
    pending: bool = Field(description=PENDING)
    tagged_as: str | None = Field(description="The release tag on `head`, if it has one already.")
    frozen: bool = Field(description="By a release manager, or by the policy.")
    freeze: Freeze | None = Field(description="A release manager's.")
    rows: tuple[ChecklistRow, ...] = Field(description=f"The {LARGEST_PAGE} worst open rows.")


class Point(Shape):
    """The open rows from this time until the next change."""

    at: datetime
    blocked: int
    waiting: int


class ReleaseQuery(ByPage):
    state: State | None = None


class Freezing(Input):
    frozen: bool
    reason: Reason


class Tick(Input):
    key: Name = Field(description="The `key` of an item whose code is `manual_step`.")
    note: str = Field("", max_length=waive.LONGEST_REASON)


@operation("GET", "/releases")
def list_all_releases(viewer: Viewer, query: ReleaseQuery) -> Page[Release]:
    """List the active releases of every repository that the caller may see."""
    return _listed(shared().access.repositories(current_service(), viewer), query)


@operation("GET", f"{REPO}/releases")
def list_releases(grant: Grant, query: ReleaseQuery) -> Page[Release]:
    """List a repository's active releases."""
    return _listed([grant.record], query)


@operation("GET", BARE_RELEASE)
def get_release(grant: Grant, branch: str) -> ReleaseDetail:
    """Get a release's readiness, with the rows that keep it from being tagged."""
    with grant.service.database.reading() as conn:
        summary, release = _summary(conn, grant, branch), _checklist(conn, grant, branch)
        freeze = branches.freeze_of(conn, grant.record.id, branch)
        pending = is_pending(conn, due.release(grant.record.id, branch))
    shape = row_shaper(grant, summary.head, release.owners_of)
    return ReleaseDetail.of(
        summary,
        repository=grant.record.full_name,
        pending=pending,
        tagged_as=release.tagged_as,
        frozen=freeze is not None or grant.policy.is_frozen(branch),
        freeze=freeze,
        rows=list(map(shape, rows(release.verdict.open_items)[:LARGEST_PAGE])),
    )


@operation("GET", f"{RELEASE}/rows")
def list_release_rows(grant: Grant, branch: str, query: RowQuery) -> Page[ChecklistRow]:
    """List all the rows of a release's checklist, the worst first."""
    release = judged_release(grant, branch)
    shape = row_shaper(grant, release.verdict.head, release.owners_of)
    return query.cut(query.matching(release.verdict), shape)


@operation("GET", f"{RELEASE}/trend")
def list_trend(grant: Grant, branch: str, query: ByPage) -> Page[Point]:
    """List the changes in a release's number of open rows, the newest first."""
    with grant.service.database.reading() as conn:
        _summary(conn, grant, branch)
        points = releases.series(conn, grant.record.id, branch)
    return query.cut(points[::-1], Point.of)


@operation("PUT", f"{RELEASE}/freeze")
def set_freeze(actor: Actor, branch: str, body: Freezing) -> Done:
    """Freeze a release branch, or open it again. For release managers."""
    require_release(actor.grant, branch)
    waive.set_frozen(actor.repo, branch, body.frozen, actor.login, body.reason)
    if not body.frozen and actor.grant.policy.is_frozen(branch):
        return Done(message=f"{branch} stays frozen while the policy's `frozen` names it.")
    return Done(message=f"{branch} is {'frozen' if body.frozen else 'open again'}.")


@operation("POST", f"{RELEASE}/ticks")
def tick_step(actor: Actor, branch: str, body: Tick) -> Done:
    """Tick a manual step. For release managers.

    To untick it, revoke the waiver that its `cleared_by` names.
    """
    require_release(actor.grant, branch)
    steps.tick(actor.repo, branch, body.key, actor.login, body.note)
    return Done(message="Ticked.")


@operation("POST", f"{RELEASE}/rerun", 202)
def rerun_release_row(actor: Actor, branch: str, body: ShownRow) -> Done:
    """Run the jobs of a row of a release's checklist again. Needs write access."""
    require_release(actor.grant, branch)
    return Done(message=rerun_on_release(actor.repo, branch, body.row, body.digest, actor.login))


@operation("POST", f"{RELEASE}/recheck", 202)
def recheck_release(actor: Actor, branch: str) -> Done:
    """Judge a release again. Needs write access."""
    recheck.recheck_release(actor.repo, branch, actor.login)
    return Done(message=f"Judging {branch} again.")


def require_release(grant: Grant, branch: str) -> None:
    with grant.service.database.reading() as conn:
        _summary(conn, grant, branch)


def judged_release(grant: Grant, branch: str) -> readiness.Release:
    with grant.service.database.reading() as conn:
        # A checklist outlives its deleted branch for a while, and the summary does not.
        _summary(conn, grant, branch)
        return _checklist(conn, grant, branch)


def _no_release(branch: str) -> Missing:
    return Missing(
        f"{shorten(branch, 100)} has no checklist: it is new, idle or not a release branch. "
        "List the repository's releases to see which have one."
    )


def _summary(conn: Connection, grant: Grant, branch: str) -> Summary:
    if summary := releases.summary(conn, grant.record.id, branch):
        return summary
    raise _no_release(branch)


def _checklist(conn: Connection, grant: Grant, branch: str) -> readiness.Release:
    if release := releases.get(conn, grant.record.id, branch):
        return release
    raise _no_release(branch)


def _listed(repositories: Sequence[RepoRecord], query: ReleaseQuery) -> Page[Release]:
    names = {each.id: each.full_name for each in repositories}
    with current_service().database.reading() as conn:
        found = releases.summaries(conn, names.keys())
    wanted = [each for each in found if query.state in (None, each.state)]
    return query.cut(wanted, lambda each: Release.of(each, repository=names[each.repo_id]))
