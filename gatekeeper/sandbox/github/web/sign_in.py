"""The flows that pass through a browser: signing in, and creating and installing an App."""

import base64
import hashlib
import json
import secrets
from urllib.parse import urlencode

from werkzeug import Response
from werkzeug.utils import redirect

from gatekeeper.sandbox.github.accounts import Caller
from gatekeeper.sandbox.github.errors import Refused
from gatekeeper.sandbox.github.routing import Call, web
from gatekeeper.sandbox.html import render
from gatekeeper.sandbox.server import is_loopback
from gatekeeper.sandbox.traffic import json_reply

USER_TOKEN_LIFETIME = 8 * 3600
PEOPLE = {
    "manager": "A release manager: waives, signs off and freezes.",
    "developer": "Has write access: opens pull requests and asks for reruns.",
    "visitor": "Has no role: can only look at public repositories.",
}


def _back_to(url: str, **values: str) -> Response:
    query = urlencode({name: value for name, value in values.items() if value})
    return redirect(f"{url}{'&' if '?' in url else '?'}{query}")


def _callback(call: Call) -> str:
    app, values = call.github.app, call.request.values
    if values.get("client_id") != app.client_id:
        raise Refused(404, "No App has this client_id.")
    url = values.get("redirect_uri") or next(iter(app.callback_urls), "")
    if not is_loopback(url) or url not in (app.callback_urls or [url]):
        raise Refused(400, "The redirect_uri is not associated with this application.")
    return url


@web("GET", "/login/oauth/authorize")
def choose_person(call: Call) -> Response:
    _callback(call)
    return render("sign_in.html", app=call.github.app, people=PEOPLE)


@web("POST", "/login/oauth/authorize")
def authorize(call: Call) -> Response:
    values, url = call.request.values, _callback(call)
    login, state = call.request.form.get("login", "").lower(), values.get("state", "")
    if login not in call.github.users:
        return _back_to(url, error="access_denied", state=state)
    code = secrets.token_hex(10)
    call.github.tickets[f"code:{code}"] = login, url, values.get("code_challenge")
    reply = _back_to(url, code=code, state=state)
    reply.set_cookie("sandbox_login", login, httponly=True, samesite="Lax")
    return reply


def _grant(call: Call, sent: dict[str, str]) -> dict[str, object]:
    github, basic = call.github, call.request.authorization
    client = sent.get("client_id"), sent.get("client_secret")
    if basic and basic.type == "basic":
        client = basic.username, basic.password
    if client != (github.app.client_id, github.app.client_secret):
        return {"error": "incorrect_client_credentials"}
    is_refresh = sent.get("grant_type") == "refresh_token"
    key = f"refresh:{sent.get('refresh_token')}" if is_refresh else f"code:{sent.get('code')}"
    login, url, challenge = github.tickets.pop(key, (None, None, None))
    digest = hashlib.sha256(sent.get("code_verifier", "").encode()).digest()
    if not login or challenge not in (None, base64.urlsafe_b64encode(digest).decode().rstrip("=")):
        return {"error": "bad_refresh_token" if is_refresh else "bad_verification_code"}
    if sent.get("redirect_uri", url) != url:
        return {"error": "redirect_uri_mismatch"}
    refresh_token = f"ghr_{secrets.token_hex()}"
    github.tickets[f"refresh:{refresh_token}"] = login, url, None
    return {
        "access_token": github.tokens.issue(
            "ghu", Caller(github.users[login]), USER_TOKEN_LIFETIME
        ),
        "expires_in": USER_TOKEN_LIFETIME,
        "refresh_token": refresh_token,
        "scope": "",
        "token_type": "bearer",
    }


@web("POST", "/login/oauth/access_token")
def exchange_code(call: Call) -> Response:
    """As on GitHub, errors come with status 200, and JSON only to those who ask for it."""
    request = call.request
    result = _grant(call, call.body if request.is_json else request.values.to_dict())
    if "json" in request.headers.get("Accept", ""):
        return json_reply(result)
    return Response(urlencode(result), mimetype="application/x-www-form-urlencoded")


@web("POST", "/settings/apps/new")
@web("POST", "/organizations/<organization>/settings/apps/new")
def create_app(call: Call, organization: str = "") -> Response:
    """Shows what the manifest asks for, and creates the App when the form comes back confirmed."""
    text = call.request.form.get("manifest", "")
    try:
        manifest = json.loads(text)
    except ValueError as error:
        raise Refused(422, "The manifest is not JSON.") from error
    if not isinstance(manifest, dict) or "url" not in manifest:
        raise Refused(422, 'Invalid GitHub App configuration: "url" wasn\'t supplied.')
    if manifest.get("default_events") and not manifest.get("hook_attributes", {}).get("url"):
        raise Refused(422, "Invalid GitHub App configuration: Hook url cannot be blank.")
    if not is_loopback(manifest.get("redirect_url", "")):
        raise Refused(422, "The sandbox needs a redirect_url on this machine.")
    if "confirm" not in call.request.form:
        return render("new_app.html", manifest=manifest, text=text, organization=organization)
    code = secrets.token_hex(20)
    call.github.tickets[f"manifest:{code}"] = manifest
    return _back_to(manifest["redirect_url"], code=code, state=call.arg("state"))


@web("GET", "/apps/<slug>/installations/new")
def offer_installation(call: Call, slug: str) -> Response:
    return render("install.html", app=call.github.app, repos=call.github.repos.values())


@web("POST", "/apps/<slug>/installations/new")
def install(call: Call, slug: str) -> Response:
    """On every repository."""
    github = call.github
    for repo in github.repos.values():
        if not repo.installation:
            repo.install()
    url = github.app.setup_url
    return _back_to(url if is_loopback(url) else github.url, setup_action="install")
