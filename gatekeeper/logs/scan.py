"""Goes through one step's output, and notes its failures and what its runners say."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from operator import itemgetter

from gatekeeper.gate.findings import Kind
from gatekeeper.logs import limits
from gatekeeper.logs.body import Surroundings
from gatekeeper.logs.detail import Detail
from gatekeeper.logs.hits import Hits, find_hits
from gatekeeper.logs.message import as_text
from gatekeeper.logs.names import in_suite
from gatekeeper.logs.note import Groups, Note, is_log_record, make_note, number
from gatekeeper.logs.policy_rules import PolicyRules
from gatekeeper.logs.rules import classify_loosely
from gatekeeper.logs.rules.general import CONTINUED, OUTRIGHT
from gatekeeper.logs.rules.infrastructure import SURVIVED
from gatekeeper.logs.rules.rule import Role, Rule, Signal
from gatekeeper.logs.search import matcher
from gatekeeper.logs.tally import Tally
from gatekeeper.logs.window import Window

TAIL_BYTES = 8192
CONTEXT_BYTES = 500
RETRY_BYTES = 1500
LAST_BYTES = 64 * 1024
LAST_LINES = 2000
_NO_GROUPS: Groups = {}


# Where a line starts, its text and rule, and what more was read from it and around it.
_Hit = tuple[int, bytes, Rule, Groups, Detail | None]


class Scan:
    def __init__(self, script: str, policy: PolicyRules) -> None:
        self.notes: dict[object, Note] = {}
        self.tally = Tally(script)
        # The tests that passed on another try, and where.
        self.flaked: dict[str, int] = {}
        # How many failed tests each rule has seen, repeats included.
        self.reports: Counter[Rule] = Counter()
        self.partial: str | None = None
        self.opening = self.tail = b""
        self.last_line = 0
        self.summary_line = 0  # of the last runner that counted failed tests
        self._summary_at: int | None = None
        self._policy = policy
        self._suite: str | None = None
        self._case: tuple[int, str | None] | None = None  # where the running test began, its name
        self._run: int | None = None  # where the present run of tests began
        self._pending: list[_Hit] = []
        self._claimed_ahead: list[int] = []
        self._lines_left = limits.FAILURE_LINES
        self._most_notes = limits.NOTES

    def feed(self, window: Window, start: int, end: int) -> None:
        if not self.partial:
            self._try(window, start, end)
        if self.partial and (end < window.end or end == len(window.data)):
            # Past a limit, the step's end is still read: that is where its cause mostly is.
            self._lines_left, self._most_notes = LAST_LINES, len(self.notes) + LAST_LINES
            self._try(window, window.line_end(max(start, end - LAST_BYTES), end), end)
        self.opening = self.opening or window.data[:TAIL_BYTES]
        self.tail = (self.tail + window.data[max(start, end - TAIL_BYTES) : end])[-TAIL_BYTES:]
        self.last_line = window.line_number(end)

    def _try(self, window: Window, start: int, end: int) -> None:
        try:
            self._read(window, start, end)
        except limits.LimitReached as limit:
            self.partial = self.partial or str(limit)

    def _read(self, window: Window, start: int, end: int) -> None:
        # A step that goes on past the window is followed into the margins, for its messages' sake.
        first = 0 if start == window.start else start
        last = len(window.data) if end == window.end else end
        hits, too_many = find_hits(window, start, last)
        hits = self._with_policy(hits, window, start, end)
        if too_many:
            self.partial = limits.TOO_MANY_LINES
        around = Surroundings(window, first, last, hits)
        pending = self._pending = []
        claimed = {at - window.origin for at in self._claimed_ahead}
        try:
            for at, (line, rule) in hits.items():
                if at >= end:
                    break
                if at in claimed and not (rule.signal and not rule.is_specific):
                    continue
                if rule.is_one_line and not line.endswith(b":"):
                    pending.append((at, line, rule, _NO_GROUPS, None))
                else:
                    self._examine(window, around, at, line, rule, claimed)
                if len(pending) > self._lines_left or around.lines_read > limits.BODY_LINES:
                    raise limits.LimitReached(limits.TOO_MANY_LINES)
        finally:
            self._pending = []
            self._lines_left -= len(pending)
            self._claimed_ahead = [window.origin + at for at in claimed if at >= end]
            # Only now, as some bodies lie before their first line and some errors prove harmless.
            for hit in pending:
                if hit[0] not in claimed:
                    self._note(window, around, hit, hits)
            # Lines are counted in one pass, and so only after the rest has been read.
            if self._summary_at is not None:
                self.summary_line, self._summary_at = window.line_number(self._summary_at), None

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
        line: bytes,
        rule: Rule,
        claimed: set[int],
    ) -> None:
        text = as_text(line)
        found = matcher(rule.pattern)(text) if rule.has_groups else None
        groups = found.groupdict() if found else _NO_GROUPS
        detail = None
        if body := rule.body or (CONTINUED if rule.is_vague else None):
            if not (detail := around.detail(at, text, body, groups.get("test"))):
                if (loose := classify_loosely(line)) and loose.is_vague:
                    self._pending.append((at, line, loose, _NO_GROUPS, None))
                return
            claimed.update(detail.claimed)
            if body.in_suite and self._suite and detail.test:
                detail.test = in_suite(self._suite, body.in_suite, detail.test)
        if groups.get("due"):
            self.tally.tests_left = number(groups["due"]) - number(groups["index"])
        if groups.get("ran"):
            self.tally.tests += number(groups["ran"])
        if rule.signal is Signal.FLAKED:
            self.flaked |= dict.fromkeys(_tests_named(groups, detail), window.line_number(at))
        elif rule.signal:
            self._hear(rule.signal, window, at, groups)
        if "failed" in groups and (failed := _failures(groups)):
            self.tally.count(rule, failed)
            self._summary_at = at
        if rule.role is not Role.NOTICE and self.tally.is_news(rule):
            if self._case and self._case[1] and rule.signal is Signal.STOPPED:
                # It is the running test that crashed or hung, unless the rule names another.
                groups = {"test": self._case[1], "message": text.strip(), **groups}
            self._pending.append((at, line, rule, groups, detail))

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
        elif signal is Signal.HALTED and "total" in groups and _left_undone(groups) <= 1:
            return  # no task is left but the one that failed
        elif signal is Signal.SUITE_NAMED:
            self._suite = groups.get("suite") or self._suite
        else:
            self.tally.hear(signal, groups.get("target") or groups.get("command"))
            if signal is Signal.STARTED:
                self._run = window.origin + at
            elif signal in (Signal.FINISHED, Signal.SUITE_FINISHED):
                self.tally.stopped |= _left_undone(groups) > 0
                if self._run is not None and not _failures(groups):
                    self._survive(self._run - window.origin)
                self._case = self._run = None

    def _survive(self, since: int) -> None:
        """An outage in a run of tests that passed is no more than a line that looks wrong."""
        first = bisect_left(self._pending, since, key=itemgetter(0))
        run = self._pending[first:]
        if all(hit[2].kind in (Kind.INFRA, Kind.UNKNOWN) for hit in run):
            self._pending[first:] = [
                (at, line, SURVIVED if rule.kind is Kind.INFRA else rule, groups, detail)
                for at, line, rule, groups, detail in run
            ]

    def _forget(self, since: int, tolerated: Callable[[Rule], bool]) -> None:
        first = bisect_left(self._pending, since, key=itemgetter(0))
        kept = [hit for hit in self._pending[first:] if not tolerated(hit[2])]
        self._lines_left -= len(kept)  # they may be gone through again, but not without end
        self._pending[first:] = kept

    def _note(self, window: Window, around: Surroundings, hit: _Hit, hits: Hits) -> None:
        at, line, rule, groups, detail = hit
        line_number = window.line_number(at)
        if detail or groups:
            note = make_note(rule, line_number, as_text(line), groups, detail)
            if note.test:
                self.reports[rule] += 1
            elif detail and any(hits[n][1].kind is Kind.INFRA for n in detail.claimed if n in hits):
                note.kind = Kind.INFRA
            key: object = (rule.role is Role.MENTION and rule, note.test, note.path, *note.message)
            known = self.notes.setdefault(key, note)
        else:
            is_record = (rule.is_vague or rule.kind is Kind.INFRA) and is_log_record(line)
            key = line.translate(None, b"0123456789") if is_record else line
            if key not in self.notes:
                text = as_text(line).strip()
                self.notes[key] = Note(
                    rule, rule.kind, line_number, text, [text], is_log_record=is_record
                )
            known = self.notes[key]
        if known.line != line_number and (known.test or rule.weight == OUTRIGHT):
            known.repeats += (line_number,)[: limits.FINDINGS - len(known.repeats)]
        known.last_line = line_number
        known.context = known.context or around.following(at, CONTEXT_BYTES)
        if len(self.notes) >= self._most_notes:
            raise limits.LimitReached(limits.TOO_MANY)


def _tests_named(groups: Groups, detail: Detail | None) -> list[str]:
    """The one that a line or its body names, or else those that the body lists."""
    if test := detail.test if detail else groups["test"]:
        return [test]
    return detail.lines if detail else []


def _failures(groups: Groups) -> int:
    return number(groups.get("failed")) + number(groups.get("errors"))


def _left_undone(groups: Groups) -> int:
    done = (word for word in (groups.get("done") or "").split() if word.isdecimal())
    return number(groups.get("total")) - sum(map(number, done))


def _is_noise(rule: Rule) -> bool:
    return rule.is_vague or rule.kind is Kind.INFRA
