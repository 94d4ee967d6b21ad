"""Known issues: open issues that hold a pattern for a failure, as .NET's Build Analysis has it."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from urllib.parse import quote

import json5

from gatekeeper.gate import markdown
from gatekeeper.gate.findings import Finding
from gatekeeper.gate.user_patterns import BadPattern, compile_pattern, ordinary_lines_matched

MAX_BLOCK = 8000
MAX_ENTRIES = 20
MAX_ENTRY = 1000
_MAX_BLOCKS = 5
_MIN_SAMPLES = 20

_KEY = re.compile(r"""\bError(?:Message|Pattern)["'”]?\s*:""", re.IGNORECASE)
_FENCE = re.compile(r"[ \t]*(`{3,}|~{3,})([^`]*)")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
# What failures of every cause have in common.
_GENERIC_FAILURES = (
    "Error: Process completed with exit code 1.",
    "FAILED tests/test_api.py::test_get - AssertionError: assert 1 == 2",
    "Traceback (most recent call last):",
    "make: *** [Makefile:12: all] Error 2",
    "ninja: build stopped: subcommand failed.",
    "Unhandled exception. The build failed.",
)


@dataclass(frozen=True, slots=True)
class KnownIssue:
    number: int
    title: str
    url: str
    # Text to find, in any case, each entry on a later line than the one before.
    messages: tuple[str, ...] = ()
    # The same, as RE2 patterns.
    patterns: tuple[str, ...] = ()
    # Why its block can't be used. It then matches nothing.
    problem: str | None = None

    def matches(self, finding: Finding) -> bool:
        return self.matches_text(finding.text) or self.matches_text(finding.excerpt)

    def matches_text(self, text: str) -> bool:
        if self.problem:
            return False
        lines = text.encode(errors="replace").decode().splitlines()
        return self._messages_in(iter(lines)) or self._patterns_in(iter(lines))

    # Each entry goes on through the lines from where the one before it stopped.
    def _messages_in(self, lines: Iterator[str]) -> bool:
        wanted = [message.casefold() for message in self.messages]
        return bool(wanted) and all(any(w in line.casefold() for line in lines) for w in wanted)

    def _patterns_in(self, lines: Iterator[str]) -> bool:
        wanted = [compile_pattern(pattern, ignore_case=True) for pattern in self.patterns]
        return bool(wanted) and all(any(map(pattern.search, lines)) for pattern in wanted)


class _BadBlock(Exception):
    pass


def parse_known_issue(number: int, title: str, url: str, body: str | None) -> KnownIssue | None:
    """None where the body has no block, or only one that was left empty."""
    issue = KnownIssue(number, title, url)
    for block in islice(_blocks(body or ""), _MAX_BLOCKS):
        try:
            messages, patterns = _read_block(block)
        except _BadBlock as problem:
            return replace(issue, problem=str(problem))
        if messages or patterns:
            issue = replace(issue, messages=messages, patterns=patterns)
            return replace(issue, problem=too_broad(issue, ()))
    return None


def too_broad(issue: KnownIssue, samples: Sequence[Finding]) -> str | None:
    """Why the issue is refused, if it matches nearly anything. `samples` are stored findings."""
    remedy = "Use a part of the error that is particular to this failure."
    # A list needs a line for each entry.
    repeats = max(len(issue.messages), len(issue.patterns))

    def matches_line(line: str) -> bool:
        return issue.matches_text(f"{line}\n" * repeats)

    if common := ordinary_lines_matched(matches_line) or [*filter(matches_line, _GENERIC_FAILURES)]:
        return f"It matches lines that most logs hold, such as {common[-1]!r}. {remedy}"
    # One cause may fail hundreds of tests, so count different errors, not tests or hits.
    errors = {_error_of(finding): finding for finding in samples if not finding.consequence}
    hits = sum(map(issue.matches, errors.values()))
    if len(errors) >= _MIN_SAMPLES and hits * 2 > len(errors):
        return f"It matches {hits} of {len(errors)} different recent failures. {remedy}"
    return None


def _error_of(finding: Finding) -> str:
    return re.sub(r"\d+", "", finding.text.replace(finding.test or "", ""))


def _blocks(body: str) -> Iterator[str]:
    """The fenced blocks that look like ours; or, with no fence at all, the text between braces."""
    fenced = list(_fenced(body))
    if not fenced:
        fenced = [body[body.find("{") : body.rfind("}") + 1]]
    return (block for block in fenced if _KEY.search(block))


def _fenced(body: str) -> Iterator[str]:
    opener, language = "", ""
    lines: list[str] = []
    for line in body.lstrip("\ufeff").split("\n"):
        fence = _FENCE.fullmatch(line)
        if not opener:
            if fence:
                opener, language, lines = fence[1], fence[2].strip().lower(), []
        elif fence and fence[1].startswith(opener) and not fence[2].strip():
            yield _if_json(language, lines)
            opener = ""
        else:
            lines.append(line)
    if opener:
        yield _if_json(language, lines)


def _if_json(language: str, lines: list[str]) -> str:
    """A quoted log may hold the same keys, and must not be taken for the block."""
    block = "\n".join(lines).strip()
    return block if language.startswith("json") or (not language and block[:1] == "{") else ""


def _read_block(block: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if len(block) > MAX_BLOCK:
        raise _BadBlock(f"Its JSON block is over {MAX_BLOCK} characters long. Shorten it.")
    try:
        fields = json5.loads(_ESCAPE.sub(_keep_backslash, block))
    except (ValueError, RecursionError) as error:
        place = re.match(r"<string>:(\d+)", str(error))
        where = f" on its line {place[1]}" if place else ""
        raise _BadBlock(f"Its JSON block is broken{where}. Check its quotes and commas.") from None
    if not isinstance(fields, dict):
        raise _BadBlock("Its JSON block is not an object. Put its keys between { and }.")
    by_key = {key.lower(): value for key, value in fields.items()}
    messages = _entries("ErrorMessage", by_key.get("errormessage"))
    patterns = _entries("ErrorPattern", by_key.get("errorpattern"))
    try:
        for pattern in patterns:
            compile_pattern(pattern, ignore_case=True)
    except BadPattern as error:
        raise _BadBlock(f"Its ErrorPattern {error}") from None
    # Matching goes line by line, so a message pasted with its line breaks is a list.
    lines = (line.strip() for message in messages for line in message.splitlines())
    return tuple(filter(None, lines)), patterns


def _keep_backslash(escape: re.Match[str]) -> str:
    r"""json5 reads `\d` as `d` and `\b` as a backspace, where people mean a pattern or a path."""
    is_json = len(escape[1]) > 1 or escape[1] in "\"'\\/nrt"
    return escape[0] if is_json else f"\\{escape[0]}"


def _entries(key: str, value: object) -> tuple[str, ...]:
    given = value if isinstance(value, list) else [] if value is None else [value]
    entries = [entry for entry in given if isinstance(entry, str)]
    if len(entries) < len(given):
        raise _BadBlock(f"Its {key} must be text or a list of texts. Put it in quotes.")
    if len(entries) > MAX_ENTRIES or any(len(entry) > MAX_ENTRY for entry in entries):
        raise _BadBlock(
            f"Its {key} is over {MAX_ENTRIES} entries or {MAX_ENTRY} characters long. Shorten it."
        )
    # json5 leaves the two halves of an escaped emoji apart.
    whole = (e.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for e in entries)
    return tuple(entry for entry in whole if entry.strip())


_VOLATILE = re.compile(
    r"""\S*[/\\]\S*|\S+\.\w+:\d\S*|\b0x[0-9a-fA-F]+|\b[0-9a-f]{7,}\b|(?<![A-Za-z\d])\d[\w.:%-]*"""
    r"""|\S+\d{3}\S*\d\S*|\[REDACTED\]|\*\*\*|\.\.\.|…"""
)
_MAX_SUGGESTION = 200


def suggest_message(finding: Finding) -> str:
    """The longest part of its error with no path, number or id, which change from run to run."""
    lines = [line[:MAX_ENTRY] for line in finding.text.splitlines() if line.strip()] or [""]
    errors = [line.replace(finding.test, "\n") if finding.test else line for line in lines]
    parts = (part for error in errors for part in _VOLATILE.sub("\n", error).split("\n"))
    stable = sorted((part.strip(" \t-:,;=([") for part in parts), key=len, reverse=True)
    for message in (*stable, *lines):
        issue = KnownIssue(0, "", "", messages=(message[:_MAX_SUGGESTION],))
        if len(message) >= 12 and not too_broad(issue, ()):
            return issue.messages[0]
    return lines[0].strip()[:_MAX_SUGGESTION]


def issue_body(message: str | None, pattern: str | None, finding: Finding, link: str) -> str:
    """The Markdown of a new known issue. `link` leads to the job in which it was seen."""
    fields = {"ErrorMessage": message or "", "ErrorPattern": pattern or ""}
    block = _ESCAPE.sub(_spell_out, json.dumps(fields, indent=2, ensure_ascii=False))
    sections = ["## Error message", markdown.block(block, "json"), "## First seen"]
    if link.startswith(("https://", "http://")):
        sections.append(f"<{quote(link, safe='%/:?#&=+~@,;')}>")
    sections.append(markdown.block((finding.excerpt or finding.text)[:MAX_BLOCK]))
    return "\n\n".join(sections) + "\n"


def _spell_out(escape: re.Match[str]) -> str:
    r"""JSON's `\b` and `\f` would be read back as parts of a pattern."""
    return {"b": r"\u0008", "f": r"\u000c"}.get(escape[1], escape[0])
