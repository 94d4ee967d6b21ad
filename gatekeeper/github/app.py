"""The GitHub App itself: its installations, its webhook, and its creation from a manifest."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from pydantic import Field, JsonValue
from pydantic_core import to_json

from gatekeeper.errors import Unavailable
from gatekeeper.github import pages
from gatekeeper.github.auth import AppKey, FixedToken, Grant, InstallationToken
from gatekeeper.github.cache import digest
from gatekeeper.github.client import GitHub, Installation
from gatekeeper.github.errors import BadCredentials, Forbidden, NotFound, Uncertain
from gatekeeper.github.models import Model, Text, Time, at
from gatekeeper.github.paths import repository_root, segment
from gatekeeper.github.transport import Transport
from gatekeeper.github.wire import Wire


class AppInfo(Model):
    id: int
    slug: Text = ""
    name: Text = ""
    html_url: Text = ""
    permissions: dict[str, str]
    events: tuple[str, ...] = ()


class NewApp(AppInfo):
    """GitHub shows these secrets only once."""

    client_id: str
    client_secret: str = Field(repr=False)
    webhook_secret: Text = Field("", repr=False)
    pem: str = Field(repr=False)


class HookConfig(Model):
    url: Text = ""
    content_type: Text = ""


class Delivery(Model):
    id: int
    guid: str
    delivered_at: Time
    status: Text = ""
    status_code: int
    event: str
    action: Text = ""

    @property
    def accepted(self) -> bool:
        return 200 <= self.status_code < 300


class _Sent(Model):
    payload: dict[str, JsonValue] | None = at("request.payload", None)


class App:
    """Safe to share between threads. Processes that share `cache_dir` share tokens and replies."""

    def __init__(
        self,
        app_id: int,
        private_key: str,
        api_url: str | None = None,
        cache_dir: Path | None = None,
        rate_factor: float = 1,
    ) -> None:
        self.id = app_id
        self._rate_factor = rate_factor
        self._cache_dir = cache_dir
        self._http = Transport(Wire(api_url), AppKey(app_id, private_key), cache_dir=None)
        self._clients: dict[int, GitHub] = {}

    def get(self) -> AppInfo:
        return self._http.get(AppInfo, "/app")

    def installations(self) -> list[Installation]:
        return list(pages.each(self._http, Installation, "/app/installations"))

    def installation_of(self, full_name: str) -> Installation:
        path = f"{repository_root(full_name)}/installation"
        try:
            return self._http.get(Installation, path)
        except NotFound as error:
            message = f"The GitHub App is not installed on {full_name}. Install it there."
            raise NotFound(message, error.status, error.reason) from None

    def installation(self, installation_id: int) -> GitHub:
        """A client that acts as this installation. Making it sends no request."""
        if client := self._clients.get(installation_id):
            return client
        wire, folder = self._http.wire, self._cache_dir
        identity = digest(wire.api_url, self._http.credentials.identity, str(installation_id))
        mint = partial(self._mint, installation_id)
        token = InstallationToken(identity, mint, folder / "tokens" if folder else None)
        client = GitHub(Transport(wire, token, folder, self._rate_factor))
        return self._clients.setdefault(installation_id, client)

    def hook_config(self) -> HookConfig:
        return self._http.get(HookConfig, "/app/hook/config")

    def deliveries(self, limit: int = 100, failed: bool = False) -> Iterator[Delivery]:
        """Newest first, read as far as the caller goes. An older server ignores `failed`."""
        query = {"status": "failure" if failed else None}
        return islice(pages.each(self._http, Delivery, "/app/hook/deliveries", query), limit)

    def payload_of(self, delivery: Delivery) -> bytes:
        return to_json(self._http.get(_Sent, f"/app/hook/deliveries/{delivery.id}").payload)

    def _mint(self, installation_id: int) -> Grant:
        path = f"/app/installations/{installation_id}/access_tokens"
        try:
            return self._http.write_for(Grant, "POST", path)
        except (NotFound, Forbidden) as error:
            # As they are, these would pass for the answer to the request that wanted the token.
            raise BadCredentials(
                f"The GitHub App's installation {installation_id} is removed or suspended "
                f"({error.reason}). Install the App again, or lift the suspension.",
                error.status,
                error.reason,
            ) from None
        except Uncertain as error:
            # The request that wanted the token has certainly not been sent.
            raise Unavailable(str(error), error.retry_after) from None


def convert_manifest(code: str, api_url: str | None = None) -> NewApp:
    """Finish creating an App, with the code that GitHub sent the browser back with."""
    http = Transport(Wire(api_url), FixedToken(None), cache_dir=None)
    return http.write_for(NewApp, "POST", f"/app-manifests/{segment(code)}/conversions")
