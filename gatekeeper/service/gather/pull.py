"""Gathers the facts about one PR."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gatekeeper.gate.codes import TICKED_BY_REVIEW
from gatekeeper.gate.commits import PickReport
from gatekeeper.gate.facts import CiFacts, Expectation, Facts, Origin, RerunFacts
from gatekeeper.gate.pipeline_items import judged_pipelines
from gatekeeper.gate.runs import ACTIONS, JobKey, Outcome, Run
from gatekeeper.gate.workflows import (
    Workflow,
    coverage_gaps,
    expected_on_head_branch,
    expected_on_pull,
    filtered_out,
    pull_events,
    removals,
    skips_ci,
)
from gatekeeper.github.parallel import in_parallel
from gatekeeper.github.pulls import Pull
from gatekeeper.service.gather.ci import (
    Change,
    expected_workflows,
    required_pipelines,
    with_evidence,
)
from gatekeeper.service.gather.evidence import record_runs
from gatekeeper.service.gather.neighbours import Neighbours
from gatekeeper.service.gather.people import approvals_of, pushed_by_managers, stored_waivers
from gatekeeper.service.gather.pull_runs import last_retarget, predates, runs_of_pull, with_bases
from gatekeeper.service.gather.snapshot import Checkout, Snapshot
from gatekeeper.service.ledger import unrequested_sources
from gatekeeper.store import branches, history, pulls, reruns

EARLIER_HEADS = 3
# A bot's push starts no workflow, so a run that was started by hand serves too.
_ON_THE_HEAD = frozenset({"push", "workflow_dispatch"})


def gather_pull(snapshot: Snapshot, pull: Pull, now: datetime, may_rerun: bool = False) -> Facts:
    """A merged PR is judged against the base that it had."""
    repo, policy, branch = snapshot.repo, snapshot.policy, pull.base_ref
    with ThreadPoolExecutor() as pool:
        listing = pool.submit(repo.results.runs_on, pull.head_sha)
        listing_events = pool.submit(repo.api.issues.events, pull.number)
        listing_required = pool.submit(required_pipelines, repo, policy, branch)
        checkout = snapshot.checkout(branch, {pull.number: pull.head_sha})
        if pull.merged:
            checkout = replace(checkout, tip=pull.base_sha)
        neighbours = Neighbours(checkout, pull.head_sha, pull.number, now)
        listing_neighbours = pool.submit(lambda: neighbours.pulls)
        report = checkout.audit(pull)
        events = listing_events.result()
        listing_neighbours.result()
    retargeted_at = last_retarget(events)
    rewrites = (each.created_at for each in events if each.is_retarget or each.is_force_push)
    files = _Workflows.of(checkout, pull, report)
    either = [*files.on_main, *files.merged]
    runs, unproved = runs_of_pull(repo, pull, listing.result(), events, either)

    ci = CiFacts(
        head=pull.head_sha,
        branch=branch,
        since=max(filter(None, [head_seen_at(snapshot, pull, now), retargeted_at])),
        runs=runs if report.merge_base == checkout.tip else with_bases(repo, pull, runs),
        workflows={each.path: each for each in either},
        filtered_out=any(filtered_out(w, branch, report.changed_files) for w in files.merged),
        failed_on_earlier_heads=_failed_on_earlier_heads(checkout, pull, report),
    )
    triggered = expected_workflows(repo, ci, _triggered(checkout, pull, report, files))
    outside = (p.latest for p in judged_pipelines(ci, policy) if p.latest.provider != ACTIONS)
    shared = {run.pipeline: run.title for run in outside if run.pipeline in unproved}
    expected = [
        *(replace(w, origin=Origin.SHARED_BRANCH) if w.name in unproved else w for w in triggered),
        *(Expectation(Origin.SHARED_BRANCH, *each) for each in shared.items()),
        *listing_required.result(),
        *_left_behind([run for run in listing.result() if predates(run, retargeted_at)]),
        *neighbours.learned({run.pipeline for run in runs}),
    ]
    change = Change(report.merge_base, report.picks, neighbours)
    ci = with_evidence(replace(ci, expected=tuple(expected)), checkout, now, change)

    reviewable = any(TICKED_BY_REVIEW.intersection(pick.codes) for pick in report.picks)
    with repo.database.reading() as conn:
        freeze = branches.freeze_of(conn, repo.id, branch)
        sent = tuple(reruns.of_pull(conn, repo.id, pull.number, pull.head_sha))
        jobs_today = reruns.automatic_jobs_since(conn, repo.id, now - timedelta(days=1))
    return Facts(
        now=now,
        ci=ci,
        picks=report,
        policy_problem=snapshot.policy_problem,
        skip_marker=skips_ci(checkout.history.message(pull.head_sha)),
        up_to_date=report.merge_base == checkout.tip,
        coverage_gaps=gaps_in_coverage(checkout, files.ever, report.changed_files),
        removals=tuple(removals(files.before, files.merged, branch)),
        approvals=approvals_of(repo, policy, pull) if reviewable else (),
        rewritten_at=max(rewrites, default=None),
        pushed_by_managers=pushed_by_managers(checkout, pull, report.picks),
        unrequested=unrequested_sources(checkout, report.picks),
        freeze=freeze,
        waivers=stored_waivers(repo, branch, pull.number),
        reruns=RerunFacts(may_rerun and not policy.observing, sent, jobs_today),
    )


def gaps_in_coverage(
    checkout: Checkout, on_branch: Sequence[Workflow], changed_files: Sequence[str] = ()
) -> tuple[Workflow, ...]:
    """The workflows that test PRs into main but not into this branch, and are switched on."""
    default_branch = checkout.snapshot.default_branch
    on_main = checkout.default_workflows()
    gaps = coverage_gaps(on_main, on_branch, default_branch, checkout.branch, changed_files)
    if not gaps:
        return ()
    disabled = {each.path for each in checkout.repo.api.actions.workflows() if not each.active}
    return tuple(gap for gap in gaps if gap.path not in disabled)


def head_seen_at(snapshot: Snapshot, pull: Pull, now: datetime) -> datetime:
    """GitHub keeps no time for a push. It was no later than the PR's last update."""
    with snapshot.repo.database.reading() as conn:
        stored = pulls.get(conn, snapshot.repo.id, pull.number)
    if stored and stored.status == "open" and stored.head == pull.head_sha:
        return stored.head_seen_at
    return min(pull.updated_at, now)


@dataclass(frozen=True)
class _Workflows:
    before: list[Workflow]
    # As GitHub runs them: those of the PR's merge into the branch.
    merged: list[Workflow]
    on_main: list[Workflow]

    @property
    def ever(self) -> list[Workflow]:
        """With those that the PR removes, since that has an item of its own."""
        return list({each.path: each for each in [*self.before, *self.merged]}.values())

    @staticmethod
    def of(checkout: Checkout, pull: Pull, report: PickReport) -> "_Workflows":
        return _Workflows(
            checkout.workflows(checkout.tip if report.merged_tree else report.merge_base),
            checkout.workflows(report.merged_tree or pull.head_sha),
            checkout.default_workflows(),
        )


def _triggered(
    checkout: Checkout, pull: Pull, report: PickReport, files: _Workflows
) -> list[tuple[Workflow, frozenset[str]]]:
    """The workflows that should start for this head, each with the events whose runs count."""
    on_pull = expected_on_pull(files.merged, files.on_main, pull.base_ref, report.changed_files)
    found = [(each, pull_events(each)) for each in on_pull]
    found += [(each, frozenset()) for each in files.merged if each.problem]
    if not pull.from_fork:
        on_push = expected_on_head_branch(checkout.workflows(pull.head_sha), pull.head_ref)
        taken = {each.path for each, _ in found}
        found += [(each, _ON_THE_HEAD) for each in on_push if each.path not in taken]
    return found


def _left_behind(discounted: Sequence[Run]) -> list[Expectation]:
    """Retargeting must not make an outside pipeline's failure vanish."""
    unmet = (r for r in discounted if r.provider != ACTIONS and r.outcome is not Outcome.PASSED)
    return list(dict.fromkeys(Expectation(Origin.OLD_BASE, r.pipeline, r.title) for r in unmet))


def _failed_on_earlier_heads(
    checkout: Checkout, pull: Pull, report: PickReport
) -> frozenset[JobKey]:
    repo = checkout.repo
    with repo.database.reading() as conn:
        is_new = pulls.get(conn, repo.id, pull.number) is None
    if is_new:
        # Any of its commits may have been its head before Gatekeeper first saw it.
        earlier = [pick.commit.sha for pick in report.picks if pick.commit.sha != pull.head_sha]
        for runs in in_parallel(repo.results.runs_on, earlier[-EARLIER_HEADS:]):
            record_runs(repo, runs, pull.base_ref, pull.number)
    with repo.database.reading() as conn:
        return history.failed_on_other_heads(conn, repo.id, pull.number, pull.head_sha)
