"""Turns what was noted in one step into its reading."""

from collections import Counter
from dataclasses import replace

from gatekeeper.gate.findings import Finding, Kind, Reading
from gatekeeper.logs import limits
from gatekeeper.logs.body import matcher
from gatekeeper.logs.cleaning import clean
from gatekeeper.logs.failed_tests import errors_withheld, one_note_a_test, unrecognised
from gatekeeper.logs.fingerprint import EXCERPT_LINES, make_finding, refingerprint
from gatekeeper.logs.last_words import last_words
from gatekeeper.logs.lasting import without_amounts, without_numbers, without_totals
from gatekeeper.logs.message import as_text, headline
from gatekeeper.logs.note import Note
from gatekeeper.logs.ranking import ended_the_step, ranked
from gatekeeper.logs.rules import LIST_TITLES
from gatekeeper.logs.rules.general import (
    GO_LOG,
    LAST_WORDS,
    LONE_SUMMARY,
    OUTDONE_LAST_WORDS,
    TITLE,
)
from gatekeeper.logs.rules.other_runners import PERL_NUMBERS, PERL_TEST
from gatekeeper.logs.rules.rule import Role
from gatekeeper.logs.scan import Scan
from gatekeeper.logs.steps import after_infra

# So many findings get the lines that follow them in their excerpt, and so many consequences stay.
LEADING = 5
# So many repeats of an error count. Beyond that, their number tends to vary from run to run.
ECHOES = 4
_OF_TESTS = (
    r"(?i).*(?:assertion ?(?:error|fail)|\b[1-9]\d* (?:tests? failed|failed tests?|failed,))"
)


def conclude(scan: Scan, *, last: bool = True) -> Reading:
    """`last` is false for a step whose end says nothing, as it may well have passed."""
    notes = _without_passing_tests(one_note_a_test(scan), scan)
    tested_until = _tested_until(notes, scan)
    for note in notes:
        # Beside a runner's own account, other lines are what its tests printed along the way.
        note.is_log_record |= bool(scan.tally.all_failed) and _is_faint(note)
        if note.kind is Kind.INFRA and not _is_machinery(note, scan, tested_until):
            note.kind = Kind.UNKNOWN
    end = scan.last_line
    if last and not any(_explains(note) for note in notes) and (words := last_words(scan, notes)):
        notes.append(words)
        end = words.line
    _count_lone_summaries(notes)
    causes = ranked([note for note in notes if note.rule.role is not Role.CONSEQUENCE], end)
    noise = [note for note in notes if note.rule.role is Role.CONSEQUENCE][-LEADING:]
    findings = _findings(causes[: limits.FINDINGS], scan.tally.most_failed)
    if causes and causes[0].kind is Kind.INFRA and causes[0].rule.weight > 0:
        findings[1:] = [after_infra(finding, findings[0]) for finding in findings[1:]]
    findings += unrecognised(scan, causes)
    findings += [
        make_finding(n.line, Kind.UNKNOWN, n.text, n.text, consequence=True) for n in noise
    ]
    kinds = {note.kind for note in causes}
    return Reading(
        tuple(findings),
        scan.tally.progress(kinds, scan.tail),
        partial=scan.partial or _shortfall(causes),
    )


def _shortfall(causes: list[Note]) -> str | None:
    if len(causes) > limits.FINDINGS:
        return limits.TOO_MANY
    return limits.NAMES_ONLY if errors_withheld(causes) else None


def _without_passing_tests(notes: list[Note], scan: Scan) -> list[Note]:
    """Once a runner has accounted for its failed tests, such lines are those of the others."""
    harmless = set()
    if scan.tally.all_failed and not LIST_TITLES.isdisjoint(scan.reports):
        harmless.add(TITLE)
    if PERL_TEST in scan.reports:
        harmless.add(PERL_NUMBERS)
    if scan.reports and all(note.message for note in notes):
        harmless.add(GO_LOG)
    return [note for note in notes if note.rule not in harmless]


def _count_lone_summaries(notes: list[Note]) -> None:
    """A linter or compiler whose errors went unrecognised must not hide behind failed tests."""
    kinds = {note.kind for note in notes if note.rule.role is not Role.CONSEQUENCE}
    if Kind.TEST in kinds and kinds.isdisjoint((Kind.BUILD, Kind.LINT)):
        for note in notes:
            if note.rule.role is Role.CONSEQUENCE and note.kind is not Kind.UNKNOWN:
                note.rule, note.kind = LONE_SUMMARY, Kind.UNKNOWN


def _tested_until(notes: list[Note], scan: Scan) -> int:
    """The last line that shows tests to have failed, be their runner known or not."""
    if scan.tally.all_failed:
        return scan.last_line
    if all(note.kind is not Kind.INFRA for note in notes):
        return 0
    return max((note.last_line for note in notes if matcher(_OF_TESTS)(note.text)), default=0)


def _is_machinery(note: Note, scan: Scan, tested_until: int) -> bool:
    """Among failed tests, a mere network error is what one of them printed."""
    by_a_test = note.line <= tested_until and note.rule.weight <= 0
    return not by_a_test and ended_the_step(note, scan.last_line)


def _is_faint(note: Note) -> bool:
    return note.rule.is_vague and note.rule.weight <= 1 and not note.rule.signal


def _explains(note: Note) -> bool:
    return note.rule.is_specific and note.kind is not Kind.UNKNOWN


def _findings(notes: list[Note], failed_tests: int) -> list[Finding]:
    findings: dict[str, Finding] = {}
    places: set[tuple[str, int | None]] = set()
    repeats: Counter[str] = Counter()
    namesakes: list[tuple[Finding, int]] = []
    echoes: list[tuple[Finding, int]] = []

    def add_again(finding: Finding, line: int) -> None:
        repeats[finding.fingerprint] += 1
        source = f"{finding.source}\n(again, {repeats[finding.fingerprint]})"
        again = refingerprint(replace(finding, source=source, line=line))
        findings[again.fingerprint] = again

    for rank, note in enumerate(notes):
        finding = _finding(note, rank)
        key = finding.fingerprint
        if key not in findings:
            findings[key] = finding
        elif note.test:
            namesakes.append((finding, note.line))
        elif (key, note.path_line) not in places:
            # The same error once more in a file is one more failure, wherever its lines moved to.
            add_again(finding, note.line)
        places.add((key, note.path_line))
        if note.test:
            namesakes += [(finding, line) for line in note.repeats]
        elif note.repeats and not (failed_tests or note.path_line or note.is_log_record):
            # An unknown tool may have named another file or check above the same words.
            echoes += [(finding, line) for line in note.repeats[:ECHOES]]
    # A name that comes twice is a rerun or a summary, unless the runner counts it twice.
    uncounted = failed_tests - sum(finding.kind is Kind.TEST for finding in findings.values())
    again = namesakes[: max(uncounted, 0)] + echoes
    for finding, line in again[: max(limits.FINDINGS - len(findings), 0)]:
        add_again(finding, line)
    return list(findings.values())


def _finding(note: Note, rank: int) -> Finding:
    return make_finding(
        note.line,
        note.kind,
        f"{note.test}: {headline(note.message)}" if note.test and note.message else note.text,
        _source(note),
        test=note.test,
        excerpt=_excerpt(note, rank),
        summary=note.summary,
        path=note.path,
        path_line=note.path_line,
    )


def _source(note: Note) -> str:
    source = "\n".join(note.message) or note.test or note.text
    if note.is_log_record:
        return without_numbers(source)
    if note.rule.is_program or note.rule in (LAST_WORDS, OUTDONE_LAST_WORDS):
        return without_amounts(source)
    return without_totals(source) if note.rule.is_vague else source


def _excerpt(note: Note, rank: int) -> str:
    if isinstance(note.context, bytes):
        if rank >= LEADING:
            return note.text if note.test else "\n".join(note.message)
        following = filter(None, map(clean, note.context.splitlines()[1:5]))
        return "\n".join([note.text, *map(as_text, following)])
    lines = note.context
    if len(lines) >= EXCERPT_LINES:
        lines = [line for line in note.message if line != note.text] or lines[:EXCERPT_LINES]
    if note.rule in (LAST_WORDS, OUTDONE_LAST_WORDS):
        return "\n".join(lines)
    above = note.rule.body and note.rule.body.before and note.rule.role is Role.VAGUE
    return "\n".join([*lines, note.text] if above else [note.text, *lines])
