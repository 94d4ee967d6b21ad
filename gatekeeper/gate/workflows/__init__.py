"""What GitHub Actions workflow files say: what will run, what it tests, and what a PR removes."""

from gatekeeper.gate.workflows.calls import Place, places_of
from gatekeeper.gate.workflows.gaps import coverage_gaps
from gatekeeper.gate.workflows.model import Workflow, WorkflowJob, file_names
from gatekeeper.gate.workflows.parsing import parse_workflow
from gatekeeper.gate.workflows.purpose import is_chore, is_paperwork
from gatekeeper.gate.workflows.removed import Removal, removals
from gatekeeper.gate.workflows.shards import shard_family
from gatekeeper.gate.workflows.steps import names_linting, names_testing, step_runs_tests
from gatekeeper.gate.workflows.triggers import (
    expected_on_head_branch,
    expected_on_pull,
    filtered_out,
    never_runs,
    pull_events,
    runs_on_merge_group,
    runs_on_pull,
    runs_on_push,
    skips_ci,
    skips_drafts,
)

__all__ = [
    "Place",
    "Removal",
    "Workflow",
    "WorkflowJob",
    "coverage_gaps",
    "expected_on_head_branch",
    "expected_on_pull",
    "file_names",
    "filtered_out",
    "is_chore",
    "is_paperwork",
    "names_linting",
    "names_testing",
    "never_runs",
    "parse_workflow",
    "places_of",
    "pull_events",
    "removals",
    "runs_on_merge_group",
    "runs_on_pull",
    "runs_on_push",
    "shard_family",
    "skips_ci",
    "skips_drafts",
    "step_runs_tests",
]
