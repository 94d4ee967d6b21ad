"""Keeps an ETag good when the token changes, as an installation's does every hour.

GitHub's ETags differ for each token. They have been seen to be a SHA-256 of the Accept and
Authorization headers and the body. GitHub does not promise that, so each one is checked as it
arrives. A wrong guess could only cost a request, since it would match nothing.
"""

import hashlib

from gatekeeper.github.wire import ACCEPT, bearer

# No real ETag holds a space.
_GAP = " "


def portable(etag: str, authorization: str, body: bytes) -> str:
    """With a gap for the part that depends on the token, if that can be worked out."""
    return etag.replace(_hash(authorization, body), _GAP)


def for_token(etag: str, token: str | None, body: bytes) -> str:
    return etag.replace(_GAP, _hash(bearer(token), body)) if _GAP in etag else etag


def _hash(authorization: str, body: bytes) -> str:
    headers = "".join(f"{value}:" for value in (ACCEPT, authorization) if value)
    return hashlib.sha256(headers.encode() + body).hexdigest()
