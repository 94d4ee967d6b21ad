"""What a job is for: testing the code, summing up other jobs, or waiting for other checks."""

import re
from collections.abc import Sequence

from gatekeeper.gate.workflows.shell import commands
from gatekeeper.gate.workflows.steps import WorkflowStep, words

_CHORE = re.compile(
    r"\b(label(s|l?er|l?ing)?|stale|triage|greet\w*|welcome|assign\w*|cla|dco|backport|cherry pick"
    r"|changelog|release notes?|(pr|pull request) (title|description|size)|comment|notif\w+|slack"
    r"|auto ?merge|dependabot|upload|publish|deploy\w*|report|clean ?up|scorecards?)\b"
)
_WORK = re.compile(r"\b(tests?|testing|ci|build|lint\w*|e2e|verify|validate|smoke|bench\w*)\b")
_PAPERWORK = re.compile(
    r"\b(cla|easycla|dco|license|wip|semantic|title|labels?|changelog|milestone|review(er|able)?"
    r"|code ?rabbit|copilot|code ?ql|code scanning|git ?guardian|snyk|socket security|dependabot)\b"
)
_SITE = re.compile(r"\b(docs?|documentation|pages|(web)?site)\b")
_SHIPPING = re.compile(r"\b(deploy\w*|publish|preview)\b")
_SCANNERS = ("github/codeql-action/analyze", "ossf/scorecard-action")

_SUMMARY_ACTIONS = ("re-actors/alls-green",)
_SUMMARY_COMMANDS = frozenset(
    {"echo", "printf", "exit", "true", "false", "test", "[", "for", "set", "jq", "grep", ":"}
)
_NEEDED_RESULT = re.compile(r"needs(\.[\w*-]+|\['[\w-]+'\])\.result|tojson\(\s*needs\s*\)")
_OTHER_INPUT = re.compile(
    r"\.outputs\b|\bgithub\.(event\.|head_ref|actor)|\b(secrets|vars)\.|(test|\[|!) -[defrswx] "
)

# Actions that wait for every check, each with the inputs that narrow it to some.
_WAITERS = {
    "upsidr/merge-gatekeeper": (),
    "poseidon/wait-for-status-checks": ("match_pattern",),
    "wechuli/allcheckspassed": ("checks_include",),
    "lewagon/wait-on-check-action": ("check-name", "check-regexp"),
    "kachick/wait-other-jobs": ("wait-list",),
    "fountainhead/action-wait-for-check": ("checkname",),
}
_WAITING_COMMAND = re.compile(r"\bgh pr checks\b[^\n]{0,200}--watch|\bgatekeeper check\b")
_OUR_CHECK = re.compile(r"(?<![\w-])(?<!merge )gatekeeper\b", re.IGNORECASE)


def tests_code(workflow_name: str, job_name: str, steps: Sequence[WorkflowStep]) -> bool:
    working = [step for step in steps if step.runs_tests]
    if not steps or any(step.surely_tests for step in working):
        return True
    if any(step.action in _SCANNERS for step in steps):
        return False
    both_names = words(f"{workflow_name} {job_name}")
    if _SITE.search(both_names) and _SHIPPING.search(both_names) and "lint" not in both_names:
        return False
    if any(step.surely_builds for step in working):
        return True
    if is_chore(job_name) or (is_chore(workflow_name) and not _WORK.search(words(job_name))):
        return False
    return bool(working)


def call_tests_code(job_name: str, called: str) -> bool:
    """For a job that calls a reusable workflow, whose steps are in another file."""
    return not is_chore(f"{job_name} {called.partition('@')[0].rpartition('/')[2]}")


def is_paperwork(name: str) -> bool:
    """For a check with no workflow file: whether it only looks at the PR, and runs none of it."""
    said = words(name)
    return bool(_PAPERWORK.search(said)) and not _WORK.search(said)


def is_chore(name: str) -> bool:
    said = words(name)
    return bool(_CHORE.search(said)) and not _WORK.search(said)


def only_summarises(steps: Sequence[WorkflowStep], definition: str) -> bool:
    """Whether it can fail for no reason but the results of the jobs that it needs."""
    definition = definition.lower()
    if not steps or not _NEEDED_RESULT.search(definition) or _OTHER_INPUT.search(definition):
        return False
    return all(
        step.action in _SUMMARY_ACTIONS
        if step.action
        else commands(step.script) <= _SUMMARY_COMMANDS
        for step in steps
    )


def waits_for_gatekeeper(steps: Sequence[WorkflowStep]) -> bool:
    # Such a job is left out of the verdict, which must not happen to one that also tests.
    others = [step for step in steps if not _waits(step)]
    return len(others) < len(steps) and not any(
        step.surely_tests or step.surely_builds for step in others
    )


def _waits(step: WorkflowStep) -> bool:
    if step.action not in _WAITERS:
        return bool(_WAITING_COMMAND.search(step.script))
    for key, value in step.inputs.items():
        if key.startswith(("ignore", "checks_exclude", "skip")) and _OUR_CHECK.search(value):
            return False
    narrowed = " ".join(step.inputs.get(key, "") for key in _WAITERS[step.action]).strip()
    return narrowed in ("", ".*") or bool(_OUR_CHECK.search(narrowed))
