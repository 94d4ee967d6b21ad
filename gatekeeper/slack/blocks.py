"""The report as Block Kit, within its limits whatever the report holds."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gatekeeper.gate.report import Line, Report, Section
from gatekeeper.gate.report_markdown import MARKS
from gatekeeper.gate.words import shorten
from gatekeeper.slack.mrkdwn import link, text

Block = dict[str, Any]

# Slack allows 150 and 3,000 characters, and has refused messages of about 13,000. All but the
# header are counted in bytes here, since Slack does not say what it counts.
HEADER_LENGTH = 150
BLOCK_BYTES = 2_900
MESSAGE_BYTES = 12_000
# What a section leaves for each later one, so that blockers can't crowd out the waivers.
RESERVED_BYTES = 1_700
# For the line that says how many were left off.
_TAIL_BYTES = 30
_INDENT = "\N{EM SPACE}" * 2


@dataclass(frozen=True, slots=True)
class Message:
    # What notifications show.
    text: str
    blocks: list[Block]


def report_message(report: Report) -> Message:
    title = shorten(f"{MARKS[report.state]} {report.title}", HEADER_LENGTH)
    summary = f"*{text(report.repository)}* at `{report.commit}` · {text(report.summary)}"
    page = report.url and f" · {link('Open the checklist', report.url)}"
    footer = f"As of {report.as_of}{page}"
    room = MESSAGE_BYTES - _size(title, summary, footer)
    blocks = [
        {"type": "header", "text": {"type": "plain_text", "text": title, "emoji": False}},
        _block(summary),
        *_sections(report.sections, room),
        {"type": "context", "elements": [_mrkdwn(footer)]},
    ]
    return Message(text(f"{report.repository}: {title}. {report.summary}"), blocks)


def list_message(section: Section) -> Message:
    return Message(text(section.heading), list(_sections([section], MESSAGE_BYTES)))


def note_message(note: str) -> Message:
    """`note` is in Slack's markup already."""
    return Message(note, [_block(note)])


def content_digest(report: Report) -> str:
    """The same while the message would say the same, however often the release is judged."""
    return hashlib.sha256(repr(report_message(replace(report, as_of=""))).encode()).hexdigest()[:32]


def _sections(sections: Sequence[Section], room: int) -> Iterator[Block]:
    for index, section in enumerate(sections):
        later = len(sections) - index - 1
        lines = _fitting(section, room - later * RESERVED_BYTES)
        room -= _size(*lines)
        yield {"type": "divider"}
        yield from map(_block, _chunks(lines))


def _fitting(section: Section, room: int) -> list[str]:
    lines = [f"*{text(section.heading)}*"]
    for line in map(_line, section.lines):
        if _size(*lines, line) + _TAIL_BYTES > room:
            break
        lines.append(line)
    more = section.more + len(section.lines) - (len(lines) - 1)
    return lines + [f"• and {more} more"] * bool(more)


def _line(line: Line) -> str:
    label = line.label and f"*{text(line.label)}:* "
    owner = line.owner and f" — {text(line.owner)}"
    head = f"• {label}{link(line.subject, line.url)}{owner}"
    whole = f"{head}\n{_INDENT}{text(line.detail)}" if line.detail else head
    return whole if _size(whole) <= BLOCK_BYTES else head


def _chunks(lines: Sequence[str]) -> list[str]:
    chunks = [lines[0]]
    for line in lines[1:]:
        if _size(chunks[-1], line) <= BLOCK_BYTES:
            chunks[-1] += f"\n{line}"
        else:
            chunks.append(line)
    return chunks


def _size(*lines: str) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def _block(markup: str) -> Block:
    # Without `expand`, Slack folds a long list behind "see more".
    return {"type": "section", "text": _mrkdwn(markup), "expand": True}


def _mrkdwn(markup: str) -> Block:
    # Without `verbatim`, Slack makes links and mentions of what merely looks like them.
    return {"type": "mrkdwn", "text": markup, "verbatim": True}
