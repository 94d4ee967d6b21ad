"""Which of the runs on a PR's head tested that PR, and on which commit of its base."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from gatekeeper.gate.grouping import grouped
from gatekeeper.gate.runs import ACTIONS, PULL_EVENTS, REPORTED, Run
from gatekeeper.gate.workflows import Workflow
from gatekeeper.github.errors import Refused
from gatekeeper.github.issues import IssueEvent
from gatekeeper.github.pulls import Pull
from gatekeeper.service.context import Repo
from gatekeeper.service.gather.rivals import find_rivals, is_for_a_pull, names_no_pull


class PullRuns(NamedTuple):
    # Those that may have tested the PR against its present base, with their doubts.
    runs: tuple[Run, ...]
    # The pipelines whose runs are so few that all may have been for other PRs.
    unproved: frozenset[str]


def last_retarget(events: Iterable[IssueEvent]) -> datetime | None:
    return max((each.created_at for each in events if each.is_retarget), default=None)


def runs_as_evidence(
    repo: Repo, pull: Pull, listed: Sequence[Run], files: Sequence[Workflow] = ()
) -> PullRuns:
    """Of a PR that speaks for its branch."""
    events = repo.api.issues.events(pull.number) if listed else []
    return runs_of_pull(repo, pull, listed, events, files)


def runs_of_pull(
    repo: Repo,
    pull: Pull,
    listed: Sequence[Run],
    events: Sequence[IssueEvent],
    files: Sequence[Workflow],
) -> PullRuns:
    """GitHub does not say whether a run was for a draft, nor for which of its branch's PRs."""
    retargeted_at = last_retarget(events)
    recent = [run for run in listed if not predates(run, retargeted_at)]
    rivals = find_rivals(repo, pull, recent, files)
    of_branch = (run for run in recent if is_for_a_pull(run) and _is_from(run, pull))
    alike = grouped(of_branch, lambda run: (run.pipeline, run.event))

    def marked(run: Run) -> Run:
        readied_at = None if pull.draft else _readied_after(events, run.created_at)
        contested, others = rivals.contest(run), alike[run.pipeline, run.event]
        # No run replaces a contested one, so its skips are let off once the PR has had another.
        is_made_up = (
            contested
            and readied_at
            and any(each.created_at >= readied_at for each in others)
            and not rivals.may_have_started_all(others, readied_at)
        )
        return replace(run, for_draft=bool(readied_at and not is_made_up), contested=contested)

    runs, unproved = list[Run](), set[str]()
    for run in (each for each in recent if not _is_another_pulls(each, pull)):
        if is_for_a_pull(run):
            runs.append(marked(run))
            if rivals.may_have_started_all(alike[run.pipeline, run.event], pull.created_at):
                unproved.add(run.pipeline)
        elif names_no_pull(run) and rivals.of_commit:
            parts, may_all_be_theirs = rivals.divide(run)
            runs += parts
            if may_all_be_theirs:
                unproved.add(run.pipeline)
        else:
            runs.append(run)
    return PullRuns(tuple(runs), frozenset(unproved))


def predates(run: Run, retargeted_at: datetime | None) -> bool:
    """Whether it was for the PR's old base. A push's run has no base."""
    # A provider's retry builds the old merge again, while a status that is set anew is new.
    begun = run.started_at if run.provider == REPORTED else run.created_at
    return bool(retargeted_at and begun < retargeted_at and run.event != "push")


def _is_another_pulls(run: Run, pull: Pull) -> bool:
    if run.event not in PULL_EVENTS:
        return False
    if run.provider == ACTIONS:
        if run.created_at < pull.created_at or not _is_from(run, pull):
            return True
        if pull.closed_at and run.created_at <= pull.closed_at:
            # GitHub ties a run only to the PRs that are open now.
            return False
    is_tied = any(number == pull.number or base == pull.base_ref for number, base in run.pulls)
    return bool(run.pulls) and not is_tied


def _is_from(run: Run, pull: Pull) -> bool:
    """Whether it is of the PR's own branch. A deleted fork has no id."""
    homes = {run.head_repo_id, pull.head_repo_id} - {None}
    return run.branch in ("", pull.head_ref) and len(homes) < 2


def _readied_after(events: Iterable[IssueEvent], moment: datetime) -> datetime | None:
    """When the PR stopped being the draft that it was at this moment, if it was one."""
    turns = (each for each in events if each.event in ("ready_for_review", "convert_to_draft"))
    later = (each for each in turns if each.created_at > moment)
    turn = min(later, key=lambda each: each.created_at, default=None)
    return turn.created_at if turn and turn.event == "ready_for_review" else None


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
