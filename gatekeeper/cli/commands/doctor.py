import json
import sys
from dataclasses import asdict

import click

from gatekeeper.cli.addresses import parse_repository


@click.command()
@click.argument("repository", metavar="[OWNER/REPO]", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def command(repository: str | None, as_json: bool) -> None:
    """Check the whole set-up, and say how to mend it.

    Run it with the service's settings. It writes nothing to GitHub or Slack.
    Exit status: 0 healthy or only warnings, 1 a problem, 2 error.
    """
    name = parse_repository(repository) if repository else None

    from gatekeeper.cli.doctor_text import print_notes
    from gatekeeper.service.setup.doctor import Level, examine
    from gatekeeper.settings import load_settings

    examined = examine(load_settings(), name)
    notes = list(examined) if as_json else print_notes(examined)
    is_healthy = all(note.level is not Level.PROBLEM for note in notes)
    if as_json:
        click.echo(json.dumps({"healthy": is_healthy, "notes": list(map(asdict, notes))}))
    sys.exit(0 if is_healthy else 1)
