"""The stand-in's root: accounts, repositories, the clock and the server."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Any

from gatekeeper.sandbox.github import views
from gatekeeper.sandbox.github.accounts import (
    DEFAULT_ROLES,
    App,
    Caller,
    Installation,
    Tokens,
    User,
)
from gatekeeper.sandbox.github.git import Files, run_git
from gatekeeper.sandbox.github.quota import Quota
from gatekeeper.sandbox.github.repository import Repository
from gatekeeper.sandbox.github.site import API_PREFIX, Site
from gatekeeper.sandbox.github.web.downloads import Download
from gatekeeper.sandbox.github.webhooks import Webhooks
from gatekeeper.sandbox.server import Server
from gatekeeper.sandbox.traffic import Traffic

README = {"README.md": "A repository in the sandbox.\n"}


class GitHub:
    def __init__(self, directory: Path, port: int = 0) -> None:
        self.directory = directory
        self.started = datetime.now(UTC).replace(microsecond=0)
        self.users: dict[str, User] = {}
        self.apps: dict[str, App] = {}
        self.repos: dict[int, Repository] = {}
        self.installations: dict[str, Installation] = {}
        # Single-use secrets: sign-in codes, refresh tokens and manifest codes.
        self.tickets: dict[str, Any] = {}
        self.downloads: dict[str, Download] = {}
        # Real ids have outgrown 32 bits, and a database must cope with that.
        self._ids = count(5_000_000_001)
        self.shift = timedelta()
        self._lock = threading.RLock()
        self._depth = 0
        for login in (*DEFAULT_ROLES, "visitor"):
            self.add_user(login)
        self.app = self.app_named("gatekeeper")
        self.tokens = Tokens(self.app)
        self.quota = Quota()
        self.webhooks = Webhooks(self.app)
        traffic = Traffic(Site(self), API_PREFIX)
        self.journal, self.faults = traffic.journal, traffic.faults
        self._server = Server(traffic, port)
        self.url = self._server.url
        self.api_url = self.url + API_PREFIX
        # Downloads come from another origin, so that clients drop Authorization on the way.
        self._storage = Server(traffic, threads=8)
        self.storage_url = self._storage.url

    def close(self) -> None:
        self.webhooks.close()
        self._server.close()
        self._storage.close()
        for repo in self.repos.values():
            repo.git.close()

    @contextmanager
    def change(self, *, wait: bool = True) -> Iterator[None]:
        """Make several steps appear as one. Their webhooks go out at the end."""
        is_outermost = False
        try:
            with self._lock:
                is_outermost = self._depth == 0
                self._depth += 1
                try:
                    yield
                finally:
                    self._depth -= 1
                    if is_outermost and not wait:
                        self.webhooks.flush_soon()
        finally:
            # The lock is free by now, so the receiver may call back while we wait for it.
            if is_outermost and wait:
                self.webhooks.flush()

    def next_id(self) -> int:
        return next(self._ids)

    def now(self) -> datetime:
        return datetime.now(UTC).replace(microsecond=0) + self.shift

    def advance(self, **span: float) -> None:
        """Shift the time that events carry, as in `advance(days=-40)`. Tokens keep real time."""
        self.shift += timedelta(**span)
        for repo in self.repos.values():
            repo.last_tick += min(timedelta(**span), timedelta())

    def add_user(self, login: str, kind: str = "User") -> User:
        if login.lower() not in self.users:
            self.users[login.lower()] = User(self.next_id(), login, kind)
        return self.users[login.lower()]

    def app_named(self, slug: str) -> App:
        if slug not in self.apps:
            name = slug.replace("-", " ").title().replace("Github", "GitHub")
            bot = self.add_user(f"{slug}[bot]", "Bot")
            self.apps[slug] = App(1000 + len(self.apps), slug, name, bot)
        return self.apps[slug]

    def token(self, login: str = "manager") -> str:
        return self.tokens.issue("ghp", Caller(self.add_user(login)))

    def fine_grained_token(self, login: str, **permissions: str) -> str:
        caller = Caller(self.add_user(login), permissions={"metadata": "read", **permissions})
        return self.tokens.issue("github_pat", caller)

    def installation_token(self, repo: Repository) -> str:
        if not repo.installation:
            raise ValueError(f"The App is not installed on {repo.full_name}.")
        caller = Caller(self.app.bot, repo.installation)
        return self.tokens.issue("ghs", caller, self.tokens.installation_lifetime)

    def expire_tokens(self) -> None:
        """Expire every installation token before its time."""
        self.tokens.revoke("ghs_")

    def create_repo(
        self,
        full_name: str = "acme/runtime",
        files: Files | None = None,
        *,
        private: bool = False,
        installed: bool = True,
        default_branch: str = "main",
    ) -> Repository:
        with self.change():
            repo = self._add_repo(full_name, private, default_branch)
            repo.commit(default_branch, files or README, "Start the project", by="admin")
            if installed:
                repo.install()
            return repo

    def import_repo(self, full_name: str, path: str | Path, *, private: bool = False) -> Repository:
        """Serve an existing repository's history. The original is only read."""
        default_branch = run_git(Path(path), "symbolic-ref", "--short", "HEAD").stdout.decode()
        with self.change():
            repo = self._add_repo(full_name, private, default_branch.strip())
            repo.git.borrow(Path(path))
            repo.actions.discover(repo.tip(repo.default_branch))
            repo.install()
            return repo

    def find_repo(self, full_name: str) -> Repository | None:
        """The repository that has this name, or else the one that had it."""
        name, repos = full_name.lower(), self.repos.values()
        named = next((repo for repo in repos if repo.full_name.lower() == name), None)
        return named or next((repo for repo in repos if name in repo.former_names), None)

    def installed_repos(self, installation: Installation) -> list[Repository]:
        return [repo for repo in self.repos.values() if repo.installation is installation]

    def announce_installation(self, repo: Repository, installation: Installation) -> None:
        """Tell the App that it has gained or lost this repository."""
        if not self.webhooks.connected:
            return
        is_added = repo.installation is installation
        payload: views.Json = {
            "installation": views.installation(self, installation),
            "sender": views.user(self, self.add_user("admin")),
        }
        listed = [views.repository_name(repo)]
        if self.installed_repos(installation) in ([], [repo]):
            action = "created" if is_added else "deleted"
            self.webhooks.send("installation", payload | {"action": action, "repositories": listed})
            return
        payload |= {
            "action": "added" if is_added else "removed",
            "repository_selection": "selected",
            "repositories_added": listed if is_added else [],
            "repositories_removed": [] if is_added else listed,
            "requester": None,
        }
        self.webhooks.send("installation_repositories", payload)

    def _add_repo(self, full_name: str, private: bool, default_branch: str) -> Repository:
        if (taken := self.find_repo(full_name)) and taken.full_name.lower() == full_name.lower():
            raise ValueError(f"The sandbox already has a repository named {full_name}.")
        repo = Repository(self, full_name, private, default_branch)
        self.repos[repo.id] = repo
        return repo
