"""`gatekeeper audit`: is each commit of a branch what was reviewed on main?"""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from textwrap import indent

import click

from gatekeeper.cli.git_commands import json_option, open_history, progress, repo_option, show
from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.codes import Code
from gatekeeper.gate.commits import Commit, Pick

NEED_NO_LOOK = {Code.FAITHFUL, Code.ALREADY_PRESENT}


@click.command()
@repo_option
@click.option(
    "--main",
    "mains",
    metavar="REF",
    multiple=True,
    required=True,
    help="The branch that picks come from. Repeat it for each such branch.",
)
@click.option("--diff", is_flag=True, help="Show how each commit differs from its replay.")
@json_option
@click.argument("span", metavar="BASE..HEAD")
def command(repo: Path, mains: tuple[str, ...], diff: bool, as_json: bool, span: str) -> None:
    """Compare each commit of BASE..HEAD with its source on main.

    The oldest comes first.
    """
    base, dots, head = span.partition("..")
    if not (base and dots) or head.startswith("."):
        meant = "BASE..HEAD" if dots else f"{mains[0]}..{span}"
        raise click.UsageError(f"{span!r} is not a range. Write {meant}, with two dots.")
    from gatekeeper.picks import Range

    history = open_history(repo)
    with progress("Reading the history") as report:
        release = Range(history, base, head or "HEAD", mains)
        if release.head in release.mains and release.own.commits:
            raise GatekeeperError(
                f"--main names the head of {span}, so each commit would be its own source. "
                "Name the branch that the picks come from."
            )
        picks = release.audit(details=diff, progress=report)
    if as_json:
        by_sha = {pick.commit.sha: pick for pick in picks}
        for sha in release.own.commits:
            click.echo(json.dumps(_as_json(by_sha.get(sha) or Pick(Commit(sha, ""), ()), diff)))
    else:
        for pick in picks:
            _describe(pick, diff)
        counts = Counter(code for pick in picks for code in pick.codes).most_common()
        show(", ".join(f"{count:,} {code}" for code, count in counts) or f"No picks in {span}.")
    if unread := [pick for pick in picks if Code.UNREADABLE in pick.codes]:
        raise GatekeeperError(f"{len(unread)} of the commits can't be read. {unread[0].difference}")


def _as_json(pick: Pick, diff: bool) -> dict[str, object]:
    def shas(commits: Sequence[Commit]) -> list[str]:
        return [commit.sha for commit in commits]

    return {
        "commit": pick.commit.sha,
        "sources": shas(pick.sources),
        "codes": pick.codes,
        "reverted_by": shas(pick.reverted_by),
        "missing_follow_ups": shas(pick.missing_follow_ups),
        "undone_by": shas(pick.undone_by),
        "not_on_main": pick.unlanded,
        "marker_files": pick.marker_files,
        **({"difference": pick.difference} if diff else {}),
    }


def _describe(pick: Pick, diff: bool) -> None:
    is_plain = NEED_NO_LOOK.issuperset(pick.codes)
    line = f"{pick.commit.short}  {', '.join(pick.codes):<15}  {pick.commit.subject}"
    show(line, None if is_plain else "yellow")
    related = {
        "from": () if is_plain else pick.sources,
        "reverted on main by": pick.reverted_by,
        "fixed on main by": pick.missing_follow_ups,
        "reverted here by": pick.undone_by,
    }
    for relation, commits in related.items():
        for commit in commits:
            show(f"    {relation} {commit.short}  {commit.subject}")
    for sha in pick.unlanded:
        show(f"    names {sha[:10]}, which is not on main")
    for path in pick.marker_files:
        show(f"    adds conflict markers to {path}")
    if diff and pick.difference:
        show(indent(pick.difference.replace("\r\n", "\n").rstrip("\n"), "    "))
