"""What protects every route: headers, cookies, CSRF, and limits of size and rate."""

from collections.abc import Iterable
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Blueprint, Flask, Response, request
from flask_wtf.csrf import CSRFProtect

from gatekeeper.settings import Settings
from gatekeeper.web.serving import shared
from gatekeeper.web.viewers import current_viewer

# Room for a pasted log, so that it is handed back with a message instead of being dropped.
LARGEST_FORM = 4 * 2**20
VIEWS_PER_MINUTE = 1200
ACTIONS_PER_MINUTE = 120


def protect(app: Flask, settings: Settings, for_programs: Iterable[Blueprint]) -> None:
    """Routes `for_programs` authenticate each request themselves, and never read the cookie."""
    address = urlsplit(settings.public_url)
    is_secure = address.scheme == "https"
    app.config.update(
        SECRET_KEY=settings.session_key(),
        SESSION_COOKIE_NAME="__Host-gatekeeper" if is_secure else "gatekeeper",
        SESSION_COOKIE_PATH="/",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=is_secure,
        MAX_CONTENT_LENGTH=LARGEST_FORM,
        MAX_FORM_MEMORY_SIZE=LARGEST_FORM,
        WTF_CSRF_CHECK_DEFAULT=False,
        WTF_CSRF_TIME_LIMIT=None,
        # It compares the referrer with a host name that a proxy may have replaced.
        WTF_CSRF_SSL_STRICT=False,
    )
    csrf, headers = CSRFProtect(app), _headers(settings, is_secure)
    exempt = {blueprint.name for blueprint in for_programs}

    @app.before_request
    def guard_pages() -> None:
        if request.endpoint in (None, "static") or not exempt.isdisjoint(request.blueprints):
            return
        client = current_viewer().login or f"@{request.remote_addr}"
        if request.method == "POST":
            shared().throttle.admit("actions", client, ACTIONS_PER_MINUTE)
            csrf.protect()
        else:
            shared().throttle.admit("page views", client, VIEWS_PER_MINUTE)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.extend([each for each in headers if each[0] not in response.headers])
        return response

    if address.path:
        app.wsgi_app = _mounted(app.wsgi_app, address.path)  # type: ignore[assignment]


def _headers(settings: Settings, is_secure: bool) -> list[tuple[str, str]]:
    github = urlsplit(settings.github_url)
    policy = (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; frame-ancestors 'none'; "
        f"form-action 'self' {github.scheme}://{github.netloc}"
    )
    headers = [
        ("Content-Security-Policy", policy),
        ("X-Content-Type-Options", "nosniff"),
        ("Referrer-Policy", "same-origin"),
        ("Cache-Control", "private, no-cache"),
    ]
    return [*headers, ("Strict-Transport-Security", "max-age=31536000")] if is_secure else headers


def _mounted(app: WSGIApplication, prefix: str) -> WSGIApplication:
    """Serve under the path of GATEKEEPER_URL, whether or not the proxy strips it."""

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ.get("PATH_INFO", "")
        if f"{path}/".startswith(f"{prefix}/"):
            path = path.removeprefix(prefix) or "/"
        environ.update(SCRIPT_NAME=prefix, PATH_INFO=path)
        return app(environ, start_response)

    return serve
