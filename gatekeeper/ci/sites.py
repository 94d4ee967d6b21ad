"""The outside CI sites that the operator has configured, and which links lead to them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote, unquote

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator
from urllib3.util import parse_url

from gatekeeper.errors import GatekeeperError

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True, slots=True)
class Address:
    """A URL reduced to its origin and its decoded path segments, which cannot climb out."""

    scheme: str
    host: str
    port: int
    path: tuple[str, ...] = ()

    @classmethod
    def parse(cls, url: str) -> "Address | None":
        try:
            parts = parse_url(url)
        except ValueError:
            return None
        if parts.scheme not in DEFAULT_PORTS or not parts.host or parts.auth:
            return None
        path = tuple(unquote(segment) for segment in (parts.path or "").split("/") if segment)
        if any(step in (".", "..") for segment in path for step in re.split(r"[/\\]", segment)):
            return None
        return cls(parts.scheme, parts.host, parts.port or DEFAULT_PORTS[parts.scheme], path)

    def join(self, *segments: str | int) -> "Address":
        return Address(self.scheme, self.host, self.port, (*self.path, *map(str, segments)))

    def below(self, root: "Address") -> tuple[str, ...] | None:
        """The segments that follow the root's, or None if this address is not under it."""
        depth = len(root.path)
        start = Address(self.scheme, self.host, self.port, self.path[:depth])
        return self.path[depth:] if str(start).lower() == str(root).lower() else None

    def __str__(self) -> str:
        port = "" if self.port == DEFAULT_PORTS[self.scheme] else f":{self.port}"
        path = "".join(f"/{quote(segment, safe='=,')}" for segment in self.path)
        return f"{self.scheme}://{self.host}{port}{path}"


class Site(BaseModel):
    """One organisation or server. Each field but the first two is an environment variable."""

    model_config = ConfigDict(frozen=True)

    prefix: str
    suffix: str
    url: Address
    api_url: Address | None = None
    user: str = ""
    token: SecretStr = SecretStr("")
    public: bool = False
    allow_http: bool = False
    timeout: float = Field(default=10, gt=0, le=120)

    @field_validator("url", "api_url", mode="before")
    @classmethod
    def _parse_url(cls, url: str) -> Address:
        if address := Address.parse(url):
            return address
        raise ValueError("give an http(s) URL with no user name or password in it")

    @field_validator("token", "user", mode="before")
    @classmethod
    def _check_credential(cls, text: str) -> str:
        if not text.isprintable() or not text.isascii():
            raise ValueError("it holds a line break or another unexpected character")
        return text

    def variable(self, setting: str) -> str:
        return f"{self.prefix}_{setting.upper()}{self.suffix}"


SETTINGS = [name for name in Site.model_fields if name not in ("prefix", "suffix")]


def read_sites(environ: Mapping[str, str], prefix: str, default_url: str = "") -> list[Site]:
    """The sites that `PREFIX_URL`, `PREFIX_TOKEN` and so on describe, one for each suffix."""
    pattern = re.compile(rf"{prefix}_({'|'.join(SETTINGS).upper()})(_\w+)?")
    settings: dict[str, dict[str, str]] = {}
    for variable, value in environ.items():
        if (match := pattern.fullmatch(variable)) and value.strip():
            settings.setdefault(match[2] or "", {})[match[1].lower()] = value.strip()
    defaults = {"url": default_url} if default_url else {}
    return [_site(prefix, suffix, defaults | settings[suffix]) for suffix in sorted(settings)]


def _site(prefix: str, suffix: str, settings: dict[str, str]) -> Site:
    try:
        site = Site.model_validate({"prefix": prefix, "suffix": suffix, **settings})
    except ValidationError as error:
        fault = error.errors()[0]
        variable = f"{prefix}_{str(fault['loc'][0]).upper()}{suffix}"
        if fault["type"] == "missing":
            raise GatekeeperError(f"{variable} is not set: give the site's address.") from None
        cause = fault["msg"].removeprefix("Value error, ")
        raise GatekeeperError(f"{variable} is not valid: {cause}.") from None
    api = site.api_url or site.url
    if site.token and api.scheme == "http" and api.host not in LOOPBACK and not site.allow_http:
        raise GatekeeperError(
            f"{site.variable('token')} would travel unencrypted to {api}: "
            f"use https, or set {site.variable('allow_http')}=true."
        )
    return site


def names_repository(remote: str, repository: str) -> bool:
    """Whether a git remote or web address, in any usual spelling, ends in `owner/name`."""
    path = remote.lower().rstrip("/").removesuffix(".git").replace(":", "/")
    return f"/{path}".endswith(f"/{repository.lower()}")
