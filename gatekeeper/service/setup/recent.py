"""A repository as the set-up commands look at it: its latest releases, and their PRs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import SecretStr

from gatekeeper.gate.policy import POLICY_PATH
from gatekeeper.gate.release_names import version_of
from gatekeeper.github.parallel import in_parallel
from gatekeeper.github.pulls import Pull
from gatekeeper.github.repos import RepoApi
from gatekeeper.service.context import Repo
from gatekeeper.service.gather.snapshot import Snapshot
from gatekeeper.service.local import local_repo
from gatekeeper.settings import Settings

MOST_BRANCHES = 20
MOST_SCANNED = 1000


@contextmanager
def detached_repo(settings: Settings, full_name: str) -> Iterator[Repo]:
    """Opened without the service's database, which may be down, and which it must not change."""
    with TemporaryDirectory(prefix="gatekeeper-") as folder:
        nowhere = SecretStr(f"sqlite:///{Path(folder) / 'none.db'}")
        with local_repo(settings.model_copy(update={"database_url": nowhere}), full_name) as repo:
            yield repo


def has_policy(snapshot: Snapshot) -> bool:
    return snapshot.repo.api.file(POLICY_PATH, snapshot.tips[snapshot.default_branch]) is not None


def newest_releases(snapshot: Snapshot) -> list[str]:
    """The gated branches with the highest versions, the highest first."""
    named = sorted(filter(snapshot.policy.gates, snapshot.tips), key=version_of, reverse=True)
    return list(islice(filter(snapshot.gates, named), MOST_BRANCHES))


def merged_pulls(api: RepoApi, branches: Sequence[str], limit: int) -> list[Pull]:
    """The last to be merged comes first."""
    found = in_parallel(lambda branch: _merged_into(api, branch, limit), branches)
    return _latest([pull for pulls in found for pull in pulls], limit)


def merged_at(pull: Pull) -> datetime:
    return pull.merged_at or pull.updated_at


def _merged_into(api: RepoApi, branch: str, limit: int) -> list[Pull]:
    found: list[Pull] = []
    for pull in islice(api.pulls.each("closed", branch, sort="updated"), MOST_SCANNED):
        # A merge is an update, so nothing further down the list was merged later.
        if len(found) == limit and pull.updated_at < merged_at(found[-1]):
            break
        if pull.merged:
            found = _latest([*found, pull], limit)
    return found


def _latest(pulls: list[Pull], limit: int) -> list[Pull]:
    return sorted(pulls, key=lambda pull: (merged_at(pull), pull.number), reverse=True)[:limit]
