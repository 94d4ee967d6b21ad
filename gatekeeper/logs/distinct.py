"""Makes a step's findings of its notes, and tells which repeats are failures of their own."""

from collections import Counter
from dataclasses import replace

from gatekeeper.gate.findings import Finding, Kind
from gatekeeper.logs import limits
from gatekeeper.logs.amounts import without_amounts, without_numbers, without_totals
from gatekeeper.logs.cleaning import clean
from gatekeeper.logs.fingerprint import EXCERPT_LINES, make_finding, refingerprint
from gatekeeper.logs.message import as_text, headline
from gatekeeper.logs.note import Note
from gatekeeper.logs.rules.general import LAST_WORDS, OUTDONE_LAST_WORDS
from gatekeeper.logs.rules.rule import Role

# So many findings get the lines that follow them in their excerpt.
LEADING = 5
# So many repeats of an error count. Beyond that, their number tends to vary from run to run.
ECHOES = 4

# A finding, and a line that reports it once more.
_Repeat = tuple[Finding, int]


def distinct_findings(notes: list[Note], failed_tests: int) -> list[Finding]:
    """`failed_tests` is the runner's own count, over all of its runs in the step."""
    found = _Found()
    for rank, note in enumerate(notes):
        finding = _finding(note, rank)
        found.add(finding, note)
        if note.test:
            found.namesakes += [(finding, line) for line in note.repeats]
        elif note.repeats and not (failed_tests or note.path_line or note.is_log_record):
            # An unknown tool may have named another file or check above the same words.
            found.echoes += [(finding, line) for line in note.repeats[:ECHOES]]
    return found.with_repeats(failed_tests)


class _Found:
    def __init__(self) -> None:
        self.namesakes: list[_Repeat] = []
        self.echoes: list[_Repeat] = []
        self._findings: dict[str, Finding] = {}
        self._places: set[tuple[object, ...]] = set()
        self._repeats: Counter[str] = Counter()

    def add(self, finding: Finding, note: Note) -> None:
        key = finding.fingerprint
        # A compiler's notes say where the macro was used that holds the error.
        uses = [line for line in note.message if ": note: in expansion of " in line]
        place = (key, note.path_line, *uses)
        if key not in self._findings:
            self._findings[key] = finding
        elif note.test:
            self.namesakes.append((finding, note.line))
        elif place not in self._places:
            # The same error once more in a file is one more failure, wherever its lines moved to.
            self._add_again(finding, note.line)
        self._places.add(place)

    def with_repeats(self, failed_tests: int) -> list[Finding]:
        """A name that comes twice is in a summary too, unless the runner counts it twice."""
        named = sum(finding.kind is Kind.TEST for finding in self._findings.values())
        again = self.namesakes[: max(failed_tests - named, 0)] + self.echoes
        for finding, line in again[: max(limits.FINDINGS - len(self._findings), 0)]:
            self._add_again(finding, line)
        return list(self._findings.values())

    def _add_again(self, finding: Finding, line: int) -> None:
        self._repeats[finding.fingerprint] += 1
        source = f"{finding.source}\n(again, {self._repeats[finding.fingerprint]})"
        again = refingerprint(replace(finding, source=source, line=line))
        self._findings[again.fingerprint] = again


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
