"""A repository as it stood at an earlier moment, so that hindsight decides nothing."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import islice

from gatekeeper.ci.results import Results
from gatekeeper.gate.facts import Facts, Origin
from gatekeeper.gate.findings import LogRule
from gatekeeper.gate.runs import Evidence, Job, JobKey, Outcome, Run
from gatekeeper.github.pulls import Pull
from gatekeeper.picks import History
from gatekeeper.picks.mirror import Remote
from gatekeeper.service.context import Repo
from gatekeeper.service.gather.known_issues import MOST_KNOWN_ISSUES
from gatekeeper.service.gather.pull import gather_pull
from gatekeeper.service.gather.snapshot import Checkout, Snapshot
from gatekeeper.service.setup.recent import merged_at


def facts_at_merge(snapshot: Snapshot, pull: Pull) -> tuple[Facts, frozenset[JobKey]]:
    """With the jobs of which a log that was wanted, the PR's or its base's, is gone by now."""
    repo, moment = snapshot.repo, merged_at(pull)
    past = _PastRepo(repo.service, repo.record, repo.github, moment)
    then = _PastSnapshot(
        past, snapshot.tips, snapshot.policy, None, snapshot.progress, moment=moment
    )
    facts = gather_pull(then, pull, moment)
    # GitHub keeps no history of a branch's rules, and today's may name checks that came later.
    expected = tuple(each for each in facts.ci.expected if each.origin is not Origin.BRANCH_RULE)
    ci = replace(facts.ci, expected=expected)
    if ci.known_issues:
        listed = repo.api.issues.each(label=snapshot.policy.known_issue_label)
        filed = {i.number for i in islice(listed, MOST_KNOWN_ISSUES) if i.created_at <= moment}
        ci = replace(ci, known_issues=tuple(i for i in ci.known_issues if i.number in filed))
    approvals = tuple(each for each in facts.approvals if each.at <= moment)
    return replace(facts, ci=ci, approvals=approvals), frozenset(past.results.gone)


def run_at(run: Run, moment: datetime) -> Run:
    """Without the attempts and jobs that began later. What ended later still runs."""
    later = _later_attempts(run, moment)
    begun = [job for job in run.jobs if job.attempt not in later]
    jobs = tuple(_job_at(job, moment) for job in begun if (job.started_at or moment) <= moment)
    if jobs == run.jobs and not later:
        return run
    attempt = max((job.attempt for job in jobs), default=1)
    starts = [job.started_at for job in jobs if job.attempt == attempt and job.started_at]
    return replace(
        run,
        jobs=jobs,
        attempt=attempt,
        started_at=min(starts, default=run.created_at) if later else run.started_at,
        outcome=_outcome_of(jobs) if jobs and len(jobs) == len(begun) else Outcome.RUNNING,
    )


def _later_attempts(run: Run, moment: datetime) -> set[int]:
    started = [job for job in run.jobs if job.started_at]
    earlier = {job.attempt for job in started if (job.started_at or moment) <= moment}
    later = {job.attempt for job in started} - earlier
    return later | {run.attempt} if run.started_at > moment else later


def _job_at(job: Job, moment: datetime) -> Job:
    if job.finished_at and job.finished_at > moment:
        return replace(job, outcome=Outcome.RUNNING, finished_at=None, steps=())
    return job


def _outcome_of(jobs: Sequence[Job]) -> Outcome:
    outcomes = {job.name: job.outcome for job in jobs if not job.tolerated}.values()
    if not all(outcome.ended for outcome in outcomes):
        return Outcome.RUNNING
    if any(outcome.failed for outcome in outcomes):
        return Outcome.FAILED
    return Outcome.CANCELLED if Outcome.CANCELLED in outcomes else Outcome.PASSED


@dataclass
class _PastResults(Results):
    present: Results
    moment: datetime
    gone: set[JobKey] = field(default_factory=set)
    _listed: dict[tuple[str, str], Run] = field(default_factory=dict)

    def runs_on(self, sha: str, workflows: Collection[str] | None = None) -> list[Run]:
        return self._then(self.present.runs_on(sha, workflows))

    def branch_runs(self, run: Run, branch: str, since: datetime) -> list[Run]:
        return self._then(self.present.branch_runs(run, branch, since))

    def recent_runs(self, run: Run, since: datetime) -> list[Run]:
        return self._then(self.present.recent_runs(run, since))

    def with_jobs(self, run: Run) -> Run:
        whole = self.present.with_jobs(self._listed[run.provider, run.id])
        return run_at(whole, self.moment)

    def read(self, run: Run, job: Job, rules: Sequence[LogRule] = ()) -> Evidence:
        evidence = self.present.read(run, job, rules)
        if evidence.gone:
            self.gone.add(run.key(job))
        return evidence

    def _then(self, runs: Sequence[Run]) -> list[Run]:
        self._listed.update({(run.provider, run.id): run for run in runs})
        return [run_at(run, self.moment) for run in runs if run.created_at <= self.moment]


@dataclass(frozen=True)
class _PastRepo(Repo):
    moment: datetime

    @cached_property
    def results(self) -> _PastResults:
        return _PastResults(Repo(self.service, self.record, self.github).results, self.moment)


@dataclass(frozen=True, kw_only=True)
class _PastSnapshot(Snapshot):
    moment: datetime

    def checkout(
        self, branch: str, heads: Mapping[int, str] | None = None, commits: Sequence[str] = ()
    ) -> Checkout:
        """Main is wound back, since a later revert or landing was not known at the time."""
        checkout = super().checkout(branch, heads, commits)
        git, repo = checkout.history, self.repo
        tips = {name: self._tip_then(git, git.resolve(name)) for name in git.branches()}
        remote = Remote(repo.mirror, repo.record.clone_url, repo.github.token)
        return replace(checkout, history=History(git.repository, tips, remote, git.cache))

    def _tip_then(self, git: History, tip: str) -> str:
        before = f"--min-age={int(self.moment.timestamp())}"
        return next(iter(git.rev_list("--first-parent", "--max-count=1", before, tip)), tip)
