"""Turns what was noted in one step into its reading."""

from gatekeeper.gate.findings import Kind, Reading
from gatekeeper.logs import limits
from gatekeeper.logs.distinct import distinct_findings
from gatekeeper.logs.failed_tests import errors_withheld, one_note_a_test, unrecognised
from gatekeeper.logs.fingerprint import make_finding
from gatekeeper.logs.last_words import last_words
from gatekeeper.logs.note import Note
from gatekeeper.logs.outages import judge_outages
from gatekeeper.logs.ranking import OWN_FAULTS, ranked
from gatekeeper.logs.rules import LIST_TITLES
from gatekeeper.logs.rules.general import (
    GO_LOG,
    LONE_SUMMARY,
    TITLE,
)
from gatekeeper.logs.rules.other_runners import PERL_NUMBERS, PERL_TEST
from gatekeeper.logs.rules.rule import Role
from gatekeeper.logs.scan import Scan
from gatekeeper.logs.steps import after_infra
from gatekeeper.logs.tally import left_tests_unrun

CONSEQUENCES = 5


def conclude(scan: Scan, *, last: bool = True) -> Reading:
    """`last` is false for a step whose end says nothing, as it may well have passed."""
    notes = _without_passing_tests(one_note_a_test(scan), scan)
    for note in notes:
        # Beside a runner's own account, other lines are what its tests printed along the way.
        note.is_log_record |= bool(scan.tally.all_failed) and _is_faint(note)
    notes = judge_outages(notes, scan)
    end = scan.last_line
    if last and not any(_explains(note) for note in notes) and (words := last_words(scan, notes)):
        notes.append(words)
        end = words.line
    _count_lone_summaries(notes)
    causes = ranked([note for note in notes if note.rule.role is not Role.CONSEQUENCE], end)
    noise = [note for note in notes if note.rule.role is Role.CONSEQUENCE][-CONSEQUENCES:]
    findings = distinct_findings(
        causes[: limits.FINDINGS], max(scan.tally.by_runner.values(), default=0)
    )
    if _only_an_outage(causes):
        findings[1:] = [after_infra(finding, findings[0]) for finding in findings[1:]]
    findings += unrecognised(scan, causes)
    findings += [
        make_finding(n.line, Kind.UNKNOWN, n.text, n.text, consequence=True) for n in noise
    ]
    kinds = {note.kind for note in causes}
    scan.tally.stopped |= left_tests_unrun(findings)
    return Reading(
        tuple(findings),
        scan.tally.progress(kinds, scan.tail),
        partial=scan.partial or _shortfall(causes),
    )


def _only_an_outage(causes: list[Note]) -> bool:
    """Beside a fault of the project's, any other error may be the project's too."""
    if not causes or causes[0].kind is not Kind.INFRA or causes[0].rule.weight <= 0:
        return False
    return not any(note.kind in OWN_FAULTS and note.rule.weight >= 0 for note in causes)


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


def _is_faint(note: Note) -> bool:
    return note.rule.is_vague and note.rule.weight <= 1 and not note.rule.signal


def _explains(note: Note) -> bool:
    return note.rule.is_specific and note.kind is not Kind.UNKNOWN
