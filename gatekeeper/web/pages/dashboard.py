"""Every release that the viewer may see, with its state and its main obstacle."""

from collections import Counter
from collections.abc import Sequence

from flask import Blueprint, Response

from gatekeeper.gate.release_names import version_of
from gatekeeper.store import releases
from gatekeeper.store.repositories import RepoRecord
from gatekeeper.web.access import ANONYMOUS, Grant, SignInNeeded
from gatekeeper.web.pages.paging import page_of
from gatekeeper.web.rendering import render
from gatekeeper.web.serving import current_service, shared
from gatekeeper.web.viewers import current_viewer, grant_for, sign_out

blueprint = Blueprint("dashboard", __name__)


@blueprint.get("/")
def everything() -> Response:
    service, access = current_service(), shared().access
    try:
        visible = access.repositories(service, current_viewer())
    except SignInNeeded:
        sign_out()
        visible = access.repositories(service, ANONYMOUS)
    return _page(visible, None)


@blueprint.get("/repos/<owner>/<name>")
def repository(owner: str, name: str) -> Response:
    grant = grant_for(owner, name)
    return _page([grant.record], grant)


def _page(repositories: Sequence[RepoRecord], grant: Grant | None) -> Response:
    service = current_service()
    by_id = {each.id: each for each in repositories}
    with service.database.reading() as conn:
        found = releases.summaries(conn, by_id.keys())
    found.sort(key=lambda each: version_of(each.branch), reverse=True)
    found.sort(key=lambda each: by_id[each.repo_id].full_name.lower())
    with_releases = {each.repo_id for each in found}
    return render(
        "dashboard.html",
        grant=grant,
        repositories=by_id,
        releases=page_of(found),
        counts=Counter(each.state for each in found),
        without_releases=[each for each in repositories if each.id not in with_releases],
        has_app=service.has_app,
    )
