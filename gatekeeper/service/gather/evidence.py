"""Reads the logs of jobs, each only once, and records what was seen."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from gatekeeper import logs
from gatekeeper.gate.executions import Execution, Pipeline, pipelines
from gatekeeper.gate.failures import usable_reading
from gatekeeper.gate.findings import LogRule
from gatekeeper.gate.runs import PULL_EVENTS, Evidence, Outcome, Run
from gatekeeper.github.parallel import in_parallel
from gatekeeper.service.context import Repo
from gatekeeper.store import evidence, history
from gatekeeper.store.evidence import ExecutionId
from gatekeeper.store.history import JobResult, Sighting

# A job with more findings is broken outright, which says nothing about any one of them.
MOST_SIGHTINGS = 100


@dataclass(frozen=True)
class EvidenceReader:
    repo: Repo
    rules: Sequence[LogRule]

    def read(self, runs: Iterable[Run], wanted: Callable[[Execution], bool]) -> list[Run]:
        """The runs, with evidence on the wanted jobs that failed or were cut short."""
        runs = list(runs)
        every = (Execution(run, job) for run in runs for job in run.jobs)
        found = self._evidence([each for each in every if _has_a_story(each) and wanted(each)])
        return [
            replace(
                run,
                jobs=tuple(
                    replace(job, evidence=found.get((run.provider, job.id))) for job in run.jobs
                ),
            )
            for run in runs
        ]

    def read_one(self, execution: Execution) -> Evidence:
        return self._evidence([execution])[execution.run.provider, execution.job.id]

    def _evidence(self, executions: list[Execution]) -> dict[ExecutionId, Evidence]:
        if not executions:
            return {}
        by_id = {(each.run.provider, each.job.id): each for each in executions}
        reader = hashlib.sha256(repr((logs.VERSION, tuple(self.rules))).encode()).hexdigest()[:12]
        with self.repo.database.reading() as conn:
            known = evidence.find(conn, self.repo.id, reader, by_id)

        def read_and_keep(key: ExecutionId) -> Evidence:
            found = self.repo.results.read(by_id[key].run, by_id[key].job, self.rules)
            # Without a reading nothing was downloaded, and new settings may yet bring the log.
            if found.reading is not None and not found.retry:
                with self.repo.database.transaction() as conn:
                    evidence.save(conn, self.repo.id, reader, {key: found})
            return found

        unread = [key for key in by_id if key not in known]
        return known | dict(zip(unread, in_parallel(read_and_keep, unread), strict=True))


def record_runs(repo: Repo, runs: Iterable[Run], branch: str, pull: int | None) -> None:
    """Add one commit's ended jobs, and the findings that were read from them, to the history."""
    if pull is None:
        # A PR's run can stand in for the branch's, but is not part of the branch's history.
        runs = [run for run in runs if run.event not in PULL_EVENTS]
    results, sightings = [], []
    for pipeline in pipelines(runs, {}):
        flaky = _flaky_jobs(pipeline)
        for execution in pipeline.executions:
            job = execution.job
            if not job.outcome.ended or job.outcome is Outcome.SKIPPED or execution.run.problem:
                continue
            results.append(result := _result(repo, execution, branch, pull))
            if job.evidence and execution.failed and (reading := usable_reading(job.evidence)):
                sightings += [
                    Sighting(result, finding, job.id in flaky, job.evidence.private)
                    for finding in reading.causes[:MOST_SIGHTINGS]
                ]
    if results:
        with repo.database.transaction() as conn:
            history.record(conn, results, sightings)


def _has_a_story(execution: Execution) -> bool:
    return execution.job.outcome.failed or (execution.cancelled and not execution.never_began)


def _flaky_jobs(pipeline: Pipeline) -> set[str]:
    passed = (job for job in pipeline.jobs if job.deciding.passed)
    return {failure.job.id for job in passed for failure in job.failures}


def _result(repo: Repo, execution: Execution, branch: str, pull: int | None) -> JobResult:
    run, job = execution.run, execution.job
    started = job.started_at or run.started_at
    ended = job.finished_at or started
    return JobResult(
        repo_id=repo.id,
        provider=run.provider,
        job_id=job.id,
        pipeline=run.pipeline,
        name=job.name,
        run_id=run.id,
        sha=run.sha,
        # A release branch shares its first commits, and their runs, with main.
        branch=branch if pull else run.branch or branch,
        pull=pull,
        outcome=(Outcome.TIMED_OUT if execution.timed_out else job.outcome).value,
        at=ended,
        seconds=max(0, int((ended - started).total_seconds())),
        url=job.url or run.url,
    )
