"""Which of the runs on a PR's head tested that PR, and on which commit of its base."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from gatekeeper.gate.executions import PULL_EVENTS
from gatekeeper.gate.runs import ACTIONS, REPORTED, Run
from gatekeeper.github.errors import Refused
from gatekeeper.github.issues import IssueEvent
from gatekeeper.github.pulls import Pull
from gatekeeper.service.context import Repo


def last_retarget(events: Iterable[IssueEvent]) -> datetime | None:
    return max((each.created_at for each in events if each.is_retarget), default=None)


def tested_pull(run: Run, pull: Pull, retargeted_at: datetime | None) -> bool:
    """Whether the run tested this PR against its present base. A push's run has no base."""
    # A provider's retry builds the old merge again, while a status that is set anew is new.
    begun = run.started_at if run.provider == REPORTED else run.created_at
    if retargeted_at and begun < retargeted_at and run.event != "push":
        return False
    if run.provider != ACTIONS or run.event not in PULL_EVENTS:
        return True
    # GitHub ties a fork's run to no PR, so only its branch shows that it was another PR's.
    if not run.pulls:
        return run.branch in ("", pull.head_ref)
    return any(base == pull.base_ref for _, base in run.pulls)


def with_bases(repo: Repo, pull: Pull, runs: Sequence[Run]) -> tuple[Run, ...]:
    """A run for a PR builds its merge into the base, which may be newer than the merge base."""
    failed = [run for run in runs if run.event == "pull_request" and _has_failure(run)]
    trial = _trial_merge(repo, pull) if failed else None

    def base_of(run: Run) -> str:
        # GitHub makes the merge anew when the base moves, so a later one says nothing of the run.
        return trial[0] if trial and trial[1] <= run.created_at else run.base_sha or pull.base_sha

    return tuple(replace(run, base_sha=base_of(run)) if run in failed else run for run in runs)


def _has_failure(run: Run) -> bool:
    return any(job.outcome.failed for job in run.jobs)


def _trial_merge(repo: Repo, pull: Pull) -> tuple[str, datetime] | None:
    """The commit onto which GitHub last merged the PR's head, and when it did."""
    if not (pull.is_open and pull.merge_commit_sha):
        return None
    try:
        merge = repo.api.commit(pull.merge_commit_sha)
    except Refused:
        return None
    parents = [parent.sha for parent in merge.parents]
    return (parents[0], merge.committed_at) if parents[1:] == [pull.head_sha] else None
