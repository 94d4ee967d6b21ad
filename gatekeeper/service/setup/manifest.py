"""The manifest from which GitHub creates the App, and the taking over of that App."""

import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from gatekeeper.errors import GatekeeperError
from gatekeeper.github.app import NewApp, convert_manifest
from gatekeeper.github.errors import Refused
from gatekeeper.github.webhooks import SUBSCRIPTIONS
from gatekeeper.service.setup.permissions import Feature, permissions_for
from gatekeeper.settings import Settings, save_app_credentials

WEBHOOK_PATH = "/webhooks/github"
# GitHub wants an address before it subscribes to events, even for a webhook that is switched off.
NO_WEBHOOK = "https://example.com/replace-with-gatekeepers-address"
LONGEST_NAME = 34
_ACCOUNT = re.compile(r"(?:https?://[^/]+/(?:orgs/)?|@)?([A-Za-z0-9][\w-]{0,38})/?", re.ASCII)
_ADDRESS = re.compile(r"https?://(\[[\da-f:]+\]|[\w.-]+)(:\d{1,5})?(/[!-~]{0,500})?", re.I | re.A)


@dataclass(frozen=True, slots=True)
class Choices:
    # Empty for the person's own account.
    organization: str
    # Empty to go without webhooks.
    webhook_url: str
    features: Sequence[Feature]


def checked(settings: Settings, typed: Choices) -> Choices:
    """The choices as GitHub needs them."""
    organization, url = typed.organization.strip(), typed.webhook_url.strip()
    account = _ACCOUNT.fullmatch(organization)
    if organization and not account:
        raise GatekeeperError(
            f"Give the organization as in its address: acme for {settings.github_url}/acme."
        )
    if url and not (_ADDRESS.fullmatch(url) and _host(url)):
        raise GatekeeperError("The webhook's address must be a URL that starts with https://.")
    if url and not can_reach(settings, url):
        raise GatekeeperError(
            f"GitHub cannot reach {_host(url)}, and would refuse it. "
            "Give a public address, or leave the field empty."
        )
    if url and not urlsplit(url).path.strip("/"):
        url = url.rstrip("/") + WEBHOOK_PATH
    return Choices(account[1] if account else "", url, typed.features)


def own_webhook_url(settings: Settings) -> str:
    """Empty if GitHub could not deliver to it."""
    url = settings.public_url + WEBHOOK_PATH
    return url if can_reach(settings, url) else ""


def can_reach(settings: Settings, url: str) -> bool:
    """Judged by the address alone. Enterprise Server may well be on the same private network."""
    host, github = _host(url), _host(settings.github_url)
    if _is_loopback(host):
        return _is_loopback(github)
    is_hosted = github == "github.com" or github.endswith(".ghe.com")
    return not (is_hosted and _is_private(host))


def creation_url(settings: Settings, choices: Choices) -> str:
    owner = f"/organizations/{choices.organization}" if choices.organization else ""
    return f"{settings.github_url}{owner}/settings/apps/new"


def manifest(
    settings: Settings, choices: Choices, *, created: str, installed: str, signed_in: str
) -> dict[str, object]:
    """The last three are the paths that GitHub sends people back to."""
    home = settings.public_url
    # A name is unique across GitHub, which lets the person change this one.
    name = f"Gatekeeper for {choices.organization}" if choices.organization else "My Gatekeeper"
    return {
        "name": name[:LONGEST_NAME],
        "description": "Gates cherry-pick PRs into release branches.",
        "url": home,
        "public": False,
        "hook_attributes": {
            "url": choices.webhook_url or NO_WEBHOOK,
            "active": bool(choices.webhook_url),
        },
        "redirect_url": home + created,
        "setup_url": home + installed,
        "callback_urls": [home + signed_in],
        "default_permissions": permissions_for(choices.features),
        "default_events": SUBSCRIPTIONS,
    }


def adopt(settings: Settings, code: str) -> NewApp:
    """Trade the code that GitHub sent the browser back with for the App's secrets."""
    try:
        app = convert_manifest(code, settings.github_api_url)
    except Refused as error:
        # Its own message quotes the code.
        raise GatekeeperError(
            f"GitHub did not hand over the App ({error.status}): its code works once, for an hour. "
            "Delete the App on GitHub, and go back to create it anew."
        ) from None
    save_app_credentials(
        settings,
        app_id=app.id,
        private_key=app.pem,
        webhook_secret=app.webhook_secret or None,
        client_id=app.client_id,
        client_secret=app.client_secret,
    )
    return app


def _host(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").rstrip(".")
    except ValueError:
        return ""


def _ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    ip = _ip(host)
    return ip.is_loopback or ip.is_unspecified if ip else host.rpartition(".")[2] == "localhost"


def _is_private(host: str) -> bool:
    ip = _ip(host)
    return not ip.is_global if ip else "." not in host or host.endswith((".local", ".internal"))
