"""Repositories and PRs, as people type them."""

import re

from gatekeeper.errors import GatekeeperError

_NAME = r"(?:https?://[^/]+/)?(?P<repository>[\w.-]+/[\w.-]+?)"
_REPOSITORY = re.compile(_NAME + r"(?:\.git)?/?", re.ASCII)
_PULL = re.compile(_NAME + r"(?:#|/pulls?/)(?P<number>[0-9]{1,9})(?:[/?#].*)?", re.ASCII)


def parse_repository(typed: str) -> str:
    if found := _REPOSITORY.fullmatch(typed.strip()):
        return found["repository"]
    raise GatekeeperError(f"{typed[:80]!r} is not a repository. Give OWNER/REPO or its URL.")


def parse_pull(typed: str) -> tuple[str, int]:
    if found := _PULL.fullmatch(typed.strip()):
        return found["repository"], int(found["number"])
    raise GatekeeperError(f"{typed[:80]!r} is not a PR. Give OWNER/REPO#NUMBER or its URL.")
