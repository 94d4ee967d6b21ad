"""Who may see what. GitHub decides, and its answers are remembered only briefly.

This governs what is shown. For an action, the service asks GitHub again at that moment.
"""

import re
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from cachetools import TTLCache

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.verdict import Item, Verdict
from gatekeeper.gate.waivers import Waiver
from gatekeeper.github.client import GitHub
from gatekeeper.github.errors import BadCredentials, Refused
from gatekeeper.github.parallel import in_parallel
from gatekeeper.github.repos import Role
from gatekeeper.service.context import Repo, Service
from gatekeeper.service.managers import manages
from gatekeeper.service.policies import stored_rules
from gatekeeper.store import repositories
from gatekeeper.store.repositories import RepoRecord

REMEMBERED_SECONDS = 60
MOST_REMEMBERED = 20_000
# With more private repositories than this, one list of the user's takes fewer requests.
MOST_ASKED_APART = 5
_FULL_NAME = re.compile(r"[\w-]{1,100}/(?!\.\.?$)[\w.-]{1,100}", re.ASCII)

T = TypeVar("T")


class NotVisible(GatekeeperError):
    """It does not exist, or the viewer may not know that it does. The two must look alike."""

    def __init__(self) -> None:
        super().__init__("There is nothing here that you can see. Check the address.")


class SignInNeeded(GatekeeperError):
    """Nobody is signed in, or GitHub no longer accepts their token."""


@dataclass(frozen=True, slots=True)
class Viewer:
    # Both are empty for someone who has not signed in.
    login: str = ""
    token: str = field(default="", repr=False)


ANONYMOUS = Viewer()


@dataclass(frozen=True)
class Grant:
    """A repository that the viewer may see, and their standing in it."""

    service: Service
    viewer: Viewer
    record: RepoRecord
    role: Role
    # GitHub did not answer, so the viewer of this public repository counts as a mere reader.
    is_assumed: bool = False

    @property
    def policy(self) -> Policy:
        return stored_rules(self.record).policy

    @property
    def manages(self) -> bool:
        return bool(self.viewer.login) and manages(self.role, self.viewer.login, self.policy)

    @property
    def writes(self) -> bool:
        return self.sees_private or self.manages

    @property
    def sees_private(self) -> bool:
        """Whether findings from a CI that is not public may be shown."""
        return self.role >= Role.WRITE

    def acting(self) -> Repo:
        """The repository as the service's use cases take it."""
        if not self.viewer.login:
            raise SignInNeeded("Sign in with GitHub to do that.")
        repo = self.service.repo(self.record.id)
        if repo is None:
            raise NotVisible
        return repo

    def item(self, item: Item) -> Item:
        """Without what the viewer may not read. Take digests from the whole item."""
        if self.sees_private or not item.private:
            return item
        comparison = item.comparison and replace(item.comparison, findings=())
        return replace(item, findings=(), unexplained=frozenset(), comparison=comparison)

    def verdict(self, verdict: Verdict) -> Verdict:
        return replace(verdict, items=tuple(map(self.item, verdict.items)))

    def waiver(self, waiver: Waiver) -> Waiver:
        return waiver if self.sees_private or not waiver.private else replace(waiver, findings=())


class _Memory(Generic[T]):
    def __init__(self) -> None:
        self._answers: TTLCache[Hashable, T] = TTLCache(MOST_REMEMBERED, REMEMBERED_SECONDS)
        self._lock = threading.Lock()

    def recall(self, key: Hashable, ask: Callable[[], T]) -> T:
        with self._lock:
            try:
                return self._answers[key]
            except KeyError:
                pass
        try:
            answer = ask()
        except BadCredentials as error:
            raise SignInNeeded("GitHub does not accept your token. Sign in again.") from error
        with self._lock:
            self._answers[key] = answer
        return answer


class Access:
    """One for each web process. Safe to share between threads."""

    def __init__(self) -> None:
        self._viewers: _Memory[Viewer] = _Memory()
        self._roles: _Memory[Role | None] = _Memory()
        self._lists: _Memory[frozenset[int]] = _Memory()

    def viewer_of(self, service: Service, token: str) -> Viewer:
        def ask() -> Viewer:
            return Viewer(_github(service, token).user().login, token)

        return self._viewers.recall(token, ask)

    def grant(self, service: Service, viewer: Viewer, full_name: str) -> Grant:
        if not _FULL_NAME.fullmatch(full_name):
            raise NotVisible
        with service.database.reading() as conn:
            record = repositories.named(conn, full_name)
        # GitHub is asked about unknown names too, or an outage or a stopwatch would tell them
        # from private ones.
        role = self._role(service, viewer, full_name, record)
        if record is None or role is Role.NONE:
            raise NotVisible
        return Grant(service, viewer, record, role or Role.READ, is_assumed=role is None)

    def repositories(self, service: Service, viewer: Viewer) -> list[RepoRecord]:
        """All that the viewer may see, by name."""
        with service.database.reading() as conn:
            installed = repositories.installed(conn)
        private = [each for each in installed if each.private]
        seen = self._seen_among(service, viewer, private) if viewer.token and private else ()
        return [each for each in installed if not each.private or each.id in seen]

    def _seen_among(
        self, service: Service, viewer: Viewer, private: list[RepoRecord]
    ) -> frozenset[int]:
        def listed() -> frozenset[int]:
            return frozenset(r.id for r in _github(service, viewer.token).visible_repositories())

        def role_in(record: RepoRecord) -> Role | None:
            return self._role(service, viewer, record.full_name, record)

        # Only a token from signing in through the App can list the App's repositories.
        if len(private) > MOST_ASKED_APART and viewer.token.startswith("ghu_"):
            return self._lists.recall(viewer.token, listed)
        roles = in_parallel(role_in, private)
        return frozenset(each.id for each, role in zip(private, roles, strict=True) if role)

    def _role(
        self, service: Service, viewer: Viewer, name: str, record: RepoRecord | None
    ) -> Role | None:
        """None if GitHub does not answer about a public repository, which can still be shown."""
        is_public = record is not None and not record.private
        by_default = Role.READ if is_public else Role.NONE

        def ask() -> Role | None:
            try:
                found = _github(service, viewer.token).repo(name).get()
            except BadCredentials:
                raise
            except Refused:
                return by_default
            except Unavailable:
                if is_public:
                    return None
                raise
            # The name may have passed to another repository since it was stored.
            return found.role if record and found.id == record.id else by_default

        key = (viewer.token, name.lower(), record and record.id, is_public)
        return self._roles.recall(key, ask) if viewer.token else by_default


def _github(service: Service, token: str) -> GitHub:
    return GitHub.with_token(token, service.settings.github_api_url)
