"""The stand-in's WSGI application: routing, quota and ETags around every handler."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug import Request, Response
from werkzeug.exceptions import HTTPException

from gatekeeper.sandbox.github import access
from gatekeeper.sandbox.github.errors import Refused, found
from gatekeeper.sandbox.github.rest import ROUTES as API
from gatekeeper.sandbox.github.routing import Call, Endpoint, Routes
from gatekeeper.sandbox.github.web import ROUTES as WEB
from gatekeeper.sandbox.traffic import exchange_of, json_reply

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.hub import GitHub

API_PREFIX = "/api/v3"
API_VERSION = "2022-11-28"
API_ROOTS = re.compile(
    r"/(api|app|app-manifests|installation|rate_limit|repos|repositories|users?)(/|$)"
)


class Site:
    def __init__(self, github: GitHub) -> None:
        self._github = github

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        call = Call(self._github, Request(environ))
        if API_ROOTS.match(call.request.path):
            exchange_of(call.request).is_api = True
            with self._github.change(wait=False):
                reply = _serve_api(call)
        else:
            reply = _serve_web(call)
        return reply(environ, start_response)


def _match(routes: Routes, request: Request, path: str) -> tuple[Endpoint, dict[str, Any]]:
    try:
        endpoint, values = routes.bind("sandbox").match(path, request.method)
    except HTTPException as error:
        raise Refused(404, "Not Found") from error
    return endpoint, dict(values)


def _serve_web(call: Call) -> Response:
    try:
        endpoint, values = _match(WEB, call.request, call.request.path)
        if "owner" in values:
            name = f"{values.pop('owner')}/{values.pop('name')}".removesuffix(".git")
            call.target = found(call.github.find_repo(name))
        reply: Response = endpoint.handler(call, **values)
    except Refused as refusal:
        reply = Response(f"{refusal.message}\n", refusal.status, mimetype="text/plain")
        if refusal.status == 401:
            reply.headers["WWW-Authenticate"] = 'Basic realm="GitHub"'
    return reply


def _serve_api(call: Call) -> Response:
    request, exchange, quota = call.request, exchange_of(call.request), call.github.quota
    try:
        call.caller = call.github.tokens.caller(access.token_of(request))
    except Refused as refusal:
        return _error(refusal.status, refusal.message)
    is_metered = not call.caller.is_app and exchange.path != "/rate_limit"
    is_write = is_metered and request.method not in ("GET", "HEAD")
    if is_metered and quota.state(call.caller)["remaining"] == 0:
        reply = _error(403, "API rate limit exceeded.")
    elif is_write and (seconds := quota.wait_before_write(call.caller)):
        reply = _error(403, "You have exceeded a secondary rate limit.")
        reply.headers["Retry-After"] = str(seconds)
    else:
        reply = _conditional(request, _dispatch(call), quota.etag_salt)
        exchange.is_write = is_write
        exchange.quota = int(is_metered and reply.status_code != 304)
        quota.allowance(call.caller).used += exchange.quota
    for name, value in (quota.state(call.caller) | {"resource": "core"}).items():
        reply.headers[f"X-RateLimit-{name.title()}"] = str(value)
    return reply


def _conditional(request: Request, reply: Response, salt: str) -> Response:
    if request.method != "GET" or reply.status_code != 200:
        return reply
    varying = (request.headers.get(name) for name in ("Accept", "Authorization", "Cookie"))
    prefix = salt + "".join(f"{value}:" for value in varying if value)
    reply.set_etag(hashlib.sha256(prefix.encode() + reply.get_data()).hexdigest(), weak=True)
    reply.headers["Cache-Control"] = "private, max-age=60, s-maxage=60"
    reply.headers["Vary"] = "Accept, Authorization, Cookie, X-GitHub-OTP"
    if request.if_none_match.contains_weak(reply.get_etag()[0] or ""):
        reply.status_code = 304
    return reply


def _dispatch(call: Call) -> Response:
    request = call.request
    try:
        if (version := request.headers.get("X-GitHub-Api-Version", API_VERSION)) != API_VERSION:
            raise Refused(400, f"The stand-in speaks API version {API_VERSION}, not {version}.")
        endpoint, values = _match(API, request, _path_by_name(call))
        access.authorize_account(call.caller, endpoint.needs)
        if "owner" in values and (moved := _enter_repository(call, endpoint, values)):
            return moved
        result = endpoint.handler(call, **values)
    except Refused as refusal:
        return _error(refusal.status, refusal.message)
    if isinstance(result, Response):
        return result
    if result is None:
        return Response(status=204)
    return json_reply(result, 201 if request.method == "POST" else 200)


def _path_by_name(call: Call) -> str:
    path = exchange_of(call.request).path
    if by_id := re.match(r"/repositories/(\d+)", path):
        return (
            f"/repos/{found(call.github.repos.get(int(by_id[1]))).full_name}{path[by_id.end() :]}"
        )
    return path


def _enter_repository(call: Call, endpoint: Endpoint, values: dict[str, Any]) -> Response | None:
    """Check access to the repository that the path names. An old name gives a redirect."""
    request, name = call.request, f"{values.pop('owner')}/{values.pop('name')}"
    repo = call.target = found(call.github.find_repo(name))
    is_write = request.method not in ("GET", "HEAD")
    if endpoint.needs != "app":
        access.authorize(call.caller, repo, endpoint.needs, is_write, endpoint.role)
    if repo.full_name.lower() == name.lower():
        return None
    path = quote(request.path.replace(f"/repos/{name}", f"/repositories/{repo.id}", 1))
    url = f"{call.github.url}{path}?{request.query_string.decode()}".removesuffix("?")
    moved = {"message": "Moved Permanently", "url": url}
    return json_reply(moved, 307 if is_write else 301, {"Location": url})


def _error(status: int, message: str) -> Response:
    docs = "https://docs.github.com/rest"
    return json_reply(
        {"message": message, "documentation_url": docs, "status": str(status)}, status
    )
