"""Prints a verdict for a person at a terminal."""

import sys
from collections.abc import Iterator

import click

from gatekeeper.cli.paragraphs import paragraph
from gatekeeper.cli.terminal import inert
from gatekeeper.gate.codes import ROUTINE, Code, State
from gatekeeper.gate.rows import Row, rows, totals
from gatekeeper.gate.verdict import Item, Verdict
from gatekeeper.gate.words import listing

EXIT_STATUS = {State.READY: 0, State.BLOCKED: 1, State.WAITING: 8}
MARKS = {State.BLOCKED: ("✗", "red"), State.WAITING: ("…", "yellow"), State.READY: ("✓", "green")}
_EXCERPT_LINES = 12
_INDENT = "    "


def show_progress(message: str) -> None:
    if sys.stderr.isatty():
        click.secho(inert(message), err=True, dim=True)


def print_verdict(heading: str, verdict: Verdict, show_all: bool = False) -> None:
    click.echo(inert(" ".join(heading.split())))
    state = click.style(verdict.state.upper(), fg=MARKS[verdict.state][1], bold=True)
    click.echo(f"{state}  {inert(verdict.title)}")
    for row in rows(verdict.items):
        if row.lead.code not in ROUTINE:
            click.echo("\n" + "\n".join(_row(row)))
    click.echo()
    for item in verdict.items:
        if show_all and item.code in ROUTINE:
            click.echo(_heading(Row((item,))))
    if summed := totals(verdict.items):
        click.echo(summed)


def _heading(row: Row) -> str:
    mark, colour = MARKS[row.lead.state]
    label = click.style(f"{mark} {row.label}:", fg=colour, bold=True)
    return f"{label} {inert(row.subject)} {click.style(f'[{row.lead.code}]', dim=True)}"


def _row(row: Row) -> Iterator[str]:
    item = row.lead
    yield _heading(row)
    yield paragraph(item.summary, _INDENT)
    if len(row.items) > 1:
        yield paragraph(f"Also: {listing((each.subject for each in row.items[1:]), 8)}.", _INDENT)
    for each in item.cleared_by:
        yield paragraph(f"Cleared by {each.author}: {each.reason}", _INDENT)
    if item.open:
        lines = inert(_evidence(item)).splitlines()
        shown = lines[:_EXCERPT_LINES] + ["…"] * (len(lines) > _EXCERPT_LINES)
        yield from (click.style(f"{_INDENT}│ {line}", dim=True) for line in shown)
    if item.next_step:
        yield paragraph(f"Next: {item.next_step}", _INDENT)
    if item.command:
        yield f"{_INDENT}$ {item.command}"
    if item.url and item.open:
        yield _INDENT + inert(item.url)


def _evidence(item: Item) -> str:
    if item.findings:
        return item.findings[0].excerpt
    if item.pick and item.code in (Code.ALTERED, Code.ADAPTED):
        return item.pick.difference
    return "\n".join(line for each in item.conflicts for line in (f"{each.path}:", *each.hunks))
