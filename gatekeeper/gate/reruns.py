"""Decides which failures earn an automatic rerun. GPU time is dear, so there are budgets."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.executions import run_ref
from gatekeeper.gate.facts import CiFacts, RerunFacts, RerunRecord
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.runs import Run
from gatekeeper.gate.verdict import Item, Rerun, RunRef
from gatekeeper.gate.words import count

RERUN_CODES = (Code.INFRA, Code.UNTESTED, Code.SUSPECTED_FLAKY)


def plan_reruns(
    items: list[Item], ci: CiFacts, facts: RerunFacts, policy: Policy, now: datetime
) -> tuple[list[Item], tuple[Rerun, ...]]:
    """The items, waiting where a rerun is due or on its way; and the reruns to send now."""
    planner = _Planner(ci.head, facts, policy, now)
    changed: dict[int, Item] = {}
    for run in ci.runs:
        own = {n: item for n, item in enumerate(items) if item.open and item.run == run_ref(run)}
        if own:
            changed |= planner.plan(run, own)
    return [changed.get(n, item) for n, item in enumerate(items)], tuple(planner.due)


@dataclass
class _Planner:
    head: str
    facts: RerunFacts
    policy: Policy
    now: datetime

    def __post_init__(self) -> None:
        sent = [r for r in self.facts.of_pull if r.requested_by is None and not r.refusal]
        self.used_by_job = Counter(job for r in sent if r.head == self.head for job in r.jobs)
        self.used_by_pull = sum(len(record.jobs) for record in sent)
        self.used_today = self.facts.jobs_today
        self.records: dict[RunRef, RerunRecord] = {r.run: r for r in self.facts.of_pull}
        self.due: list[Rerun] = []

    def plan(self, run: Run, items: dict[int, Item]) -> dict[int, Item]:
        wanted = _worth_rerunning(items)
        if record := self.records.get(run_ref(run)):
            covered = {n: item for n, item in items.items() if item.job in record.jobs}
            return {n: self._after_request(item, record) for n, item in covered.items()}
        if not (wanted and self.facts.enabled and run.can_rerun):
            return {}
        if spent := self._spent_budget(wanted.values()):
            return {n: _noted(item, spent) for n, item in wanted.items()}
        deadline = run.started_at + timedelta(hours=self.policy.deadline_hours)
        if not run.outcome.ended:
            next_step = "Wait: it will be rerun once the rest of its run has ended."
            return {n: self._waiting(item, next_step, deadline) for n, item in wanted.items()}
        jobs = tuple(dict.fromkeys(item.job for item in wanted.values() if item.job))
        self.due.append(Rerun(run_ref(run), jobs))
        self.used_by_pull += len(jobs)
        self.used_today += len(jobs)
        asked = RerunRecord(run_ref(run), self.head, jobs, self.now)
        return {n: self._after_request(item, asked) for n, item in wanted.items()}

    def _spent_budget(self, items: Iterable[Item]) -> str | None:
        limits, jobs = self.policy.reruns, {item.job for item in items if item.job}
        if any(self.used_by_job[job] >= limits.per_job for job in jobs):
            return f"The policy allows {count(limits.per_job, 'automatic rerun')} per commit."
        if self.used_by_pull + len(jobs) > limits.per_pull:
            return f"The policy allows {limits.per_pull} jobs to be rerun automatically per PR."
        if self.used_today + len(jobs) > limits.per_day:
            return f"The policy allows {limits.per_day} jobs to be rerun automatically per day."
        return None

    def _after_request(self, item: Item, record: RerunRecord) -> Item:
        if record.refusal:
            return _noted(item, f"A rerun was refused: {record.refusal}")
        deadline = record.requested_at + timedelta(minutes=self.policy.start_deadline_minutes)
        if self.now >= deadline:
            return _noted(item, "A rerun was asked for, but never began.")
        return self._waiting(item, "Wait: a rerun is on its way.", deadline)

    def _waiting(self, item: Item, next_step: str, deadline: datetime) -> Item:
        if self.now >= deadline or item.code not in RERUN_CODES:
            return item
        return replace(item, state=State.WAITING, next_step=next_step, changes_at=deadline)


def _worth_rerunning(items: dict[int, Item]) -> dict[int, Item]:
    # What a real failure kept from running will run once that is dealt with, and not before.
    real = {item.cause for item in items.values() if item.code not in RERUN_CODES}
    candidates = {
        n: item
        for n, item in items.items()
        if item.code in RERUN_CODES and not (item.code is Code.UNTESTED and item.cause in real)
    }
    curable = {item.cause for item in candidates.values() if not item.rerun_is_futile}
    return {n: item for n, item in candidates.items() if item.cause in curable}


def _noted(item: Item, note: str) -> Item:
    return replace(item, next_step=f"{note} {item.next_step}")
