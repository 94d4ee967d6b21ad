"""The browser's session. Its cookie holds a secret that finds and unseals the user's token.

So the token can be read neither from the cookie nor from the database or a backup of it.
"""

import base64
import hmac
import secrets
from datetime import timedelta

from cryptography.fernet import Fernet
from flask import g, session

from gatekeeper.store import sessions
from gatekeeper.store.columns import utc_now
from gatekeeper.web.access import ANONYMOUS, Grant, SignInNeeded, Viewer
from gatekeeper.web.serving import current_service, shared

# As long as GitHub's tokens for users last.
LIFETIME = timedelta(hours=8)


def current_viewer() -> Viewer:
    if "viewer" not in g:
        # An error page asks again, and must not meet the same outage.
        g.viewer = ANONYMOUS
        g.viewer = _stored_viewer()
    viewer: Viewer = g.viewer
    return viewer


def grant_for(owner: str, name: str) -> Grant:
    service, access = current_service(), shared().access
    try:
        return access.grant(service, current_viewer(), f"{owner}/{name}")
    except SignInNeeded:
        sign_out()
        return access.grant(service, ANONYMOUS, f"{owner}/{name}")


def sign_in(viewer: Viewer) -> None:
    sign_out()
    secret = secrets.token_urlsafe(32)
    sealed = _seal(secret).encrypt(viewer.token.encode()).decode()
    with current_service().database.transaction() as conn:
        sessions.start(
            conn, sessions.Session(_id(secret), viewer.login, sealed, utc_now() + LIFETIME)
        )
    session["secret"], g.viewer = secret, viewer


def sign_out() -> None:
    if secret := session.get("secret"):
        with current_service().database.transaction() as conn:
            sessions.end(conn, _id(secret))
        del session["secret"]
    g.viewer = ANONYMOUS


def _stored_viewer() -> Viewer:
    secret = session.get("secret")
    if not secret:
        return ANONYMOUS
    with current_service().database.reading() as conn:
        found = sessions.get(conn, _id(secret))
    if found is None:
        return ANONYMOUS
    return Viewer(found.login, _seal(secret).decrypt(found.sealed_token).decode())


def _id(secret: str) -> str:
    return hmac.digest(secret.encode(), b"id", "sha256").hex()


def _seal(secret: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hmac.digest(secret.encode(), b"token", "sha256")))
