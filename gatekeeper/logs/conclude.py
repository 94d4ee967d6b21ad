"""Turns what was noted in one step into its findings, the likeliest cause first."""

from collections import Counter
from dataclasses import replace

from gatekeeper.gate.findings import Finding, Kind, Reading
from gatekeeper.logs import limits
from gatekeeper.logs.fingerprint import fingerprint, make_finding, without_numbers
from gatekeeper.logs.message import as_text, digest_word, gist
from gatekeeper.logs.names import pair_names
from gatekeeper.logs.rules import classify
from gatekeeper.logs.rules.rule import Role, Signal
from gatekeeper.logs.scan import CONTEXT_BYTES, Note, Scan
from gatekeeper.logs.window import clean

OWN_FAULTS = (Kind.TEST, Kind.BUILD, Kind.LINT)
TAIL_LINES = 12
WITH_CONTEXT = 10
# A network error further than this from the end of its step did not end it.
NEAR_THE_END = 60


def conclude(scan: Scan) -> Reading:
    notes = _counted(scan, _join_mentions(scan))
    causes = sorted(
        (n for n in notes if n.rule.role is not Role.CONSEQUENCE), key=_Ranking(scan, notes)
    )
    partial = scan.partial
    if len(causes) > limits.FINDINGS:
        partial = partial or f"it holds {limits.FINDINGS} failures or more"
    findings = _findings(scan, causes[: limits.FINDINGS])
    findings += _unrecognised(scan, causes)
    if not any(note.rule.role in (Role.FAILURE, Role.MENTION) for note in causes):
        findings += _last_words(scan)
    noise = [note for note in notes if note.rule.role is Role.CONSEQUENCE][-WITH_CONTEXT:]
    findings += [
        make_finding(n.line, Kind.UNKNOWN, n.text, n.text, consequence=True) for n in noise
    ]
    kinds = {note.rule.kind for note in causes}
    progress = scan.tally.progress(
        tests_failed=Kind.TEST in kinds, build_failed=Kind.BUILD in kinds
    )
    return Reading(tuple(findings), progress, partial=partial)


def _join_mentions(scan: Scan) -> list[Note]:
    """Runners report a failed test up to three times. It is one finding, with its fullest name."""
    tests = [note for note in scan.notes if note.test and note.rule.role is Role.FAILURE]
    mentions = [note for note in scan.notes if note.rule.role is Role.MENTION]
    for rule in sorted(
        {note.rule for note in mentions}, key=lambda r: ("<message>" not in r.pattern, r.pattern)
    ):
        batch = [note for note in mentions if note.rule is rule]
        pairs = pair_names([note.test or "" for note in batch], [note.test or "" for note in tests])
        for index, partner in pairs.items():
            _join(tests[partner], batch[index])
        tests += [note for index, note in enumerate(batch) if index not in pairs]
    flaked = list(scan.flaked)
    names = [note.test or "" for note in tests]
    for index, partner in pair_names(flaked, names).items():
        for note in tests:
            note.dropped |= note.test == names[partner] and note.line < scan.flaked[flaked[index]]
    return [note for note in scan.notes if not note.dropped]


def _join(note: Note, mention: Note) -> None:
    mention.dropped = True
    note.test = max(note.test or "", mention.test or "", key=len)
    note.message = note.message or mention.message
    note.path = note.path or mention.path


def _counted(scan: Scan, notes: list[Note]) -> list[Note]:
    failed = any(note.rule.role in (Role.FAILURE, Role.MENTION) for note in notes)
    if failed and not scan.warnings_are_errors:
        return [note for note in notes if note.rule.role is not Role.WARNING]
    return notes


class _Ranking:
    def __init__(self, scan: Scan, notes: list[Note]) -> None:
        self._scan = scan

    def __call__(self, note: Note) -> tuple[int, int, int]:
        rule = note.rule
        if rule.kind is Kind.INFRA and rule.weight >= 9:
            return 0, 0, note.line
        if (
            rule.role in (Role.FAILURE, Role.MENTION)
            and rule.kind in OWN_FAULTS
            and rule.weight >= 0
        ):
            return 1, not note.test and rule.kind is not Kind.BUILD, note.line
        if rule.kind is Kind.INFRA and _ended_the_step(self._scan, note):
            return 2, 0, note.line
        if rule.role is Role.FAILURE and rule.kind is not Kind.INFRA:
            return 3, -rule.weight, note.line
        distance = self._scan.last_line - note.last_line
        return 4, (distance // NEAR_THE_END).bit_length() - rule.weight, note.line


def _ended_the_step(scan: Scan, note: Note) -> bool:
    return note.rule.weight > 0 or scan.last_line - note.last_line < NEAR_THE_END


def _findings(scan: Scan, notes: list[Note]) -> list[Finding]:
    findings: dict[str, Finding] = {}
    places: set[tuple[str, int | None]] = set()
    repeats: Counter[str] = Counter()
    for rank, note in enumerate(notes):
        finding = _finding(scan, note, rank)
        key = finding.fingerprint
        if (
            key in findings
            and note.path_line
            and not note.test
            and (key, note.path_line) not in places
        ):
            # The same error once more in a file is one more failure, wherever its lines moved to.
            repeats[key] += 1
            source = f"{finding.source}\n(again, {repeats[key]})"
            finding = replace(finding, source=source, fingerprint=fingerprint(None, source))
        places.add((key, note.path_line))
        findings.setdefault(finding.fingerprint, finding)
    return list(findings.values())


def _finding(scan: Scan, note: Note, rank: int) -> Finding:
    kind, test, text = note.rule.kind, note.test, note.text
    source = "\n".join(note.message) or test or text
    if kind is Kind.INFRA and not _ended_the_step(scan, note):
        kind = Kind.UNKNOWN
    if note.rule.signal is Signal.STOPPED and scan.running and not test:
        test = scan.running[1]
    if note.is_log_record:
        source = without_numbers(source)
    if note.test and note.message:
        text = f"{note.test}: {note.message[0].removeprefix('E   ').strip()}"
    return make_finding(
        note.line,
        kind,
        text,
        source,
        test=test,
        excerpt=_excerpt(note, rank),
        path=note.path,
        path_line=note.path_line,
    )


def _excerpt(note: Note, rank: int) -> str:
    if isinstance(note.context, list):
        lines = note.context if len(note.context) < 12 or not note.message else note.message
        return "\n".join([note.text, *lines])
    if rank >= WITH_CONTEXT:
        return "\n".join(note.message)
    raw = note.context.splitlines()
    following = raw[1:-1] if len(note.context) == CONTEXT_BYTES else raw[1:]
    return "\n".join([note.text, *(as_text(line) for line in clean(following[:4]) if line)])


def _unrecognised(scan: Scan, causes: list[Note]) -> list[Finding]:
    """Nothing says what these failures are, so they match those of no other run."""
    tally = scan.tally
    unnamed = sum(note.rule.kind is Kind.TEST and not note.test for note in causes)
    reported = scan.reports.total() + unnamed
    distinct = max([sum(note.rule.kind is Kind.TEST for note in causes), *scan.reports.values()])
    missing = max(tally.most_failed - distinct, tally.all_failed - reported)
    if missing <= 0:
        return []
    text = f"The test runner counts {missing} more failed than could be recognised"
    source = f"{text} {digest_word(scan.tail)}"
    return [make_finding(tally.summary_line, Kind.TEST, text, source)]


def _last_words(scan: Scan) -> list[Finding]:
    """Where no rule knows the tool, how its output ends is part of how it failed."""
    rows = scan.tail.split(b"\n")
    first = scan.last_line - len(rows) + 1
    ends = clean([row.rstrip(b"\r").rpartition(b"\r")[2] for row in rows])
    kept: list[tuple[int, str]] = []
    for offset in range(len(rows) - 1, 0 if first > 1 and len(scan.tail) > 8000 else -1, -1):
        line = ends[offset]
        rule = classify(line)
        if (
            line
            and not line.startswith((b"##[", b"travis_", b"$ "))
            and not (rule and rule.role is Role.CONSEQUENCE)
        ):
            kept.insert(0, (first + offset, as_text(line)))
        if len(kept) == TAIL_LINES:
            break
    if not kept:
        return []
    lines = [text for _, text in kept]
    source = "\n".join(gist(lines)) or lines[-1]
    return [make_finding(kept[-1][0], Kind.UNKNOWN, lines[-1], source, excerpt="\n".join(lines))]
