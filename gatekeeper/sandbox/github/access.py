"""Who is calling, and whether GitHub would let them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from werkzeug import Request

from gatekeeper.sandbox.github.accounts import Caller
from gatekeeper.sandbox.github.errors import Refused

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.repository import Repository

NOT_FOR_APPS = "Resource not accessible by integration"


def token_of(request: Request) -> str | None:
    sent = request.authorization
    if sent is None:
        return None
    if sent.type == "basic":
        return sent.password or sent.username or ""
    return sent.token or ""


def can_see(caller: Caller, repo: Repository) -> bool:
    if caller.installation:
        return not repo.private or is_installed(caller, repo)
    return repo.allows(caller.user, "read")


def is_installed(caller: Caller, repo: Repository) -> bool:
    is_chosen = caller.repository_ids is None or repo.id in caller.repository_ids
    return caller.installation is repo.installation and is_chosen


def grants(permissions: dict[str, str], name: str, is_write: bool) -> bool:
    return permissions.get(name) in (("write",) if is_write else ("read", "write"))


def authorize_account(caller: Caller, needs: str) -> None:
    if needs == "app" and not caller.is_app:
        raise Refused(401, "A JSON web token could not be decoded")
    if needs != "app" and caller.is_app:
        raise Refused(401, "Bad credentials")
    if needs in ("user", "installation") and not caller.user:
        raise Refused(401, "Requires authentication")
    if needs == "user" and caller.installation:
        raise Refused(403, NOT_FOR_APPS)
    if needs == "installation" and not caller.installation:
        raise Refused(403, "You must authenticate with an installation access token.")


def authorize(
    caller: Caller, repo: Repository, needs: str, is_write: bool, role: str | None = None
) -> None:
    if not can_see(caller, repo):
        raise Refused(404, "Not Found")
    is_public = not repo.private and not is_write and role is None
    if is_public:
        return
    if not caller.user:
        raise Refused(401, "Requires authentication")
    if caller.installation:
        held = [repo.github.app.permissions, caller.permissions or repo.github.app.permissions]
        permitted = any(all(grants(p, name, is_write) for p in held) for name in needs.split("|"))
        if not (permitted and is_installed(caller, repo)):
            raise Refused(403, NOT_FOR_APPS)
    elif not repo.allows(caller.user, role := role or ("write" if is_write else "read")):
        raise Refused(403, f"Must have {role} access to the repository.")
    elif is_write and caller.permissions and not grants(caller.permissions, needs, is_write):
        raise Refused(403, "Resource not accessible by personal access token")
