"""Turns what was noted in one step into its reading."""

from collections import Counter
from dataclasses import replace

from gatekeeper.gate.findings import Finding, Kind, Reading
from gatekeeper.logs import limits
from gatekeeper.logs.failed_tests import one_note_a_test, unrecognised
from gatekeeper.logs.fingerprint import EXCERPT_LINES, make_finding, refingerprint
from gatekeeper.logs.last_words import last_words
from gatekeeper.logs.lasting import without_numbers
from gatekeeper.logs.message import as_text, headline
from gatekeeper.logs.note import Note
from gatekeeper.logs.ranking import ended_the_step, ranked
from gatekeeper.logs.rules.general import LAST_WORDS, OUTDONE_LAST_WORDS, TITLE
from gatekeeper.logs.rules.rule import Role
from gatekeeper.logs.scan import Scan
from gatekeeper.logs.steps import after_infra
from gatekeeper.logs.window import clean

# So many findings get the lines that follow them in their excerpt, and so many consequences stay.
LEADING = 5


def conclude(scan: Scan, *, last: bool = True) -> Reading:
    """`last` is false for a step whose end says nothing, as it may well have passed."""
    notes = one_note_a_test(scan)
    if scan.tally.all_failed:
        notes = [note for note in notes if note.rule is not TITLE]
    for note in notes:
        if note.kind is Kind.INFRA and not ended_the_step(note, scan.last_line):
            note.kind = Kind.UNKNOWN
    end = scan.last_line
    if last and not any(_explains(note) for note in notes) and (words := last_words(scan, notes)):
        notes.append(words)
        end = words.line
    causes = ranked([note for note in notes if note.rule.role is not Role.CONSEQUENCE], end)
    noise = [note for note in notes if note.rule.role is Role.CONSEQUENCE][-LEADING:]
    findings = _findings(causes[: limits.FINDINGS])
    if causes and causes[0].kind is Kind.INFRA and causes[0].rule.weight > 0:
        findings[1:] = [after_infra(finding, findings[0]) for finding in findings[1:]]
    findings += unrecognised(scan, causes)
    findings += [
        make_finding(n.line, Kind.UNKNOWN, n.text, n.text, consequence=True) for n in noise
    ]
    kinds = {note.kind for note in causes}
    return Reading(
        tuple(findings),
        scan.tally.progress(tests_failed=Kind.TEST in kinds, build_failed=Kind.BUILD in kinds),
        partial=scan.partial or (limits.TOO_MANY if len(causes) > limits.FINDINGS else None),
    )


def _explains(note: Note) -> bool:
    return note.rule.is_specific and note.kind is not Kind.UNKNOWN


def _findings(notes: list[Note]) -> list[Finding]:
    findings: dict[str, Finding] = {}
    places: set[tuple[str, int | None]] = set()
    repeats: Counter[str] = Counter()
    for rank, note in enumerate(notes):
        finding = _finding(note, rank)
        key = finding.fingerprint
        if key in findings and not note.test and (key, note.path_line) not in places:
            # The same error once more in a file is one more failure, wherever its lines moved to.
            repeats[key] += 1
            again = f"{finding.source}\n(again, {repeats[key]})"
            finding = refingerprint(replace(finding, source=again))
        places.add((key, note.path_line))
        findings.setdefault(finding.fingerprint, finding)
    return list(findings.values())


def _finding(note: Note, rank: int) -> Finding:
    source = "\n".join(note.message) or note.test or note.text
    return make_finding(
        note.line,
        note.kind,
        f"{note.test}: {headline(note.message)}" if note.test and note.message else note.text,
        without_numbers(source) if note.is_log_record else source,
        test=note.test,
        excerpt=_excerpt(note, rank),
        path=note.path,
        path_line=note.path_line,
    )


def _excerpt(note: Note, rank: int) -> str:
    if isinstance(note.context, bytes):
        if rank >= LEADING:
            return note.text if note.test else "\n".join(note.message)
        following = [line for line in clean(note.context.splitlines()[1:5]) if line]
        return "\n".join([note.text, *map(as_text, following)])
    lines = note.context
    if len(lines) >= EXCERPT_LINES:
        lines = [line for line in note.message if line != note.text] or lines[:EXCERPT_LINES]
    if note.rule in (LAST_WORDS, OUTDONE_LAST_WORDS):
        return "\n".join(lines)
    above = note.rule.body and note.rule.body.before and note.rule.role is Role.VAGUE
    return "\n".join([*lines, note.text] if above else [note.text, *lines])
