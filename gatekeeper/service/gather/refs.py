"""Finds the release branch and the commit that a branch, a tag or a sha stands for."""

import re

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.policy import POLICY_PATH
from gatekeeper.gate.release_names import is_of_line, version_of
from gatekeeper.gate.words import listing, shorten
from gatekeeper.service.gather.snapshot import Snapshot

_DIGITS = re.compile(r"[0-9a-f]{7,40}")


def release_branch(snapshot: Snapshot, typed: str) -> str:
    branch = typed.strip().removeprefix("refs/heads/")
    if branch not in snapshot.tips:
        raise GatekeeperError(f"There is no branch {shorten(branch, 80)!r}. {_hint(snapshot)}")
    if not snapshot.gates(branch):
        raise GatekeeperError(f"{branch} is not a release branch. {_hint(snapshot)}")
    return branch


def release_commit(snapshot: Snapshot, typed: str, branch: str | None) -> tuple[str, str | None]:
    """The commit is None for a branch's tip. `branch` chooses among those that hold a commit."""
    repo, ref = snapshot.repo, typed.strip()
    tags = repo.mirror.remote_tags(repo.record.clone_url, repo.github.token)
    tagged = tags.get(ref.removeprefix("refs/tags/"))
    if tagged and snapshot.tips.get(ref, tagged) != tagged:
        raise GatekeeperError(f"{ref} is ambiguous. Write refs/tags/{ref} or refs/heads/{ref}.")
    if ref in snapshot.tips or ref.startswith("refs/heads/"):
        return release_branch(snapshot, ref), None
    if not (tagged or _DIGITS.fullmatch(ref.lower())):
        raise GatekeeperError(
            f"{shorten(ref, 80)!r} is no branch, tag or commit of {repo.record.full_name}. "
            + _hint(snapshot)
        )
    lines = [release_branch(snapshot, branch)] if branch else _lines(snapshot)
    git = repo.mirror.sync(
        repo.record.clone_url,
        repo.github.token,
        branches=lines,
        have=snapshot.tips,
        progress=snapshot.progress,
    )
    sha = git.expand(tagged or ref.lower())
    holders = [line for line in lines if sha and git.is_ancestor(sha, git.tip(line) or "")]
    # A later line holds all that it was cut from, so the commit is the earliest line's.
    holders.sort(
        key=lambda line: (
            not (tagged and is_of_line(version_of(ref), line)),
            git.tip(line) != sha,
            version_of(line),
        )
    )
    if found := next(filter(snapshot.gates, holders), None):
        return found, sha
    where = branch or "any release branch"
    raise GatekeeperError(f"{shorten(ref, 80)} is not on {where}. Push it to its branch first.")


def _lines(snapshot: Snapshot) -> list[str]:
    return sorted(filter(snapshot.policy.gates, snapshot.tips), key=version_of, reverse=True)


def _hint(snapshot: Snapshot) -> str:
    if lines := _lines(snapshot):
        return f"The release branches are {listing(lines, 5)}."
    return f"Name the release branches under `branches` in {POLICY_PATH}."
