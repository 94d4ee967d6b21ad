"""Finds what a PR takes away from the CI that judges it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gatekeeper.gate.runs import PULL_EVENTS
from gatekeeper.gate.workflows.conditions import event_context
from gatekeeper.gate.workflows.expressions import Context, holds
from gatekeeper.gate.workflows.filters import Filter
from gatekeeper.gate.workflows.matrix import Entry
from gatekeeper.gate.workflows.model import Workflow, WorkflowJob
from gatekeeper.gate.workflows.renames import pair_jobs, pair_workflows
from gatekeeper.gate.workflows.triggers import jobs_that_may_run, trigger_for

# The events that may stand in for each other, and what people call them.
_OCCASIONS = {
    PULL_EVENTS: "on pull requests into {}",
    ("push",): "on pushes to {}",
    ("merge_group",): "in the merge queue of {}",
    ("workflow_call",): "when another workflow calls it",
}
_ENTRIES_SHOWN = 3


@dataclass(frozen=True, slots=True)
class Removal:
    path: str
    # None where it concerns the whole workflow.
    job: str | None
    # Completes a sentence that starts with the workflow or job, as in "is removed".
    how: str


def removals(before: Sequence[Workflow], after: Sequence[Workflow], base: str) -> list[Removal]:
    successors = pair_workflows(before, after)
    moved = _moved_jobs(before, after, successors)
    found: dict[tuple[str, str | None], Removal] = {}
    for old in before:
        if old.tests_code and not old.problem and successors.get(old.path) is not old:
            for job, how in _losses(old, successors.get(old.path), moved, base):
                found.setdefault((old.path, job), Removal(old.path, job, how))
    return list(found.values())


_Moves = dict[WorkflowJob, tuple[Workflow, WorkflowJob]]


def _moved_jobs(
    before: Sequence[Workflow], after: Sequence[Workflow], successors: dict[str, Workflow]
) -> _Moves:
    """Where each old job is now: in its workflow's successor, or else new in another file."""
    moves: _Moves = {}
    for old in before:
        if new := successors.get(old.path):
            pairs = pair_jobs(old.jobs, new.jobs)
            moves |= {job: (new, pairs[job.id]) for job in old.jobs if job.id in pairs}
    taken = {job for _, job in moves.values()}
    for old in before:
        for new in after:
            lost = [job for job in old.jobs if job not in moves]
            pairs = pair_jobs(lost, [job for job in new.jobs if job not in taken]) if lost else {}
            moves |= {job: (new, pairs[job.id]) for job in lost if job.id in pairs}
            taken.update(pairs.values())
    return moves


def _losses(
    old: Workflow, new: Workflow | None, moves: _Moves, base: str
) -> Iterator[tuple[str | None, str]]:
    if not any(job in moves for job in old.jobs) and (new is None or new.problem):
        yield None, f"can no longer be read: {new.problem}" if new else "is removed"
        return
    for events, occasion in _OCCASIONS.items():
        for event in events:
            if trigger_for(old, event, base):
                yield from _losses_on(old, moves, base, event, events, occasion.format(base))


def _losses_on(
    old: Workflow, moves: _Moves, base: str, event: str, events: Sequence[str], occasion: str
) -> Iterator[tuple[str | None, str]]:
    running: dict[str, list[WorkflowJob]] = {}
    for job in jobs_that_may_run(old, event, base):
        if not job.tests_code:
            continue
        if job not in moves:
            yield job.id, "is removed"
            continue
        home, successor = moves[job]
        now = next((each for each in (event, *events) if trigger_for(home, each, base)), None)
        if now is None:
            yield None, f"no longer runs {occasion}"
            continue
        if home.path not in running:
            running[home.path] = jobs_that_may_run(home, now, base)
            if _narrowed(old.triggers[event].paths, home.triggers[now].paths):
                yield None, f"runs for fewer paths {occasion}"
        if successor not in running[home.path]:
            yield job.id, f"no longer runs {occasion}"
        elif how := _weakened(job, successor, event_context(now, base)):
            yield job.id, how


def _narrowed(old: Filter, new: Filter) -> bool:
    if old == new:
        return False
    # A renamed workflow drops its own old path from its filter, which loses nothing.
    paths = (*old.examples(), *new.examples())
    code = (path for path in paths if not path.startswith(".github/workflows/"))
    return any(old.allows(path) and not new.allows(path) for path in code)


def _weakened(old: WorkflowJob, new: WorkflowJob, context: Context) -> str | None:
    if old.condition.split() != new.condition.split() and not holds(new.condition, context):
        return "runs under a new condition"
    if new.tolerance not in ("", old.tolerance) and not old.tolerates_failure:
        return "may now fail without failing its workflow"
    if not new.tests_code:
        return "no longer builds or tests anything"
    called = new.calls.partition("@")[0]
    if called not in ("", old.calls.partition("@")[0]) and not called.startswith("./"):
        return "now calls a workflow in another repository"
    if not new.calls and _enforced_tests(new, context) < _enforced_tests(old, context):
        return "drops a test step, or lets it fail"
    return _matrix_loss(old.matrix, new.matrix)


def _enforced_tests(job: WorkflowJob, context: Context) -> int:
    return sum(
        step.surely_tests
        and not step.may_tolerate_failure
        and not step.script.endswith(("|| true", "|| :", "|| exit 0"))
        and holds(step.condition, context) is not False
        for step in job.steps
    )


def _matrix_loss(old: tuple[Entry, ...] | None, new: tuple[Entry, ...] | None) -> str | None:
    if old == new:
        return None
    if old is None or new is None:
        if old == ({},):
            return None
        return "has a different kind of matrix, so its entries can't be compared"
    keys = {key for entry in new for key in entry}
    dropped = []
    for entry in old:
        wanted = {key: value for key, value in entry.items() if key in keys}
        if not any(wanted.items() <= other.items() for other in new):
            dropped.append(f"({', '.join(entry.values())[:80]})")
    if dropped:
        more = len(dropped) - _ENTRIES_SHOWN
        listed = ", ".join(dropped[:_ENTRIES_SHOWN]) + (f" and {more} more" if more > 0 else "")
        return f"no longer runs for {listed}"
    return f"runs {len(new)} of its {len(old)} matrix entries" if len(new) < len(old) else None
