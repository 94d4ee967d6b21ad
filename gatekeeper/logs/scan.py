"""Goes through one step's output, and notes its failures and what its runners say."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from gatekeeper.gate.findings import Kind
from gatekeeper.logs import limits
from gatekeeper.logs.body import Detail, Surroundings, matcher
from gatekeeper.logs.hits import Hits, find_hits
from gatekeeper.logs.message import as_text
from gatekeeper.logs.note import Groups, Note, make_note, number
from gatekeeper.logs.policy_rules import PolicyRules
from gatekeeper.logs.rules.general import CONTINUED
from gatekeeper.logs.rules.rule import Role, Rule, Signal
from gatekeeper.logs.tally import Tally
from gatekeeper.logs.window import Window

TAIL_BYTES = 8192
CONTEXT_BYTES = 500
RETRY_BYTES = 1500
_DIGITS = str.maketrans("", "", "0123456789")
_NO_GROUPS: Groups = {}


class _Hit(NamedTuple):
    at: int
    rule: Rule
    text: str
    groups: Groups
    detail: Detail | None


class Scan:
    def __init__(self, script: str, policy: PolicyRules) -> None:
        self.notes: dict[object, Note] = {}
        self.tally = Tally(script)
        # The tests that passed on another try, and where.
        self.flaked: dict[str, int] = {}
        # How many failed tests each rule has seen, repeats included.
        self.reports: Counter[Rule] = Counter()
        self.partial: str | None = None
        self.tail = b""
        self.last_line = 0
        self._policy = policy
        self._suite: str | None = None
        self._case: tuple[int, str | None] | None = None  # where the running test began, its name
        self._pending: list[_Hit] = []
        self._lines = 0

    def feed(self, window: Window, start: int, end: int) -> None:
        if self.partial:
            return
        try:
            self._read(window, start, end)
        except limits.LimitReached as limit:
            self.partial = str(limit)
        self.tail = (self.tail + window.data[max(start, end - TAIL_BYTES) : end])[-TAIL_BYTES:]
        self.last_line = window.line_number(end)

    def _read(self, window: Window, start: int, end: int) -> None:
        hits = self._with_policy(find_hits(window, start, end), window, start, end)
        around = Surroundings(window, start, end, hits)
        self._pending = []
        claimed: set[int] = set()
        try:
            for at, (line, rule) in hits.items():
                if at not in claimed or (rule.signal and rule.role is not Role.FAILURE):
                    self._examine(window, around, at, as_text(line), rule, claimed)
        finally:
            # Only now, as some bodies lie before their first line and some errors prove harmless.
            for hit in self._pending:
                if hit.at not in claimed:
                    self._note(window, around, hit, hits)
            self._lines += len(self._pending)
            self._pending = []

    def _with_policy(self, hits: Hits, window: Window, start: int, end: int) -> Hits:
        """A project's rule adds findings. It can't hide a failed test, or a runner's summary."""
        own = self._policy.find(window, start, end)
        for at, hit in own.items():
            if at not in hits or not (hits[at][1].signal or hits[at][1].kind is Kind.TEST):
                hits[at] = hit
        return dict(sorted(hits.items())) if own else hits

    def _examine(
        self,
        window: Window,
        around: Surroundings,
        at: int,
        text: str,
        rule: Rule,
        claimed: set[int],
    ) -> None:
        found = matcher(rule.pattern)(text) if "(?P<" in rule.pattern else None
        groups = found.groupdict() if found else _NO_GROUPS
        detail = None
        if body := rule.body or (
            CONTINUED if rule.role is Role.VAGUE and text[-1] == ":" else None
        ):
            detail = around.detail(at, text, body, groups.get("test"))
            if detail:
                claimed.update(detail.claimed)
                if body.in_suite and self._suite:
                    detail.test = f"{self._suite}{body.in_suite}{detail.test}"
            elif rule.role is not Role.VAGUE:
                return
        if rule.signal:
            self._hear(rule.signal, window, at, groups)
        if failed := groups and number(groups.get("failed")) + number(groups.get("errors")):
            self.tally.count(failed, window.line_number(at))
        if rule.role is not Role.NOTICE:
            if rule.signal is Signal.STOPPED and self._case and self._case[1] and not detail:
                detail = Detail([text], test=self._case[1])
            self._pending.append(_Hit(at, rule, text, groups, detail))
        if (
            self._lines + len(self._pending) > limits.FAILURE_LINES
            or around.lines_read > limits.BODY_LINES
        ):
            raise limits.LimitReached(f"over {limits.FAILURE_LINES:,} of its lines are failures")

    def _hear(self, signal: Signal, window: Window, at: int, groups: Groups) -> None:
        if signal is Signal.CASE_BEGAN:
            self._case = (window.origin + at, groups.get("test"))
        elif signal is Signal.CASE_PASSED:
            if self._case:
                self._forget(self._case[0] - window.origin, _is_noise)
            self._case = None
        elif signal is Signal.RETRYING:
            self._forget(at - RETRY_BYTES, lambda rule: rule.kind is Kind.INFRA)
        elif signal is Signal.RESTARTED:
            self._forget(0, lambda rule: rule.kind is not Kind.TEST)
        elif signal is Signal.SUITE_NAMED:
            self._suite = groups.get("suite")
        elif signal is Signal.FLAKED:
            self.flaked[groups.get("test") or ""] = window.line_number(at)
        else:
            self.tally.hear(signal, groups.get("target"))
            if signal is Signal.FINISHED:
                self._case = None

    def _forget(self, since: int, tolerated: Callable[[Rule], bool]) -> None:
        first = len(self._pending)
        while first and self._pending[first - 1].at >= since:
            first -= 1
        self._lines += (len(self._pending) - first) // 100  # so that endless retries end too
        self._pending[first:] = [hit for hit in self._pending[first:] if not tolerated(hit.rule)]

    def _note(self, window: Window, around: Surroundings, hit: _Hit, hits: Hits) -> None:
        at, rule, text, groups, detail = hit
        note = make_note(rule, window.line_number(at), text, groups, detail)
        if note.test:
            self.reports[rule] += 1
        elif detail and any(hits[n][1].kind is Kind.INFRA for n in detail.claimed if n in hits):
            note.kind = Kind.INFRA
        said = "\n".join(note.message)
        key = (
            rule.role,
            note.test,
            note.path,
            said.translate(_DIGITS) if note.is_log_record else said,
        )
        if known := self.notes.get(key):
            known.last_line = note.line
            return
        note.context = note.context or around.following(at, CONTEXT_BYTES)
        self.notes[key] = note
        if len(self.notes) >= limits.NOTES:
            raise limits.LimitReached(limits.TOO_MANY)


def _is_noise(rule: Rule) -> bool:
    return rule.role is Role.VAGUE or rule.kind is Kind.INFRA
