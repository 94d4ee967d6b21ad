"""The page for a request that went wrong. It hands back whatever was typed."""

from contextlib import suppress

import structlog
from flask import Flask, Response, jsonify, request
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.service.managers import NotAllowed
from gatekeeper.service.waive import Outdated
from gatekeeper.web import drafts
from gatekeeper.web.access import NotVisible, SignInNeeded
from gatekeeper.web.guards import LARGEST_FORM
from gatekeeper.web.rendering import render
from gatekeeper.web.viewers import current_viewer

_STATUSES = (
    (SignInNeeded, 401),
    (NotAllowed, 403),
    (NotVisible, 404),
    (Outdated, 409),
    (Unavailable, 503),
)
_HEADINGS = {
    401: "Sign in to go on",
    403: "You are not allowed to do that",
    404: "Not found",
    413: "That is too large",
    429: "Too many requests",
    500: "Gatekeeper ran into a fault",
    503: "A service is not answering",
}
_MESSAGES = {
    404: str(NotVisible()),
    413: f"A request may hold {LARGEST_FORM // 2**20} MB. Go back, and shorten what you sent.",
    500: "Its administrator can see the cause in its log. Try again, or tell them.",
}
_EXPIRED = "You are not signed in, or your session has expired. Nothing was changed."

log = structlog.get_logger()


def handle_errors(app: Flask) -> None:
    app.register_error_handler(GatekeeperError, _refused)
    app.register_error_handler(CSRFError, _unproven)
    app.register_error_handler(HTTPException, _http_error)


def status_of(error: GatekeeperError) -> int:
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 400)


def message_of(error: GatekeeperError) -> str:
    if error.public != str(error):
        log.warning("request not served", reason=str(error))
    return error.public


def require_sign_in() -> None:
    if not current_viewer().login:
        raise SignInNeeded(_EXPIRED)


def _refused(error: GatekeeperError) -> Response:
    return _answer(status_of(error), message_of(error))


def _unproven(_error: CSRFError) -> Response:
    if not current_viewer().login:
        return _answer(401, _EXPIRED)
    return _answer(
        400, "That form is from an earlier session or another site. Nothing was changed."
    )


def _http_error(error: HTTPException) -> Response:
    status = error.code or 500
    response = _answer(status, _MESSAGES.get(status, error.description or error.name))
    response.headers.extend([each for each in error.get_headers() if each[0] != "Content-Type"])
    return response


def _answer(status: int, message: str) -> Response:
    if request.path.startswith(("/api/", "/webhooks/", "/slack/", "/metrics")):
        response = jsonify(message=message)
        response.status_code = status
        return response
    typed = {}
    with suppress(HTTPException):
        typed = drafts.posted()
    with suppress(Unavailable):
        current_viewer()
    heading = _HEADINGS.get(status, "That did not work")
    return render(
        "problem.html", status, code=status, heading=heading, message=message, typed=typed
    )
