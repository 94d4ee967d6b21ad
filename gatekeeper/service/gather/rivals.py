"""PRs with one head but different bases, whose runs GitHub does not tell apart."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from gatekeeper.gate.runs import ACTIONS, PULL_EVENTS, REPORTED, Job, Outcome, Run
from gatekeeper.gate.workflows import Workflow, is_paperwork
from gatekeeper.gate.workflows.triggers import trigger_for
from gatekeeper.github.issues import IssueEvent
from gatekeeper.github.pulls import Pull
from gatekeeper.service.context import Repo

# As Jenkins and Prow write it: job/PR-12/3, and pull/acme_runtime/12/unit.
_LINKED_PULL = re.compile(r"\b(?:pr|pull)[-/=](?:[\w.-]{1,200}/)??(\d{1,9})\b", re.IGNORECASE)
_DEFAULT_RESTARTS = frozenset({"reopened"})


@dataclass(frozen=True)
class Rivals:
    pull: Pull
    files: Sequence[Workflow]
    # From the same branch, each with its events.
    of_branch: Sequence[tuple[Pull, Sequence[IssueEvent]]] = ()
    # From any branch. A status does not even say which one it is for.
    of_commit: Sequence[Pull] = ()

    def contest(self, run: Run) -> bool:
        """Whether a workflow's run may have been for one of them."""
        triggers = [w.triggers.get(run.event) for w in self.files if w.path == run.pipeline]
        return any(
            _was_open(rival, run.created_at)
            and not (triggers and all(t and not t.covers(rival.base_ref) for t in triggers))
            for rival, _ in self.of_branch
        )

    def may_have_started_all(self, alike: Sequence[Run], since: datetime) -> bool:
        """Whether none of a workflow's runs from this moment on need be the PR's own."""
        moments = sorted(run.created_at for run in alike)
        earlier, later = [at for at in moments if at < since], [at for at in moments if at >= since]
        if any(at >= self.pull.created_at for at in earlier):
            # One of those was the PR's own.
            earlier.pop(0)
        starts = []
        for rival, events in self.of_branch:
            if restarts := self._restarted_by(alike[0], rival):
                again = (each.created_at for each in events if each.event in restarts)
                is_owed = not any(_was_open(rival, at) for at in earlier)
                starts += [rival] * (is_owed + sum(at > max(since, moments[0]) for at in again))
        return _account_for(starts, later)

    def divide(self, run: Run) -> tuple[list[Run], bool]:
        """Of a CI that is not set up, what may be the PR's, and whether all may be a rival's.

        A result that may be a rival's is a run of its own, so that it replaces no other.
        """
        rivals = {each.number: each for each in self.of_commit}
        named = {job: _linked(job) & {self.pull.number, *rivals} for job in run.jobs}
        jobs = [job for job in run.jobs if not named[job] or self.pull.number in named[job]]
        begun = [job.started_at or run.started_at for job in jobs]
        own = [
            position
            for position, job in enumerate(jobs, 1)
            if job.outcome is not Outcome.SKIPPED
            and (named[job] or not any(_was_open(r, begun[position - 1]) for r in rivals.values()))
        ]
        settled = max(own, default=0)
        parts = [_with_only(run, jobs[:settled])] if settled else []
        parts += (
            replace(_with_only(run, [job]), id=f"{run.id}:{job.id}", contested=True)
            for job in jobs[settled:]
        )
        owed = [rivals[number] for number in rivals.keys() - set[int]().union(*named.values())]
        return parts, not settled and _account_for(owed, begun)

    def _restarted_by(self, run: Run, rival: Pull) -> frozenset[str]:
        """The events of the rival that start the workflow. None if it never runs for that PR."""
        files = (each for each in self.files if each.path == run.pipeline)
        triggers = filter(None, (trigger_for(each, run.event, rival.base_ref) for each in files))
        return frozenset[str]().union(*(each.types or _DEFAULT_RESTARTS for each in triggers))


def find_rivals(repo: Repo, pull: Pull, runs: Sequence[Run], files: Sequence[Workflow]) -> Rivals:
    """A run shows no trace of a PR that has been closed, so each new run is asked about."""
    unnamed = list(filter(names_no_pull, runs))
    moments = [run.created_at for run in (*filter(is_for_a_pull, runs), *unnamed)]
    moments += (job.started_at or run.started_at for run in unnamed for job in run.jobs)
    if not moments:
        return Rivals(pull, files)
    of_branch = repo.api.pulls.into_other_bases(pull, min(moments), max(moments))
    holders = repo.api.pulls.of_commit(pull.head_sha) if unnamed else []
    return Rivals(
        pull,
        files,
        [(each, repo.api.issues.events(each.number)) for each in of_branch],
        [
            *of_branch,
            *(
                each
                for each in holders
                if each.head_sha == pull.head_sha and each.is_beside(pull, min(moments))
            ),
        ],
    )


def is_for_a_pull(run: Run) -> bool:
    return run.provider == ACTIONS and run.event in PULL_EVENTS


def names_no_pull(run: Run) -> bool:
    return run.provider == REPORTED and not is_paperwork(run.title)


def _was_open(pull: Pull, moment: datetime) -> bool:
    return pull.created_at <= moment <= (pull.closed_at or moment)


def _account_for(starts: Sequence[Pull], moments: Sequence[datetime]) -> bool:
    """Whether runs that began at these moments may all be rivals'. Each is listed once a run."""
    possible = [each for each in starts if any(_was_open(each, at) for at in moments)]
    are_claimed = all(any(_was_open(each, at) for each in starts) for at in moments)
    return are_claimed and 0 < len(moments) <= len(possible)


def _linked(job: Job) -> set[int]:
    return set(map(int, _LINKED_PULL.findall(job.url)))


def _with_only(run: Run, jobs: Sequence[Job]) -> Run:
    last = jobs[-1]
    return replace(
        run,
        jobs=tuple(jobs),
        outcome=last.outcome,
        attempt=last.attempt,
        started_at=last.started_at or run.started_at,
        url=last.url,
    )
