"""Runners report one failed test up to three times, and count their failures at the end."""

from operator import attrgetter

from gatekeeper.gate.findings import Finding, Kind
from gatekeeper.logs.amounts import FAILURE_COUNT
from gatekeeper.logs.body import PROGRAM_LINES, VERBOSE_OUTPUT
from gatekeeper.logs.fingerprint import make_finding
from gatekeeper.logs.last_words import ends_in_records
from gatekeeper.logs.lasting import relative_path
from gatekeeper.logs.message import digest_word, gist
from gatekeeper.logs.names import family, pair_names, words_of
from gatekeeper.logs.note import Note
from gatekeeper.logs.rules.rule import Role, Shape
from gatekeeper.logs.scan import Scan
from gatekeeper.logs.search import matcher

# A count of failures, or the heading of a list of them.
_SUMMARY = rf".*{FAILURE_COUNT}|(?i:[\w ]*fail[\w ]*(?:\(\d+\))?:$)"
_TRACEBACK_FILE = r'(?:  File "|file )?([^\s"]+\.py)(?::\d+:|"?, line )'
_TEST_FILE = r"(?!.*(?:conftest\.py|pytest|\bunittest[/\\]|/testing/_private)).*test"


def one_note_a_test(scan: Scan) -> list[Note]:
    """The step's notes, less the mere mentions of known failures, and tests that later passed."""
    notes = [note for note in scan.notes.values() if note.rule.role is not Role.MENTION]
    # Perl's tests, for one, are reported twice: bare as TAP, and with their error.
    detailed = {note.test for note in notes if note.message}
    notes = [note for note in notes if note.message or note.test not in detailed]
    tests = [note for note in notes if note.test]
    for batch in _mentions(scan):
        pairs = pair_names(_names(batch), _names(tests))
        for index, partner in pairs.items():
            _join(tests[partner], batch[index])
        unpaired = [note for index, note in enumerate(batch) if index not in pairs]
        if "<owner>" in batch[0].rule.pattern:
            # Maven's summary leaves out the parameters that its details give.
            families = {family(name) for name in _names(tests)}
            unpaired = [note for note in unpaired if family(note.test or "") not in families]
        tests += unpaired
        notes += unpaired
    for note in tests:
        _add_file(note)
    _add_outputs(notes)
    if not scan.flaked:
        return notes
    passed_at = {words_of(name): line for name, line in scan.flaked.items()}
    return [n for n in notes if not n.test or n.last_line > passed_at.get(words_of(n.test), 0)]


def unrecognised(scan: Scan, causes: list[Note]) -> list[Finding]:
    """Nothing says what these failures are, so they match those of no other run."""
    tests = [note for note in causes if note.kind is Kind.TEST]
    distinct = max([len(tests), *scan.reports.values()])
    reported = scan.reports.total() + sum(not note.test for note in tests)
    missing = max(scan.tally.most_failed - distinct, scan.tally.all_failed - reported)
    if missing <= 0:
        return []
    text = f"The test runner counts {missing} more failed than could be recognised"
    # A log's opening names its commit or its run, even where no line has a time stamp.
    source = f"{text} {digest_word(scan.opening + scan.tail)}"
    return [make_finding(scan.summary_line, Kind.TEST, text, source)]


def errors_withheld(causes: list[Note]) -> bool:
    """Whether a failed test program shows no error, so that any case of it may be the one."""
    programs = [note.line for note in causes if note.rule.is_program and not _has_output(note)]
    if not programs:
        return False
    # Its errors follow its verdict, unless the runner is verbose. Earlier lines are the build's.
    first = min(programs)
    others = (note for note in causes if not (note.rule.is_program or _only_sums_up(note)))
    return sum(note.kind is Kind.TEST or note.last_line > first for note in others) < len(programs)


def _has_output(note: Note) -> bool:
    return VERBOSE_OUTPUT in note.message or bool(_output(note))


def _only_sums_up(note: Note) -> bool:
    return note.rule.is_vague and matcher(_SUMMARY)(note.text) is not None


def _output(note: Note) -> list[str]:
    if not (note.rule.is_program and note.rule.body and isinstance(note.context, list)):
        return []
    # Meson prints a program's command in any case, and a line before its output, if it shows that.
    if opening := note.rule.body.begins:
        return note.context[1:] if matcher(opening)(note.context[0]) else []
    return note.context


def _add_outputs(notes: list[Note]) -> None:
    """Where no known runner speaks for a test program, how its output ends does."""
    specific = sorted((note for note in notes if note.rule.is_specific), key=attrgetter("line"))
    for index, note in enumerate(specific):
        if output := _output(note):
            beside = index - 1 if note.rule.body and note.rule.body.before else index + 1
            if not 0 <= beside < len(specific) or specific[beside].rule.is_program:
                note.message += gist(output[-PROGRAM_LINES:])
                note.is_log_record = ends_in_records(output)


def _mentions(scan: Scan) -> list[list[Note]]:
    """The mentions of each rule, one a name. Those that give an error come first."""
    by_rule: dict[str, dict[str | None, Note]] = {}
    for note in scan.notes.values():
        if note.rule.role is Role.MENTION:
            first = by_rule.setdefault(note.rule.pattern, {}).setdefault(note.test, note)
            first.message += [text for text in note.message if text not in first.message[:20]]
    batches = [list(batch.values()) for batch in by_rule.values()]
    return sorted(batches, key=lambda batch: not (batch[0].message or _output(batch[0])))


def _add_file(note: Note) -> None:
    """Without its summary, pytest names a test's file only in the traceback."""
    body = note.rule.body
    if not body or body.shape is not Shape.PYTEST or isinstance(note.context, bytes):
        return
    if note.test and ".py" not in note.test:
        files = [found[1] for found in map(matcher(_TRACEBACK_FILE), note.context) if found]
        if file := next(filter(matcher(_TEST_FILE), files), None):
            note.test = f"{relative_path(file)}::{note.test}"


def _names(notes: list[Note]) -> list[str]:
    return [note.test or "" for note in notes]


def _join(note: Note, mention: Note) -> None:
    note.test = max(note.test or "", mention.test or "", key=len)
    note.message = note.message or mention.message
    note.path = note.path or mention.path
    if mention.message:
        note.summary = note.summary or mention.text
