"""What release managers do: waive, sign off, override, revoke and freeze."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.codes import Code
from gatekeeper.gate.facts import Freeze
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.rows import Row, rows
from gatekeeper.gate.verdict import Item, Reach, Remedy, Verdict, digest
from gatekeeper.gate.waivers import OVERRIDE_KEY, Waiver
from gatekeeper.service import due
from gatekeeper.service.context import Repo
from gatekeeper.service.managers import NotAllowed, require_manager
from gatekeeper.service.policies import stored_rules
from gatekeeper.store import audit, branches, groups, pulls, waivers
from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Connection
from gatekeeper.store.pulls import PullRecord

LONGEST_REASON = 2_000
MOST_DAYS = 365


class Outdated(GatekeeperError):
    """What the person acted on is no longer what stands."""


@dataclass(frozen=True, slots=True)
class Decision:
    """A manager's word on some items."""

    login: str
    reason: str
    # For every PR into the branch. Only findings can be waived that widely.
    whole_release: bool = False
    # How long a waiver holds; the policy says if this does not.
    days: int | None = None


def open_pull(repo: Repo, number: int) -> tuple[PullRecord, Verdict]:
    with repo.database.reading() as conn:
        record, verdict = pulls.get(conn, repo.id, number), pulls.verdict_of(conn, repo.id, number)
    if not (record and verdict and record.status == "open"):
        raise GatekeeperError(f"#{number} is not an open PR into a release branch.")
    return record, verdict


def shown_row(verdict: Verdict, row_id: str, shown: str) -> Row:
    """The open row that a click was on, if it is still just what was shown."""
    for row in rows(verdict.open_items):
        if row.id == row_id and row.digest(verdict.head) == shown:
            return row
    raise Outdated("This item has changed since you saw it. Look at it again, and then decide.")


def shown_obstacles(verdict: Verdict, shown: str) -> None:
    """Refuse an override unless all that stands against the PR is what was shown."""
    if shown != digest(verdict.head, verdict.open_items):
        raise Outdated("This PR has changed since you saw it. Look at it again, and then decide.")


def clear_on_pull(repo: Repo, pull: PullRecord, items: Sequence[Item], decision: Decision) -> None:
    """Waive or sign off items of the PR's verdict."""
    policy = _policy_for(repo, decision, pull)
    _add(repo, _waivers_of(items, pull.base, pull.number, pull.head, decision, policy))


def clear_on_release(
    repo: Repo, branch: str, tip: str, items: Sequence[Item], decision: Decision
) -> None:
    """Waive or sign off items of the release's own checklist."""
    policy = _policy_for(repo, decision, None)
    _add(repo, _waivers_of(items, branch, None, tip, decision, policy))


def override(repo: Repo, pull: PullRecord, head: str, decision: Decision) -> None:
    """Pass one head, whatever blocks it."""
    _policy_for(repo, decision, pull)
    if head != pull.head:
        raise Outdated(f"#{pull.number} has a newer commit. Look at it, and then decide.")
    waiver = Waiver(
        remedy=Remedy.OVERRIDE,
        author=decision.login,
        reason=checked_reason(decision.reason),
        created_at=utc_now(),
        branch=pull.base,
        item_key=OVERRIDE_KEY,
        subject=f"Everything on {head[:10]}",
        code=Code.OVERRIDDEN,
        pull=pull.number,
        head=head,
    )
    _add(repo, [waiver])


def revoke(repo: Repo, waiver_ids: Sequence[int], login: str, reason: str) -> None:
    require_manager(repo, stored_rules(repo.record).policy, login)
    reason = checked_reason(reason)
    with repo.database.transaction() as conn:
        for waiver_id in sorted(waiver_ids):
            waiver = waivers.get(conn, repo.id, waiver_id)
            if waiver is None:
                raise GatekeeperError(f"{repo.record.full_name} has no waiver {waiver_id}.")
            if waivers.revoke(conn, repo.id, waiver_id, login, utc_now()):
                _note(conn, repo.id, replace(waiver, author=login, reason=reason), "revoke")
                _wake(conn, repo.id, waiver.branch, waiver.pull)


def set_frozen(repo: Repo, branch: str, frozen: bool, login: str, reason: str) -> None:
    require_manager(repo, stored_rules(repo.record).policy, login)
    reason = checked_reason(reason)
    with repo.database.transaction() as conn:
        if frozen == (branches.freeze_of(conn, repo.id, branch) is not None):
            return
        branches.set_freeze(conn, repo.id, branch, Freeze(login, reason) if frozen else None)
        action = "freeze" if frozen else "thaw"
        audit.record(conn, audit.Entry(repo.id, login, action, branch, reason, branch))
        due.wake_branch(conn, repo.id, branch)


def checked_reason(reason: str) -> str:
    reason = reason.strip()
    if not any(character.isalnum() for character in reason):
        raise GatekeeperError("Give a reason: it is what the next person will go by.")
    if len(reason) > LONGEST_REASON:
        raise GatekeeperError(f"Shorten the reason to {LONGEST_REASON} characters, or link to it.")
    return reason


def _policy_for(repo: Repo, decision: Decision, pull: PullRecord | None) -> Policy:
    policy = stored_rules(repo.record).policy
    require_manager(repo, policy, decision.login)
    if pull and policy.second_person and pull.author.lower() == decision.login.lower():
        raise NotAllowed("The policy wants a second person: ask another release manager.")
    if decision.days is not None and not 1 <= decision.days <= MOST_DAYS:
        raise GatekeeperError(f"A waiver holds for 1 to {MOST_DAYS} days.")
    return policy


def _waivers_of(
    items: Sequence[Item],
    branch: str,
    pull: int | None,
    head: str,
    decision: Decision,
    policy: Policy,
) -> list[Waiver]:
    now, reason = utc_now(), checked_reason(decision.reason)
    expiry = now + timedelta(days=decision.days or policy.waiver_days)

    def waiver_of(item: Item, remedy: Remedy) -> Waiver:
        is_waiver = remedy is Remedy.WAIVER
        widened = decision.whole_release and is_waiver and item.reach is Reach.PULL
        return Waiver(
            remedy=remedy,
            author=decision.login,
            reason=reason,
            created_at=now,
            branch=branch,
            item_key=item.key,
            subject=item.subject,
            code=item.code,
            pull=None if widened or item.reach is Reach.RELEASE else pull,
            head=head if item.reach is Reach.COMMIT or (pull is None and is_waiver) else None,
            findings=tuple(replace(finding, excerpt="") for finding in item.findings),
            stopped_early=item.stopped_early,
            private=item.private,
            expires_at=expiry if is_waiver else None,
        )

    made = [waiver_of(item, item.remedy) for item in items if item.open and item.remedy]
    if not made:
        raise GatekeeperError("That can't be waived or signed off: follow its next step.")
    return made


def _add(repo: Repo, made: Sequence[Waiver]) -> None:
    with repo.database.transaction() as conn:
        # Waking first locks the task's row, so the second of a double click sees the first.
        for branch, pull in dict.fromkeys((each.branch, each.pull) for each in made):
            _wake(conn, repo.id, branch, pull)
        pull = next((each.pull for each in made if each.pull), None)
        standing = waivers.bearing_on(conn, repo.id, made[0].branch, pull)
        known = {_gist(each) for each in standing if each.holds(made[0].created_at)}
        for waiver in made:
            if _gist(waiver) not in known:
                known.add(_gist(waiver))
                waivers.add(conn, repo.id, waiver)
                _note(conn, repo.id, waiver, waiver.remedy)


def _gist(waiver: Waiver) -> tuple[object, ...]:
    marks = frozenset(finding.fingerprint for finding in waiver.findings)
    return waiver.item_key, waiver.code, waiver.pull, waiver.head, marks, waiver.stopped_early


def _note(conn: Connection, repo_id: int, waiver: Waiver, action: str) -> None:
    subject = f"{waiver.subject} ({waiver.code})"
    entry = audit.Entry(repo_id, waiver.author, action, subject, waiver.reason, waiver.branch)
    audit.record(conn, replace(entry, pull=waiver.pull))


def _wake(conn: Connection, repo_id: int, branch: str, pull: int | None) -> None:
    if pull is None:
        due.wake_branch(conn, repo_id, branch)
        return
    due.wake_pull(conn, repo_id, pull)
    # A group takes the waivers of every PR in it, even those that their own verdicts don't need.
    for queued in groups.of_repo(conn, repo_id):
        if queued.branch == branch:
            due.wake_group(conn, repo_id, queued.head)
