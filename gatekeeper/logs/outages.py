"""Tells the faults of the machinery that ended a step from those that it merely printed.

This decides a step's kind and the order of its findings. It takes no error of the project's away.
"""

import re
from functools import cached_property
from itertools import islice
from operator import attrgetter

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.aftermath import (
    AFTERMATH_LINES,
    MISSING,
    OF_A_TRANSFER,
    downloads,
    lacks_something,
    may_lack,
)
from gatekeeper.logs.cleaning import clean
from gatekeeper.logs.message import as_text, is_frame
from gatekeeper.logs.note import Note
from gatekeeper.logs.ranking import OWN_FAULTS
from gatekeeper.logs.rules.infrastructure import FULL_DISK, STALE_INDEX
from gatekeeper.logs.rules.rule import OVERRIDING, Role
from gatekeeper.logs.scan import Scan
from gatekeeper.logs.search import Sieve, matcher

# A network error further than this from the end of its step did not end it.
NEAR_THE_END = 60
# The same, where the step ends in a stack trace.
LONG_TRACE = 600
# Beyond this, an outage must name what a later error misses.
NEAR_THE_LACK = 200
NEXT_LINES = 3
# So many outages are held against so many failed tests.
MOST_COMPARED = 30
# The weight from which an unknown line plainly reports an error.
LOUD = 2

_OF_TESTS = (
    r"(?i).*(?:assertion ?(?:error|fail)|\b[1-9]\d* (?:tests? failed|failed tests?|failed,))"
)
_SHRUGGED_OFF = Sieve(
    [
        r"(?i)\b(?:continuing|ignoring|proceeding|carrying on|non-fatal|not fatal|from scratch"
        r"|falling back)\b|\(ignored\)|\boptional (?:download|step|cache)"
    ]
)
_A_SIDE_JOB = Sieve([r"(?i)codecov|coveralls|coverage|telemetry|(?:restor|sav)\w* (?:\w+ )?cache"])
_UPLOADS = rb"(?:upload|submitt|send)ing .{0,80}(?:coverage|codecov|coveralls)"
_CLIENTS = {"curl ": "curl: ", "git ": "fatal: |error: RPC"}
_MAY_FAIL = r".*\|\| *(?:true|:|echo\b(?!.*exit).*)$"
# A wrapper may end so whatever went wrong.
_SUMS_UP = r"(?i).*(?:fail|abort|unable|could not|\b(?:OS|IO)(?:Error|Exception))"
# No download's wrapper says these: a place in a file, a comparison, a diff.
_ABOUT_CODE = (
    r"\s*[^\s:]+\.\w+:\d+(?::\d+)?:? (?!in )|--- \S"
    r"|(?i:.*(?:\bassert|\bexpected:|syntax error|parse? error|not equal|\btests? failed))"
)
_DISK_IN_ERROR = (
    r"(?!>|.*(?:[Aa]ssert|[Ee]xpect|raise |throw ))"
    r"(?:.*(?:[:\]] | \(| \")| *)(?:[Nn]o space left on device|database or disk is full)"
)


def judge_outages(notes: list[Note], scan: Scan) -> list[Note]:
    """The notes, of which only outages that may be the cause keep their kind."""
    notes = notes + _full_disk_within(notes)
    outages = [note for note in notes if note.kind is Kind.INFRA]
    if not outages:
        return notes
    step = _Step(notes, scan)
    for outage in outages[:MOST_COMPARED]:
        outage.is_decisive = step.starved_by(outage)
    for outage in outages:
        outage.is_decisive |= outage.rule.weight >= OVERRIDING
        if not (outage.is_decisive or step.ended_by(outage)):
            outage.kind = Kind.UNKNOWN
    return [note for note in notes if note.rule is not STALE_INDEX or note.is_decisive]


def outage_of(words: set[str], scan: Scan) -> Note | None:
    """In a step that passed, the failed download of something that one of these words names."""
    outages = (note for note in scan.notes.values() if note.kind is Kind.INFRA)
    return next((note for note in outages if words & _wanted(note, scan)), None)


class _Step:
    def __init__(self, notes: list[Note], scan: Scan) -> None:
        self._scan = scan
        self._tested_until = _tested_until(notes, scan)
        self._gave_up = {note.line for note in notes if note.rule.role is Role.CONSEQUENCE}
        errors = [note for note in notes if note.rule.role is not Role.CONSEQUENCE]
        others = [note for note in errors if note.kind is not Kind.INFRA]
        self._has_others = bool(others)
        recent = [note for note in others if scan.last_line - note.last_line < NEAR_THE_END]
        self._deciding = _deciding(others, [] if self._tested_until else recent)
        self._blames_code = any(map(_is_about_code, recent))
        self._unrelated = [note for note in recent if _is_unrelated(note)]
        self._related = max((note.last_line for note in recent if _is_related(note)), default=0)

    def starved_by(self, outage: Note) -> bool:
        """Whether the step went on without a download, and then missed something."""
        if not self._deciding:
            return False
        first = self._deciding[0]
        # A heading may stand above the outage that it reports.
        if outage.line > first.line + first.text.endswith(":"):
            return False
        # An installer's own complaint names its download, needed or not.
        if first.rule.weight < 0 and _is_extra(outage):
            return False
        wanted = _wanted(outage, self._scan)
        if wanted and all(wanted & may_lack(_said(note)) for note in self._deciding):
            return True
        near = first.line - outage.last_line < NEAR_THE_LACK and not _is_extra(outage)
        return near and all(lacks_something(_said(note)) for note in self._deciding)

    def ended_by(self, outage: Note) -> bool:
        weight = max(outage.rule.weight, 0)
        # Among failed tests, a mere network error is what one of them printed.
        if outage.line <= self._tested_until and not weight:
            return False
        if self._blames_code or _shrugged_off(outage) or self._outlived(outage):
            return False
        if self._has_others and _is_extra(outage):
            return False
        # A parallel build names the job that failed at once, and then waits for the others.
        gave_up = not self._gave_up.isdisjoint(range(outage.line, outage.line + NEXT_LINES))
        distance = self._scan.last_line - outage.last_line
        if gave_up or distance < NEAR_THE_END * (1 + weight):
            return True
        return distance < LONG_TRACE and self._ends_in_a_trace

    def _outlived(self, outage: Note) -> bool:
        """Whether the step failed of something else, well after it or beside a mere upload."""
        if not self._unrelated:
            return False
        if outage.line >= self._side_job or _script_allows(outage, self._scan.tally.script):
            return True
        later = outage.last_line + AFTERMATH_LINES
        last = self._unrelated[-1]
        return self._related <= later < last.line and not matcher(_SUMS_UP)(last.text)

    @cached_property
    def _ends_in_a_trace(self) -> bool:
        lines = self._scan.tail.splitlines()
        return 2 * sum(is_frame(as_text(clean(line))) for line in lines) > len(lines)

    @cached_property
    def _side_job(self) -> int:
        """Where the step's last lines begin to upload coverage, or else the line after them."""
        tail = self._scan.tail.lower()
        found = re.search(_UPLOADS, tail)
        return self._scan.last_line + (-tail.count(b"\n", found.start()) if found else 1)


def _script_allows(outage: Note, script: str) -> bool:
    """Whether each of the script's calls of the client that failed ends in `|| true` or so."""
    for client, its_errors in _CLIENTS.items():
        if matcher(its_errors)(outage.text):
            calls = [line for line in script.replace("\\\n", "").splitlines() if client in line]
            return bool(calls) and all(map(matcher(_MAY_FAIL), calls))
    return False


def _is_about_code(note: Note) -> bool:
    return matcher(_ABOUT_CODE)(note.text) is not None and "://" not in note.text


def _is_related(note: Note) -> bool:
    return bool(OF_A_TRANSFER.search(note.text) or MISSING.search(note.text))


def _is_unrelated(note: Note) -> bool:
    return note.rule.weight >= LOUD and not _is_related(note)


def _deciding(notes: list[Note], recent: list[Note]) -> list[Note]:
    """The errors that must all miss something: the project's first, and those of its tests.

    Where no tool is known, it may be any of the `recent` ones.
    """
    faults = [note for note in notes if note.kind in OWN_FAULTS]
    faults = [note for note in faults if note.rule.weight >= 0] or faults
    if not faults:
        return [note for note in recent if lacks_something(note.text)][-1:]
    tests = [note for note in faults if note.test and note.message]
    return [min(faults, key=attrgetter("line")), *tests[:MOST_COMPARED]]


def _full_disk_within(notes: list[Note]) -> list[Note]:
    """A compiler's or a test's own error may be that the disk is full."""
    for note in notes:
        if note.rule.kind not in OWN_FAULTS:
            continue
        for line in note.message:
            if ("space left" in line or "disk is full" in line) and matcher(_DISK_IN_ERROR)(line):
                if "mock" in "".join(_below(note, None)).lower():
                    break
                text = line.removeprefix("E ").strip()
                return [Note(FULL_DISK, Kind.INFRA, note.line, text, [text], last_line=note.line)]
    return []


def _shrugged_off(outage: Note) -> bool:
    return bool(_SHRUGGED_OFF.occurring(" ".join([outage.text, *_below(outage, NEXT_LINES)])))


def _is_extra(outage: Note) -> bool:
    return _shrugged_off(outage) or bool(_A_SIDE_JOB.occurring(outage.text))


def _wanted(outage: Note, scan: Scan) -> set[str]:
    """An error that gives no address, as curl's, is that of some address in the script."""
    return downloads("\n".join(outage.message)) or downloads(scan.tally.script)


def _said(note: Note) -> str:
    has_body = isinstance(note.context, list) or note.path_line
    return "\n".join([*note.message, *([] if has_body else _below(note, NEXT_LINES))])


def _below(note: Note, most: int | None) -> list[str]:
    if isinstance(note.context, list):
        return note.context[:most]
    lines = filter(None, map(clean, note.context.splitlines()[1:]))
    return list(map(as_text, islice(lines, most)))


def _tested_until(notes: list[Note], scan: Scan) -> int:
    """The last line that shows tests to have failed, be their runner known or not."""
    if scan.tally.all_failed:
        return scan.last_line
    return max((note.last_line for note in notes if matcher(_OF_TESTS)(note.text)), default=0)
