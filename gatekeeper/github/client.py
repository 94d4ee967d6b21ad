"""GitHub as one user or one installation sees it."""

from pathlib import Path

from gatekeeper.github import pages
from gatekeeper.github.auth import FixedToken
from gatekeeper.github.limits import Priority, Quota
from gatekeeper.github.models import MaybeTime, Model, Text, at
from gatekeeper.github.parallel import in_parallel
from gatekeeper.github.repos import RepoApi, Repository
from gatekeeper.github.transport import Transport
from gatekeeper.github.wire import Wire


class User(Model):
    id: int
    login: str
    name: Text = ""


class Installation(Model):
    id: int
    login: Text = at("account.login", "")
    html_url: Text = ""
    permissions: dict[str, str]
    events: tuple[str, ...] = ()
    suspended_at: MaybeTime = None


class GitHub:
    """Safe to share between threads."""

    def __init__(self, http: Transport) -> None:
        self._http = http

    @classmethod
    def with_token(
        cls, token: str | None, api_url: str | None = None, cache_dir: Path | None = None
    ) -> "GitHub":
        """With a personal or OAuth token, or anonymously. Replies are kept under `cache_dir`."""
        return cls(Transport(Wire(api_url), FixedToken(token), cache_dir))

    @property
    def quota(self) -> Quota | None:
        """As of this client's last reply. None before that, or where GitHub sets no limit."""
        return self._http.limits.quota

    def wait_for(self, priority: Priority) -> float:
        """Seconds until such work should begin, as far as this machine's processes know."""
        return self._http.limits.wait_for(priority)

    def token(self, rejected: str | None = None) -> str | None:
        """For git, as the password of `x-access-token`. Not `rejected`, if another can be had."""
        if rejected:
            self._http.credentials.renew(rejected)
        return self._http.credentials.token()

    def repo(self, full_name: str) -> RepoApi:
        return RepoApi(self._http, full_name)

    def installed_repositories(self) -> list[Repository]:
        """For an installation: all that it covers."""
        return pages.counted(self._http, Repository, "/installation/repositories", "repositories")

    def user(self) -> User:
        return self._http.get(User, "/user")

    def visible_repositories(self) -> list[Repository]:
        """For a user who signed in through the App: theirs among the App's repositories."""

        def covered_by(installation: Installation) -> list[Repository]:
            path = f"/user/installations/{installation.id}/repositories"
            return pages.counted(self._http, Repository, path, "repositories")

        found = pages.counted(self._http, Installation, "/user/installations", "installations")
        active = [installation for installation in found if not installation.suspended_at]
        return [repo for repos in in_parallel(covered_by, active) for repo in repos]
