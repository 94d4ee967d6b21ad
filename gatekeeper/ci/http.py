"""HTTP to an outside CI site: bounded in time and size, with credentials for that site alone."""

import time
from collections.abc import Hashable, Iterator, Mapping
from contextlib import closing
from functools import lru_cache
from typing import TypeVar, cast
from urllib.parse import urljoin

import requests
import urllib3
from pydantic import BaseModel, ValidationError
from requests.adapters import HTTPAdapter

from gatekeeper.ci.provider import RerunRefused
from gatekeeper.ci.sites import Address, Site
from gatekeeper.errors import Unavailable

MAX_REPLY_BYTES = 64 << 20
MAX_LOG_BYTES = 512 << 20
MAX_REDIRECTS = 4
# These three are multiples of the site's time-out.
REPLY_TIME = 3
LOG_TIME = 12
REST_TIME = 3
MAX_REST_SECONDS = 600

Model = TypeVar("Model", bound=BaseModel)
Query = Mapping[str, str | int]

# A bare adapter is safe across threads, and has no cookies, netrc, redirects or retries.
_transport = HTTPAdapter(pool_maxsize=16)
# When each site that timed out or asked for a pause may be asked again, and why not sooner.
_resting: dict[Site, tuple[float, str]] = {}


class Missing(Unavailable):
    """The site has no such build, log or report, or does not show it to this token."""


class TooLarge(Unavailable):
    """The reply passes a size limit, and will do so again."""


class Client:
    def __init__(self, title: str, site: Site, root: Address, credentials: Mapping[str, str]):
        self.site = site
        self.root = root
        self._who = f"{title} at {root.host}"
        self._credentials = credentials

    def get(self, model: type[Model], address: Address | str, query: Query | None = None) -> Model:
        """A JSON reply. Only a presigned link, given as text, may lead off the site."""
        presigned = isinstance(address, str)
        response = self._follow(str(address), query, "application/json", may_leave=presigned)
        body = b"".join(self._body(response, MAX_REPLY_BYTES, REPLY_TIME))
        try:
            return model.model_validate_json(body.decode("utf-8-sig", "replace"))
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "reply"
            raise Unavailable(
                f"{self._who} sent a reply that cannot be understood ({place}: {fault['type']}). "
                f"Check {self.site.variable('url')}."
            ) from None

    def find(
        self, model: type[Model], address: Address, query: Query | None = None
    ) -> Model | None:
        """As `get`, for what need not exist."""
        try:
            return self.get(model, address, query)
        except Missing:
            return None

    def get_once(
        self, model: type[Model], address: Address, query: Query, version: Hashable
    ) -> Model:
        """As `get`, for a reply that stays the same for as long as `version` does."""
        return cast(Model, _remembered(self, model, address, tuple(query.items()), version))

    def log(self, address: Address, query: Query | None = None) -> Iterator[bytes]:
        """A log's bytes. It may be redirected to storage elsewhere, which gets no credentials."""
        response = self._follow(str(address), query, "text/plain", may_leave=True)
        yield from self._body(response, MAX_LOG_BYTES, LOG_TIME)

    def start_rerun(
        self,
        method: str,
        address: Address,
        query: Query | None = None,
        json: Mapping[str, str | bool] | None = None,
        form: Mapping[str, str] | None = None,
    ) -> None:
        """Send one request, and follow no redirect: that could start the rerun twice."""
        request = requests.Request(method, str(address), params=query, json=json, data=form)
        with closing(self._send(request, "application/json")) as response:
            if 400 <= response.status_code < 500 or response.status_code == 203:
                raise RerunRefused(
                    f"{self._who} refused the rerun (HTTP {response.status_code}). Check that "
                    f"{self.site.variable('token')} may start builds, or rerun it there."
                )
            self._check(response)

    def _follow(
        self, url: str, query: Query | None, accept: str, *, may_leave: bool
    ) -> requests.Response:
        until, cause = _resting.get(self.site, (0.0, ""))
        if (wait := until - time.monotonic()) > 0:
            raise Unavailable(cause, retry_after=wait)
        for _ in range(MAX_REDIRECTS + 1):
            self._check_destination(url, may_leave)
            response = self._send(requests.Request("GET", url, params=query), accept)
            if not response.is_redirect:
                self._check(response)
                return response
            response.close()
            try:
                url, query = urljoin(url, response.headers["Location"]), None
            except ValueError:
                break
        raise Unavailable(f"{self._who} redirects to nowhere. Check {self.site.variable('url')}.")

    def _check_destination(self, url: str, may_leave: bool) -> None:
        address = Address.parse(url)
        if self._is_own(url) or (
            may_leave and address and address.scheme in ("https", self.root.scheme)
        ):
            return
        raise Unavailable(
            f"{self._who} redirected to an address that is not configured, as for a sign-in. "
            f"Check {self.site.variable('url')} and {self.site.variable('token')}."
        )

    def _is_own(self, url: str) -> bool:
        address = Address.parse(url)
        return address is not None and address.below(self.root) is not None

    def _send(self, request: requests.Request, accept: str) -> requests.Response:
        request.headers = {"Accept": accept, "Accept-Encoding": "gzip", "User-Agent": "gatekeeper"}
        try:
            prepared = request.prepare()
            if self._is_own(str(prepared.url)):
                prepared.headers.update(self._credentials)
            # The machine's proxy and certificate settings.
            local = requests.Session().merge_environment_settings(
                prepared.url, {}, True, None, None
            )
            verify, proxies = local["verify"] or True, local["proxies"]
            return _transport.send(prepared, True, self.site.timeout, verify, proxies=proxies)
        except requests.Timeout:
            cause = f"{self._who} did not answer within {self.site.timeout:g} s."
            # One slow log says little about the site, and must not put its results in doubt.
            rest = REST_TIME * self.site.timeout if accept == "application/json" else 0
            raise self._rest(cause, rest) from None
        except requests.exceptions.SSLError:
            raise Unavailable(
                f"{self._who} has a certificate that is not trusted. "
                "Name its authority's file in REQUESTS_CA_BUNDLE."
            ) from None
        except (OSError, ValueError):
            raise Unavailable(f"{self._who} cannot be reached.") from None

    def _check(self, response: requests.Response) -> None:
        status = response.status_code
        is_page = "html" in response.headers.get("Content-Type", "").lower()
        if status in (200, 201, 202) and not is_page:
            return
        response.close()
        token = self.site.variable("token")
        if status in (204, 404, 410):
            raise Missing(f"{self._who} no longer has it, or hides it (HTTP {status}).")
        if status in (401, 403):
            raise Unavailable(f"{self._who} refused the token (HTTP {status}). Check {token}.")
        if status == 429:
            asked = response.headers.get("Retry-After", "")
            rest = min(int(asked), MAX_REST_SECONDS) if asked.isdecimal() else 60
            raise self._rest(f"{self._who} is limiting requests (HTTP 429).", rest)
        if status < 300:
            raise Unavailable(f"{self._who} answered with a sign-in page. Check {token}.")
        raise Unavailable(f"{self._who} answered HTTP {status}.")

    def _rest(self, cause: str, seconds: float) -> Unavailable:
        """Leave the site alone for a while, so that its trouble does not delay every PR in turn."""
        if seconds:
            _resting[self.site] = (time.monotonic() + seconds, cause)
        return Unavailable(cause, retry_after=seconds or None)

    def _body(self, response: requests.Response, limit: int, timeouts: int) -> Iterator[bytes]:
        seconds = timeouts * self.site.timeout
        deadline, size = time.monotonic() + seconds, 0
        with closing(response):
            try:
                # read1 returns whatever has arrived, so a trickle cannot outlast the deadline.
                while chunk := response.raw.read1(1 << 18, decode_content=True):
                    if (size := size + len(chunk)) > limit:
                        raise TooLarge(f"{self._who} sent more than {limit >> 20} MiB.")
                    if time.monotonic() > deadline:
                        raise Unavailable(f"{self._who} took over {seconds:g} s to send a reply.")
                    yield chunk
            except urllib3.exceptions.HTTPError:
                raise Unavailable(f"{self._who} broke off in the middle of a reply.") from None


@lru_cache(maxsize=32)
def _remembered(
    client: Client,
    model: type[BaseModel],
    address: Address,
    query: tuple[tuple[str, str | int], ...],
    version: Hashable,
) -> BaseModel:
    return client.get(model, address, dict(query))


def basic_credentials(site: Site) -> dict[str, str]:
    if not site.token:
        return {}
    pair = f"{site.user}:{site.token.get_secret_value()}"
    return {"Authorization": urllib3.make_headers(basic_auth=pair)["authorization"]}
