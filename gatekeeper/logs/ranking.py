"""Puts a step's notes in order, the likeliest cause first."""

from math import log2

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.note import Note
from gatekeeper.logs.rules.rule import Role

OWN_FAULTS = (Kind.TEST, Kind.BUILD, Kind.LINT)
HEAD = 5
NEIGHBOURS = 4
DISTANCE_UNIT = 30


def ranked(notes: list[Note], end: int) -> list[Note]:
    """`end` is the step's last line that says something."""
    return _varied(sorted(notes, key=lambda note: _rank(note, end)))


def _rank(note: Note, end: int) -> tuple[int, float, int]:
    weight = note.rule.weight
    if note.is_decisive:
        return 0, 0, note.line
    if note.kind in OWN_FAULTS and weight >= 0:
        return 1, note.rule.role is Role.MENTION or not note.message, note.line
    if note.kind is Kind.INFRA:
        return 2, 0, note.line
    if note.rule.role is Role.FAILURE and note.rule.kind is not Kind.INFRA:
        return 3, -weight, note.line
    # What ends a step is mostly near its end, and the first of several errors causes the rest.
    distance = int(log2(1 + max(end - note.last_line, 0) / DISTANCE_UNIT))
    return 4, distance - weight, note.line


def _varied(notes: list[Note]) -> list[Note]:
    """The first few are not all from one run of like lines, of which a person needs but one."""
    head: list[Note] = []
    rest: list[Note] = []
    for index, note in enumerate(notes):
        if len(head) == HEAD:
            return head + rest + notes[index:]
        if note.rule.is_specific:
            alike = sum(other.rule is note.rule and not note.test for other in head) >= HEAD - 2
            alike = alike and len(notes) > HEAD
        else:
            alike = any(abs(other.line - note.line) <= NEIGHBOURS for other in head)
        (rest if alike else head).append(note)
    return head + rest
