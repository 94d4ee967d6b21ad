"""Follows a PR that goes into a feature branch on its way to main."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gatekeeper.gate.commits import Commit
from gatekeeper.github.pulls import Pull
from gatekeeper.picks import History
from gatekeeper.service.gather.snapshot import Checkout


class Passage(NamedTuple):
    # The branch of main that it is bound for. Empty if none is known.
    base: str = ""
    pending: bool = False
    # Its own commits on main.
    commits: tuple[Commit, ...] = ()
    # The PR that landed it in a commit with other changes.
    squashed_into: int | None = None


def is_feature(checkout: Checkout, branch: str) -> bool:
    return bool(branch) and branch not in checkout.mains and not checkout.policy.gates(branch)


def follow(checkout: Checkout, pull: Pull) -> Passage:
    """For a PR into a feature branch."""
    git, own = checkout.history, checkout.landed_by(pull)
    for main in checkout.mains if own else ():
        if git.is_ancestor(own[-1].sha, git.resolve(main)):
            return Passage(main, commits=own)
    if not (pull.is_open or pull.merged) or (own and git.is_ancestor(own[-1].sha, checkout.tip)):
        return Passage()
    last = list(_last_pulls(checkout, pull, {pull.number}))
    into_main = [each for each in last if each.base_ref in checkout.mains]
    merged = (each for each in into_main if each.merged)
    if carrier := min(merged, key=lambda each: each.merged_at or each.created_at, default=None):
        copies = _copies(git, own, checkout.landed_by(carrier))
        return Passage(carrier.base_ref, False, copies, None if copies else carrier.number)
    # What is merged is still to come, unless its branch was given up or went elsewhere.
    if any(each.is_open for each in into_main) or (pull.merged and not last):
        return Passage(checkout.mains[0], pending=True)
    return Passage()


def _last_pulls(checkout: Checkout, pull: Pull, seen: set[int]) -> Iterator[Pull]:
    """The far ends of the chains of PRs that would take this one's change along."""
    for onward in checkout.repo.api.pulls.each("all", head=pull.base_ref):
        is_too_early = onward.closed_at and not (
            pull.merged_at and pull.merged_at <= onward.closed_at
        )
        if onward.number in seen or is_too_early:
            continue
        seen.add(onward.number)
        if is_feature(checkout, onward.base_ref) and (onward.is_open or onward.merged):
            yield from _last_pulls(checkout, onward, seen)
        else:
            yield onward


def _copies(git: History, own: Sequence[Commit], landed: Sequence[Commit]) -> tuple[Commit, ...]:
    """Of what a rebased branch landed, a PR's own commits, if each can be told by its subject."""
    subjects = [each.subject for each in _ordinary(git, own)]
    found = tuple(each for each in _ordinary(git, landed) if each.subject in subjects)
    return found if sorted(each.subject for each in found) == sorted(subjects) else ()


def _ordinary(git: History, landed: Sequence[Commit]) -> list[Commit]:
    """With what a merge brought in its place, oldest first."""
    if not landed:
        return []
    shas = git.commits_between(git.parents(landed[0].sha)[0], landed[-1].sha)
    return [each for each in git.commits(shas[::-1]) if not each.is_merge]
