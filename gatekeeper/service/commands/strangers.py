"""Anyone can comment on a public repository, so what strangers can cost in an hour is limited."""

from dataclasses import dataclass
from datetime import timedelta

from gatekeeper.github.repos import Role
from gatekeeper.service.context import Repo
from gatekeeper.service.managers import manages
from gatekeeper.service.policies import stored_rules
from gatekeeper.store import inbox
from gatekeeper.store.columns import utc_now

ANSWERS_EACH, ANSWERS_IN_ALL = 3, 20
# Asking GitHub who someone is takes a request.
LOOKUPS_EACH, LOOKUPS_IN_ALL = 10, 100


@dataclass(frozen=True, slots=True)
class Allowance:
    """How many commands of strangers were looked at in the last hour."""

    by_author: int
    in_all: int
    # The author is a manager by name, or had write access at an earlier command.
    known: bool

    @property
    def ignores_author(self) -> bool:
        return self.by_author >= LOOKUPS_EACH

    @property
    def must_wait(self) -> bool:
        """A newcomer may be a manager, so a flood only puts their command off."""
        return self.in_all >= LOOKUPS_IN_ALL and not self.known

    @property
    def answers_stranger(self) -> bool:
        return self.by_author < ANSWERS_EACH and self.in_all < ANSWERS_IN_ALL


def allowance(repo: Repo, login: str) -> Allowance:
    with repo.database.reading() as conn:
        authors = inbox.strangers_since(conn, repo.id, utc_now() - timedelta(hours=1))
        known = inbox.was_trusted(conn, repo.id, login)
    named = stored_rules(repo.record).policy.names_manager(login)
    return Allowance(authors.count(login), len(authors), known or named)


def is_trusted(repo: Repo, login: str) -> bool:
    role = repo.api.role(login)
    return role >= Role.WRITE or manages(role, login, stored_rules(repo.record).policy)
