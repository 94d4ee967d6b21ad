"""The branch, the title and the body of a round's PR. The gate reads its picks from the body."""

import re
from collections.abc import Iterator

from gatekeeper.gate import markdown
from gatekeeper.gate.ledger import Entry, Plan, RoundPick
from gatekeeper.gate.words import count, listing, shorten

# With these, the body stays within GitHub's 65,536 characters however it is escaped.
MOST_PICKS = 150
MOST_LEFT_OUT = 30
_CELL_LENGTH = 100
_REFERENCE = re.compile(r"(?:#|GH-|/pull/)(?=\d)|[0-9a-fA-F]{6}(?=[0-9a-fA-F])")


def round_prefix(branch: str) -> str:
    return f"gatekeeper/round/{branch}/"


def round_branch(branch: str, digest: str) -> str:
    """The same plan always gets the same branch, by which a second attempt finds the first."""
    return round_prefix(branch) + digest[:10]


def round_title(branch: str, plan: Plan) -> str:
    return f"[{branch}] Cherry-pick {count(len(plan.picks), 'commit')}"


def round_body(plan: Plan, opened_by: str = "") -> str:
    lines = [
        "This round cherry-picks these commits, in the order that they landed.",
        "",
        "| Commit | PR | Title | Note |",
        "|---|---|---|---|",
        *map(_picked, plan.picks),
        *_left_out(plan.left_out),
    ]
    if opened_by:
        lines += ["", f"Opened for {markdown.text(opened_by)}."]
    return "\n".join(lines) + "\n"


def _picked(pick: RoundPick) -> str:
    number = f"#{pick.number}" if pick.number else ""
    note = "A prerequisite" if pick.is_prerequisite else ""
    return f"| {pick.commit.sha} | {number} | {_cell(pick.title)} | {note} |"


def _left_out(entries: tuple[Entry, ...]) -> Iterator[str]:
    if not entries:
        return
    yield from ["", "Left out, because they conflict:", ""]
    yield from ["| Change | Title | Conflicts in | Applies after |", "|---|---|---|---|"]
    for entry in entries[:MOST_LEFT_OUT]:
        files = _cell(listing(each.path for each in entry.conflicts))
        needed = listing(each.short for each in entry.prerequisites.commits or ())
        needed = f"the merge of {entry.awaited}" if entry.waits_for else needed
        yield f"| {entry.name} | {_cell(entry.title)} | {files} | {needed} |"
    if more := entries[MOST_LEFT_OUT:]:
        yield from ["", f"And {len(more)} more."]


def _cell(untrusted: str) -> str:
    """A title such as "Backport #5" must not read as a claim that the round carries #5."""
    escaped = markdown.text(shorten(untrusted, _CELL_LENGTH))
    return _REFERENCE.sub("\\g<0>\N{ZERO WIDTH SPACE}", escaped)
