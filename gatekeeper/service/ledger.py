"""What people do to a release's ledger: request a pick, decline one, and restore it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.commits import Pick
from gatekeeper.gate.ledger import Decline, Entry, Request, Stage, Via, entry_key
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.release import Release
from gatekeeper.gate.release_names import version_of
from gatekeeper.gate.words import listing, shorten
from gatekeeper.github.errors import NotFound
from gatekeeper.github.pulls import Pull
from gatekeeper.service import due
from gatekeeper.service.context import Repo
from gatekeeper.service.managers import require_manager, require_writer
from gatekeeper.service.policies import stored_rules
from gatekeeper.service.waive import Outdated, checked_reason
from gatekeeper.store import audit, branches, releases, requests
from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Connection
from gatekeeper.store.queue import mark_due

if TYPE_CHECKING:
    from gatekeeper.service.gather.snapshot import Checkout

_OUTLOOKS = {
    Stage.CONFLICTS: "It conflicts there: see the release's checklist.",
    Stage.IN_PULL: "It is in #{pull}.",
    Stage.LANDED: "It has landed there.",
    Stage.REVERTED: "It was reverted, so no round picks it. Pick it by hand.",
}


def request_pick(repo: Repo, number: int, branch: str, login: str) -> str:
    """Put a PR into main in a release's ledger. Returns the reply, as plain text."""
    policy = stored_rules(repo.record).policy
    require_writer(repo, policy, login)
    _require_release(repo, policy, branch)
    pull = repo.api.pulls.get(number)
    with repo.database.reading() as conn:
        release = releases.get(conn, repo.id, branch)
    is_source = _picks_from(repo, policy, branch, pull.base_ref, release.sources if release else ())
    if is_source is False:
        raise GatekeeperError(
            f"#{number} goes into {pull.base_ref}, which {branch} does not pick from. "
            f"Ask on the PR that made the change on {repo.record.default_branch}."
        )
    request = Request(number, Via.COMMAND, f"Requested by {login}", utc_now(), pull.title)
    with repo.database.transaction() as conn:
        if declined := requests.declined(conn, repo.id, branch).get(entry_key(number)):
            raise GatekeeperError(
                f"{declined.author} declined #{number} for {branch}: {declined.reason} "
                "A release manager can restore it."
            )
        _wake(conn, repo, branch)
        if is_new := requests.add(conn, repo.id, branch, request):
            subject = f"#{number} {shorten(pull.title, 100)}"
            audit.record(conn, audit.Entry(repo.id, login, "request", subject, branch=branch))
    outlook = _outlook(release, pull)
    if is_source is None:
        outlook = f"That counts only if {branch} was cut from {pull.base_ref}."
    return f"#{number} {'is' if is_new else 'was already'} requested for {branch}. {outlook}"


def decline(repo: Repo, branch: str, key: str, login: str, reason: str) -> None:
    """Keep a change out of this release for good, whatever asks for it."""
    policy = stored_rules(repo.record).policy
    require_manager(repo, policy, login)
    why, entry = Decline(login, checked_reason(reason), utc_now()), _entry(repo, branch, key)
    if not (entry.can_decline or entry.stage is Stage.DECLINED):
        raise Outdated(f"{entry.name} is no longer waiting to be picked, so it can't be declined.")
    with repo.database.transaction() as conn:
        if requests.decline(conn, repo.id, branch, key, why):
            _note(conn, repo, branch, entry, "decline", login, why.reason)


def restore(repo: Repo, branch: str, key: str, login: str, reason: str) -> None:
    require_manager(repo, stored_rules(repo.record).policy, login)
    reason, entry = checked_reason(reason), _entry(repo, branch, key)
    with repo.database.transaction() as conn:
        if requests.restore(conn, repo.id, branch, key):
            _note(conn, repo, branch, entry, "restore", login, reason)


def stored_release(repo: Repo, branch: str) -> Release:
    with repo.database.reading() as conn:
        release = releases.get(conn, repo.id, branch)
    if release is None:
        raise GatekeeperError(
            f"{shorten(branch, 100)} has no checklist: it is new, idle or not a release branch."
        )
    return release


def unrequested_sources(checkout: "Checkout", picks: Sequence[Pick]) -> frozenset[str]:
    """The sources of these picks that nobody asked for, or that a manager declined."""
    sources = {source.sha for pick in picks for source in pick.sources}
    if not (checkout.policy.require_request and sources):
        return frozenset()
    # The web process uses this module too, and needs no pygit2.
    from gatekeeper.service.gather.requests import gather_requests

    git, repo, asked = checkout.history, checkout.repo, gather_requests(checkout)
    with repo.database.reading() as conn:
        declined = requests.declined(conn, repo.id, checkout.branch)
    for request in asked:
        for commit in request.commits if entry_key(request.number) not in declined else ():
            first, *merged = git.parents(commit.sha) or [commit.sha]
            sources -= set(git.commits_between(first, commit.sha)) if merged else {commit.sha}
    return frozenset(sources)


def _picks_from(
    repo: Repo, policy: Policy, branch: str, base: str, found: Sequence[str]
) -> bool | None:
    """None if only git can tell, and has not been asked: the line is new or idle."""
    if base in (policy.sources or [repo.record.default_branch]):
        return base != branch
    if policy.sources or not (policy.gates(base) and () < version_of(base) < version_of(branch)):
        return False
    return base in found if found else None


def _outlook(release: Release | None, pull: Pull) -> str:
    for entry in release.ledger if release else ():
        if entry.number == pull.number and entry.stage in _OUTLOOKS:
            return _OUTLOOKS[entry.stage].format(pull=entry.pull)
    if pull.merged:
        return "It can be picked in the next round."
    if pull.is_open:
        return f"It can be picked once it has landed on {pull.base_ref}."
    return "It is closed, so it is picked only if a commit on main names it."


def _require_release(repo: Repo, policy: Policy, branch: str) -> None:
    if policy.gates(branch):
        try:
            repo.api.branches.get(branch)
        except NotFound:
            pass
        else:
            return
    with repo.database.reading() as conn:
        active = [each.name for each in branches.of_repo(conn, repo.id) if each.active]
    known = listing(sorted(active, key=version_of, reverse=True), 5)
    raise GatekeeperError(
        f"{shorten(branch, 100)} is not a release branch of {repo.record.full_name}."
        + (f" Name one of {known}." if known else "")
    )


def _entry(repo: Repo, branch: str, key: str) -> Entry:
    for entry in stored_release(repo, branch).ledger:
        if entry.key == key:
            return entry
    raise Outdated(f"That change is not in the ledger of {branch}. Look at it again.")


def _note(
    conn: Connection, repo: Repo, branch: str, entry: Entry, action: str, login: str, reason: str
) -> None:
    _wake(conn, repo, branch)
    subject = f"{entry.name} {shorten(entry.title, 100)}"
    audit.record(conn, audit.Entry(repo.id, login, action, subject, reason, branch))


def _wake(conn: Connection, repo: Repo, branch: str) -> None:
    if stored_rules(repo.record).policy.require_request:
        due.wake_branch(conn, repo.id, branch)
    else:
        mark_due(conn, due.release(repo.id, branch))
