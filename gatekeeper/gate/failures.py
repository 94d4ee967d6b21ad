"""Classifies a failed job. Evidence excuses; patterns only earn a rerun."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.executions import Execution
from gatekeeper.gate.facts import Baseline, CiFacts, MainHistory
from gatekeeper.gate.findings import Finding, Kind, Progress, Reading
from gatekeeper.gate.known_issues import KnownIssue
from gatekeeper.gate.runs import ACTIONS, Evidence, Outcome
from gatekeeper.gate.shortfall import shortfall
from gatekeeper.gate.verdict import Comparison, Item, Link, Reach
from gatekeeper.gate.words import count, listing, name_commits, pick_command, shorten
from gatekeeper.gate.workflows import WorkflowJob, names_linting, names_testing, step_runs_tests

# Past these, a finding keeps its fingerprint and text but not its excerpt.
MOST_EXCERPTS = 20
_UNREAD = Evidence(problem="It has not been read.")


@dataclass(frozen=True)
class Failure:
    item: Item
    execution: Execution
    definition: WorkflowJob | None
    ci: CiFacts

    def items(self) -> Iterator[Item]:
        if self.reading is None:
            yield self._without_log()
        elif vetoed := self.began_with_pick():
            yield vetoed
        elif problem := self._comparison_problem():
            yield self.not_compared(problem)
        elif self.baseline and not self.new and not self.execution.timed_out:
            yield from self._excused(self.baseline)
        elif self.reading.kind is Kind.INFRA:
            yield self.infra()
        else:
            yield self._suspected_flaky() or self._new_failure()

    @property
    def evidence(self) -> Evidence:
        return self.execution.job.evidence or _UNREAD

    @cached_property
    def reading(self) -> Reading | None:
        return usable_reading(self.evidence)

    @property
    def baseline(self) -> Baseline | None:
        return self.ci.baselines.get(self.execution.key)

    @property
    def on_main(self) -> MainHistory:
        return self.ci.on_main.get(self.execution.key, MainHistory())

    @cached_property
    def new(self) -> tuple[Finding, ...]:
        """The findings that do not also occur without this change."""
        known = {each.fingerprint for each in self.baseline.findings} if self.baseline else set()
        found = diagnosis(self.evidence).causes
        return tuple(f for f in found if self.reading is None or f.fingerprint not in known)

    @cached_property
    def described(self) -> Item:
        """The item with its evidence, before any code is chosen."""
        baseline, new = self.baseline, {finding.fingerprint for finding in self.new}
        findings = sorted(diagnosis(self.evidence).causes, key=lambda f: f.fingerprint not in new)
        return replace(
            self.item,
            findings=_abridged(findings),
            unexplained=frozenset(new),
            reach=Reach.PULL if self.reading and new else Reach.COMMIT,
            stopped_early=self._where_it_stopped() is not None,
            private=self.evidence.private or bool(baseline and baseline.private),
            cause=cause_of(self.execution),
            comparison=_comparison(baseline) if baseline else None,
        )

    def began_with_pick(self, despite: str = "This") -> Item | None:
        """A failure that came to main with a pick's source vetoes every excuse."""
        if not (self.on_main.began_with and self.reading):
            return None
        sources = name_commits(self.on_main.began_with)
        return replace(
            self._new_failure(),
            summary=f"{quote(self.reading.causes, self.described.private)} "
            f"{despite} failure began on main with {sources}, which this PR picks.",
            unexplained=self.reading.fingerprints,
            reach=Reach.PULL,
            links=(Link("Where it began on main", self.on_main.url),),
        )

    def infra(self) -> Item:
        cause = diagnosis(self.evidence)
        followers = sum(finding.consequence for finding in cause.findings)
        summary = f"The CI's own machinery failed. {quote(cause.causes, self.evidence.private)}"
        if followers > 1:
            summary += f" {followers} more errors follow from that."
        next_step = "Rerun it. If the machinery stays down, a release manager can waive it."
        return replace(self.described, code=Code.INFRA, summary=summary, next_step=next_step)

    def _without_log(self) -> Item:
        if self.execution.timed_out:
            return self._new_failure()
        if self.evidence.notes.kind is Kind.INFRA:
            return self.infra()
        reading = self.evidence.reading
        if reading is None:
            problem = f"its log could not be read. {self.evidence.problem or ''}"
        elif reading.partial:
            problem = f"its log may not show every failure: {reading.partial}"
        else:
            problem = "its log names no specific error."
        hint = quote(self.new, self.evidence.private) if self.new else ""
        next_step = "Rerun it, or read the log yourself and waive it for this commit."
        return replace(
            self.described,
            code=Code.UNREADABLE,
            summary=" ".join(f"It failed, and {problem} {hint}".split()),
            next_step=f"Gatekeeper keeps trying. {next_step}" if self.evidence.retry else next_step,
            retry=self.evidence.retry,
        )

    def _comparison_problem(self) -> str | None:
        if not self.new:
            return self.on_main.problem
        return self.baseline.problem if self.baseline else None

    def not_compared(self, problem: str) -> Item:
        found = quote(self.described.findings, self.described.private)
        return replace(
            self.described,
            code=Code.UNREADABLE,
            summary=f"{found} The runs to compare it with could not be read. {problem}",
            next_step="Gatekeeper keeps trying. If it is unrelated, a manager can waive it now.",
            unexplained=frozenset(finding.fingerprint for finding in self.described.findings),
            reach=Reach.PULL,
            retry=True,
        )

    def _excused(self, baseline: Baseline) -> Iterator[Item]:
        found = quote(self.described.findings, self.described.private)
        excused = replace(
            self.described,
            code=Code.BROKEN_ON_BASE,
            state=State.READY,
            summary=f"{found} It fails in just the same way on {baseline.where}.",
            remedy=None,
            changes_at=baseline.expires_at,
        )
        if baseline.repaired_at:
            excused = replace(
                excused,
                code=Code.FIXED_ON_BASE,
                summary=f"{excused.summary} It has since passed, at {baseline.repaired_at[:10]}.",
                next_step=f"Update this PR from {self.ci.branch} to see the job pass.",
                offers_update=True,
            )
        yield excused
        if stop := self._where_it_stopped():
            yield self._left_untested(stop, baseline)

    def _left_untested(self, stop: str, baseline: Baseline) -> Item:
        if baseline.repaired_at:
            next_step = f"Update this PR from {self.ci.branch}: a rerun would use the old base."
        else:
            next_step = f"Repair {self.ci.branch} and update this PR, or waive it for this commit."
        is_infra = self.reading is not None and self.reading.kind is Kind.INFRA
        full_run = baseline.full_run
        return replace(
            self.item,
            links=(Link("A run that passed", full_run.url),) if full_run else self.item.links,
            key=f"after:{self.item.key}",
            code=Code.UNTESTED,
            summary=f"Its failure is not this PR's doing, but {stop}.",
            next_step=next_step,
            cause=cause_of(self.execution),
            # What fails the same way on the base will do so again, unless it is the machinery.
            rerun_is_futile=not is_infra,
            offers_update=baseline.repaired_at is not None,
        )

    def _where_it_stopped(self) -> str | None:
        """How the failure kept tests from running, if it did. In doubt, it did."""
        if self.definition and not self.definition.tests_code:
            return None
        runs_tests = self.definition.step_runs_tests if self.definition else step_runs_tests
        failed = False
        for step in self.execution.job.steps:
            if failed and step.outcome is Outcome.SKIPPED and runs_tests(step.name):
                return f"it stopped before the step “{shorten(step.name, 60)}”"
            failed = failed or step.outcome.failed
        reading = diagnosis(self.evidence)
        if self.execution.timed_out or reading.progress is Progress.STOPPED_EARLY:
            return "it stopped before its last test"
        if reading.progress is Progress.NO_TESTS_SEEN and not self._only_lints(reading):
            return "its log does not show that any test ran"
        return shortfall(reading, self.baseline) if self.baseline else None

    def _only_lints(self, reading: Reading) -> bool:
        """A script that lints first stops there too, so the names must bear it out."""
        if {finding.kind for finding in reading.causes} != {Kind.LINT}:
            return False
        run, job = self.execution.run, self.execution.job
        if run.provider != ACTIONS:
            # Other CI need not list the steps that never began.
            return names_linting(f"{run.title} {job.name}")
        failed = (step.name for step in job.steps if step.outcome.failed)
        names = " ".join([job.name, *failed, reading.failed_step or ""])
        return names_linting(names) or not names_testing(names)

    def _suspected_flaky(self) -> Item | None:
        issues: dict[int, KnownIssue] = {}
        for finding in self.new:
            matching = [issue for issue in self.ci.known_issues if issue.matches(finding)]
            if not matching and finding.fingerprint not in self.ci.flaky_elsewhere:
                return None
            issues |= {issue.number: issue for issue in matching}
        if not self.new:
            return None
        grounds = "It has gone away on a retry elsewhere"
        if issues:
            grounds = f"It matches the known issue {listing(f'#{number}' for number in issues)}"
        return replace(
            self.described,
            code=Code.SUSPECTED_FLAKY,
            summary=f"{quote(self.new, self.described.private)} {grounds}: "
            "suspected, not confirmed.",
            next_step="Rerun it: only a pass on this commit confirms that it is flaky.",
            links=tuple(Link(f"#{n} {issue.title}", issue.url) for n, issue in issues.items()),
        )

    def _new_failure(self) -> Item:
        sentences = ["It ran out of time."] if self.execution.timed_out else []
        if self.new:
            sentences += [quote(self.new, self.described.private), self._against_baseline()]
        item = replace(
            self.described,
            code=Code.NEW_FAILURE,
            summary=" ".join(sentences),
            next_step="Fix it. If it is unrelated to this PR, a release manager can waive it.",
        )
        if cure := self.on_main.cure:
            next_step = f"Pick {name_commits(cure)}: main had this failure, and that cured it."
            return replace(item, next_step=next_step, cure=cure, command=pick_command(cure))
        return item

    def _against_baseline(self) -> str:
        baseline = self.baseline
        if baseline is None:
            return f"There is no recent run on {self.ci.branch} to compare it with."
        if not baseline.failed:
            return f"The job passes on {baseline.where}."
        if not baseline.findings:
            return f"The job also fails on {baseline.where}, but that log can't be read."
        if shared := len(diagnosis(self.evidence).causes) - len(self.new):
            return f"That is new, unlike {count(shared, 'other failure')} seen on {baseline.where}."
        return f"The job fails on {baseline.where} too, but in another way."


def usable_reading(evidence: Evidence | None) -> Reading | None:
    """The reading, if it is whole and has a cause. No other can excuse or be excused."""
    reading = evidence.reading if evidence else None
    return reading if reading and reading.causes and not reading.partial else None


def diagnosis(evidence: Evidence) -> Reading:
    """The best account that there is of a failure, whole or not."""
    reading = evidence.reading
    return reading if reading and reading.causes else evidence.notes


def cause_of(execution: Execution) -> str:
    """The same for jobs that stopped for the same reason."""
    evidence = execution.job.evidence or _UNREAD
    if execution.cancelled and evidence.notes.kind is not Kind.INFRA:
        return f"cancelled:{execution.run.provider}:{execution.run.pipeline}"
    if fingerprints := diagnosis(evidence).fingerprints:
        return hashlib.sha256(" ".join(sorted(fingerprints)).encode()).hexdigest()[:16]
    return f"unread:{execution.run.provider}:{execution.job.id}"


def quote(findings: Sequence[Finding], private: bool) -> str:
    """A sentence on the first finding, unless the log is not for everyone to see."""
    if private:
        return f"It has {count(len(findings), 'finding')}, in a private CI."
    first, more = findings[0], len(findings) - 1
    named = first.test and first.test not in first.text
    text = shorten(f"{first.test}: {first.text}" if named else first.text, 200)
    return f"“{text}”" + (f", and {more} more." if more else ".")


def _comparison(baseline: Baseline) -> Comparison:
    return Comparison(baseline.where, baseline.url, _abridged(baseline.findings))


def _abridged(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    rest = (replace(finding, excerpt="") for finding in findings[MOST_EXCERPTS:])
    return (*findings[:MOST_EXCERPTS], *rest)
