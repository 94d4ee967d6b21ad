"""What people have said about a PR: reviews, pushes, and stored waivers."""

from collections.abc import Sequence
from dataclasses import replace

from gatekeeper import logs
from gatekeeper.gate.codes import Code
from gatekeeper.gate.commits import Pick
from gatekeeper.gate.facts import Approval
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.waivers import Waiver
from gatekeeper.github.errors import Refused
from gatekeeper.github.pulls import Pull, Review
from gatekeeper.service.context import Repo
from gatekeeper.service.gather.snapshot import Checkout
from gatekeeper.service.managers import is_manager
from gatekeeper.store import waivers

_TAKES_A_SIDE = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")


def manager_approvals(repo: Repo, policy: Policy, pull: Pull) -> tuple[Approval, ...]:
    return tuple(each for each in approvals_of(repo, policy, pull) if each.role_known)


def approvals_of(repo: Repo, policy: Policy, pull: Pull) -> tuple[Approval, ...]:
    """The standing approvals of its head, by managers and by those whose role is hidden."""
    latest: dict[str, Review] = {
        review.author: review
        for review in repo.api.pulls.reviews(pull.number)
        if review.state in _TAKES_A_SIDE
    }
    return tuple(
        Approval(login, review.commit_id, review.submitted_at, role_known=bool(manages))
        for login, review in latest.items()
        if review.state == "APPROVED"
        and review.commit_id == pull.head_sha
        and review.submitted_at
        and (manages := _manages(repo, policy, login)) is not False
    )


def pushed_by_managers(checkout: Checkout, pull: Pull, picks: Sequence[Pick]) -> dict[str, str]:
    """The release-only commits that a manager was the first to push, each with their login.

    A commit's author line is whatever its maker typed, so only GitHub's record of pushes counts.
    """
    own_work = (pick for pick in picks if not pick.merged_from_main)
    commits = [pick.commit.sha for pick in own_work if Code.RELEASE_ONLY in pick.codes]
    if not commits or pull.from_fork:
        return {}
    repo, git = checkout.repo, checkout.history
    pushes = repo.api.branches.activity(pull.head_ref)[::-1]
    managers = {p.login for p in pushes if p.login}
    managers = {login for login in managers if may_tick(repo, checkout.policy, login)}
    found: dict[str, str] = {}
    only_managers = bool(pushes) and pushes[0].kind == "branch_creation"
    for push in pushes:
        only_managers = only_managers and push.login in managers
        if push.login not in managers or not git.has(push.after):
            continue
        # A manager's rebase of someone else's branch carries that person's work.
        adds = push.kind == "push" and git.has(push.before)
        for sha in commits:
            is_new = only_managers or (adds and not git.is_ancestor(sha, push.before))
            if is_new and git.is_ancestor(sha, push.after):
                found.setdefault(sha, push.login)
    return found


def stored_waivers(repo: Repo, branch: str, pull: int | None) -> tuple[Waiver, ...]:
    """With their fingerprints remade by today's rules, so that new rules orphan none."""
    with repo.database.reading() as conn:
        found = waivers.bearing_on(conn, repo.id, branch, pull)
    return tuple(
        replace(waiver, findings=tuple(map(logs.refingerprint, waiver.findings)))
        for waiver in found
    )


def may_tick(repo: Repo, policy: Policy, login: str) -> bool:
    return bool(_manages(repo, policy, login))


def _manages(repo: Repo, policy: Policy, login: str) -> bool | None:
    try:
        return is_manager(repo, policy, login)
    except Refused:
        # GitHub shows roles only to a token with write access, which `check` need not have.
        return policy.names_manager(login) or None
