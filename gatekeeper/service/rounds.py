"""Asks for the next round, and opens it. However often that is tried, one plan makes one PR."""

from typing import TYPE_CHECKING

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.ledger import NextRound, Plan
from gatekeeper.gate.ledger_text import round_body, round_branch, round_title
from gatekeeper.gate.policy import POLICY_PATH, Policy
from gatekeeper.github.errors import Refused, Uncertain
from gatekeeper.github.pulls import Pull
from gatekeeper.service import due
from gatekeeper.service.context import Repo
from gatekeeper.service.ledger import stored_release
from gatekeeper.service.managers import require_manager
from gatekeeper.service.policies import stored_rules
from gatekeeper.service.waive import Outdated
from gatekeeper.store import rounds
from gatekeeper.store.columns import utc_now
from gatekeeper.store.queue import mark_due
from gatekeeper.store.rounds import RoundRecord

if TYPE_CHECKING:
    from gatekeeper.service.gather.snapshot import Checkout


def request_round(repo: Repo, branch: str, digest: str, login: str) -> RoundRecord:
    """Store a click on a preview, for the `round` task to carry out."""
    rules = stored_rules(repo.record)
    require_manager(repo, rules.policy, login)
    require_writable(rules.policy, rules.problem)
    next_round = stored_release(repo, branch).next_round
    with repo.database.transaction() as conn:
        # Marking first locks the task's row, so the second of a double click sees the first.
        mark_due(conn, due.next_round(repo.id, branch))
        last = rounds.latest(conn, repo.id, branch)
        if last and last.status == "pending":
            if last.digest != digest:
                raise Outdated(f"{last.requested_by} is opening a round already. Wait for it.")
            return last
        if last and (last.status, last.digest) == ("opened", digest):
            # If the plan is still shown, either its PR is new or someone has closed it.
            if not (next_round and next_round.plan_with(digest)):
                return last
        else:
            shown_plan(next_round, digest)
        record = RoundRecord(
            repo.id, branch, digest, login, utc_now(), pull=last.pull if last else None
        )
        rounds.save(conn, record)
    return record


def shown_plan(next_round: NextRound | None, digest: str) -> Plan:
    plan = next_round.plan_with(digest) if next_round else None
    if plan is None:
        raise Outdated("The round has changed since you saw it. Look at it again, and then decide.")
    return plan


def require_writable(policy: Policy, policy_problem: str | None) -> None:
    if policy_problem:
        raise GatekeeperError(f"No round is opened while the policy is invalid. {policy_problem}")
    if policy.observing:
        raise GatekeeperError(
            f'Gatekeeper only observes here, so it opens no PR. Set mode = "enforce" in '
            f"{POLICY_PATH}."
        )


def opened_round(repo: Repo, branch: str, digest: str) -> Pull | None:
    """The PR that this plan has already made, unless someone closed it."""
    listed = repo.api.pulls.each("all", base=branch, head=round_branch(branch, digest))
    return next((pull for pull in listed if pull.is_open or pull.merged), None)


def open_round(checkout: "Checkout", plan: Plan, opened_by: str = "") -> Pull:
    """Safe to repeat: the commits come out the same, and GitHub allows a branch one open PR."""
    # The web process uses this module too, and needs no pygit2.
    from gatekeeper.picks import build_round

    repo, branch = checkout.repo, checkout.branch
    require_writable(checkout.policy, checkout.snapshot.policy_problem)
    built = build_round(checkout.history, plan.onto, [pick.commit.sha for pick in plan.picks])
    if built.head is None or any(trial.conflicts for trial in built.trials):
        raise Outdated("The round no longer applies as it was shown. Look at it again.")
    name = round_branch(branch, plan.digest)
    repo.mirror.push_new_branch(repo.record.clone_url, repo.github.token, built.head, name)
    title, body = round_title(branch, plan), round_body(plan, opened_by)
    try:
        return repo.api.pulls.create(title=title, body=body, head=name, base=branch)
    except (Refused, Uncertain):
        if pull := opened_round(repo, branch, plan.digest):
            return pull
        raise
