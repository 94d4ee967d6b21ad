"""Diffs, conflicts and excerpts, as marked-up lines."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pygments.lexers.diff import DiffLexer
from pygments.token import Generic

from gatekeeper.gate.findings import Finding

MOST_LINES = 400
LONGEST_LINE = 500
_DIFF_CLASSES = {
    Generic.Inserted: "added",
    Generic.Deleted: "removed",
    Generic.Subheading: "hunk",
    Generic.Heading: "file",
}
_FILE_NAMES = ("--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null")
# A rule across a terminal would wrap in a narrow pane.
_RULE = re.compile(r"([_=⎯─])\1{11,}")
_SIDES = {"<<<<<<<": "ours", "|||||||": "", "=======": "theirs", ">>>>>>>": ""}

# A CSS class, and the text.
Line = tuple[str, str]


def diff_lines(diff: str) -> tuple[Line, ...]:
    return _lexed("\n".join(_clipped(diff)))


@lru_cache(maxsize=64)
def _lexed(diff: str) -> tuple[Line, ...]:
    lines: list[Line] = []
    style = line = ""
    for kind, text in DiffLexer(stripnl=False).get_tokens(diff):
        if text == "\n":
            lines.append(("file" if line.startswith(_FILE_NAMES) else style, line))
            style = line = ""
        else:
            style, line = _DIFF_CLASSES.get(kind, style), line + text
    return tuple(lines)


def conflict_lines(hunk: str) -> Iterator[Line]:
    side = ""
    for line in _clipped(hunk):
        side = _SIDES.get(line[:7], side)
        yield "hunk" if line[:7] in _SIDES else side, line


def excerpt_lines(finding: Finding) -> list[Line]:
    """With the finding's own line marked."""
    lines = [_RULE.sub(r"\1\1\1\1", line) for line in _clipped(finding.excerpt or finding.text)]
    # A runner's summary often ends with the very error that its report shows.
    ending = finding.text.strip()[-24:]
    hit = next((line for line in lines if ending in line), None)
    return [("hit" if line is hit else "", line) for line in lines]


def _clipped(text: str) -> list[str]:
    lines = text.rstrip("\n").split("\n")
    kept = [
        line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]}…"
        for line in lines[:MOST_LINES]
    ]
    left = len(lines) - len(kept)
    return [*kept, f"@@ {left} more lines are not shown here @@"] if left else kept
