"""One HTTP exchange with GitHub, through github3.py's session. It never repeats a request."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from http.cookiejar import DefaultCookiePolicy
from urllib.parse import urlsplit

import requests
from github3.session import GitHubSession
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ConnectTimeoutError, HTTPError

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.github.errors import Uncertain

DEFAULT_API_URL = "https://api.github.com"
ACCEPT = "application/vnd.github+json"
_CONNECTIONS = 64
_CHUNK = 2**16
# The read timeout alone would let a reply trickle in for ever.
_LONGEST_TRANSFER = 300


class Wire:
    """Safe to share between threads, and between the clients of one GitHub."""

    def __init__(self, api_url: str | None = None, timeout: float = 20) -> None:
        self.api_url = _api_root(api_url or DEFAULT_API_URL)
        self._timeouts = (min(timeout, 5), timeout)
        self._session: requests.Session = GitHubSession()
        # Searching the environment for proxies costs nearly as much as the request itself.
        self._options_for = lru_cache(maxsize=64)(
            lambda origin: self._session.merge_environment_settings(origin, {}, True, None, None)
        )
        self._session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        self._session.headers.update(
            {
                "Accept": ACCEPT,
                "X-GitHub-Api-Version": "2022-11-28",
                "User-Agent": "release-gatekeeper",
                # Or a proxy may answer from the 60 s lifetime that GitHub gives its replies.
                "Cache-Control": "max-age=0",
            }
        )
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(pool_maxsize=_CONNECTIONS))

    def owns(self, url: str) -> bool:
        """Whether credentials may go to this URL."""
        return url.lower().startswith(f"{_origin(self.api_url)}/".lower())

    def send(
        self,
        method: str,
        url: str,
        token: str | None,
        headers: Mapping[str, str] | None = None,
        body: object = None,
    ) -> requests.Response:
        """The reply, with its body still to be read by `chunks`."""

        # Always given, or requests would look for credentials in ~/.netrc.
        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            if token:
                request.headers["Authorization"] = bearer(token)
            return request

        with self._failures(method):
            request = requests.Request(method, url, headers, json=body, auth=sign)
            return self._session.send(
                self._session.prepare_request(request),
                timeout=self._timeouts,
                allow_redirects=False,
                **self._options_for(_origin(url)),
            )

    def chunks(self, response: requests.Response) -> Iterator[bytes]:
        deadline = time.monotonic() + _LONGEST_TRANSFER
        with response, self._failures(response.request.method):
            for chunk in response.iter_content(_CHUNK):
                if time.monotonic() > deadline:
                    raise requests.Timeout
                yield chunk

    @contextmanager
    def _failures(self, method: str | None) -> Iterator[None]:
        try:
            yield
        except (OSError, HTTPError, ValueError) as error:
            # The library's own message may quote a signed URL, so it is left out.
            cause = getattr(error.args[0], "reason", None) if error.args else None
            unsent = isinstance(cause, ConnectTimeoutError)
            if unsent:
                fault = "could not be reached. Check GITHUB_API_URL and the network"
            elif isinstance(error, requests.exceptions.SSLError):
                fault = "failed the TLS check. For a private CA, set REQUESTS_CA_BUNDLE"
            elif isinstance(error, requests.Timeout):
                fault = "did not answer in time. Try again later"
            else:
                fault = "gave a reply that was cut off. Try again later"
            kind = Unavailable if unsent or method == "GET" else Uncertain
            raise kind(f"GitHub at {self.api_url} {fault}.") from None


def bearer(token: str | None) -> str:
    return f"Bearer {token}" if token else ""


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def _api_root(url: str) -> str:
    url = url.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or "@" in parts.netloc or parts.query or parts.fragment:
        raise GatekeeperError(
            "GITHUB_API_URL is not a plain http(s) address. "
            f"Use {DEFAULT_API_URL}, or https://HOST/api/v3 for GitHub Enterprise Server."
        )
    return url
