from pathlib import Path

import click

from gatekeeper.cli.addresses import parse_repository
from gatekeeper.errors import GatekeeperError


@click.command()
@click.argument("repository", metavar="OWNER/REPO")
@click.option(
    "--branch",
    "patterns",
    multiple=True,
    metavar="PATTERN",
    help="How the release branches are named, if it is not found out: 'ship/*'.",
)
@click.option(
    "--app-id",
    type=click.IntRange(1),
    help="The App to pin the check to, if it is not set up here.",
)
@click.option(
    "--write",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Save the files in this clone of the repository. None is overwritten.",
)
def command(
    repository: str, patterns: tuple[str, ...], app_id: int | None, folder: Path | None
) -> None:
    """Propose a policy, and a ruleset that makes the check required.

    They are drafted from what the repository really runs, and only printed unless you pass
    --write. Nothing is written to GitHub. Reads GITHUB_TOKEN, or uses the App.
    """
    name = parse_repository(repository)

    from gatekeeper.cli.init_text import files_for, print_files, print_steps, write_files
    from gatekeeper.cli.verdict_text import show_progress
    from gatekeeper.service.gather.snapshot import take_snapshot
    from gatekeeper.service.setup.proposal import is_entry
    from gatekeeper.service.setup.recent import detached_repo
    from gatekeeper.service.setup.survey import survey
    from gatekeeper.settings import load_settings

    for pattern in patterns:
        if not is_entry("branches", pattern):
            raise GatekeeperError(f"{pattern[:80]!r} is no branch's name. Only * is a wildcard.")
    settings = load_settings()
    with detached_repo(settings, name) as repo:
        found = survey(take_snapshot(repo, show_progress), patterns)
    app_id = app_id or settings.github_app_id
    files = files_for(found, app_id)
    if folder:
        write_files(files, folder)
    else:
        print_files(files)
    print_steps(found, folder, has_ruleset=app_id is not None)
