"""One release: whether it can be tagged, its ledger and its next round."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

from flask import Blueprint, Response
from flask.typing import ResponseReturnValue

from gatekeeper.gate.codes import State
from gatekeeper.gate.grouping import grouped
from gatekeeper.gate.ledger import STAGE_LABELS
from gatekeeper.gate.release import Release
from gatekeeper.gate.verdict import Section, worst
from gatekeeper.gate.waivers import Waiver
from gatekeeper.service import due, ledger, reports, steps, waive
from gatekeeper.service.context import Repo
from gatekeeper.service.recheck import recheck_release
from gatekeeper.service.release_rerun import rerun_on_release
from gatekeeper.service.rounds import request_round
from gatekeeper.store import branches, listings, releases, rounds
from gatekeeper.store.columns import utc_now
from gatekeeper.web.access import Grant, NotVisible
from gatekeeper.web.pages import forms
from gatekeeper.web.pages.chart import chart_of
from gatekeeper.web.pages.checklist import Checklist, is_due
from gatekeeper.web.pages.paging import page_of
from gatekeeper.web.rendering import render
from gatekeeper.web.viewers import grant_for

ADDRESS = "/repos/<owner>/<name>/releases/<path:branch>"
_AREAS = {
    Section.PIPELINES: "CI on this commit",
    Section.PICKS: "Landed commits",
    Section.OPEN_PULLS: "Open PRs",
    Section.REQUESTS: "Requested picks",
    Section.RELEASE: "Blockers and policy",
    Section.STEPS: "Manual steps",
}

blueprint = Blueprint("release", __name__)


@blueprint.get(ADDRESS)
def show(owner: str, name: str, branch: str) -> Response:
    return _page(grant_for(owner, name), branch)


@blueprint.post(ADDRESS)
def act(owner: str, name: str, branch: str) -> ResponseReturnValue:
    return forms.carry_out(owner, name, branch, ACTIONS, _page)


def _page(grant: Grant, branch: str) -> Response:
    repo_id, now = grant.record.id, utc_now()
    with grant.service.database.reading() as conn:
        known = next((b for b in branches.of_repo(conn, repo_id) if b.name == branch), None)
        if known is None:
            raise NotVisible
        release = releases.get(conn, repo_id, branch)
        if release is None:
            return render("pending.html", grant=grant, subject=branch, is_idle=not known.active)
        checklist = Checklist(release.verdict)
        stored = {
            "runs": listings.recent_runs(conn, repo_id, checklist.failing_jobs),
            "freeze": branches.freeze_of(conn, repo_id, branch),
            "last_round": rounds.latest(conn, repo_id, branch),
            "chart": chart_of(releases.series(conn, repo_id, branch), now),
            "is_due": is_due(conn, due.release(repo_id, branch)),
        }
    return render(
        "release.html",
        grant=grant,
        release=release,
        checklist=checklist,
        ledger=page_of(release.ledger, "ledger"),
        pull_at={pull.url: pull.number for pull in release.pulls},
        areas=_areas(release),
        stages=_stages(release),
        owners=_owners(release),
        decisions=page_of(_decisions(release.waivers), "decisions"),
        report=reports.next_report(grant.service, grant.record, release),
        delivery=reports.delivery(grant.service, grant.record, branch),
        now=now,
        **stored,
    )


def _areas(release: Release) -> list[tuple[str, State, int]]:
    """Each part of the checklist, with its state and its number of open rows."""
    leads = [each.row.lead for each in release.obstacles]
    states = {name: [i.state for i in leads if i.section is part] for part, name in _AREAS.items()}
    return [(name, worst(found), len(found)) for name, found in states.items()]


def _owners(release: Release) -> list[str]:
    return [name for each in release.obstacles for name in each.owners or ("release managers",)]


def _stages(release: Release) -> str:
    counts = Counter(STAGE_LABELS[entry.stage] for entry in release.ledger)
    return " · ".join(f"{label} {number}" for label, number in counts.items())


def _decisions(waivers: Iterable[Waiver]) -> list[list[Waiver]]:
    """Those that one click made belong together. The newest come first."""
    made = grouped(waivers, lambda each: (each.author, each.created_at, each.pull, each.revoked_at))
    return [*reversed(made.values())]


def _clear(repo: Repo, branch: str) -> str:
    verdict = ledger.stored_release(repo, branch).verdict
    return forms.clear_row(verdict, partial(waive.clear_on_release, repo, branch, verdict.head))


def _tick(repo: Repo, branch: str) -> str:
    steps.tick(repo, branch, forms.field("key"), forms.login(), forms.field("reason"))
    return "Ticked."


def _set_frozen(frozen: bool, repo: Repo, branch: str) -> str:
    ledger.stored_release(repo, branch)
    waive.set_frozen(repo, branch, frozen, forms.login(), forms.field("reason"))
    return f"{branch} is frozen." if frozen else f"{branch} is open again."


def _decline(repo: Repo, branch: str) -> str:
    ledger.decline(repo, branch, forms.field("key"), forms.login(), forms.field("reason"))
    return f"Declined for {branch}."


def _restore(repo: Repo, branch: str) -> str:
    ledger.restore(repo, branch, forms.field("key"), forms.login(), forms.field("reason"))
    return f"It is requested for {branch} again."


def _open_round(repo: Repo, branch: str) -> str:
    request_round(repo, branch, forms.field("digest"), forms.login())
    return "Opening the next round's PR."


def _report(repo: Repo, branch: str) -> str:
    reports.request_report(repo, branch, forms.login())
    return "Posting the report to Slack."


def _rerun(repo: Repo, branch: str) -> str:
    return rerun_on_release(repo, branch, forms.field("row"), forms.field("digest"), forms.login())


def _recheck(repo: Repo, branch: str) -> str:
    recheck_release(repo, branch, forms.login())
    return "Reading everything again."


ACTIONS: dict[str, forms.Action[str]] = {
    "clear": _clear,
    "tick": _tick,
    "revoke": forms.revoke,
    "freeze": partial(_set_frozen, True),
    "thaw": partial(_set_frozen, False),
    "decline": _decline,
    "restore": _restore,
    "round": _open_round,
    "report": _report,
    "rerun": _rerun,
    "recheck": _recheck,
}
