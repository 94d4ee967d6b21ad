"""Goes through one step's output. Only lines that hold a keyword are ever looked at."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from gatekeeper.gate.findings import Kind
from gatekeeper.logs import limits
from gatekeeper.logs.body import Detail, Hits, Surroundings, compiled
from gatekeeper.logs.message import as_text, gist, place
from gatekeeper.logs.policy_rules import PolicyRules
from gatekeeper.logs.rules import KEYWORDS, PATTERNS, RULES
from gatekeeper.logs.rules.rule import Body, Role, Rule, Shape, Signal, vague
from gatekeeper.logs.search import Keywords
from gatekeeper.logs.tally import Tally
from gatekeeper.logs.window import Window, clean

TAIL_BYTES = 8192
CONTEXT_BYTES = 600
RETRY_LINES = 8
_FLAGGED = vague(4, "", "##[error]any line that the service itself marks")
_CONTINUED = Body(most=8, yields=True, within=r"\s|[-*] ")
_LOG_RECORD = r".{0,40}(?:\d\d:\d\d:\d\d|\[\d+\.\d{3})"


@cache
def _keywords() -> Keywords:
    return Keywords(KEYWORDS)


@dataclass(slots=True)
class Note:
    """A finding in the making."""

    rule: Rule
    line: int
    text: str
    message: list[str]
    # The lines of its body, or else the raw output that follows it.
    context: list[str] | bytes
    test: str | None = None
    path: str | None = None
    path_line: int | None = None
    last_line: int = 0
    is_log_record: bool = False
    dropped: bool = False


class Scan:
    def __init__(self, script: str, policy: PolicyRules) -> None:
        self.notes: list[Note] = []
        self.tally = Tally(script)
        self.flaked: dict[str, int] = {}
        self.reports: Counter[Rule] = Counter()
        self.warnings_are_errors = False
        self.partial: str | None = None
        self.running: tuple[int, str | None] | None = None  # a test's first line, and its name
        self.tail = b""
        self.last_line = 0
        self._policy = policy
        self._seen: dict[object, Note] = {}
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
        hits = self._hits(window, start, end)
        around = Surroundings(window, start, end, hits)
        details: dict[int, tuple[dict[str, str | None], Detail]] = {}
        claimed: set[int] = set()
        # Bodies first, as some lie before their first line.
        for at, (line, rule) in hits.items():
            if rule.role is not Role.VAGUE and at not in claimed:
                self._spend()
                if found := self._examine(around, at, line, rule):
                    details[at] = found
                    claimed.update(found[1].claimed)
        for at, (line, rule) in hits.items():
            if at in claimed:
                continue
            if at in details:
                self._take(window, at, line, rule, *details[at])
            elif rule.role is Role.VAGUE:
                self._take_vague(window, around, at, line, rule, claimed)

    def _hits(self, window: Window, start: int, end: int) -> Hits:
        starts, raws = window.lines_at(_keywords().ends(window.data[start:end]), start)
        hits: Hits = {}
        match = PATTERNS.match
        for at, raw, line in zip(starts, raws, clean(raws), strict=True):
            found = match(line)
            rule = RULES[min(found)] if found else None
            if (rule is None or rule.role is Role.VAGUE) and b"##[" in raw:
                rule = _FLAGGED if line and b"##[error]" in raw else None
            if rule and (rule.role is not Role.NOTICE or rule.signal):
                hits[at] = (line, rule)
        own = self._policy.find(window, start, end)
        # A project's rule adds findings. It can't hide a failed test, or a runner's summary.
        for at, hit in own.items():
            if at not in hits or not (hits[at][1].signal or hits[at][1].kind is Kind.TEST):
                hits[at] = hit
        return dict(sorted(hits.items())) if own else hits

    def _examine(
        self, around: Surroundings, at: int, line: bytes, rule: Rule
    ) -> tuple[dict[str, str | None], Detail] | None:
        text = as_text(line)
        found = compiled(rule.pattern).match(text) if "(?P<" in rule.pattern else None
        groups = found.groupdict() if found else {}
        detail = around.detail(at, text, rule.body, groups.get("test")) if rule.body else Detail()
        return detail and (groups, detail)

    def _take(
        self,
        window: Window,
        at: int,
        line: bytes,
        rule: Rule,
        groups: dict[str, str | None],
        detail: Detail,
    ) -> None:
        number = window.line_number(at)
        test = detail.test or ".".join(filter(None, (groups.get("owner"), groups.get("test"))))
        if rule.signal:
            self._hear(rule.signal, number, test, groups.get("target"))
        if failed := sum(int((groups.get(key) or "0")[:9]) for key in ("failed", "errors")):
            self.tally.count(failed, number)
        if rule.role is Role.NOTICE:
            return
        text = as_text(line).strip()
        message = gist(detail.message)
        if rule.body and rule.body.shape is Shape.POINTER:
            return self._point(number, text, message, groups, rule)
        if test:
            self.reports[rule] += 1
            self.running = None
            message = [*filter(None, [groups.get("message")]), *message]
        else:
            message = [*filter(None, [detail.path]), text, *message]
        note = Note(rule, number, text, message, detail.lines or _context(window, at), test or None)
        note.path, note.path_line = (
            detail.path or groups.get("path"),
            int((groups.get("line") or "0")[:9]) or None,
        )
        if not note.path_line and detail.lines and (found := place(detail.lines))[0]:
            note.path, note.path_line = found
        self._add((rule.role, test, *message), note)

    def _point(
        self, number: int, text: str, message: list[str], groups: dict[str, str | None], rule: Rule
    ) -> None:
        if message and not message[0].startswith(("warning", "note", "help", " ")):
            note = Note(rule, number - 1, message[0], [*message, text], [text])
            note.path, note.path_line = groups["path"], int((groups["line"] or "0")[:9])
            self._add((text, *message), note)

    def _take_vague(
        self,
        window: Window,
        around: Surroundings,
        at: int,
        line: bytes,
        rule: Rule,
        claimed: set[int],
    ) -> None:
        self._spend()
        number = window.line_number(at)
        is_record = compiled(_LOG_RECORD).match(text := as_text(line)) is not None
        message = [text.strip()]
        if text.endswith(":") and (detail := around.detail(at, text, _CONTINUED, None)):
            message += gist(detail.message)
            claimed.update(detail.claimed)
        key = line.translate(None, b"0123456789") if is_record else line
        note = Note(
            rule, number, message[0], message, _context(window, at), is_log_record=is_record
        )
        self._add((key, *message[1:]), note)

    def _add(self, key: object, note: Note) -> None:
        known = self._seen.get(key)
        if known and not known.dropped:
            known.last_line = note.line
            return
        note.last_line = note.line
        self._seen[key] = note
        self.notes.append(note)
        if len(self.notes) >= limits.NOTES:
            raise limits.LimitReached(f"it holds {limits.FINDINGS} failures or more")

    def _hear(self, signal: Signal, line: int, test: str, target: str | None) -> None:
        self.tally.hear(signal, target)
        if signal is Signal.CASE_BEGAN:
            self.running = (line, test or None)
        elif signal is Signal.CASE_PASSED and self.running:
            self._forget(
                self.running[0], lambda rule: rule.role is Role.VAGUE or rule.kind is Kind.INFRA
            )
            self.running = None
        elif signal is Signal.RETRYING:
            self._forget(line - RETRY_LINES, lambda rule: rule.kind is Kind.INFRA)
        elif signal is Signal.FLAKED:
            self.flaked[test] = line
        elif signal is Signal.WARNINGS_ARE_ERRORS:
            self.warnings_are_errors = True

    def _forget(self, since: int, tolerated: Callable[[Rule], bool]) -> None:
        recent = []
        while self.notes and self.notes[-1].line >= since:
            note = self.notes.pop()
            note.dropped = tolerated(note.rule)
            if not note.dropped:
                recent.append(note)
        self.notes += reversed(recent)

    def _spend(self) -> None:
        self._lines += 1
        if self._lines > limits.FAILURE_LINES:
            raise limits.LimitReached(
                f"over {limits.FAILURE_LINES} of its lines look like failures"
            )


def _context(window: Window, at: int) -> bytes:
    return window.data[at : at + CONTEXT_BYTES]
