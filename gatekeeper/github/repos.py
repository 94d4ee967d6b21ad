"""One repository: itself, its files and its people, and the way to its other subjects."""

import base64
from enum import IntEnum

from gatekeeper.errors import GatekeeperError
from gatekeeper.github.actions import Actions
from gatekeeper.github.branches import Branches
from gatekeeper.github.checks import Checks
from gatekeeper.github.errors import NotFound
from gatekeeper.github.issues import Issues
from gatekeeper.github.models import Model, Sha, Text, Time, at, parse
from gatekeeper.github.paths import full_sha, repository_root, segment, segments
from gatekeeper.github.pulls import Pulls
from gatekeeper.github.transport import Transport


class Role(IntEnum):
    NONE = 0
    READ = 1
    TRIAGE = 2
    WRITE = 3
    MAINTAIN = 4
    ADMIN = 5


_ROLE_NAMES = {role.name.lower(): role for role in Role} | {"pull": Role.READ, "push": Role.WRITE}


def _highest(granted: dict[str, bool]) -> Role:
    roles = (_ROLE_NAMES.get(name, Role.NONE) for name, held in granted.items() if held)
    return max(roles, default=Role.NONE)


class Repository(Model):
    id: int
    full_name: str
    private: bool
    default_branch: str
    clone_url: str
    html_url: Text = ""
    archived: bool = False
    permissions: dict[str, bool] | None = None

    @property
    def role(self) -> Role:
        """That of the user whose token read this. Whoever can read it is at least a reader."""
        return max(Role.READ, _highest(self.permissions or {}))


class _Collaborator(Model):
    permission: str
    role_name: Text = ""


class _Parent(Model):
    sha: Sha


class CommitOrigin(Model):
    parents: tuple[_Parent, ...]
    committed_at: Time = at("commit.committer.date")


class _Content(Model):
    type: str
    encoding: Text = ""
    content: Text = ""


class RepoApi:
    """Making one sends no request."""

    def __init__(self, http: Transport, full_name: str) -> None:
        self.full_name = full_name
        self._http = http
        self._root = root = repository_root(full_name)
        self.actions = Actions(http, root)
        self.branches = Branches(http, root)
        self.checks = Checks(http, root)
        self.issues = Issues(http, root)
        self.pulls = Pulls(http, root)

    def urgent(self) -> "RepoApi":
        """The same repository, with reads that may spend the reserve: to take a green back."""
        return RepoApi(self._http.urgent(), self.full_name)

    def get(self) -> Repository:
        return self._http.get(Repository, self._root)

    def file(self, path: str, ref: str) -> bytes | None:
        """A file of up to 1 MB at a branch, tag or commit. None if it is not there."""
        url = self._http.url(f"{self._root}/contents/{segments(path)}", {"ref": ref})
        try:
            reply = self._http.read(url).value
        except NotFound as error:
            if error.reason.startswith("No commit found"):
                raise
            return None
        found = None if isinstance(reply, list) else parse(_Content, reply)
        # Past 1 MB GitHub sends empty content, which must not pass for an empty file.
        if found is None or (found.type, found.encoding) != ("file", "base64"):
            raise GatekeeperError(
                f"{path} at {ref} is not a plain file of at most 1 MB. Make it one."
            )
        return base64.b64decode(found.content)

    def commit(self, sha: str) -> CommitOrigin:
        return self._http.get(CommitOrigin, f"{self._root}/commits/{full_sha(sha)}")

    def role(self, login: str) -> Role:
        path = f"{self._root}/collaborators/{segment(login)}/permission"
        try:
            found = self._http.get(_Collaborator, path)
        except NotFound:
            return Role.NONE
        # `permission` shows maintain as write, and `role_name` may be a custom role's.
        return _highest({found.permission: True, found.role_name: True})
