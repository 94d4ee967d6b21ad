"""Known issues and flaky failures, ranked by what they cost."""

from flask import Blueprint, Response
from flask.typing import ResponseReturnValue

from gatekeeper.store import flakes, known_issues
from gatekeeper.web.access import Grant
from gatekeeper.web.pages import forms
from gatekeeper.web.pages.paging import Page, number_in_query
from gatekeeper.web.rendering import render
from gatekeeper.web.viewers import grant_for

# These rows are tall, and only the first few are worth anyone's time.
SHOWN = 10
ACTIONS: dict[str, forms.Action[int | None]] = {"known_issue": forms.known_issue}

blueprint = Blueprint("failures", __name__)


@blueprint.get("/repos/<owner>/<name>/known-issues")
def known(owner: str, name: str) -> Response:
    grant, number = grant_for(owner, name), number_in_query("page") or 1
    with grant.service.database.reading() as conn:
        issues = known_issues.dearest(conn, grant.record.id, SHOWN + 1, (number - 1) * SHOWN)
    page = Page("page", number, issues[:SHOWN], len(issues) > SHOWN)
    dearest = max((each.tally.seconds for each in issues), default=0)
    return render("known_issues.html", grant=grant, issues=page, dearest=dearest)


@blueprint.get("/repos/<owner>/<name>/flaky")
def flaky(owner: str, name: str) -> Response:
    return _flaky_page(grant_for(owner, name), None)


@blueprint.post("/repos/<owner>/<name>/flaky")
def act(owner: str, name: str) -> ResponseReturnValue:
    return forms.carry_out(owner, name, None, ACTIONS, _flaky_page)


def _flaky_page(grant: Grant, _pull: int | None) -> Response:
    number = number_in_query("page") or 1
    with grant.service.database.reading() as conn:
        found = flakes.dearest(
            conn, grant.record.id, grant.sees_private, SHOWN + 1, (number - 1) * SHOWN
        )
    page = Page("page", number, found[:SHOWN], len(found) > SHOWN)
    dearest = max((each.tally.seconds for each in found), default=0)
    return render("flaky.html", grant=grant, flakes=page, dearest=dearest)
