"""Where no rule knows the tool, how its output ends is part of how it failed."""

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.cleaning import clean
from gatekeeper.logs.message import as_text, gist, is_frame
from gatekeeper.logs.note import Note, is_log_record
from gatekeeper.logs.rules import classify
from gatekeeper.logs.rules.general import CHATTER, LAST_WORDS, OUTDONE_LAST_WORDS, THROWN
from gatekeeper.logs.rules.rule import Role
from gatekeeper.logs.scan import TAIL_BYTES, Scan
from gatekeeper.logs.search import PatternSet, matcher

MOST_LINES = 60
ENOUGH_LINES = 3
RECENT_LINES = 5
_COMMAND = r"\$ |\++ ?[\w./]|> (?:\S*@|Task |Configure )|\[command\]|##\["
# What make echoes depends on what was up to date, and comes in any order.
_RECIPE = (
    r" *(?:libtool: \w+: |ccache )?(?:\S*[/-])?(?:(?:g?cc|[gc]\+\+|clang(?:\+\+)?|gfortran|nvcc)"
    r"(?:-\d+)? +(?:\S+ +)*?-[co] |ar [a-z]+ \S+\.a |ranlib |(?:rm|ln|mkdir|mv|cp) -\w+ )"
    r"| +(?:CC|CXX|CCLD|CXXLD|LD|AR|GEN) +\S+$|\[ *\d+%\] (?:Built|Linking|Generating) "
)
# npm's echo of a script, or the heading of one of a report's sections.
_HEADING = r"> \w"
_BETWEEN_PARAGRAPHS = PatternSet([_COMMAND, _RECIPE, CHATTER])


def last_words(scan: Scan, notes: list[Note]) -> Note | None:
    """The last paragraph that says something. Words that fit any failure say nothing."""
    # Nothing marks the end of an exception's message, so what follows a recent one is kept too.
    thrown = (note.last_line for note in notes if note.rule is THROWN)
    since = max((n for n in thrown if scan.last_line - n < MOST_LINES), default=scan.last_line)
    # Warnings and the like serve only where nothing else was printed.
    said = _paragraph(scan, (Role.NOTICE, Role.CONSEQUENCE), since)
    if not said and not any(note.rule.role is not Role.CONSEQUENCE for note in notes):
        said = _paragraph(scan, (Role.CONSEQUENCE,), since)
    if not said or (len(said) == 1 and any(note.last_line == said[0][0] for note in notes)):
        return None
    line, last = said[-1]
    if any(n.rule.is_specific and isinstance(n.context, list) and last in n.context for n in notes):
        return None
    # A rule that picks a message out of its lines knows that the rest tell nothing.
    picky = (n.context for n in notes if n.rule.body and n.rule.body.pick)
    sifted = {text for context in picky if isinstance(context, list) for text in context}
    lines = [text for _, text in said if text not in sifted] or [last]
    # A line in it that looks like an error says more than its last line does.
    outdone = any(note.rule.is_vague and note.last_line >= said[0][0] for note in notes)
    rule = OUTDONE_LAST_WORDS if outdone else LAST_WORDS
    text = f"The output ends with: {last.strip()}"
    return Note(
        rule,
        Kind.UNKNOWN,
        line,
        text,
        ["(last words)", *gist(lines)],
        lines[-12:],
        last_line=line,
        is_log_record=ends_in_records(lines),
    )


def ends_in_records(lines: list[str]) -> bool:
    return any(is_log_record(line.encode()) for line in lines[-RECENT_LINES:])


def _paragraph(scan: Scan, silent: tuple[Role, ...], since: int) -> list[tuple[int, str]]:
    rows = scan.tail.split(b"\n")[len(scan.tail) == TAIL_BYTES :]
    said: list[tuple[int, str]] = []
    for back, row in enumerate(reversed(rows)):
        line = clean(row.rstrip(b"\r").rpartition(b"\r")[2])
        text = as_text(line)
        if not text or _BETWEEN_PARAGRAPHS.match(line):
            if len(said) >= ENOUGH_LINES and scan.last_line - back <= since:
                break
        elif is_frame(text) or matcher(_HEADING)(text):
            continue
        elif not ((rule := classify(line)) and rule.role in silent):
            said.append((scan.last_line - back, text))
            if len(said) == MOST_LINES:
                break
    return said[::-1]
