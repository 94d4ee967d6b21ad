"""Judges one job of a pipeline."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.executions import Execution, JobHistory, Pipeline, run_ref
from gatekeeper.gate.facts import CiFacts
from gatekeeper.gate.failures import Failure, cause_of, quote
from gatekeeper.gate.findings import Kind
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.run_items import unfinished
from gatekeeper.gate.runs import ACTIONS, Job, Outcome
from gatekeeper.gate.verdict import Item, Link, Remedy, Section
from gatekeeper.gate.words import listing
from gatekeeper.gate.workflows import Workflow, WorkflowJob, is_chore, never_runs, skips_drafts

_Ruling = Callable[[Workflow, WorkflowJob, str, str], bool]


@dataclass(frozen=True)
class JobJudge:
    pipeline: Pipeline
    label: str
    ci: CiFacts
    policy: Policy
    now: datetime

    def items(self, history: JobHistory) -> Iterator[Item]:
        execution = history.deciding
        item, job = self._blank_item(execution), execution.job
        if not job.outcome.ended:
            since = job.started_at or execution.run.started_at
            yield unfinished(item, job.outcome, since, self.policy, self.now)
        elif execution.passed:
            yield self._passed(item, history)
        elif repeat := self.pipeline.being_repeated(execution):
            item = replace(item, url=repeat.url)
            yield unfinished(item, Outcome.RUNNING, repeat.started_at, self.policy, self.now)
        elif job.outcome is Outcome.SKIPPED:
            yield self._skipped(item, execution)
        elif needed := self._reported_on(execution):
            summary = f"It failed only because {needed}, which it reports on, did not pass."
            yield _ready(item, Code.CONSEQUENCE, summary)
        elif self._is_tolerated(execution):
            yield _ready(item, Code.ALLOWED_FAILURE, "It failed, and its pipeline tolerates that.")
        elif execution.cancelled:
            yield self._cancelled(item, execution)
        else:
            yield from self._failure(item, execution).items()

    def unlisted_items(self) -> Iterator[Item]:
        """A job that a failure held back is untested, even if its run does not list it."""
        run = self.pipeline.latest
        if run.outcome.failed:
            for definition in self.pipeline.unreported():
                job = Job(f"{run.id}:{definition.id}", definition.names.template, Outcome.SKIPPED)
                execution = Execution(run, replace(job, attempt=run.attempt))
                item = self._skipped(self._blank_item(execution), execution)
                if item.open and not self.policy.ignores([job.name, item.subject]):
                    yield item

    def _blank_item(self, execution: Execution) -> Item:
        run, job = execution.run, execution.job
        return Item(
            key=f"job:{run.provider}:{run.pipeline}:{job.name}",
            section=Section.PIPELINES,
            code=Code.UNREADABLE,
            state=State.BLOCKED,
            subject=job.name if job.name == self.label else f"{self.label} / {job.name}",
            summary="",
            url=job.url or run.url,
            remedy=Remedy.WAIVER,
            pipeline=self.label,
            job=execution.key,
            job_id=job.id,
            run=run_ref(run),
            can_rerun=run.can_rerun,
        )

    def _failure(self, item: Item, execution: Execution) -> Failure:
        return Failure(item, execution, self.pipeline.work(execution), self.ci)

    def _passed(self, item: Item, history: JobHistory) -> Item:
        if history.failures:
            first = history.failures[-1]
            failure = self._failure(replace(item, url=first.job.url, job_id=first.job.id), first)
            if vetoed := failure.began_with_pick(despite="It passed on a rerun, but this"):
                return vetoed
            if problem := failure.on_main.problem:
                return failure.not_compared(problem)
            summary = "It failed, then passed on the same commit."
            passed = (Link("The run that passed", item.url),)
            return replace(_ready(failure.described, Code.FLAKY, summary), links=passed)
        if history.deciding.key in self.ci.failed_on_earlier_heads:
            return _ready(
                item, Code.FIXED, "It failed on an earlier commit of this PR, and passes now."
            )
        return _ready(item, Code.PASSED, "Passed.")

    def _skipped(self, item: Item, execution: Execution) -> Item:
        skipped = _ready(item, Code.SKIPPED, "Skipped by its own condition.")
        definition = self.pipeline.work(execution)
        tests_nothing = definition and not definition.tests_code
        # The other providers report a job that a failure held back as cancelled.
        if execution.run.provider != ACTIONS or tests_nothing or self._is(never_runs, execution):
            return skipped
        own_name = execution.job.name.rpartition(" / ")[2]
        may_test = self.pipeline.is_unseen(execution) and not is_chore(own_name)
        if execution.run.for_draft and (may_test or self._is(skips_drafts, execution)):
            return _skipped_for_draft(item)
        stoppers = self._stoppers(execution)
        if definition and definition.runs_after_failure:
            stoppers = [each for each in stoppers if each.cancelled]
        if not stoppers:
            return skipped
        ended = "failed" if stoppers[0].failed else "was cancelled"
        return replace(
            item,
            code=Code.UNTESTED,
            summary=f"It never ran, because {stoppers[0].job.name} {ended}.",
            next_step="Get the job that it needs to pass, or waive it for this commit.",
            cause=cause_of(stoppers[0]),
            rerun_is_futile=True,
        )

    def _is(self, ruled_out: _Ruling, execution: Execution) -> bool:
        run = execution.run
        branch = run.branch if run.event == "push" else self.ci.branch
        places = self.pipeline.places(execution)
        return any(ruled_out(each.workflow, each.job, run.event, branch) for each in places)

    def _stoppers(self, skipped: Execution) -> list[Execution]:
        """The jobs that it needs and that did not pass: now, or back when it was skipped."""
        then = {
            each.job.name: each
            for each in self.pipeline.executions
            if each.run is skipped.run and each.job.attempt <= skipped.job.attempt
        }
        candidates = [*(job.deciding for job in self.pipeline.jobs), *then.values()]
        stoppers = [
            other
            for other in candidates
            if (other.cancelled or (other.failed and not self._is_tolerated(other)))
            and self.pipeline.needs(skipped, other)
        ]
        return sorted(stoppers, key=lambda other: not other.failed)

    def _reported_on(self, execution: Execution) -> str:
        """For a summary job, the jobs that it needs and that did not pass."""
        definition = self.pipeline.work(execution)
        if not (definition and definition.is_summary):
            return ""
        return listing(
            other.job.name
            for other in (job.deciding for job in self.pipeline.jobs)
            if (other.failed or other.cancelled)
            and self.pipeline.work(other) not in (None, definition)
            and self.pipeline.needs(execution, other)
        )

    def _is_tolerated(self, execution: Execution) -> bool:
        run, job, definition = execution.run, execution.job, self.pipeline.work(execution)
        if not execution.failed:
            return False
        if definition and definition.tolerates_failure_of(self.pipeline.places(execution)[-1].name):
            return True
        if definition and not definition.may_tolerate_failure:
            return False
        # A run that passes over a failed job has tolerated it, if that was this attempt's doing.
        passed_over = run.outcome is Outcome.PASSED and job.outcome is Outcome.FAILED
        set_to = bool(definition and definition.tolerance) and job.attempt == run.attempt
        return job.tolerated or (passed_over and set_to)

    def _cancelled(self, item: Item, execution: Execution) -> Item:
        evidence = execution.job.evidence
        if evidence and evidence.notes.kind is Kind.INFRA:
            return self._failure(item, execution).infra()
        failed = [
            other
            for other in (job.deciding for job in self.pipeline.jobs)
            if other.failed and other.run is execution.run and not self._is_tolerated(other)
        ]
        if failed:
            summary = f"It was cancelled, and {failed[0].job.name} failed in the same run."
        else:
            summary = "It was cancelled, and nothing replaced it."
            if evidence and evidence.notes.causes:
                summary += f" {quote(evidence.notes.causes, evidence.private)}"
        return replace(
            item,
            code=Code.UNTESTED,
            summary=summary,
            next_step="Rerun it, or waive it for this commit.",
            cause=cause_of(failed[0] if failed else execution),
        )


def _skipped_for_draft(item: Item) -> Item:
    return replace(
        item,
        code=Code.UNTESTED,
        summary="It was skipped while this PR was a draft, and has not run since.",
        next_step="Push to the PR, or close and reopen it: a rerun would skip it again.",
        cause=f"draft:{item.pipeline}",
        can_rerun=False,
        rerun_is_futile=True,
    )


def _ready(item: Item, code: Code, summary: str) -> Item:
    return replace(
        item,
        code=code,
        state=State.READY,
        summary=summary,
        remedy=None,
        unexplained=frozenset(),
        cause=item.cause or item.pipeline,
    )
