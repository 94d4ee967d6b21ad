"""Turns templates into pages. Everything that is put into one is escaped."""

import hashlib
import re
from datetime import datetime
from pathlib import Path
from urllib.parse import quote, urlencode

from flask import Flask, Response, render_template, request
from jinja2 import StrictUndefined

from gatekeeper.gate.words import count, listing, shorten
from gatekeeper.store.columns import utc_now
from gatekeeper.web.serving import current_service
from gatekeeper.web.viewers import current_viewer

_WEB_ADDRESS = re.compile(r"https?://[^\s\x00-\x1f]{1,2000}", re.IGNORECASE)
# Each with its seconds, and the shortest time that is given in it.
_UNITS = (("day", 86_400, 36 * 3_600), ("hour", 3_600, 90 * 60), ("minute", 60, 60))
_YEAR_SECONDS = 365 * 86_400


def prepare(app: Flask) -> None:
    files = sorted(Path(app.root_path, "static").iterdir())
    version = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:10]
    app.config["SEND_FILE_MAX_AGE_DEFAULT"] = _YEAR_SECONDS
    environment = app.jinja_env
    environment.undefined = StrictUndefined
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters.update(
        shorten=shorten, listing=listing, count=count, relative=relative, duration=duration
    )
    environment.tests["web_address"] = is_web_address
    environment.globals.update(
        asset=lambda name: f"{request.script_root}/static/{name}?v={version}",
        this_page=this_page,
        with_query=with_query,
        sign_in_url=sign_in_url,
        viewer=current_viewer,
    )


def render(template: str, status: int = 200, /, **values: object) -> Response:
    # Text from git and logs may hold lone surrogates.
    page = render_template(template, **values).encode(errors="replace")
    return Response(page, status, mimetype="text/html")


def this_page() -> str:
    return request.script_root + quote(request.path)


def with_query(**changes: object) -> str:
    """This page's address with some of its query changed. None takes a name out."""
    query = urlencode({k: v for k, v in (request.args.to_dict() | changes).items() if v})
    return f"{this_page()}?{query}" if query else this_page()


def sign_in_url() -> str:
    """On the host that GitHub sends people back to, since the cookie has to be there."""
    query = {} if request.blueprint == "sign_in" else {"next": with_query()}
    return f"{current_service().settings.public_url}/login?{urlencode(query)}".rstrip("?")


def is_web_address(url: str | None) -> bool:
    return _WEB_ADDRESS.fullmatch(url or "") is not None


def duration(seconds: float) -> str:
    for unit, size, least in _UNITS:
        if seconds >= least:
            return count(round(seconds / size), unit)
    return "under a minute"


def relative(moment: datetime) -> str:
    seconds = (utc_now() - moment).total_seconds()
    if abs(seconds) < 60:
        return "just now"
    return f"{duration(seconds)} ago" if seconds > 0 else f"in {duration(-seconds)}"
