"""Settings, from the environment and from the App credentials that the set-up page saves."""

import json
import os
import re
import secrets
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from gatekeeper.errors import GatekeeperError

DEFAULT_PORT = 8000
APP_FILE = "github-app.json"
SHORTEST_SECRET_KEY = 32
YEAR_SECONDS = 365 * 24 * 3600


def _web_address(value: str) -> str:
    if not re.fullmatch(r"https?://(\[[\da-f:]+\]|[\w.-]+)(:\d{1,5})?(/[^\s?#]*)?", value, re.I):
        raise ValueError("it must be an http:// or https:// address, with no password or query")
    return value.rstrip("/")


def _secret_web_address(value: SecretStr) -> SecretStr:
    _web_address(value.get_secret_value().partition("?")[0])
    return value


def _token(value: SecretStr) -> SecretStr:
    # Otherwise the HTTP library refuses the header, and quotes the token in its error.
    if not re.fullmatch(r"[!-~]+", value.get_secret_value()):
        raise ValueError("it must be one word of plain ASCII; copy it again")
    return value


def _secret_key(value: SecretStr) -> SecretStr:
    if len(value) < SHORTEST_SECRET_KEY:
        raise ValueError(
            f"it needs {SHORTEST_SECRET_KEY} characters or more; try `openssl rand -hex 32`"
        )
    return value


def _pem(value: SecretStr) -> SecretStr:
    text = value.get_secret_value().replace("\\r", "").replace("\\n", "\n")
    found = re.search(r"(-----BEGIN (?:RSA )?PRIVATE KEY-----)([^-]+)(-----END [A-Z ]+-----)", text)
    if not found:
        raise ValueError("it must be the whole text of the .pem file from the App's settings page")
    return SecretStr("\n".join([found[1], *found[2].split(), found[3], ""]))


def _database_url(value: SecretStr) -> SecretStr:
    if not re.match(r"(postgres(ql)?(\+\w+)?://|sqlite:///.)", value.get_secret_value()):
        raise ValueError("it must start with postgresql://, postgres:// or sqlite:///")
    return value


def _redis_url(value: SecretStr) -> SecretStr:
    if not value.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
        raise ValueError("it must start with redis://, rediss:// or unix://")
    return value


WebAddress = Annotated[str, AfterValidator(_web_address)]
Token = Annotated[SecretStr, AfterValidator(_token)]
LogLevel = Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)]
Seconds = Annotated[float, Field(gt=0, le=YEAR_SECONDS)]


def _variable(field: str) -> str:
    """Other services' settings go by their usual names, and our own carry a prefix."""
    is_foreign = field.startswith(("github_", "slack_", "database_", "redis_"))
    return field.upper() if is_foreign else f"GATEKEEPER_{field.upper()}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        alias_generator=_variable,
        case_sensitive=True,
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
        str_strip_whitespace=True,
    )

    home: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] = Field(
        default_factory=lambda: platformdirs.user_data_path("gatekeeper")
    )
    url: WebAddress | None = None
    secret_key: Annotated[SecretStr, AfterValidator(_secret_key)] | None = None
    trusted_proxies: int = Field(default=0, ge=0, le=10)
    workers: int = Field(default=4, ge=1, le=64)
    metrics_token: Token | None = None
    log_level: LogLevel = "info"
    sweep_seconds: Seconds = 600
    batch_seconds: float = Field(default=300, ge=0, le=YEAR_SECONDS)
    rate_factor: float = Field(default=1, ge=0.1, le=1e6)
    lease_seconds: Seconds = 60
    job_timeout_seconds: Seconds = 1800
    shutdown_seconds: Seconds = 20
    retention_days: int = Field(default=90, ge=1, le=36500)

    github_api_url: WebAddress = "https://api.github.com"
    github_url: WebAddress = "https://github.com"
    github_token: Token | None = None
    github_app_id: int | None = Field(default=None, gt=0)
    github_private_key: Annotated[SecretStr, AfterValidator(_pem)] | None = None
    github_private_key_file: Path | None = None
    github_webhook_secret: SecretStr | None = None
    github_client_id: str | None = None
    github_client_secret: Token | None = None

    slack_bot_token: Token | None = None
    slack_webhook_url: Annotated[SecretStr, AfterValidator(_secret_web_address)] | None = None
    slack_signing_secret: SecretStr | None = None
    slack_api_url: WebAddress = "https://slack.com/api"

    database_url: Annotated[SecretStr, AfterValidator(_database_url)] | None = None
    redis_url: Annotated[SecretStr, AfterValidator(_redis_url)] | None = None

    # The fields that came from the saved App, which a newer one may replace.
    saved_fields: frozenset[str] = Field(default=frozenset(), repr=False)

    def __init__(self, **fields: object) -> None:
        # Pydantic's own `populate_by_name` would read `home` and `url` from the environment too.
        super().__init__(**{_variable(name): value for name, value in fields.items()})  # type: ignore[arg-type]

    @model_validator(mode="before")
    @classmethod
    def _derive(cls, given: dict[str, object]) -> dict[str, object]:
        if api_url := given.get("GITHUB_API_URL"):
            given.setdefault("GITHUB_URL", _site_of(str(api_url).strip()))
        if key_file := given.get("GITHUB_PRIVATE_KEY_FILE"):
            if given.get("GITHUB_PRIVATE_KEY"):
                raise ValueError("Set GITHUB_PRIVATE_KEY or GITHUB_PRIVATE_KEY_FILE, not both")
            given["GITHUB_PRIVATE_KEY"] = _read_key(Path(str(key_file)))
        return given

    @property
    def public_url(self) -> str:
        return self.url or f"http://127.0.0.1:{DEFAULT_PORT}"

    @property
    def database_address(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.ensure_home() / 'gatekeeper.db'}"

    @property
    def sqlite_file(self) -> Path | None:
        address = self.database_address
        return Path(address.partition(":///")[2]) if address.startswith("sqlite") else None

    def ensure_home(self) -> Path:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise GatekeeperError(
                f"Cannot create {self.home}: {error.strerror}. "
                "Set GATEKEEPER_HOME to a folder that you can write to."
            ) from error
        return self.home

    def session_key(self) -> str:
        """The key that signs cookies, which all web processes must share."""
        if self.secret_key:
            return self.secret_key.get_secret_value()
        if self.database_url:
            raise GatekeeperError(
                "GATEKEEPER_SECRET_KEY must be set when DATABASE_URL is, so that every machine "
                "signs cookies alike. Make one with `openssl rand -hex 32`."
            )
        from filelock import FileLock  # Slow to import, and most commands never get here.

        path = self.ensure_home() / "secret-key"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists() or path.stat().st_size < SHORTEST_SECRET_KEY:
                _write_private(path, secrets.token_hex(32))
            return path.read_text().strip()

    def current(self) -> "Settings":
        """These settings, completed by the App credentials that are saved in home right now."""
        app = self.github_app_id, self.github_private_key, self.github_webhook_secret
        if all((*app, self.github_client_id, self.github_client_secret)) and not self.saved_fields:
            return self
        path = self.home / APP_FILE
        try:
            return _with_saved_app(self, path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return self
        except (OSError, ValueError, TypeError) as error:
            raise GatekeeperError(
                f"Cannot read the App credentials in {path}. Mend or delete that file."
            ) from error


def load_settings() -> Settings:
    try:
        return Settings().current()
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        message = f"{problem['loc'][0]} is invalid: {reason}" if problem["loc"] else reason
        raise GatekeeperError(f"{message}.") from None


def save_app_credentials(
    settings: Settings,
    *,
    app_id: int,
    private_key: str,
    webhook_secret: str | None,
    client_id: str,
    client_secret: str,
) -> None:
    """Keep a new App's credentials, where running processes find them by `Settings.current`."""
    saved = {
        "github_app_id": app_id,
        "github_private_key": private_key,
        "github_webhook_secret": webhook_secret,
        "github_client_id": client_id,
        "github_client_secret": client_secret,
    }
    _write_private(settings.ensure_home() / APP_FILE, json.dumps(saved, indent=2))


@lru_cache(maxsize=8)
def _with_saved_app(settings: Settings, content: bytes) -> Settings:
    saved = dict(json.loads(content))
    given = settings.model_dump() | dict.fromkeys(
        [*settings.saved_fields, "github_private_key_file"]
    )
    if given["github_app_id"] not in (None, saved.get("github_app_id")):
        return settings  # One App's id is of no use with another's secrets.
    saved = {name: value for name, value in saved.items() if given.get(name) is None}
    return Settings(**given | saved | {"saved_fields": frozenset(saved)})


def _site_of(api_url: str) -> str:
    """api.github.com and api.NAME.ghe.com drop the `api.`; Enterprise Server drops `/api/v3`."""
    site = api_url.rstrip("/")
    if site.endswith("/api/v3"):
        return site.removesuffix("/api/v3")
    return site.replace("://api.", "://", 1)


def _read_key(path: Path) -> str:
    try:
        return path.expanduser().read_text(errors="replace")
    except OSError as error:
        # The value is not quoted, as it may be the key itself.
        raise ValueError(
            f"GITHUB_PRIVATE_KEY_FILE cannot be read: {error.strerror}. "
            "Give the path of the App's .pem file"
        ) from None


def _write_private(path: Path, text: str) -> None:
    """Write a file that only its owner can read, and that nobody sees half written."""
    try:
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
            draft.write(text)
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(path)
    except OSError as error:
        raise GatekeeperError(
            f"Cannot write {path}: {error.strerror}. Check GATEKEEPER_HOME."
        ) from error
