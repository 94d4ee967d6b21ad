"""What use cases work with: the service as a whole, and one repository within it."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from gatekeeper.errors import GatekeeperError
from gatekeeper.github.app import App
from gatekeeper.github.client import GitHub
from gatekeeper.github.repos import RepoApi, Repository
from gatekeeper.settings import Settings
from gatekeeper.store import repositories
from gatekeeper.store.database import Database
from gatekeeper.store.repositories import RepoRecord

if TYPE_CHECKING:
    from gatekeeper.ci.results import Results
    from gatekeeper.picks import Mirror

_app = lru_cache(maxsize=4)(App)


@dataclass(frozen=True)
class Service:
    settings: Settings
    database: Database
    # Whether its reads may spend the share of GitHub's quota that is kept for urgent work.
    may_use_reserve: bool = False

    @property
    def has_app(self) -> bool:
        return app_of(self.settings) is not None

    @property
    def app(self) -> App:
        app = app_of(self.settings)
        if app is None:
            raise GatekeeperError(
                "No GitHub App is set up. Run `gatekeeper serve` and open the link that it prints, "
                "or set GITHUB_APP_ID and GITHUB_PRIVATE_KEY."
            )
        return app

    def repo(self, repo_id: int) -> "Repo | None":
        """The repository as the App sees it. None if the App is not installed on it."""
        with self.database.reading() as conn:
            record = repositories.get(conn, repo_id)
        if record is None or record.installation_id is None:
            return None
        return Repo(self, record, self.app.installation(record.installation_id))


@dataclass(frozen=True)
class Repo:
    """Make one for each piece of work, since it remembers what it has listed."""

    service: Service
    record: RepoRecord
    github: GitHub
    # Set to see its CI and its branches as they stood at an earlier moment.
    as_of: datetime | None = None

    @property
    def id(self) -> int:
        return self.record.id

    @property
    def database(self) -> Database:
        return self.service.database

    @cached_property
    def api(self) -> RepoApi:
        api = self.github.repo(self.record.full_name)
        return api.urgent() if self.service.may_use_reserve else api

    @cached_property
    def mirror(self) -> "Mirror":
        # The web process needs neither pygit2 nor the log reader, so they load on first use.
        from gatekeeper.picks import Mirror

        return Mirror(mirror_folder(self.service.settings, self.id))

    @cached_property
    def results(self) -> "Results":
        from gatekeeper.ci.outside import outside_providers
        from gatekeeper.ci.results import Results

        outside = outside_providers(os.environ, self.record.full_name)
        return Results(self.api, outside, self.service.settings.github_app_id, self.as_of)


def app_of(settings: Settings) -> App | None:
    if not (settings.github_app_id and settings.github_private_key):
        return None
    key = settings.github_private_key.get_secret_value()
    folder = cache_folder(settings)
    return _app(settings.github_app_id, key, settings.github_api_url, folder, settings.rate_factor)


def record_of(found: Repository, installation_id: int | None) -> RepoRecord:
    return RepoRecord(
        found.id,
        found.full_name,
        found.private,
        found.default_branch,
        found.html_url,
        found.clone_url,
        installation_id,
    )


def host_folder(settings: Settings) -> Path:
    """For what can be wiped at any time. Ids are unique only within one GitHub."""
    host = hashlib.sha256(settings.github_api_url.encode()).hexdigest()[:12]
    cache = settings.ensure_home() / "cache"
    # A home that was there already, such as a mounted volume, may be open to others.
    with suppress(OSError):
        cache.mkdir(mode=0o700)
    return cache / host


def cache_folder(settings: Settings) -> Path:
    return host_folder(settings) / "replies"


def mirror_folder(settings: Settings, repo_id: int) -> Path:
    return host_folder(settings) / "mirrors" / f"{repo_id}.git"
