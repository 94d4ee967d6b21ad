"""GitHub's copy of an outside run, and the rules that hold for runs from any outside provider."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from gatekeeper.ci.provider import Report
from gatekeeper.gate.runs import Job, Outcome, Run

# The job that stands for a run whose result none of its real jobs accounts for.
WHOLE = "(pipeline)"
# Starts the id of a run or job that is known only from GitHub.
COPY = "github:"

WORST_FIRST = (
    Outcome.RUNNING,
    Outcome.NEEDS_APPROVAL,
    Outcome.FAILED,
    Outcome.TIMED_OUT,
    Outcome.CANCELLED,
    Outcome.PASSED,
    Outcome.SKIPPED,
)


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=WORST_FIRST.index, default=Outcome.RUNNING)


def oldest_first(reports: Iterable[Report]) -> list[Report]:
    # GitHub's times are whole seconds; its ids, which grow, break the ties.
    return sorted(reports, key=lambda report: (report.started_at, len(report.id), report.id))


def standing(reports: Iterable[Report]) -> list[Report]:
    """The newest report of each name."""
    return list({report.name: report for report in oldest_first(reports)}.values())


def check_names_by_job(reports: Iterable[Report], job_id: re.Pattern[str]) -> dict[str, str]:
    """The first name that links to each job, since a later one may be a script's."""
    newest_first = reversed(oldest_first(reports))
    return {match[1]: each.name for each in newest_first if (match := job_id.search(each.url))}


def copied_job(report: Report, name: str, attempt: int = 1) -> Job:
    return Job(
        id=COPY + report.id,
        name=name,
        outcome=report.outcome,
        attempt=attempt,
        started_at=report.started_at,
        finished_at=report.finished_at,
        url=report.url,
        check_name=report.name,
    )


def copied_run(
    provider: str, pipeline: str, reports: Sequence[Report], job_names: Mapping[str, str]
) -> Run:
    """A run from its reports. `job_names` maps those of jobs; the rest are of the whole run."""
    reports = oldest_first(reports)
    newest = standing(reports)
    wholes = [report for report in newest if report.name not in job_names]
    attempts: Counter[str] = Counter()
    jobs = []
    for report in reports:
        # A pending status that a later one replaced is not an attempt of its own.
        if report.name in job_names and (report.outcome.ended or report in newest):
            name = job_names[report.name]
            attempts[name] += 1
            jobs.append(copied_job(report, name, attempts[name]))
    run = Run(
        provider=provider,
        pipeline=pipeline,
        title=pipeline,
        id=COPY + reports[0].id,
        sha=reports[0].sha,
        outcome=worst(report.outcome for report in newest),
        created_at=reports[0].started_at,
        started_at=max(report.started_at for report in wholes or newest),
        jobs=tuple(sorted(jobs, key=lambda job: job.attempt)),
        attempt=max(attempts.values(), default=1),
        url=(wholes or newest)[-1].url,
        check_names=tuple(report.name for report in wholes),
        app_id=reports[-1].app_id,
    )
    return accounted_for(run)


def present_jobs(jobs: Iterable[Job]) -> list[Job]:
    """The newest attempt of each job."""
    return list({job.name: job for job in jobs}.values())


def with_attempts(run: Run, jobs: Sequence[Job]) -> Run:
    """A run whose jobs are retried one by one. Its own attempt must grow with every retry."""
    starts = [job.started_at for job in jobs if job.attempt > 1 and job.started_at]
    attempt = 1 + sum(job.attempt - 1 for job in present_jobs(jobs))
    started_at = max(starts, default=run.started_at)
    return accounted_for(replace(run, jobs=tuple(jobs), attempt=attempt, started_at=started_at))


def accounted_for(run: Run) -> Run:
    """The run, with a job for a result that would otherwise show in none of them."""
    outcomes = [job.outcome for job in present_jobs(run.jobs) if not job.tolerated]
    if run.outcome.ended:
        shown = (
            any(each.went_wrong for each in outcomes) if run.outcome.went_wrong else bool(run.jobs)
        )
    else:
        shown = not all(outcome.ended for outcome in outcomes)
    if shown:
        return run
    whole = Job(
        id=f"{run.id}#{WHOLE}/{run.attempt}",
        name=WHOLE,
        outcome=run.outcome,
        attempt=run.attempt,
        started_at=run.started_at,
        url=run.url,
        check_name=next(iter(run.check_names), ""),
    )
    return replace(run, jobs=(*run.jobs, whole))


def without_stale_placeholders(runs: Sequence[Run]) -> list[Run]:
    """Drop from replaced runs what never ran: no later job would bear its name and clear it."""

    def is_replaced(run: Run) -> bool:
        return any(
            (other.pipeline, other.event, other.pulls) == (run.pipeline, run.event, run.pulls)
            and other.started_at > run.started_at
            and other.outcome is not Outcome.SKIPPED
            for other in runs
        )

    return [
        replace(run, jobs=tuple(job for job in run.jobs if job.started_at and job.name != WHOLE))
        if is_replaced(run)
        else run
        for run in runs
    ]


def distinct(names: Iterable[str]) -> list[str]:
    """Number repeated names, or one job's pass would count as a retry of its namesake's failure."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return numbered
