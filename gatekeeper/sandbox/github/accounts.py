"""People, Apps and installations, and the tokens that speak for them."""

import secrets
import time
from dataclasses import dataclass, field
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from gatekeeper.sandbox.github.errors import Refused

ROLES = ("none", "read", "triage", "write", "maintain", "admin")
DEFAULT_ROLES = {"admin": "admin", "manager": "maintain", "developer": "write", "reader": "read"}
PERMISSIONS = {
    "actions": "write",
    "administration": "read",
    "checks": "write",
    "contents": "write",
    "issues": "write",
    "merge_queues": "read",
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "read",
}
EVENTS = (
    "check_run",
    "check_suite",
    "create",
    "delete",
    "issue_comment",
    "issues",
    "merge_group",
    "pull_request",
    "pull_request_review",
    "push",
    "repository",
    "status",
    "workflow_job",
    "workflow_run",
)


@dataclass(frozen=True)
class User:
    id: int
    login: str
    type: str = "User"

    @property
    def email(self) -> str:
        return f"{self.login.removesuffix('[bot]')}@example.com"


@cache
def _key() -> rsa.RSAPrivateKey:
    # Making a key takes longer than most tests do, so a process makes one.
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@dataclass(eq=False)
class App:
    id: int
    slug: str
    name: str
    bot: User
    permissions: dict[str, str] = field(default_factory=PERMISSIONS.copy)
    events: list[str] = field(default_factory=lambda: list(EVENTS))
    webhook_secret: str = field(default_factory=secrets.token_hex, repr=False)
    client_id: str = field(default_factory=lambda: f"Iv23{secrets.token_hex(8)}")
    client_secret: str = field(default_factory=secrets.token_hex, repr=False)
    # Empty: any address on this machine will do.
    callback_urls: list[str] = field(default_factory=list)
    setup_url: str = ""

    @property
    def private_key(self) -> str:
        pem, layout = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
        return _key().private_bytes(pem, layout, serialization.NoEncryption()).decode()

    def jwt(self) -> str:
        now = int(time.time())
        return jwt.encode({"iss": str(self.id), "iat": now, "exp": now + 540}, _key(), "RS256")

    def verify(self, token: str) -> None:
        try:
            claims = jwt.decode(
                token, _key().public_key(), ["RS256"], options={"require": ["exp", "iat", "iss"]}
            )
        except jwt.InvalidTokenError as error:
            raise Refused(401, f"A JSON web token could not be decoded: {error}") from error
        if str(claims["iss"]) not in (str(self.id), self.client_id):
            raise Refused(401, "'Issuer' claim ('iss') names no App")
        if claims["exp"] > time.time() + 600:
            raise Refused(401, "'Expiration time' claim ('exp') is too far in the future")


@dataclass(eq=False)
class Installation:
    id: int
    account: User
    suspended: bool = False
    deleted: bool = False
    # What it reports while its owner has not accepted the App's newest permissions.
    accepted: dict[str, str] | None = None


@dataclass(frozen=True)
class Caller:
    """Who sent a request. With no field set, nobody signed in."""

    user: User | None = None
    installation: Installation | None = None
    is_app: bool = False
    # An installation or fine-grained token may be narrowed to fewer permissions and repositories.
    permissions: dict[str, str] | None = None
    repository_ids: frozenset[int] | None = None


class Tokens:
    def __init__(self, app: App) -> None:
        self.installation_lifetime = 3600.0
        self._app = app
        self._issued: dict[str, tuple[Caller, float]] = {}

    def issue(self, prefix: str, caller: Caller, lifetime: float = float("inf")) -> str:
        token = f"{prefix}_{secrets.token_hex(24)}"
        self._issued[token] = caller, time.time() + lifetime
        return token

    def revoke(self, prefix: str) -> None:
        """Revoke one token, or all of a kind, such as `ghs_`."""
        self._issued = {t: v for t, v in self._issued.items() if not t.startswith(prefix)}

    def caller(self, token: str | None) -> Caller:
        if token is None:
            return Caller()
        if token.count(".") == 2:
            self._app.verify(token)
            return Caller(is_app=True)
        caller, expiry = self._issued.get(token, (Caller(), 0))
        if expiry <= time.time() or (caller.installation and caller.installation.deleted):
            raise Refused(401, "Bad credentials")
        if caller.installation and caller.installation.suspended:
            raise Refused(403, "This installation has been suspended")
        return caller
