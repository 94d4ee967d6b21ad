"""The three ways to sign a request: a token, the App's own key, and an installation's token."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Protocol

import jwt
from filelock import FileLock
from pydantic import Field

from gatekeeper.github.cache import digest, write_private
from gatekeeper.github.errors import BadCredentials
from gatekeeper.github.models import Model, Time

# A token that is handed to git has to outlast the start of a slow fetch.
_RENEW_BEFORE = 300
_LOCK_WAIT = 20


class Credentials(Protocol):
    # Differs for all who may see different things. It holds no secret.
    identity: str

    def token(self) -> str | None: ...

    def renew(self, rejected: str | None) -> bool:
        """Give up a token that GitHub rejected, and say whether another can be had."""


class FixedToken:
    """A personal or OAuth token, or none for anonymous reads."""

    def __init__(self, token: str | None) -> None:
        self._token = (token or "").strip()
        if not all("!" <= character <= "~" for character in self._token):
            raise BadCredentials(
                "The GitHub token holds a space or a character that no token has. Copy it again."
            )
        self.identity = digest("token", self._token)

    def token(self) -> str | None:
        return self._token or None

    def renew(self, rejected: str | None) -> bool:
        return False


class AppKey:
    def __init__(self, app_id: int, private_key: str) -> None:
        self.identity = digest("app", str(app_id), private_key)
        self._app_id = app_id
        self._private_key = private_key
        self._signed = ("", 0)

    def token(self) -> str:
        token, expiry = self._signed
        now = int(time.time())
        if now > expiry - 60:
            # Both ends leave a minute for a clock that differs from GitHub's.
            expiry = now + 540
            token = self._sign({"iss": str(self._app_id), "iat": now - 60, "exp": expiry})
            self._signed = (token, expiry)
        return token

    def renew(self, rejected: str | None) -> bool:
        return False

    def _sign(self, claims: dict[str, object]) -> str:
        try:
            return jwt.encode(claims, self._private_key, algorithm="RS256")
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise BadCredentials(
                "The GitHub App's private key is not an unencrypted RSA private key in PEM form. "
                "Use the whole .pem file from the App's settings page."
            ) from None


class Grant(Model):
    token: str = Field(repr=False, pattern=r"^[!-~]+$")
    expires_at: Time


class InstallationToken:
    """Renewed before it expires, and shared through a file because ETags depend on the token."""

    def __init__(self, identity: str, mint: Callable[[], Grant], folder: Path | None) -> None:
        self.identity = identity
        self._mint = mint
        self._file = folder / identity if folder else None
        self._grant: Grant | None = None
        self._rejected: str | None = None
        self._lock = threading.Lock()

    def token(self) -> str:
        with self._lock:
            self._grant = self._usable(self._grant) or self._shared_or_new()
            return self._grant.token

    def renew(self, rejected: str | None) -> bool:
        with self._lock:
            if self._grant and self._grant.token == rejected:
                self._rejected = rejected
        return True

    def _usable(self, grant: Grant | None) -> Grant | None:
        if grant is None or grant.token == self._rejected:
            return None
        return grant if grant.expires_at.timestamp() - time.time() > _RENEW_BEFORE else None

    def _shared_or_new(self) -> Grant:
        if self._file is None:
            return self._mint()
        with ExitStack() as held:
            # Without the lock, the worst that happens is a second token.
            with suppress(OSError):
                held.enter_context(FileLock(f"{self._file}.lock", _LOCK_WAIT, mode=0o600))
            with suppress(OSError, ValueError):
                if grant := self._usable(Grant.model_validate_json(self._file.read_bytes())):
                    return grant
            grant = self._mint()
            write_private(self._file, grant.model_dump_json().encode())
            return grant
