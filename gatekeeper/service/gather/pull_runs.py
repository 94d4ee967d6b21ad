"""Which of the runs on a PR's head tested that PR, and on which commit of its base."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from gatekeeper.gate.grouping import grouped
from gatekeeper.gate.runs import ACTIONS, PULL_EVENTS, REPORTED, Run
from gatekeeper.gate.workflows import Workflow
from gatekeeper.gate.workflows.triggers import trigger_for
from gatekeeper.github.errors import Refused
from gatekeeper.github.issues import IssueEvent
from gatekeeper.github.pulls import Pull
from gatekeeper.service.context import Repo


def last_retarget(events: Iterable[IssueEvent]) -> datetime | None:
    return max((each.created_at for each in events if each.is_retarget), default=None)


def runs_as_evidence(
    repo: Repo, pull: Pull, listed: Sequence[Run], files: Sequence[Workflow] = ()
) -> tuple[Run, ...]:
    """Of a PR that speaks for its branch, the runs that tested it, with their doubts."""
    events = repo.api.issues.events(pull.number) if listed else []
    retargeted_at = last_retarget(events)
    runs = [run for run in listed if tested_pull(run, pull, retargeted_at)]
    # Which PR a run was for matters only where one went wrong.
    rivals = rivals_of(repo, pull, runs) if any(run.outcome.went_wrong for run in runs) else []
    return with_doubts(pull, runs, events, rivals, files)


def tested_pull(run: Run, pull: Pull, retargeted_at: datetime | None) -> bool:
    """Whether the run tested this PR against its present base."""
    return not (predates(run, retargeted_at) or _is_another_pulls(run, pull))


def predates(run: Run, retargeted_at: datetime | None) -> bool:
    """Whether it was for the PR's old base. A push's run has no base."""
    # A provider's retry builds the old merge again, while a status that is set anew is new.
    begun = run.started_at if run.provider == REPORTED else run.created_at
    return bool(retargeted_at and begun < retargeted_at and run.event != "push")


def _is_another_pulls(run: Run, pull: Pull) -> bool:
    if run.event not in PULL_EVENTS:
        return False
    if run.provider == ACTIONS and (run.created_at < pull.created_at or not _is_from(run, pull)):
        return True
    is_tied = any(number == pull.number or base == pull.base_ref for number, base in run.pulls)
    return bool(run.pulls) and not is_tied


def _is_from(run: Run, pull: Pull) -> bool:
    """Whether it is of the PR's own branch. A deleted fork has no id."""
    homes = {run.head_repo_id, pull.head_repo_id} - {None}
    return run.branch in ("", pull.head_ref) and len(homes) < 2


def rivals_of(repo: Repo, pull: Pull, runs: Sequence[Run]) -> list[Pull]:
    """The PRs from the same branch into another base. They are asked for only on a sign of one."""
    for_pulls = _for_pulls(runs)
    # GitHub ties a run to the open PRs of its branch, unless that is a fork's.
    may_be_shared = any(len(run.pulls) != 1 for run in for_pulls)
    if not (may_be_shared or _a_pass_may_replace(for_pulls)):
        return []
    return [each for each in repo.api.pulls.from_branch_of(pull) if each.base_ref != pull.base_ref]


def with_doubts(
    pull: Pull,
    runs: Sequence[Run],
    events: Sequence[IssueEvent],
    rivals: Sequence[Pull],
    files: Sequence[Workflow],
) -> tuple[Run, ...]:
    """GitHub does not say whether a run was for a draft, nor for which of its branch's PRs."""
    for_pulls = _for_pulls(runs)

    def marked(run: Run) -> Run:
        return replace(
            run,
            for_draft=not pull.draft and _was_draft(events, run.created_at),
            contested=any(_may_be_for(each, run, files) for each in rivals),
        )

    return tuple(marked(run) if run in for_pulls else run for run in runs)


def too_few_runs(
    pull: Pull, runs: Sequence[Run], rivals: Sequence[Pull], files: Sequence[Workflow]
) -> set[str]:
    """The workflows whose runs since the PR was opened are so few that all may be the rivals'."""
    found = set()
    of_branch = (run for run in _for_pulls(runs) if _is_from(run, pull))
    for (path, event), alike in grouped(of_branch, lambda run: (run.pipeline, run.event)).items():
        before = [run.created_at for run in alike if run.created_at < pull.created_at]
        since = [run.created_at for run in alike if run.created_at >= pull.created_at]
        owed = [
            rival
            for rival in rivals
            if any(each.path == path and trigger_for(each, event, rival.base_ref) for each in files)
            and not any(_was_open(rival, at) for at in before)
        ]
        claims = [{rival.number for rival in owed if _was_open(rival, at)} for at in since]
        if claims and all(claims) and len(claims) <= len(set[int]().union(*claims)):
            found.add(path)
    return found


def _for_pulls(runs: Iterable[Run]) -> list[Run]:
    return [run for run in runs if run.provider == ACTIONS and run.event in PULL_EVENTS]


def _may_be_for(rival: Pull, run: Run, files: Sequence[Workflow]) -> bool:
    triggers = [each.triggers.get(run.event) for each in files if each.path == run.pipeline]
    is_ruled_out = triggers and all(each and not each.covers(rival.base_ref) for each in triggers)
    return not is_ruled_out and _was_open(rival, run.created_at)


def _was_open(pull: Pull, moment: datetime) -> bool:
    return pull.created_at <= moment <= (pull.closed_at or moment)


def _was_draft(events: Iterable[IssueEvent], moment: datetime) -> bool:
    later = sorted(
        (each for each in events if each.created_at > moment), key=lambda e: e.created_at
    )
    turns = (each.event for each in later if each.event in ("ready_for_review", "convert_to_draft"))
    return next(turns, None) == "ready_for_review"


def _a_pass_may_replace(runs: Sequence[Run]) -> bool:
    counts = Counter((run.pipeline, run.event) for run in runs)
    return any(counts[run.pipeline, run.event] > 1 for run in runs if run.outcome.went_wrong)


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
