"""Requests as one identity: credentials, ETags, rate limits, redirects and retries of reads."""

import copy
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self, TypeVar
from urllib.parse import urlencode, urljoin, urlsplit

import requests
from pydantic_core import from_json, to_json

from gatekeeper.errors import Unavailable
from gatekeeper.github import etags
from gatekeeper.github.auth import Credentials
from gatekeeper.github.cache import ReplyCache, Stored, digest
from gatekeeper.github.errors import Gone, NotFound, Uncertain, refusal
from gatekeeper.github.limits import Limits, retry_after
from gatekeeper.github.models import M, parse
from gatekeeper.github.wire import Wire

T = TypeVar("T")
Query = Mapping[str, str | int | None]

_RETRY_PAUSES = (0.1, 0.5)
_LONGEST_PAUSE = 2
_MAX_HOPS = 5
_MAX_REPLY = 64 * 2**20


class Reply(NamedTuple):
    value: object
    next_url: str
    from_cache: bool


class Transport:
    def __init__(
        self,
        wire: Wire,
        credentials: Credentials,
        cache_dir: Path | None,
        rate_factor: float | None = None,
    ) -> None:
        """With a `rate_factor` it keeps a reserve, and counts towards the secondary limits."""
        self.wire = wire
        self.credentials = credentials
        identity = digest(wire.api_url, credentials.identity)
        self.limits = Limits(cache_dir / "limits" if cache_dir else None, identity, rate_factor)
        self._cache = ReplyCache(cache_dir / "replies", identity) if cache_dir else None
        self._urgent = False

    def urgent(self) -> Self:
        """The same transport, whose reads may spend the reserve too. Writes always may."""
        twin = copy.copy(self)
        twin._urgent = True
        return twin

    def url(self, path: str, query: Query | None = None) -> str:
        given = {name: value for name, value in (query or {}).items() if value is not None}
        return self.wire.api_url + path + (f"?{urlencode(given)}" if given else "")

    def get(self, model: type[M], path: str, query: Query | None = None) -> M:
        return parse(model, self.read(self.url(path, query)).value)

    def read(self, url: str, *, conditional: bool = True) -> Reply:
        return _with_retries(lambda: self._read_once(url, conditional))

    def recall(self, key: str) -> object:
        """What was remembered under this key, which must name all that it depends on, or None."""
        stored = self._cache.get(key) if self._cache else None
        return stored and self._json(stored.body)

    def remember(self, key: str, value: object) -> None:
        if self._cache:
            self._cache.put(key, Stored("", "", to_json(value)))

    def write(self, method: str, path: str, body: object = None) -> object:
        """Send it once. Any error but `Uncertain` means that nothing was changed."""
        response = self._exchange(method, self.url(path), body=body)
        with _after_sending():
            return self._json(self._body(response) or b"null")

    def write_for(self, model: type[M], method: str, path: str, body: object = None) -> M:
        """`write`, for the thing that GitHub answers with."""
        reply = self.write(method, path, body)
        with _after_sending():
            return parse(model, reply)

    def query(self, model: type[M], text: str, variables: Mapping[str, object]) -> M:
        """Ask GraphQL, which Enterprise Server has beside `/api/v3`."""
        url = self.wire.api_url.removesuffix("/v3") + "/graphql"
        response = self._exchange("POST", url, body={"query": text, "variables": variables})
        return parse(model, self._json(self._body(response)))

    def download(self, path: str) -> Iterator[bytes]:
        """Stream a log or an archive. One that is cut off raises instead of ending."""
        url = self.url(path)
        # Retried apart, since asking for the link again would cost quota.
        link = _with_retries(lambda: self._exchange("GET", url, download=True))
        if link.is_redirect:
            self._body(link)
        return self.wire.chunks(_with_retries(lambda: self._open_download(url, link)))

    def _read_once(self, url: str, conditional: bool) -> Reply:
        stored = self._cache.get(url) if self._cache and conditional else None
        response = self._exchange("GET", url, stored)
        body = self._body(response)
        next_url = response.links.get("next", {}).get("url", "")
        if stored and response.status_code == 304:
            return Reply(self._json(stored.body), next_url or stored.next_url, from_cache=True)
        if response.status_code != 200:
            raise self._unexpected("GET", url, response)
        value = self._json(body)
        if self._cache and (etag := response.headers.get("ETag")):
            etag = etags.portable(etag, response.request.headers.get("Authorization", ""), body)
            self._cache.put(url, Stored(etag, next_url, body))
        return Reply(value, next_url, from_cache=False)

    def _open_download(self, url: str, response: requests.Response) -> requests.Response:
        for _ in range(_MAX_HOPS):
            if not response.is_redirect:
                break
            response.close()
            # The link is signed, and its host must not see our token.
            response = self.wire.send("GET", _location(response), token=None)
        if response.status_code == 200:
            return response
        response.close()
        if kind := {404: NotFound, 410: Gone}.get(response.status_code):
            raise kind(
                f"GitHub's storage does not have {urlsplit(url).path}.", response.status_code
            )
        raise self._unexpected("GET", url, response)

    def _exchange(
        self,
        method: str,
        url: str,
        stored: Stored | None = None,
        body: object = None,
        download: bool = False,
    ) -> requests.Response:
        """A reply that is no error, from wherever a renamed repository has moved to."""
        for _ in range(_MAX_HOPS):
            response = self._signed(method, url, stored, body)
            status = response.status_code
            if status >= 500 or status == 408:
                response.close()
                raise self._unexpected(method, url, response)
            if status >= 400:
                reason = self._reason(response)
                self.limits.check(status, response.headers, reason)
                needs = response.headers.get("X-Accepted-GitHub-Permissions")
                raise refusal(status, reason, _name(method, url), f" ({needs})" if needs else "")
            if not response.is_redirect or (download and status == 302):
                return response
            self._body(response)
            url = _location(response)
        raise Unavailable(f"GitHub keeps redirecting {_name(method, url)}. Check GITHUB_API_URL.")

    def _signed(
        self, method: str, url: str, stored: Stored | None, body: object
    ) -> requests.Response:
        if not self.wire.owns(url):
            raise Unavailable(
                f"GitHub at {self.wire.api_url} pointed to another host, which is not followed. "
                "Set GITHUB_API_URL to the address that GitHub knows itself by."
            )
        self.limits.admit(method != "GET", self._urgent)

        def send(token: str | None) -> requests.Response:
            etag = stored and etags.for_token(stored.etag, token, stored.body)
            return self.wire.send(method, url, token, {"If-None-Match": etag} if etag else {}, body)

        response = send(token := self.credentials.token())
        if response.status_code == 401 and self.credentials.renew(token):
            response.close()
            response = send(self.credentials.token())
        self.limits.note(response.headers)
        return response

    def _body(self, response: requests.Response) -> bytes:
        body = bytearray()
        for chunk in self.wire.chunks(response):
            body += chunk
            if len(body) > _MAX_REPLY:
                raise Unavailable(
                    f"GitHub's reply is over {_MAX_REPLY >> 20} MB. Check GITHUB_API_URL."
                )
        return bytes(body)

    def _json(self, body: bytes) -> object:
        try:
            return from_json(body)
        except ValueError:
            raise Unavailable(
                f"The reply from {self.wire.api_url} is cut off or is not JSON. Check that "
                "GITHUB_API_URL is the API's address (https://HOST/api/v3 on Enterprise Server)."
            ) from None

    def _reason(self, response: requests.Response) -> str:
        """GitHub's own explanation of a refusal, as one short line."""
        said: list[object] = []
        with suppress(Unavailable):
            if isinstance(reply := self._json(self._body(response)), dict):
                details = reply.get("errors")
                said = [reply, *(details if isinstance(details, list) else [details])]
        parts = (part.get("message") if isinstance(part, dict) else part for part in said)
        text = ": ".join(str(part) for part in parts if part) or response.reason or "no reason"
        return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)[:300].strip(" .")

    def _unexpected(self, method: str, url: str, response: requests.Response) -> Unavailable:
        kind = Unavailable if method == "GET" else Uncertain
        return kind(
            f"GitHub answered {_name(method, url)} with {response.status_code}. Try again later.",
            retry_after(response.headers),
        )


@contextmanager
def _after_sending() -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        raise Uncertain(str(error)) from None


def _with_retries(read: Callable[[], T]) -> T:
    for pause in _RETRY_PAUSES:
        try:
            return read()
        except Unavailable as error:
            if (error.retry_after or 0) > _LONGEST_PAUSE:
                raise
            time.sleep(max(pause, error.retry_after or 0))
    return read()


def _location(response: requests.Response) -> str:
    return urljoin(response.url, response.headers["Location"])


def _name(method: str, url: str) -> str:
    # A manifest's code is as good as the App's key until it has been used.
    return f"{method} {re.sub(r'(?<=/app-manifests/)[^/]+', 'CODE', urlsplit(url).path)}"
