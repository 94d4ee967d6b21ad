import json
import os
import sys

import click

from gatekeeper.cli.addresses import parse_repository


@click.command()
@click.argument("repository", metavar="OWNER/REPO")
@click.argument("ref")
@click.option("--branch", help="The release that a tag or sha is of, if several hold it.")
@click.option("--json", "as_json", is_flag=True, help="Print the checklist and ledger as JSON.")
@click.option("--all", "show_all", is_flag=True, help="Also list what passed, and the ledger.")
def command(repository: str, ref: str, branch: str | None, as_json: bool, show_all: bool) -> None:
    """Say whether a release can be tagged.

    REF is a release branch, a tag or a sha. Reads GITHUB_TOKEN and GITHUB_API_URL, and writes
    nothing to GitHub. Waivers and ticks count where it can see the service's database.
    Exit status: 0 ready, 1 blocked, 8 waiting, 2 error.
    """
    name = parse_repository(repository)

    from gatekeeper.cli.release_text import print_release
    from gatekeeper.cli.verdict_text import EXIT_STATUS, show_progress
    from gatekeeper.gate.release_json import release_json
    from gatekeeper.service.gather.refs import release_commit
    from gatekeeper.service.gather.release import judge_release
    from gatekeeper.service.gather.snapshot import take_snapshot
    from gatekeeper.service.local import local_repo
    from gatekeeper.settings import load_settings
    from gatekeeper.store.columns import utc_now

    with local_repo(load_settings(), name) as repo:
        snapshot = take_snapshot(repo, show_progress)
        line, commit = release_commit(snapshot, ref, branch)
        release = judge_release(snapshot, line, utc_now(), commit, os.environ.get("GITHUB_RUN_ID"))
    if as_json:
        click.echo(json.dumps(release_json(release)))
    else:
        print_release(name, release, show_all)
    sys.exit(EXIT_STATUS[release.state])
