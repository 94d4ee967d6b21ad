"""Words a verdict as a check run."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from gatekeeper.gate import markdown
from gatekeeper.gate.codes import ROUTINE, Code, State
from gatekeeper.gate.rows import Row, rows, totals
from gatekeeper.gate.verdict import Item, Remedy, Verdict, digest
from gatekeeper.gate.words import count, listing, shorten
from gatekeeper.github.checks import MAX_TEXT_BYTES, Button, CheckContent

RERUN, RECHECK, UPDATE = "rerun", "recheck", "update"
_BUTTONS = {
    RERUN: Button("Rerun failed jobs", "Run again what failed or was cancelled", RERUN),
    UPDATE: Button("Update branch", "Merge the repaired base into this PR", UPDATE),
    RECHECK: Button("Recheck", "Read everything again and judge anew", RECHECK),
}
_CONCLUSIONS: dict[State, Literal["success", "failure"] | None] = {
    State.READY: "success",
    State.WAITING: None,
    State.BLOCKED: "failure",
}
_HEADINGS = {State.BLOCKED: "❌ Blocking", State.WAITING: "⏳ Waiting", State.READY: "✅ Cleared"}
_PROGRESS = (Code.RUNNING, Code.PASSED, Code.SKIPPED, Code.FIXED)
_ROOM = MAX_TEXT_BYTES - 2_000
_EXCERPT_LINES = 14

WITHDRAWN = CheckContent(
    "cancelled",
    "No longer judged",
    "No open PR into a release branch has this commit as its head.",
    external_id="withdrawn",
)


def check_content(verdict: Verdict, page: str, note: str = "") -> CheckContent:
    parts, room, every = [note] if note else [], _ROOM, rows(verdict.items)
    notable = [row for row in every if row.lead.code not in ROUTINE]
    for position, row in enumerate(notable):
        is_first = position == 0 or notable[position - 1].lead.state is not row.lead.state
        heading = [f"## {_HEADINGS[row.lead.state]}"] if is_first else []
        part = "\n\n".join([*heading, *_row(row)])
        room -= len(part.encode(errors="replace")) + 2
        if room < 0:
            parts.append(f"{count(len(notable) - position, 'more item')} did not fit here.")
            break
        parts.append(part)
    parts += [totals(verdict.items), markdown.link("Open the checklist", page)]
    summary = "\n\n".join(filter(None, parts))
    return CheckContent(
        conclusion=_CONCLUSIONS[verdict.state],
        title=verdict.title,
        summary=summary,
        details_url=page,
        external_id=f"{_substance(verdict)}.{_hash(verdict.title + summary)}",
        buttons=() if verdict.state is State.WAITING else tuple(_buttons(verdict)),
    )


def minimal(content: CheckContent) -> CheckContent:
    """For when GitHub refuses the full text: the state must get through all the same."""
    title = {"success": "Ready", None: "Waiting"}.get(content.conclusion, "Blocked")
    return replace(content, title=title, summary="See the checklist.", buttons=())


def differs_only_in_progress(external_id: str, content: CheckContent) -> bool:
    return external_id.partition(".")[0] == content.external_id.partition(".")[0]


def _substance(verdict: Verdict) -> str:
    """Changes with anything but jobs starting and passing, and with the last job's end."""
    items = [item for item in verdict.items if item.code not in _PROGRESS]
    said = [(item.state, item.next_step, item.cleared_by) for item in items]
    running = any(item.code is Code.RUNNING for item in verdict.items)
    return _hash(f"{verdict.state} {running} {digest(verdict.head, items)} {said}")


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _row(row: Row) -> Iterator[str]:
    item = row.lead
    lines = [
        f"**{row.label}: {markdown.link(row.subject, item.url)}** `{item.code}`",
        markdown.text(item.summary),
    ]
    if others := [each.subject for each in row.items[1:]]:
        lines.append(f"Also: {markdown.text(shorten(listing(others, 8), 600))}.")
    lines += [
        f"Cleared by {markdown.text(each.author)}: {markdown.text(shorten(each.reason, 300))}"
        for each in item.cleared_by
    ]
    links = [markdown.link(each.label, each.url) for each in item.links]
    if item.comparison and item.comparison.url:
        links.append(markdown.link(f"The job on {item.comparison.where}", item.comparison.url))
    yield "  \n".join([*lines, " · ".join(links)] if links else lines)
    if item.open:
        yield from _evidence(item)
    if item.next_step:
        yield f"**Next:** {markdown.text(item.next_step)}{_command_hint(row)}"
    if item.command and (item.open or item.code is Code.MISSING_FOLLOW_UP):
        yield markdown.block(item.command, "sh")


def _evidence(item: Item) -> Iterator[str]:
    # A check is as public as its repository, which a private CI's logs are not.
    if item.findings and not item.private:
        yield markdown.block(_excerpt(item.findings[0].excerpt or item.findings[0].text))
    for conflict in item.conflicts[:3]:
        yield markdown.block(_excerpt("\n".join([f"{conflict.path}:", *conflict.hunks])))
    if item.pick and item.pick.difference and item.code in (Code.ALTERED, Code.ADAPTED):
        yield markdown.block(_excerpt(item.pick.difference), "diff")


def _excerpt(text: str) -> str:
    lines = [line[:200] for line in text.splitlines()]
    return "\n".join(lines[:_EXCERPT_LINES] + ["…"] * (len(lines) > _EXCERPT_LINES))


def _command_hint(row: Row) -> str:
    verbs = {Remedy.WAIVER: "waive", Remedy.SIGN_OFF: "approve"}
    if row.lead.state is not State.BLOCKED or row.lead.remedy not in verbs:
        return ""
    return f" (`/gatekeeper {verbs[row.lead.remedy]} {row.id} REASON`)"


def _buttons(verdict: Verdict) -> Iterator[Button]:
    if any(item.can_rerun for item in verdict.open_items):
        yield _BUTTONS[RERUN]
    if any(item.offers_update for item in verdict.items):
        yield _BUTTONS[UPDATE]
    yield _BUTTONS[RECHECK]
