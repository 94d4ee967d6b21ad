"""What GitHub Actions workflow files say: what will run, what it tests, and what a PR removes."""

from gatekeeper.gate.workflows.gaps import coverage_gaps
from gatekeeper.gate.workflows.model import Workflow, WorkflowJob, file_names
from gatekeeper.gate.workflows.parsing import parse_workflow
from gatekeeper.gate.workflows.removed import Removal, removals
from gatekeeper.gate.workflows.shards import shard_family
from gatekeeper.gate.workflows.steps import step_runs_tests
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
)

__all__ = [
    "Removal",
    "Workflow",
    "WorkflowJob",
    "coverage_gaps",
    "expected_on_head_branch",
    "expected_on_pull",
    "file_names",
    "filtered_out",
    "never_runs",
    "parse_workflow",
    "pull_events",
    "removals",
    "runs_on_merge_group",
    "runs_on_pull",
    "runs_on_push",
    "shard_family",
    "skips_ci",
    "step_runs_tests",
]
