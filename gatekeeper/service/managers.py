"""Who counts as a release manager. GitHub is asked each time, so a lost role is lost at once."""

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.policy import POLICY_PATH, Policy
from gatekeeper.github.repos import Role
from gatekeeper.service.context import Repo


class NotAllowed(GatekeeperError):
    """The person lacks the role that the action needs."""


def manages(role: Role, login: str, policy: Policy) -> bool:
    return role >= Role.MAINTAIN or (role >= Role.READ and policy.names_manager(login))


def is_manager(repo: Repo, policy: Policy, login: str) -> bool:
    return bool(login) and manages(repo.api.role(login), login, policy)


def require_manager(repo: Repo, policy: Policy, login: str) -> None:
    if not is_manager(repo, policy, login):
        raise NotAllowed(
            f"Only a release manager can do that, and {login} is not one. Managers have the "
            f"maintain or admin role, or are named in {POLICY_PATH}."
        )


def require_writer(repo: Repo, policy: Policy, login: str) -> None:
    role = repo.api.role(login)
    if role < Role.WRITE and not manages(role, login, policy):
        raise NotAllowed(
            f"That needs write access to {repo.record.full_name}, which {login} lacks."
        )
