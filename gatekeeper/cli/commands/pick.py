"""`gatekeeper pick`: would these commits apply?"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

import click

from gatekeeper.cli.git_commands import json_option, open_history, progress, repo_option, show
from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.commits import Outcome, Trial

if TYPE_CHECKING:
    from gatekeeper.picks import History

COLOURS = {Outcome.CLEAN: "green", Outcome.EMPTY: "yellow", Outcome.CONFLICT: "red"}


@click.command()
@repo_option
@click.option("--onto", metavar="REF", help="Apply the commits to this one, in the order given.")
@click.option("--stdin", is_flag=True, help="Read lines of `ONTO COMMIT`, and try each alone.")
@click.option("--prerequisites", is_flag=True, help="Search for what would make a conflict apply.")
@json_option
@click.argument("commits", nargs=-1)
def command(
    repo: Path,
    onto: str | None,
    stdin: bool,
    prerequisites: bool,
    as_json: bool,
    commits: tuple[str, ...],
) -> None:
    """Replay COMMITS in memory, and say which apply.

    Each is a commit, or a range such as main~3..main. One that conflicts is left out, and the rest
    go on. No ref, index or work tree changes.
    Exit status: 0 if nothing conflicts, 1 if something does.
    """
    if (stdin and (onto or commits)) or not (stdin or (onto and commits)):
        raise click.UsageError("Give either --onto REF with one or more commits, or --stdin.")
    from gatekeeper.picks import try_in_turn

    history, conflicts = open_history(repo), False
    named = [sha for typed in commits for sha in _commits(history, typed)]
    tasks = [(history.resolve(onto), named)] if onto else _read(history)
    for base, shas in tasks:
        trials = []
        with progress(f"Replaying onto {base[:10]}") as report, history.objects.temporarily():
            for trial in try_in_turn(history, base, shas, prerequisites, quick=stdin and as_json):
                trials.append(trial)
                report(f"Replayed {len(trials):,} of {len(shas):,} commits onto {base[:10]}")
        applied = False
        for trial in trials:
            conflicts |= trial.outcome is Outcome.CONFLICT
            if as_json:
                click.echo(json.dumps(_as_json(trial, base)))
            else:
                _describe(trial, prerequisites, applied)
            applied |= trial.outcome is Outcome.CLEAN
    sys.exit(1 if conflicts else 0)


def _commits(history: "History", typed: str) -> list[str]:
    """One commit, or those of a range, oldest first. Its merges would only repeat the others."""
    base, dots, head = typed.partition("..")
    if not dots:
        return [history.resolve(typed)]
    if head.startswith("."):
        raise GatekeeperError(f"{typed!r} is not a range. Write BASE..HEAD, with two dots.")
    shas = reversed(history.commits_between(base or "HEAD", head or "HEAD"))
    if found := [sha for sha in shas if not history.parents(sha)[1:]]:
        return found
    raise GatekeeperError(f"{typed!r} holds no commit to pick. Write the older end first.")


def _read(history: "History") -> Iterator[tuple[str, list[str]]]:
    lines = click.open_file("-", encoding="utf-8-sig", errors="replace")
    for number, line in enumerate(lines, 1):
        if not (refs := line.split()):
            continue
        try:
            if len(refs) != 2:
                raise GatekeeperError("Expected two names, as in `ONTO COMMIT`.")
            onto, commit = map(history.resolve, refs)
        except GatekeeperError as error:
            raise GatekeeperError(f"Line {number} of the input: {error}") from None
        yield onto, [commit]


def _as_json(trial: Trial, onto: str) -> dict[str, object]:
    needed = trial.prerequisites.commits
    return {
        "commit": trial.commit.sha,
        "onto": onto,
        "result": trial.outcome,
        "tree": trial.tree,
        "conflicts": [conflict.path for conflict in trial.conflicts],
        "prerequisites": [commit.sha for commit in needed] if needed else None,
        "search_cut_short": trial.prerequisites.cut_short,
    }


def _describe(trial: Trial, searched: bool, follows_others: bool) -> None:
    show(
        f"{trial.outcome:<8}  {trial.commit.short}  {trial.commit.subject}", COLOURS[trial.outcome]
    )
    for conflict in trial.conflicts:
        show(f"  {conflict.path}: {conflict.reason}")
        for hunk in conflict.hunks:
            show(indent(hunk.replace("\r\n", "\n").rstrip("\n"), "    "))
    if needed := trial.prerequisites.commits:
        show("  It applies after:")
        for commit in needed:
            show(f"    {commit.short}  {commit.subject}")
        lead = "After the clean picks above, run" if follows_others else "Run"
        show(f"  {lead}: {trial.prerequisites.command}")
    elif trial.prerequisites.cut_short:
        show("  The search for prerequisites was cut short. Resolve the conflict by hand.")
    elif trial.conflicts and searched:
        show("  No earlier commits were found to make it apply. Resolve the conflict by hand.")
    elif trial.conflicts:
        show("  Add --prerequisites to search for earlier commits that make it apply.")
    for commit in trial.prerequisites.blamed:
        show(f"    It builds on {commit.short}  {commit.subject}")
