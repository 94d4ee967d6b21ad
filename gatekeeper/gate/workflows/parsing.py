"""Turns a workflow file into a Workflow."""

from collections.abc import Mapping

from gatekeeper.gate.user_patterns import BadPattern
from gatekeeper.gate.workflows import conditions, purpose
from gatekeeper.gate.workflows.document import Unreadable, load, mapping, sequence, text, texts
from gatekeeper.gate.workflows.expressions import holds
from gatekeeper.gate.workflows.filters import Filter
from gatekeeper.gate.workflows.matrix import expand
from gatekeeper.gate.workflows.model import Trigger, Workflow, WorkflowJob
from gatekeeper.gate.workflows.names import JobNames, render_names
from gatekeeper.gate.workflows.steps import WorkflowStep

MAX_JOBS = 1000
MAX_STEPS = 10_000
MAX_PATTERNS = 1000
# Shared out among a file's jobs, since a few lines of matrix can multiply to millions of values.
_MATRIX_BUDGET = 2_000_000


def parse_workflow(path: str, content: bytes) -> Workflow:
    """Never raises: a file that can't be read gives a Workflow with a `problem`."""
    try:
        document = load(content)
        # People switch a workflow off by commenting all of it out.
        return _workflow(path, document) if document else Workflow(path, path)
    except Unreadable as problem:
        return Workflow(path, path, problem=str(problem))


def _workflow(path: str, document: Mapping[str, object]) -> Workflow:
    events = mapping(document.get("on")) or dict.fromkeys(texts(document.get("on")))
    jobs = mapping(document.get("jobs"))
    if not events or not jobs:
        raise Unreadable(f"it has no `{'jobs' if events else 'on'}`")
    if len(jobs) > MAX_JOBS:
        raise Unreadable(f"it has over {MAX_JOBS} jobs")
    if sum(len(sequence(mapping(job).get("steps"))) for job in jobs.values()) > MAX_STEPS:
        raise Unreadable(f"it has over {MAX_STEPS} steps")
    budget = _MATRIX_BUDGET // max(len(jobs), 10)
    name = text(document.get("name"))
    title = name or path.rpartition("/")[2]
    return Workflow(
        path,
        name or path,
        tuple(_job(title, job_id, mapping(job), budget) for job_id, job in jobs.items()),
        {event: _trigger(mapping(settings)) for event, settings in events.items()},
    )


def _trigger(settings: Mapping[str, object]) -> Trigger:
    branches, paths, tags = (_filter(settings, key) for key in ("branches", "paths", "tags"))
    types = frozenset(texts(settings.get("types")))
    return Trigger(types, branches, paths, tags_only=bool(tags) and not branches)


def _filter(settings: Mapping[str, object], key: str) -> Filter:
    only, ignore = texts(settings.get(key)), texts(settings.get(f"{key}-ignore"))
    if len(only) + len(ignore) > MAX_PATTERNS:
        raise Unreadable(f"its `{key}` filter has over {MAX_PATTERNS} patterns")
    try:
        return Filter(only, ignore)
    except BadPattern:
        raise Unreadable(f"its `{key}` filter has an invalid pattern") from None


def _job(workflow_name: str, job_id: str, job: Mapping[str, object], budget: int) -> WorkflowJob:
    name = text(job.get("name")) or job_id
    needs = texts(job.get("needs"))
    condition = text(job.get("if"))
    calls = text(job.get("uses"))
    steps = tuple(_step(mapping(step)) for step in sequence(job.get("steps")))
    strategy = job.get("strategy")
    matrix = expand(strategy if text(strategy) else mapping(strategy).get("matrix"), budget)
    on_failure = conditions.only_on_failure(condition)
    is_summary = bool(needs) and purpose.only_summarises(steps, _summary_text(job))
    waits = purpose.waits_for_gatekeeper(steps)
    if calls:
        works = purpose.call_tests_code(f"{job_id} {name}", calls)
    else:
        works = purpose.tests_code(workflow_name, f"{job_id} {name}", steps)
    return WorkflowJob(
        id=job_id,
        names=JobNames(name, render_names(name, matrix, budget), matrix != ({},), bool(calls)),
        needs=needs,
        condition=condition,
        steps=steps,
        calls=calls,
        matrix=matrix,
        # The jobs of a called workflow have conditions of their own.
        runs_after_failure=not calls and conditions.runs_after_failure(condition),
        only_on_failure=on_failure,
        tolerance=_tolerance(job),
        is_summary=is_summary,
        waits_for_gatekeeper=waits,
        tests_code=works and not (is_summary or waits or on_failure),
    )


def _summary_text(job: Mapping[str, object]) -> str:
    """All that decides whether the job fails, once it runs."""
    decisive = f"{job.get('env')} {job.get('steps')}"
    if conditions.only_on_failure(text(job.get("if"))):
        # As in `if: failure()` with `run: exit 1`.
        return f"{decisive} needs.*.result"
    return decisive


def _step(step: Mapping[str, object]) -> WorkflowStep:
    uses, script = text(step.get("uses")), text(step.get("run"))
    first_line = script.partition("\n")[0].strip()
    return WorkflowStep(
        name=text(step.get("name")) or f"Run {uses or first_line}",
        action=uses.partition("@")[0].lower(),
        script=script,
        condition=text(step.get("if")),
        inputs={key.lower(): text(value) for key, value in mapping(step.get("with")).items()},
        may_tolerate_failure=bool(_tolerance(step)),
    )


def _tolerance(definition: Mapping[str, object]) -> str:
    setting = text(definition.get("continue-on-error"))
    return "" if holds(setting, {}) is False else setting
