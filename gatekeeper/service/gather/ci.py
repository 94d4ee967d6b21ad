"""Gathers what CI says about one commit, and the evidence for and against its failures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gatekeeper.gate.commits import Pick
from gatekeeper.gate.executions import Execution, with_workflow_names
from gatekeeper.gate.facts import CiFacts, Expectation, Origin
from gatekeeper.gate.pipeline_items import judged_jobs, judged_pipelines
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.runs import PULL_EVENTS
from gatekeeper.gate.workflows import Workflow
from gatekeeper.github.checks import CHECK_NAME
from gatekeeper.github.parallel import in_parallel
from gatekeeper.service.context import Repo
from gatekeeper.service.gather.baselines import BaselineSearch, FailingPipeline
from gatekeeper.service.gather.evidence import EvidenceReader, record_runs
from gatekeeper.service.gather.known_issues import open_known_issues
from gatekeeper.service.gather.main_history import MainSearch
from gatekeeper.service.gather.neighbours import Neighbours
from gatekeeper.service.gather.retries import gone_on_retry
from gatekeeper.service.gather.snapshot import Checkout
from gatekeeper.service.gather.timeline import fingerprints_of
from gatekeeper.store import history


@dataclass(frozen=True)
class Change:
    """What a commit adds to its branch."""

    # The branch's commit that it starts from.
    fork_point: str
    picks: Sequence[Pick]
    neighbours: Neighbours


def with_evidence(
    ci: CiFacts, checkout: Checkout, now: datetime, change: Change | None = None
) -> CiFacts:
    """`ci` with its failures' logs. A branch's own commit has no `change`, and so no excuses."""
    repo, policy = checkout.repo, checkout.policy
    pull = change.neighbours.number if change else None
    ci = replace(ci, runs=with_workflow_names(ci.runs, ci.workflows))
    reader = EvidenceReader(repo, policy.log_rules)
    wanted = {(each.run.provider, each.job.id) for each in _worth_reading(ci, policy)}
    runs = reader.read(ci.runs, lambda each: (each.run.provider, each.job.id) in wanted)
    record_runs(repo, runs, ci.branch, pull)
    ci = replace(ci, runs=tuple(runs))
    failing = list(_failing_pipelines(ci, policy))
    if not failing:
        return ci
    since = now - timedelta(days=policy.baseline_days)
    if change:
        search = BaselineSearch(
            checkout, reader, change.neighbours, change.fork_point, change.picks, since
        )
        ci = replace(ci, baselines=search.find(failing))
        sources = list(dict.fromkeys(each for pick in change.picks for each in pick.sources))
        ci = replace(ci, on_main=MainSearch(checkout, reader, sources, since).find(failing))
    seen = {mark for each in failing for f in each.failures for mark in fingerprints_of(f)}
    with repo.database.reading() as conn:
        flaky = history.flaky_elsewhere(conn, repo.id, seen, pull, since)
    if change and not repo.record.installation_id:
        flaky = flaky.union(*in_parallel(lambda each: gone_on_retry(reader, each, since), failing))
    return replace(ci, flaky_elsewhere=flaky, known_issues=open_known_issues(repo, policy))


def expected_workflows(
    repo: Repo, ci: CiFacts, events: Sequence[tuple[Workflow, frozenset[str]]]
) -> list[Expectation]:
    """These workflows, each under its events, but for any that was switched off on GitHub."""
    expected = [
        Expectation(Origin.UNREAD_WORKFLOW if w.problem else Origin.WORKFLOW, w.path, w.name, each)
        for w, each in events
    ]
    reported = {run.pipeline for run in ci.runs}
    if all(each.name in reported for each in expected):
        return expected
    disabled = {each.path for each in repo.api.actions.workflows() if not each.active}
    return [each for each in expected if each.name not in disabled]


def required_pipelines(repo: Repo, policy: Policy, branch: str) -> list[Expectation]:
    """What the policy and the branch's rules require."""
    required = [Expectation(Origin.POLICY, pattern, pattern) for pattern in policy.required]
    required += [
        Expectation(Origin.BRANCH_RULE, check.name, check.name, app_id=check.app_id)
        for check in repo.api.branches.required_checks(branch)
        if check.name != CHECK_NAME
    ]
    return list(dict.fromkeys(required))


def _worth_reading(ci: CiFacts, policy: Policy) -> Iterator[Execution]:
    for pipeline in judged_pipelines(ci, policy):
        for job in judged_jobs(pipeline, policy):
            yield job.deciding
            yield from job.failures


def _failing_pipelines(ci: CiFacts, policy: Policy) -> Iterator[FailingPipeline]:
    """The failures that have findings to compare, with those that a rerun got past.

    The runs on a PR's merge come last, so that theirs is the baseline where a push's run fails too.
    """
    judged = judged_pipelines(ci, policy)
    for pipeline in sorted(judged, key=lambda each: each.latest.event in PULL_EVENTS):
        latest = (
            job.failures[-1] if job.deciding.passed and job.failures else job.deciding
            for job in judged_jobs(pipeline, policy)
        )
        if failures := tuple(filter(fingerprints_of, latest)):
            yield FailingPipeline(failures[0].run, pipeline.workflow, failures)
