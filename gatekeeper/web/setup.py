"""The pages that create the GitHub App from a manifest, and lead on to installing it."""

import json
from urllib.parse import urlsplit

from flask import Blueprint, abort, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.service import due
from gatekeeper.service.setup import link, manifest, permissions
from gatekeeper.service.setup.manifest import Choices
from gatekeeper.service.setup.permissions import FEATURES
from gatekeeper.settings import APP_FILE, Settings
from gatekeeper.store.queue import mark_due
from gatekeeper.web.rendering import render
from gatekeeper.web.serving import current_service, shared
from gatekeeper.web.sign_in import CALLBACK_PATH

CREATED_PATH = f"{link.PATH}/created"
INSTALLED_PATH = f"{link.PATH}/installed"
LOOKS_PER_MINUTE = 10

blueprint = Blueprint("setup", __name__)


@blueprint.get(link.PATH)
def choose() -> ResponseReturnValue:
    settings = _without_app()
    if not _ticket(settings):
        return _ask_for_link()
    features = [each for each in FEATURES if each.by_default]
    return _form(settings, Choices("", manifest.own_webhook_url(settings), features))


@blueprint.post(f"{link.PATH}/open")
def open_link() -> ResponseReturnValue:
    settings = _without_app()
    if ticket := link.claim(settings, request.form.get("link", "")):
        session["setup"] = ticket
    return redirect(url_for(".choose"), 303) if _ticket(settings) else _ask_for_link(403)


@blueprint.post(f"{link.PATH}/review")
def review() -> ResponseReturnValue:
    settings, form = _without_app(), request.form
    if not (ticket := _ticket(settings)):
        return _ask_for_link(403)
    features = [each for each in FEATURES if each.key in form.getlist("feature")]
    typed = Choices(form.get("organization", ""), form.get("webhook_url", ""), features)
    try:
        choices = manifest.checked(settings, typed)
    except GatekeeperError as error:
        return _form(settings, typed, str(error))
    described = manifest.manifest(
        settings, choices, created=CREATED_PATH, installed=INSTALLED_PATH, signed_in=CALLBACK_PATH
    )
    granted = permissions.permissions_for(features)
    return render(
        "setup/review.html",
        choices=choices,
        action=f"{manifest.creation_url(settings, choices)}?state={ticket}",
        manifest=json.dumps(described),
        github=urlsplit(settings.github_url).netloc,
        granted=granted,
        title_of=permissions.title_of,
        left_out=[each for each in FEATURES if permissions.lacking(granted, each.permissions)],
        sweep_seconds=settings.sweep_seconds,
    )


@blueprint.get(CREATED_PATH)
def created() -> ResponseReturnValue:
    settings, code = _without_app(), request.args.get("code")
    ticket = _ticket(settings)
    if not (ticket and code and request.args.get("state") == ticket):
        raise GatekeeperError(
            "This set-up did not begin in this browser, or took over an hour. "
            "Restart Gatekeeper for a new link, and delete the App on GitHub if it was created."
        )
    try:
        app = manifest.adopt(settings, code)
    except Unavailable:
        # Its own message quotes the code.
        raise Unavailable(
            "GitHub did not answer. Try again: it holds the App for an hour."
        ) from None
    link.revoke(settings)
    del session["setup"]
    session["new_app"] = [app.name, app.html_url]
    return redirect(url_for(".install"), 303)


@blueprint.get(f"{link.PATH}/install")
def install() -> ResponseReturnValue:
    name, url = session.get("new_app") or abort(404)
    return render(
        "setup/install.html",
        name=name,
        install_url=f"{url}/installations/new",
        saved_in=current_service().settings.home / APP_FILE,
    )


@blueprint.get(INSTALLED_PATH)
def installed() -> ResponseReturnValue:
    """GitHub sends everyone here who installs the App. Without webhooks, nothing else tells."""
    service = current_service()
    if not service.has_app:
        abort(404)
    shared().throttle.admit("looks for new installations", "", LOOKS_PER_MINUTE)
    with service.database.transaction() as conn:
        mark_due(conn, due.INSTALLATIONS)
    return render("setup/installed.html")


def _without_app() -> Settings:
    settings = current_service().settings
    if not link.is_needed(settings):
        abort(404)
    return settings


def _ticket(settings: Settings) -> str | None:
    ticket: str = session.get("setup", "")
    return ticket if link.is_valid(settings, ticket) else None


def _ask_for_link(status: int = 200) -> ResponseReturnValue:
    return render("setup/open.html", status, refused=status != 200)


def _form(settings: Settings, choices: Choices, problem: str = "") -> ResponseReturnValue:
    return render(
        "setup/choose.html",
        400 if problem else 200,
        choices=choices,
        problem=problem,
        features=FEATURES,
        address=settings.public_url,
        is_reachable=bool(manifest.own_webhook_url(settings)),
        sweep_seconds=settings.sweep_seconds,
    )
