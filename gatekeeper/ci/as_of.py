"""A run as it stood at an earlier moment."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from gatekeeper.gate.runs import Job, Outcome, Run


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
