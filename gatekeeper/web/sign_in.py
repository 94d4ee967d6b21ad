"""Signing in with GitHub, and out."""

import hmac
import re
import secrets

import requests
from authlib.integrations.requests_client import OAuth2Session, OAuthError
from flask import Blueprint, flash, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.settings import Settings
from gatekeeper.web import drafts, viewers
from gatekeeper.web.serving import current_service, shared

CALLBACK_PATH = "/login/callback"
PER_MINUTE = 60
TIMEOUT_SECONDS = 20
# Browsers read a backslash as a slash, and drop tabs and line breaks.
_OWN_PAGE = re.compile(r"/(?!/)[!-\[\]-~]{0,1000}")

blueprint = Blueprint("sign_in", __name__)


@blueprint.before_request
def _limit() -> None:
    shared().throttle.admit("sign-in requests", request.remote_addr or "", PER_MINUTE)


@blueprint.get("/login")
def start() -> ResponseReturnValue:
    settings, verifier = current_service().settings, secrets.token_urlsafe(48)
    with _client(settings) as client:
        url, state = client.create_authorization_url(
            f"{settings.github_url}/login/oauth/authorize", code_verifier=verifier
        )
    session["sign_in"] = {"state": state, "verifier": verifier, "next": _next_page()}
    return redirect(url)


@blueprint.post("/login")
def resume() -> ResponseReturnValue:
    """Go back to a page with what was typed on it, by way of GitHub if need be."""
    page = _next_page()
    drafts.keep(page)
    is_signed_in = viewers.current_viewer().login
    return redirect(page if is_signed_in else url_for(".start", next=page), 303)


@blueprint.get(CALLBACK_PATH)
def finish() -> ResponseReturnValue:
    begun, state = session.get("sign_in"), request.args.get("state", "")
    if not (begun and hmac.compare_digest(begun["state"].encode(), state.encode())):
        raise GatekeeperError("This sign-in did not begin in this browser, or is over. Start anew.")
    del session["sign_in"]
    if "code" in request.args:
        service = current_service()
        token = _exchange(service.settings, request.args["code"], begun["verifier"])
        viewers.sign_in(shared().access.viewer_of(service, token))
    else:
        flash("You are not signed in: GitHub did not authorize it.")
    return redirect(begun["next"])


@blueprint.post("/logout")
def leave() -> ResponseReturnValue:
    viewers.sign_out()
    session.clear()
    flash("You are signed out.")
    return redirect(f"{request.script_root}/", 303)


def _next_page() -> str:
    wanted = request.values.get("next", "")
    return wanted if _OWN_PAGE.fullmatch(wanted) else f"{request.script_root}/"


def _client(settings: Settings) -> OAuth2Session:
    if not (settings.github_client_id and settings.github_client_secret):
        raise GatekeeperError(
            "Signing in is not set up. Its administrator has to set GITHUB_CLIENT_ID and "
            "GITHUB_CLIENT_SECRET to those of the GitHub App."
        )
    return OAuth2Session(
        settings.github_client_id,
        settings.github_client_secret.get_secret_value(),
        token_endpoint_auth_method="client_secret_post",
        redirect_uri=settings.public_url + CALLBACK_PATH,
        code_challenge_method="S256",
        default_timeout=TIMEOUT_SECONDS,
    )


def _exchange(settings: Settings, code: str, verifier: str) -> str:
    url = f"{settings.github_url}/login/oauth/access_token"
    try:
        with _client(settings) as client:
            granted = client.fetch_token(
                url, grant_type="authorization_code", code=code, code_verifier=verifier
            )
            return str(granted["access_token"])
    except OAuthError as error:
        raise GatekeeperError(f"GitHub refused the sign-in ({error.error}). Start anew.") from None
    except (requests.RequestException, KeyError):
        raise Unavailable("GitHub did not complete the sign-in. Try again shortly.") from None
