"""Has a PR or a release read and judged again, because someone asked."""

from gatekeeper.errors import GatekeeperError
from gatekeeper.service import due
from gatekeeper.service.context import Repo
from gatekeeper.service.managers import require_writer
from gatekeeper.service.policies import stored_rules
from gatekeeper.service.waive import open_pull
from gatekeeper.store import branches
from gatekeeper.store.queue import mark_due


def recheck_pull(repo: Repo, number: int, login: str) -> None:
    require_writer(repo, stored_rules(repo.record).policy, login)
    open_pull(repo, number)
    with repo.database.transaction() as conn:
        due.wake_pull(conn, repo.id, number)


def recheck_release(repo: Repo, branch: str, login: str) -> None:
    require_writer(repo, stored_rules(repo.record).policy, login)
    with repo.database.transaction() as conn:
        if all(each.name != branch for each in branches.of_repo(conn, repo.id)):
            raise GatekeeperError("That is not a release branch. Check its name.")
        mark_due(conn, due.release(repo.id, branch))
