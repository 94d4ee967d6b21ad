"""Looks for failures that went away on a retry, where no service has been recording them."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice

from gatekeeper.errors import Unavailable
from gatekeeper.gate.executions import pipelines
from gatekeeper.gate.runs import Outcome, Run
from gatekeeper.github.parallel import in_parallel
from gatekeeper.service.gather.baselines import FailingPipeline
from gatekeeper.service.gather.evidence import EvidenceReader
from gatekeeper.service.gather.timeline import fingerprints_of

MOST_COMMITS = 5


def gone_on_retry(reader: EvidenceReader, pipeline: FailingPipeline, since: datetime) -> set[str]:
    """Fingerprints from the pipeline's last retried commits, other than those of its own PR."""
    results, own = reader.repo.results, pipeline.run
    found: set[str] = set()
    try:
        listed = results.recent_runs(own, since)
        others = [run for run in listed if run.branch != own.branch and run.sha != own.sha]
        for retried in islice(_retried(others), MOST_COMMITS):
            runs = reader.read(in_parallel(results.with_jobs, retried), pipeline.concerns)
            jobs = (job for each in pipelines(runs, {}) for job in each.jobs if job.deciding.passed)
            found.update(*(fingerprints_of(failure) for job in jobs for failure in job.failures))
    except Unavailable:
        # They would only have earned a rerun, so the failure stands as it is.
        return found
    return found


def _retried(runs: Sequence[Run]) -> Iterator[list[Run]]:
    by_commit: dict[str, list[Run]] = {}
    for run in runs:
        by_commit.setdefault(run.sha, []).append(run)
    for there in by_commit.values():
        mixed = {Outcome.FAILED, Outcome.PASSED} <= {run.outcome for run in there}
        if mixed or any(run.attempt > 1 for run in there):
            yield there
