"""Records the results on main or a release branch, a few at a time and the newest first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from gatekeeper.gate.executions import Execution, run_order
from gatekeeper.gate.pipeline_items import run_names
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.runs import Outcome, Run
from gatekeeper.github.branches import Activity
from gatekeeper.github.limits import Priority
from gatekeeper.service import due
from gatekeeper.service.context import Repo, Service
from gatekeeper.service.gather.evidence import EvidenceReader, record_runs
from gatekeeper.service.policies import stored_rules
from gatekeeper.store import history
from gatekeeper.store.columns import utc_now
from gatekeeper.store.history import Read
from gatekeeper.store.leases import Lease
from gatekeeper.store.queue import mark_due

# How far back it looks for outside pipelines, which can only be listed commit by commit.
MOST_PUSHES = 20
RUNS_A_TURN = 20
COMMITS_A_TURN = 3
LOGS_A_TURN = 20
# A run with more failed jobs is broken outright, and further logs would only say the same.
LOGS_A_RUN = 20
PAUSE = timedelta(minutes=1)
# How long after a push an outside pipeline may still start, and anything be rerun or retried.
MAY_START_FOR = timedelta(hours=1)
MAY_CHANGE_FOR = timedelta(days=1)


def run(service: Service, lease: Lease) -> datetime | None:
    repo = service.repo(lease.task.repo_id)
    if repo is None:
        return None
    policy = stored_rules(repo.record).policy
    # What retention has removed must not be read in again.
    since = utc_now() - timedelta(days=min(policy.baseline_days, service.settings.retention_days))
    turn = _Turn(repo, lease, policy, since)
    try:
        more = any([turn.read_workflow_runs(), turn.read_outside_runs()])
    finally:
        # Trouble in reading results must not keep the known issues from being read.
        with service.database.transaction() as conn:
            mark_due(conn, due.known_issues(repo.id), routine=True)
    if more:
        with service.database.transaction() as conn:
            mark_due(conn, lease.task, utc_now() + PAUSE, routine=True)
    return None


@dataclass
class _Turn:
    repo: Repo
    lease: Lease
    policy: Policy
    since: datetime
    logs_read: int = 0

    @property
    def branch(self) -> str:
        return self.lease.task.key

    def read_workflow_runs(self) -> bool:
        listed = self.repo.results.workflow_runs(self.branch, self.since)
        ended = (each for each in listed if each.outcome.ended and self._counts(each))
        readers = {f"run {r.id}.{r.attempt}": partial(self._read_run, r, listed) for r in ended}
        return self._work_through(readers, RUNS_A_TURN)

    def read_outside_runs(self) -> bool:
        readers = {f"commit {p.after}": partial(self._read_commit, p) for p in self._pushes()}
        return self._work_through(readers, COMMITS_A_TURN)

    def _work_through(self, readers: Mapping[str, Callable[[], bool]], most: int) -> bool:
        """Each reader says if it is done for good. Returns whether some were never called."""
        with self.repo.database.reading() as conn:
            reads = history.reads(conn, self.repo.id, readers.keys())
        new = [key for key in readers if key not in reads]
        # The newest is the likeliest to have news, and the others take turns.
        newest, incomplete = (
            next(iter(readers), None),
            (r for r in reads.values() if not r.complete),
        )
        again = sorted(incomplete, key=lambda read: (read.key != newest, read.at))
        self.logs_read, called = 0, 0
        for key in [*new, *(each.key for each in again)][:most]:
            if self.logs_read >= LOGS_A_TURN or self.repo.github.wait_for(Priority.BACKGROUND):
                break
            complete = readers[key]()
            called += 1
            with self.repo.database.transaction() as conn:
                self.lease.hold(conn)
                history.save_read(conn, self.repo.id, Read(key, utc_now(), complete))
        return called < len(new)

    def _read_run(self, run: Run, listed: Sequence[Run]) -> bool:
        runs = [self.repo.results.with_jobs(each) for each in _with_predecessor(run, listed)]
        return self._record(runs) or utc_now() - run.started_at > MAY_CHANGE_FOR

    def _read_commit(self, push: Activity) -> bool:
        runs = [
            each
            for each in self.repo.results.runs_on(push.after, lambda _: False)
            if self._counts(each) and not each.pulls and each.branch in ("", self.branch)
        ]
        # Anything but a pass may yet end or be rerun, and nothing lists that by branch.
        settled = self._record(runs) and all(each.outcome is Outcome.PASSED for each in runs)
        return utc_now() - push.timestamp > (MAY_START_FOR if settled else MAY_CHANGE_FOR)

    def _pushes(self) -> list[Activity]:
        # A release branch begins on a commit of main, whose results are main's.
        return [
            each
            for each in self.repo.api.branches.activity(self.branch, MOST_PUSHES)
            if each.timestamp >= self.since and not each.kind.startswith("branch_")
        ]

    def _counts(self, run: Run) -> bool:
        return run.outcome is not Outcome.SKIPPED and not self.policy.ignores(run_names(run))

    def _record(self, runs: Sequence[Run]) -> bool:
        """Returns whether nothing was out of reach that a later try might get."""
        wanted = {(run.provider, job_id) for run in runs for job_id in _worth_reading(run)}
        self.logs_read += len(wanted)
        reader = EvidenceReader(self.repo, self.policy.log_rules)
        read = reader.read(runs, lambda each: (each.run.provider, each.job.id) in wanted)
        record_runs(self.repo, read, self.branch, None)
        evidence = (job.evidence for run in read for job in run.jobs if job.evidence)
        return not (any(each.retry for each in evidence) or any(run.problem for run in runs))


def _with_predecessor(run: Run, listed: Sequence[Run]) -> list[Run]:
    """A pass shows a flake if the same commit failed in the run before, as a nightly's may."""
    earlier = [
        each
        for each in listed
        if (each.sha, each.pipeline, each.event) == (run.sha, run.pipeline, run.event)
        and run_order(each) < run_order(run)
    ]
    previous = max(earlier, key=run_order, default=None)
    return [previous, run] if previous and previous.outcome.failed else [run]


def _worth_reading(run: Run) -> list[str]:
    """Jobs cancelled with their run were superseded. Among failures, one may have hung."""
    every = [] if run.problem else [Execution(run, job) for job in run.jobs]
    failed = [each for each in every if each.failed]
    if run.outcome.failed:
        failed += [each for each in every if each.cancelled and not each.never_began]
    return [each.job.id for each in failed[:LOGS_A_RUN]]
