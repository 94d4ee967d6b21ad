"""Gathers what CI says about a release's own commit."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from gatekeeper.gate.facts import CiFacts, Expectation, Origin
from gatekeeper.gate.release_jobs import without_release_jobs
from gatekeeper.gate.runs import ACTIONS, PULL_EVENTS, Outcome, Run
from gatekeeper.gate.workflows import Workflow, expected_on_pull, pull_events, runs_on_push
from gatekeeper.gate.workflows.triggers import trigger_for
from gatekeeper.github.pulls import Pull
from gatekeeper.service.gather.ci import expected_workflows, required_pipelines, with_evidence
from gatekeeper.service.gather.neighbours import Neighbours
from gatekeeper.service.gather.pull_runs import runs_as_evidence
from gatekeeper.service.gather.snapshot import Checkout
from gatekeeper.store import history

LONGEST_PUSH = 20
LEARN_FROM = 2
LEARN_WITHIN = 4
# Whatever started it, such a run tested the commit itself.
ON_THE_COMMIT = frozenset({"push", "workflow_dispatch", "schedule", "merge_group", "release"})


def gather_release_ci(checkout: Checkout, now: datetime, own_run: str | None = None) -> CiFacts:
    """`own_run` is the Actions run that is asking, which must not wait for itself."""
    repo, tip, files = checkout.repo, checkout.tip, checkout.workflows(checkout.tip)
    runs, workflows = without_release_jobs(_own_runs(checkout, tip), files, own_run)
    on_push = [w for w in workflows if w.tests_code and trigger_for(w, "push", checkout.branch)]
    carried, untouched = _before_filtered_commits(checkout, on_push, runs)
    triggered = [(each, ON_THE_COMMIT) for each in on_push if each not in untouched]
    required = required_pipelines(repo, checkout.policy, checkout.branch)
    learned = _learned(checkout, {run.pipeline for run in runs})

    stand_ins = Neighbours(checkout, "", None, now).stand_ins([tip])
    taken = {run.pipeline for run in runs} | {w.path for w in on_push}
    taken |= {each.name for each in learned}
    for stand_in in stand_ins:
        # A newer PR speaks only for the pipelines that it has run.
        found = _pull_runs(checkout, stand_in.pull, taken)
        taken |= {run.pipeline for run in found}
        carried += found
    if stand_ins and not on_push:
        changed = checkout.history.changed_files(tip)
        on_pull = expected_on_pull(workflows, [], checkout.branch, changed)
        triggered += [(each, pull_events(each) | ON_THE_COMMIT) for each in on_pull]
    else:
        # The branch's rules are for PRs, and often name checks that no push ever gets.
        required = [each for each in required if each.origin is Origin.POLICY]

    ci = CiFacts(
        head=tip,
        branch=checkout.branch,
        since=min(_pushed_at(checkout, tip), now),
        runs=(*runs, *without_release_jobs(carried, files)[0]),
        workflows={each.path: each for each in workflows},
    )
    expected = [*expected_workflows(repo, ci, triggered), *required, *learned]
    return with_evidence(replace(ci, expected=tuple(expected)), checkout, now)


def _own_runs(
    checkout: Checkout, sha: str, is_wanted: Callable[[str], bool] = lambda _: True
) -> list[Run]:
    runs = checkout.repo.results.runs_on(sha, is_wanted)
    return [run for run in runs if _tests_its_commit(run, checkout.snapshot.default_branch)]


def _tests_its_commit(run: Run, default_branch: str) -> bool:
    # A run for an issue, a comment or another run is filed under what was main's tip at the time.
    is_only_filed = run.branch == default_branch and run.event not in ON_THE_COMMIT
    # A PR's run on the commit tested its merge into another branch.
    return run.event not in PULL_EVENTS and not (run.provider == ACTIONS and is_only_filed)


def _pull_runs(checkout: Checkout, pull: Pull, taken: Collection[str]) -> list[Run]:
    """The PR's runs that tested the tree of the tip, but for the pipelines that are `taken`."""
    repo, git = checkout.repo, checkout.history
    listed = repo.results.runs_on(pull.head_sha, lambda path: path not in taken)
    runs = [run for run in listed if run.pipeline not in taken]
    files = [*checkout.default_workflows(), *checkout.workflows(checkout.tip)]
    marked, unproved = runs_as_evidence(repo, pull, runs, files)
    runs = [
        # A draft can't be merged on what it skipped, but a release could be tagged on it.
        replace(run, for_draft=run.for_draft or (pull.draft and run.event in PULL_EVENTS))
        for run in marked
        if run.pipeline not in unproved or run.outcome is not Outcome.PASSED
    ]
    if not runs or git.tree_id(pull.head_sha) == git.tree_id(checkout.tip):
        return runs
    # Only its merge has that tree, and only once the branch had all that came before it.
    base = git.parents(checkout.tip)[0] if pull.merged else checkout.tip
    since = _pushed_at(checkout, base)
    return [run for run in runs if run.event != "push" and run.created_at >= since]


def _ran(workflow: Workflow, runs: Sequence[Run]) -> bool:
    return any((run.provider, run.pipeline) == (ACTIONS, workflow.path) for run in runs)


def _before_filtered_commits(
    checkout: Checkout, on_push: Sequence[Workflow], runs: Sequence[Run]
) -> tuple[list[Run], list[Workflow]]:
    """Where path filters keep a workflow from the last commits, its run before them decides.

    Also returns the workflows that no commit of the branch's own has started.
    """
    git, branch = checkout.history, checkout.branch
    absent = [each for each in on_push if not _ran(each, runs)]
    if not absent:
        return [], []
    own = git.rev_list("--first-parent", checkout.tip, f"^{checkout.cut}")
    found, untouched = list[Run](), list[Workflow]()
    for workflow in absent:
        if not workflow.triggers["push"].paths:
            continue
        starts = (runs_on_push(workflow, branch, git.changed_files(sha)) for sha in own)
        started_by = next((at for at, does in enumerate(starts) if does), None)
        if started_by is None:
            untouched.append(workflow)
            heads = git.parents(own[-1])[:1] if own else []
        else:
            # A push of several commits is tested on its last one.
            heads = own[started_by:0:-1][:LONGEST_PUSH]
        earlier = (_runs_of(checkout, sha, workflow) for sha in heads)
        found += next(filter(None, earlier), [])
    return found, untouched


def _runs_of(checkout: Checkout, sha: str, workflow: Workflow) -> list[Run]:
    runs = _own_runs(checkout, sha, lambda path: path == workflow.path)
    return [run for run in runs if run.provider == ACTIONS]


def _learned(checkout: Checkout, reported: Collection[str]) -> list[Expectation]:
    """The outside pipelines that reported on the branch's last pushes, but not on this commit."""
    seen = [titles for titles in _earlier_reports(checkout) if titles][:LEARN_FROM]
    if len(seen) < LEARN_FROM:
        return []
    names = set.intersection(*map(set, seen)).difference(reported)
    return [Expectation(Origin.LEARNED, name, seen[0][name]) for name in sorted(names)]


def _earlier_reports(checkout: Checkout) -> Iterator[dict[str, str]]:
    repo, git = checkout.repo, checkout.history
    for commit in git.first_parents(checkout.tip, stop=checkout.cut, limit=LEARN_WITHIN)[1:]:
        with repo.database.reading() as conn:
            titles = history.pipelines_on(conn, repo.id, commit.sha)
        if titles is None:
            outside = _own_runs(checkout, commit.sha, lambda _: False)
            titles = {run.pipeline: run.title for run in outside}
        yield titles


def _pushed_at(checkout: Checkout, sha: str) -> datetime:
    """A commit can be much older than its push, as when a branch is cut."""
    pushes = checkout.repo.api.branches.activity(checkout.branch)
    times = (push.timestamp for push in pushes if push.after == sha)
    return next(times, checkout.history.committed_at(sha))
