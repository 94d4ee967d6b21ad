"""A finding in the making: what one line and its body say, before the step's end is known."""

import re
from dataclasses import dataclass

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.detail import Detail
from gatekeeper.logs.message import gist, place
from gatekeeper.logs.rules.rule import Rule, Shape

Groups = dict[str, str | None]

# A program's own log: its numbers are counters and ids.
_LOG_RECORD = re.compile(rb"[^:]{0,40}+(?<=\d):\d\d:\d\d|\[ *\d+\.\d{3}|\d+\.\d+ ")


@dataclass(slots=True)
class Note:
    rule: Rule
    kind: Kind
    line: int
    text: str
    message: list[str]
    # The lines of its body, or else the raw output that follows it.
    context: list[str] | bytes = b""
    test: str | None = None
    path: str | None = None
    path_line: int | None = None
    # Where the same text was last seen.
    last_line: int = 0
    is_log_record: bool = False
    # A fault of the machinery that explains the failures beside it.
    is_decisive: bool = False
    # The later lines that report this error, for a test of this name if it has one.
    repeats: tuple[int, ...] = ()
    # The test's line in its runner's summary, which is what people copy into a known issue.
    summary: str = ""


def make_note(rule: Rule, line: int, text: str, groups: Groups, detail: Detail | None) -> Note:
    text = text.strip()
    note = Note(rule, rule.kind, line, text, [text], last_line=line)
    note.is_log_record = rule.is_vague and is_log_record(text[:60].encode())
    if groups:
        note.test = ".".join(filter(None, (groups.get("owner"), groups.get("test")))) or None
        note.path, note.path_line = groups.get("path"), number(groups.get("line")) or None
    note.test = (detail and detail.test) or note.test
    if rule.body and rule.body.shape is Shape.TRACE:
        note.message = [groups.get("message") or text]
    elif note.test:
        note.message = [said] if (said := groups.get("message")) else []
    if detail:
        _add_detail(note, detail)
    return note


def is_log_record(line: bytes) -> bool:
    return _LOG_RECORD.match(line) is not None


def number(digits: str | None) -> int:
    return int(digits[:9]) if digits else 0


def _add_detail(note: Note, detail: Detail) -> None:
    body = note.rule.body
    note.message += gist(detail.message)
    if detail.path:
        note.path = detail.path
        note.message.insert(0, detail.path)
        note.text = f"{detail.path}: {' '.join(note.text.split())}"
    if not detail.lines:
        return
    note.context = detail.lines
    if body and body.shape is Shape.POINTER:
        note.context, note.text, note.line = [note.text], detail.lines[0], note.line - 1
    elif body and body.heading:
        note.text = " ".join(line.strip() for line in detail.lines[:2])
    elif not note.path_line:
        backwards = "Traceback" in "".join(detail.lines[:3]) or (body and body.innermost_last)
        found, line = place(detail.lines[::-1] if backwards else detail.lines)
        note.path, note.path_line = found or note.path, line
