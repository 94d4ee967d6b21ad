"""Prints the doctor's notes as they come."""

from collections import Counter
from collections.abc import Iterable

import click

from gatekeeper.cli.paragraphs import paragraph
from gatekeeper.cli.terminal import inert
from gatekeeper.gate.words import count
from gatekeeper.service.setup.doctor import Level, Note

_MARKS = {
    Level.OK: ("✓", "green"),
    Level.INFO: ("·", "blue"),
    Level.WARNING: ("!", "yellow"),
    Level.PROBLEM: ("✗", "red"),
}
_INDENT = "    "


def print_notes(notes: Iterable[Note]) -> list[Note]:
    printed: list[Note] = []
    for note in notes:
        if not printed or printed[-1].section != note.section:
            click.secho("\n" * bool(printed) + inert(note.section), bold=True)
        mark, colour = _MARKS[note.level]
        text = paragraph(f"{note.topic}: {note.text}", _INDENT).lstrip()
        click.echo(f"  {click.style(mark, fg=colour, bold=True)} {text}")
        if note.remedy:
            click.echo(paragraph(f"→ {note.remedy}", _INDENT, "  "))
        printed.append(note)
    levels = Counter(note.level for note in printed)
    found = [count(levels[each], each) for each in (Level.PROBLEM, Level.WARNING) if levels[each]]
    click.secho(f"\n{' and '.join(found) or 'Nothing is wrong'}.", bold=True)
    return printed
