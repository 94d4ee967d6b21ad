"""Which of the runs on a PR's head tested that PR, and on which commit of its base."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from gatekeeper.gate.runs import ACTIONS, PULL_EVENTS, REPORTED, Run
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
    if run.created_at < pull.created_at:
        return False
    # GitHub ties a fork's run to no PR, so only its branch shows that it was another PR's.
    if not run.pulls:
        return run.branch in ("", pull.head_ref)
    return any(base == pull.base_ref for _, base in run.pulls)


def with_doubts(
    repo: Repo, pull: Pull, runs: Sequence[Run], events: Sequence[IssueEvent]
) -> tuple[Run, ...]:
    """GitHub does not say whether a run was for a draft, nor for which of its branch's PRs."""
    for_pulls = [run for run in runs if run.provider == ACTIONS and run.event in PULL_EVENTS]
    rivals = _rivals(repo, pull) if _a_pass_may_replace(for_pulls) else []

    def marked(run: Run) -> Run:
        at = run.created_at
        return replace(
            run,
            for_draft=not pull.draft and _was_draft(events, at),
            contested=any(each.created_at <= at <= (each.closed_at or at) for each in rivals),
        )

    return tuple(marked(run) if run in for_pulls else run for run in runs)


def _was_draft(events: Iterable[IssueEvent], moment: datetime) -> bool:
    later = sorted(
        (each for each in events if each.created_at > moment), key=lambda e: e.created_at
    )
    turns = (each.event for each in later if each.event in ("ready_for_review", "convert_to_draft"))
    return next(turns, None) == "ready_for_review"


def _a_pass_may_replace(runs: Sequence[Run]) -> bool:
    counts = Counter((run.pipeline, run.event) for run in runs)
    return any(counts[run.pipeline, run.event] > 1 for run in runs if run.outcome.went_wrong)


def _rivals(repo: Repo, pull: Pull) -> list[Pull]:
    """The PRs from the same branch into another base."""
    listed = () if pull.from_fork else repo.api.pulls.each("all", head=pull.head_ref)
    return [each for each in listed if each.base_ref != pull.base_ref]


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
