"""One PR's checklist."""

from functools import partial

from flask import Blueprint, Response
from flask.typing import ResponseReturnValue

from gatekeeper.gate.waivers import OVERRIDE_KEY
from gatekeeper.service import due, rerun, waive
from gatekeeper.service.context import Repo
from gatekeeper.service.recheck import recheck_pull
from gatekeeper.store import listings, pulls
from gatekeeper.web.access import Grant, NotVisible
from gatekeeper.web.pages import forms
from gatekeeper.web.pages.checklist import Checklist, is_due
from gatekeeper.web.pages.paging import LARGEST_NUMBER
from gatekeeper.web.rendering import render
from gatekeeper.web.viewers import grant_for

ADDRESS = f"/repos/<owner>/<name>/pulls/<int(max={LARGEST_NUMBER}):number>"
RECENT_ACTIVITY = 8

blueprint = Blueprint("pull", __name__)


@blueprint.get(ADDRESS)
def show(owner: str, name: str, number: int) -> Response:
    return _page(grant_for(owner, name), number)


@blueprint.post(ADDRESS)
def act(owner: str, name: str, number: int) -> ResponseReturnValue:
    return forms.carry_out(owner, name, number, ACTIONS, _page)


def _page(grant: Grant, number: int) -> Response:
    repo_id, its_own = grant.record.id, listings.AuditFilter(pull=number)
    with grant.service.database.reading() as conn:
        pull, verdict = pulls.get(conn, repo_id, number), pulls.verdict_of(conn, repo_id, number)
        if pull is None:
            if is_due(conn, due.pull(repo_id, number)):
                return render("pending.html", grant=grant, subject=f"#{number}", is_idle=False)
            raise NotVisible
        checklist = verdict and Checklist(verdict)
        runs = listings.recent_runs(conn, repo_id, checklist.failing_jobs if checklist else [])
        activity = listings.audit_page(conn, repo_id, its_own, None, RECENT_ACTIVITY)
    return render(
        "pull.html", grant=grant, pull=pull, checklist=checklist, runs=runs, activity=activity
    )


def _clear(repo: Repo, number: int) -> str:
    pull, verdict = waive.open_pull(repo, number)
    return forms.clear_row(verdict, partial(waive.clear_on_pull, repo, pull))


def _override(repo: Repo, number: int) -> str:
    pull, verdict = waive.open_pull(repo, number)
    if not forms.repeats(item for item in verdict.items if item.key == OVERRIDE_KEY):
        waive.shown_obstacles(verdict, forms.field("digest"))
        waive.override(repo, pull, verdict.head, forms.decision())
    return f"Overridden: {verdict.head[:10]} passes, whatever blocks it."


def _rerun(repo: Repo, number: int) -> str:
    _, verdict = waive.open_pull(repo, number)
    row = waive.shown_row(verdict, forms.field("row"), forms.field("digest"))
    return rerun.request_rerun(repo, number, verdict.head, row.items, forms.login())


def _update(repo: Repo, number: int) -> str:
    waive.open_pull(repo, number)
    return rerun.update_branch(repo, number, forms.field("head"), forms.login())


def _recheck(repo: Repo, number: int) -> str:
    recheck_pull(repo, number, forms.login())
    return "Reading everything again."


ACTIONS: dict[str, forms.Action[int]] = {
    "clear": _clear,
    "override": _override,
    "revoke": forms.revoke,
    "rerun": _rerun,
    "update": _update,
    "recheck": _recheck,
    "known_issue": forms.known_issue,
}
