"""A repository's policy: always the default branch's copy, never a PR's."""

from dataclasses import dataclass
from functools import lru_cache

from gatekeeper.gate.policy import POLICY_PATH, InvalidPolicy, Policy
from gatekeeper.gate.policy_file import parse_policy, salvage_policy
from gatekeeper.service.context import Repo
from gatekeeper.store import repositories
from gatekeeper.store.repositories import RepoRecord


@dataclass(frozen=True, slots=True)
class Rules:
    # If the file is invalid, this is what could be salvaged, and `problem` names the line.
    policy: Policy
    problem: str | None = None


def stored_rules(record: RepoRecord) -> Rules:
    """As last read. It makes no request."""
    return _parsed(record.policy_file)


def rules_at(repo: Repo, default_tip: str) -> Rules:
    if repo.record.policy_commit == default_tip:
        return stored_rules(repo.record)
    content = repo.api.file(POLICY_PATH, default_tip)
    with repo.database.transaction() as conn:
        repositories.save_policy(conn, repo.id, default_tip, content)
    return _parsed(content)


@lru_cache(maxsize=256)
def _parsed(content: bytes | None) -> Rules:
    try:
        return Rules(parse_policy(content))
    except InvalidPolicy as error:
        return Rules(salvage_policy(content), str(error))
