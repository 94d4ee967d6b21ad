"""Prints a release's checklist, its ledger and its next round for a person at a terminal."""

from collections import Counter

import click

from gatekeeper.cli.terminal import inert
from gatekeeper.cli.verdict_text import print_verdict
from gatekeeper.gate.ledger import STAGE_LABELS, Entry, NextRound, Plan
from gatekeeper.gate.release import Release
from gatekeeper.gate.words import count, listing, name_commits, shorten


def print_release(repository: str, release: Release, show_all: bool) -> None:
    heading = f"{repository} {release.branch} at {release.verdict.head[:10]}"
    if release.tagged_as:
        heading += f", tagged {release.tagged_as}"
    if release.last_tag:
        heading += f", since {release.last_tag.name}"
    print_verdict(heading, release.verdict, show_all)
    if owners := [owner for each in release.obstacles for owner in each.owners]:
        _line(f"Waiting on {listing(owners, 8)}.")
    if stages := Counter(entry.stage for entry in release.ledger):
        counts = (f"{STAGE_LABELS[stage]}: {number}" for stage, number in stages.items())
        _line(f"Ledger · {' · '.join(counts)}")
    for entry in release.ledger if show_all else ():
        _line(f"  {STAGE_LABELS[entry.stage]:<12} {_named(entry)} ({_standing(entry)})")
    if standing := [each for each in release.waivers if each.holds(release.judged_at)]:
        _line("Waived or signed off:")
    for waiver in standing:
        where = f" on #{waiver.pull}" if waiver.pull else ""
        _line(f"  {waiver.subject}{where}, by {waiver.author}: {shorten(waiver.reason, 200)}")


def print_plan(repository: str, branch: str, plan: Plan) -> None:
    picks = count(len(plan.picks), "pick") if plan.picks else "nothing to pick"
    _line(f"{repository} {branch} at {plan.onto[:10]}: {picks}")
    for pick in plan.picks:
        number = f"#{pick.number} " if pick.number else ""
        note = " (prerequisite)" if pick.is_prerequisite else ""
        mark = click.style("✓", fg="green")
        click.echo(f"{mark} {pick.commit.short} {number}{inert(shorten(pick.title, 100))}{note}")
    for entry in plan.left_out:
        click.echo(f"{click.style('✗', fg='red')} Left out: {inert(_named(entry))}")
        _line(f"    It conflicts in {listing(each.path for each in entry.conflicts)}.")
        if needed := entry.prerequisites.commits:
            _line(f"    It applies after {name_commits(needed)}.")
        elif entry.prerequisites.cut_short:
            _line("    The search for a missing earlier commit was cut short.")
        _line(f"    Merge {entry.awaited} first." if entry.waits_for else f"    $ {entry.command}")


def print_next_step(offer: NextRound, plan: Plan, url: str | None) -> None:
    if url:
        _line(f"The round's PR is {url}")
    elif plan.picks:
        _line(f"To open just this as a PR, add: --open --digest {plan.digest}")
    if plan is offer.plan and offer.with_prerequisites:
        gained = len(plan.left_out) - len(offer.with_prerequisites.left_out)
        _line(f"--with-prerequisites takes in {gained} more of the changes that were left out.")


def _standing(entry: Entry) -> str:
    if entry.decline:
        return f"{entry.origin}; {entry.decline.author}: {shorten(entry.decline.reason, 200)}"
    return f"{entry.origin}; in #{entry.pull}" if entry.pull else entry.origin


def _named(entry: Entry) -> str:
    return f"{entry.name} {shorten(entry.title, 100)}"


def _line(untrusted: str) -> None:
    click.echo(inert(untrusted).replace("\n", " "))
