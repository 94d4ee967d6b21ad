"""Finds out whether a rerun that got no clear answer has begun, and sends it again if not."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from gatekeeper.gate.executions import run_ref
from gatekeeper.gate.facts import RerunRecord
from gatekeeper.gate.runs import Run
from gatekeeper.gate.verdict import Verdict
from gatekeeper.service import doubts
from gatekeeper.service.context import Repo, Service
from gatekeeper.service.policies import stored_rules
from gatekeeper.service.rerun import Place, send_again
from gatekeeper.store import branches, pulls, releases, reruns
from gatekeeper.store.columns import utc_now
from gatekeeper.store.leases import Lease


def run(service: Service, lease: Lease) -> datetime | None:
    repo = service.repo(lease.task.repo_id)
    if repo is None or not (claim := _claim_in_doubt(repo, lease.task.key)):
        return None
    if later := doubts.too_early_until(lease):
        return later
    number, record = claim
    runs = repo.results.runs_on(record.head)
    asked = next((each for each in runs if run_ref(each) == record.run), None)
    if any(each.problem for each in runs if each.provider == record.run.provider):
        return utc_now() + doubts.AFTER_ERROR
    if asked is None or not _shows_no_rerun(asked, runs):
        return None
    place = _place_in_need(repo, number, record)
    if place is None:
        # An outage or a waiver may hide the need for now, so it is asked again while there is time.
        return utc_now() + doubts.AFTER_SILENCE
    send_again(repo, place, asked, record, lease)
    return None


def _claim_in_doubt(repo: Repo, key: str) -> tuple[int, RerunRecord] | None:
    """With its PR. None once the verdict has given up waiting for it, which ends the tries."""
    head, _, rest = key.partition(" ")
    run_id, attempt, sent_at = rest.rsplit(" ", 2)
    with repo.database.reading() as conn:
        claim = reruns.find(conn, repo.id, head, run_id, int(attempt))
    if claim is None:
        return None
    record = claim[1]
    patience = timedelta(minutes=stored_rules(repo.record).policy.start_deadline_minutes)
    is_this_one = utc_now() - patience < record.requested_at <= datetime.fromisoformat(sent_at)
    return claim if is_this_one and not record.refusal else None


def _place_in_need(repo: Repo, number: int, record: RerunRecord) -> Place | None:
    """A rerun of what has been waived since would take the green away."""
    if stored_rules(repo.record).policy.observing:
        return None
    if number == reruns.NO_PULL:
        with repo.database.reading() as conn:
            tips = {each.name: each.tip for each in branches.of_repo(conn, repo.id)}
            stored = filter(None, [releases.get(conn, repo.id, name) for name in tips])
        # The run need not be on the tip: it may be that of the PR which made it.
        current = (each for each in stored if each.verdict.head == tips[each.branch])
        needy = (each.branch for each in current if _waits_for(each.verdict, record))
        return next((Place(branch, None, record.head) for branch in needy), None)
    pull = repo.api.pulls.get(number)
    with repo.database.reading() as conn:
        verdict = pulls.verdict_of(conn, repo.id, number)
    is_needed = pull.is_open and pull.head_sha == record.head and _waits_for(verdict, record)
    return Place(pull.base_ref, number, record.head) if is_needed else None


def _waits_for(verdict: Verdict | None, record: RerunRecord) -> bool:
    return verdict is not None and any(item.run == record.run for item in verdict.open_items)


def _shows_no_rerun(asked: Run, runs: Sequence[Run]) -> bool:
    """Most reruns are a further attempt. A rebuild is a later run, which shows once queued."""
    alike = (
        run for run in runs if (run.provider, run.pipeline) == (asked.provider, asked.pipeline)
    )
    is_followed = any(run.created_at > asked.created_at for run in alike)
    return asked.outcome.ended and not is_followed
