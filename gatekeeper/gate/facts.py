"""Everything that a verdict is decided from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from gatekeeper.gate.commits import Commit, PickReport
from gatekeeper.gate.findings import Finding, Workload
from gatekeeper.gate.known_issues import KnownIssue
from gatekeeper.gate.runs import JobKey, Run
from gatekeeper.gate.verdict import RunRef, Verdict
from gatekeeper.gate.waivers import Waiver
from gatekeeper.gate.workflows import Removal, Workflow


class Origin(StrEnum):
    """Why a pipeline is expected."""

    WORKFLOW = "workflow"
    # Its file can't be read, so its triggers might match.
    UNREAD_WORKFLOW = "unread_workflow"
    # Its triggers match, and each of its runs may have been for a PR into another base.
    SHARED_BRANCH = "shared_branch"
    POLICY = "policy"
    BRANCH_RULE = "branch_rule"
    LEARNED = "learned"
    OLD_BASE = "old_base"


@dataclass(frozen=True, slots=True)
class Expectation:
    origin: Origin
    # A workflow's path, a pattern from the policy, a check's name or an outside pipeline.
    name: str
    title: str
    # For a workflow, the events whose runs count.
    events: frozenset[str] = frozenset()
    app_id: int | None = None


@dataclass(frozen=True, slots=True)
class FullRun:
    """A run in which a job passed, and so got to the end of its scripts."""

    url: str
    workloads: tuple[Workload, ...]


@dataclass(frozen=True, slots=True)
class Baseline:
    """How a job ended without this change."""

    # As in "rel-1.19 at 1a2b3c4d5e" or "#12 and #15".
    where: str
    url: str
    # None if its runs could not be listed.
    failed: bool | None
    # When it will be too old to excuse anything.
    expires_at: datetime | None = None
    # Empty if it passed, or if its log could not be read whole.
    findings: tuple[Finding, ...] = ()
    # A later commit of the branch on which the job passed.
    repaired_at: str | None = None
    # Why it could not be read, if that may pass.
    problem: str | None = None
    private: bool = False
    workloads: tuple[Workload, ...] = ()
    # Only looked for where it could show that an excused failure ended a step early.
    full_run: FullRun | None = None


@dataclass(frozen=True, slots=True)
class MainHistory:
    """What became of a job's findings on main."""

    # The picks' sources with which one of the findings first appeared.
    began_with: tuple[Commit, ...] = ()
    url: str = ""
    # The commits with which the findings went away, that neither the branch nor the PR has.
    cure: tuple[Commit, ...] = ()
    # Why main's runs could not be listed. They might hold a veto, so nothing is excused then.
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class RerunRecord:
    run: RunRef
    head: str
    jobs: tuple[JobKey, ...]
    requested_at: datetime
    # Who asked; None for an automatic one.
    requested_by: str | None = None
    refusal: str | None = None


@dataclass(frozen=True, slots=True)
class RerunFacts:
    # False where nothing may be written: in `gatekeeper check`, and in observe mode.
    enabled: bool = False
    of_pull: tuple[RerunRecord, ...] = ()
    # Jobs rerun automatically in this repository over the last day.
    jobs_today: int = 0


@dataclass(frozen=True, slots=True)
class CiFacts:
    """What CI says about one commit: a PR's head, a merge group or a release branch's."""

    head: str
    branch: str
    # When CI could first have started on this commit.
    since: datetime
    runs: tuple[Run, ...] = ()
    workflows: Mapping[str, Workflow] = field(default_factory=dict)
    expected: tuple[Expectation, ...] = ()
    # Path filters explain why nothing runs.
    filtered_out: bool = False
    baselines: Mapping[JobKey, Baseline] = field(default_factory=dict)
    on_main: Mapping[JobKey, MainHistory] = field(default_factory=dict)
    failed_on_earlier_heads: frozenset[JobKey] = frozenset()
    known_issues: tuple[KnownIssue, ...] = ()
    # Fingerprints that went away on a retry somewhere other than this PR.
    flaky_elsewhere: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Approval:
    """A release manager's standing, approving review."""

    login: str
    commit: str
    at: datetime
    # False where GitHub would not say whether they are a manager. It then ticks nothing.
    role_known: bool = True


@dataclass(frozen=True, slots=True)
class Freeze:
    author: str
    reason: str


@dataclass(frozen=True, slots=True)
class Facts:
    now: datetime
    ci: CiFacts
    picks: PickReport
    policy_problem: str | None = None
    skip_marker: str | None = None
    up_to_date: bool = True
    coverage_gaps: tuple[Workflow, ...] = ()
    removals: tuple[Removal, ...] = ()
    approvals: tuple[Approval, ...] = ()
    # The last force push or retarget.
    rewritten_at: datetime | None = None
    # The commits that GitHub shows a release manager to have pushed, each with their login.
    pushed_by_managers: Mapping[str, str] = field(default_factory=dict)
    # The sources that nobody asked for. Only worked out where the policy requires requests.
    unrequested: frozenset[str] = frozenset()
    freeze: Freeze | None = None
    waivers: tuple[Waiver, ...] = ()
    reruns: RerunFacts = RerunFacts()


@dataclass(frozen=True, slots=True)
class GroupFacts:
    """A merge queue's commit."""

    now: datetime
    ci: CiFacts
    # That of the PR which it would merge.
    pull_verdict: Verdict
    waivers: tuple[Waiver, ...] = ()
