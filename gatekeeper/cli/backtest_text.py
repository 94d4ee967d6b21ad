"""Prints a backtest, for a person or as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence

import click

from gatekeeper.cli.paragraphs import paragraph
from gatekeeper.gate.rows import LABELS, Row
from gatekeeper.gate.verdict_json import item_json
from gatekeeper.gate.words import count, listing, shorten
from gatekeeper.service.setup.backtest import Replay, Result, reasons
from gatekeeper.service.setup.recent import merged_at

MOST_ROWS = 3
_RESULTS = {
    Result.READY: ("✓", "green", "ready", "would have merged unhindered"),
    Result.SIGN_OFF: ("!", "yellow", "sign-off", "would only have needed a manager's tick"),
    Result.WAITING: ("…", "yellow", "waiting", "would have had to wait for CI to finish"),
    Result.RERUN: ("↻", "yellow", "rerun", "would have had to pass a rerun first"),
    Result.BLOCKED: ("✗", "red", "blocked", "would have needed a fix or a waiver"),
    Result.EXPIRED: ("?", "white", "expired", "can't be judged, as logs have expired"),
    Result.UNREADABLE: ("?", "white", "unreadable", "could not be read just now"),
}
_INDENT = " " * 13


def print_replay(each: Replay) -> None:
    pull = each.pull
    place = f"#{pull.number} into {pull.base_ref}, {merged_at(pull):%Y-%m-%d}"
    heading = paragraph(f"{place}: {shorten(pull.title, 200)}", _INDENT)
    click.echo(f"{_mark(each.result)} {heading.lstrip()}")
    for detail in _details(each):
        click.echo(paragraph(detail, _INDENT, "  "))


def print_summary(name: str, replays: Sequence[Replay]) -> None:
    click.secho(f"\nOf the last {count(len(replays), 'merged release PR')}:", bold=True)
    results = Counter(each.result for each in replays)
    for result in filter(results.get, Result):
        click.echo(f"{results[result]:4}  {_mark(result)} {_RESULTS[result][3]}")
    if found := reasons(replays):
        click.secho("\nWhat would have held them back:", bold=True)
    for reason in found:
        subjects = listing(shorten(subject, 50) for subject in reason.subjects)
        text = paragraph(f"{LABELS[reason.code]}: {subjects}", " " * 6)
        click.echo(f"{len(reason.pulls):4}  {text.lstrip()}")
    for remark in _remarks(name, replays):
        click.echo(f"\n{paragraph(remark)}")


def backtest_json(name: str, replays: Sequence[Replay]) -> dict[str, object]:
    results = Counter(each.result for each in replays)
    return {
        "repository": name,
        "summary": {result: results[result] for result in Result},
        "reasons": [{"code": each.code, "pulls": each.pulls} for each in reasons(replays)],
        "pulls": [_replay_json(each) for each in replays],
    }


def _replay_json(each: Replay) -> dict[str, object]:
    pull = each.pull
    return {
        "number": pull.number,
        "title": pull.title,
        "url": pull.html_url,
        "branch": pull.base_ref,
        "merged_at": merged_at(pull).isoformat(),
        "result": each.result,
        "obstacles": [item_json(item) for row in each.obstacles for item in row.items],
        "excused": [item_json(item) for item in each.excused],
        "coverage_gaps": [item.subject for item in each.gaps],
        "expired": [row.subject for row in each.expired],
        "problem": each.problem or None,
    }


def _mark(result: Result) -> str:
    mark, colour, word, _ = _RESULTS[result]
    return click.style(f"{mark} {word:10}", fg=colour, bold=True)


def _details(each: Replay) -> Iterator[str]:
    yield from map(_obstacle, each.obstacles[:MOST_ROWS])
    if more := each.obstacles[MOST_ROWS:]:
        yield f"· And {len(more)} more: {listing(row.label.lower() for row in more)}."
    if each.expired:
        yield f"· Logs have expired for {listing(row.subject for row in each.expired)}."
    if each.excused:
        excuses = (f"{item.subject} ({LABELS[item.code].lower()})" for item in each.excused)
        yield f"· Excused: {listing(excuses)}."
    if each.problem:
        yield f"· {each.problem}"


def _obstacle(row: Row) -> str:
    return f"· {row.label}: {row.subject}. {shorten(row.lead.summary, 240)}"


def _remarks(name: str, replays: Sequence[Replay]) -> Iterator[str]:
    if excused := sum(len(each.excused) for each in replays):
        yield f"The gate would have excused {count(excused, 'failure')} without asking anyone."
    if gaps := listing(item.subject for each in replays for item in each.gaps):
        yield f"To be signed off once a release, as they test only PRs into main: {gaps}."
    if any(each.obstacles for each in replays):
        yield (
            "If a check should not count, ignore it in the policy. "
            f"`gatekeeper init {name}` drafts one, "
            "and --policy FILE tries it here."
        )
