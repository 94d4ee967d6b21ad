"""The short-lived storage links that logs and artifacts redirect to."""

import secrets
import time
from dataclasses import dataclass

from werkzeug import Response

from gatekeeper.sandbox.github.errors import Refused, found
from gatekeeper.sandbox.github.routing import Call, web

LIFETIME = 60


@dataclass(frozen=True)
class Download:
    content: bytes
    content_type: str
    expires: float


def offer(call: Call, content: bytes, content_type: str) -> Response:
    downloads, key, now = call.github.downloads, secrets.token_hex(), time.time()
    while downloads and downloads[oldest := next(iter(downloads))].expires < now:
        del downloads[oldest]
    downloads[key] = Download(content, content_type, now + LIFETIME)
    return Response(status=302, headers={"Location": f"{call.github.storage_url}/blobs/{key}"})


@web("GET", "/blobs/<key>")
def download(call: Call, key: str) -> Response:
    if "Authorization" in call.request.headers:
        raise Refused(403, "Server failed to authenticate the request.")
    stored = found(call.github.downloads.get(key))
    if stored.expires < time.time():
        raise Refused(403, "The signature of this link has expired.")
    # As on GitHub, the reply names no character set.
    return Response(stored.content, content_type=stored.content_type)
