"""A workflow file, reduced to what the gate asks of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gatekeeper.gate.policy import matches
from gatekeeper.gate.workflows.expressions import holds
from gatekeeper.gate.workflows.filters import Filter
from gatekeeper.gate.workflows.matrix import Entry
from gatekeeper.gate.workflows.names import Fit, JobNames, entry_names, matrix_context, name_pattern
from gatekeeper.gate.workflows.shards import blank_matrix_shard, shard_family
from gatekeeper.gate.workflows.steps import WorkflowStep, step_runs_tests

_MOST_NAMES = 2000
_CHANGE_EVENTS = frozenset(
    {"pull_request", "pull_request_target", "push", "merge_group", "workflow_call", "workflow_run"}
)


def file_names(path: str) -> tuple[str, ...]:
    """The spellings of a workflow file: its path, its file name, and that without the suffix."""
    file = path.rpartition("/")[2]
    return path, file, file.removesuffix(".yml").removesuffix(".yaml")


@dataclass(frozen=True, slots=True)
class Trigger:
    types: frozenset[str]
    branches: Filter
    paths: Filter
    # A push trigger that filters tags and not branches starts for no branch.
    tags_only: bool

    def covers(self, branch: str) -> bool:
        return not self.tags_only and self.branches.allows(branch)


@dataclass(frozen=True, slots=True, eq=False)
class WorkflowJob:
    id: str
    names: JobNames
    needs: tuple[str, ...]
    condition: str
    steps: tuple[WorkflowStep, ...]
    # The reusable workflow that it calls in place of steps.
    calls: str
    # None where the run computes them.
    matrix: tuple[Entry, ...] | None
    runs_after_failure: bool
    only_on_failure: bool
    # Its `continue-on-error`: empty, `true` or an expression.
    tolerance: str
    is_summary: bool
    waits_for_gatekeeper: bool
    tests_code: bool

    @property
    def may_tolerate_failure(self) -> bool:
        """The jobs of a called workflow have settings of their own."""
        return bool(self.tolerance or self.calls)

    @property
    def tolerates_failure(self) -> bool:
        return bool(self.tolerance and holds(self.tolerance, {}))

    def tolerates_failure_of(self, name: str) -> bool:
        """Whether `continue-on-error` is true for the matrix entry that has this name."""
        if not self.tolerance:
            return False
        template = self.names.template
        entries = [entry for entry in self.matrix or () if name in entry_names(template, entry)]
        return all(holds(self.tolerance, matrix_context(entry)) for entry in entries or [{}])

    def step_runs_tests(self, step_name: str) -> bool:
        """Whether the step that GitHub reports under this name builds or tests anything."""
        found = [step for step in self.steps if step.name == step_name]
        if not found and not step_name.startswith("Post "):
            patterns = ((name_pattern(step.name, {}), step) for step in self.steps)
            found = [step for pattern, step in patterns if matches(pattern, step_name)]
        return any(step.runs_tests for step in found) if found else step_runs_tests(step_name)


@dataclass(frozen=True, slots=True)
class Workflow:
    path: str
    name: str
    jobs: tuple[WorkflowJob, ...] = ()
    triggers: Mapping[str, Trigger] = field(default_factory=dict, hash=False)
    # Why the file can't be read. It then has no jobs and no triggers.
    problem: str | None = None
    _named: dict[str, WorkflowJob | None] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    @property
    def names(self) -> tuple[str, ...]:
        """The spellings by which the policy may name it."""
        return self.name, *file_names(self.path)

    @property
    def tests_code(self) -> bool:
        """Whether it builds or tests changes, unlike a labeler, a docs deploy or a nightly."""
        if self.problem:
            return True
        follows_changes = self.triggers.keys() & _CHANGE_EVENTS
        return bool(follows_changes) and any(job.tests_code for job in self.jobs)

    @property
    def waits_for_gatekeeper(self) -> bool:
        """Whether it is nothing but such a gate. In any other workflow, ask each job."""
        return not self.tests_code and any(job.waits_for_gatekeeper for job in self.jobs)

    def job_named(self, name: str) -> WorkflowJob | None:
        """The job that GitHub reports under this name. None if no job, or several, may be."""
        if name in self._named:
            return self._named[name]
        found = self._best_fit(name)
        # A parsed file lives long, and a run may make up new names each time.
        if len(self._named) < _MOST_NAMES:
            self._named[name] = found
        return found

    def _best_fit(self, name: str) -> WorkflowJob | None:
        fits = [(job.names.fit(name), job) for job in self.jobs]
        best = max((fit for fit, _ in fits), default=Fit.NONE)
        found = [job for fit, job in fits if fit is best]
        return found[0] if best and len(found) == 1 else None

    def shard_family(self, job_name: str) -> str:
        """The name that all shards of this job share."""
        job = self.job_named(job_name)
        if job and job.matrix:
            job_name = blank_matrix_shard(job_name, job.names.template, job.matrix)
        return shard_family(job_name)

    def upstream(self, job: WorkflowJob) -> frozenset[str]:
        """The ids of the jobs that it needs, directly or not."""
        needs = {other.id: other.needs for other in self.jobs}
        found: set[str] = set()
        pending = list(job.needs)
        while pending:
            if (needed := pending.pop()) not in found:
                found.add(needed)
                pending += needs.get(needed, ())
        return frozenset(found)
