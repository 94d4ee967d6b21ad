"""What `serve` and `web` say as they start."""

import sys

import click

from gatekeeper.cli.serving import RunningService
from gatekeeper.service.context import app_of
from gatekeeper.service.setup import link
from gatekeeper.settings import Settings


def welcome(service: RunningService) -> None:
    settings = service.settings
    advice = _offer_link(settings) if link.is_needed(settings) else _missing_half(settings)
    click.echo(f"Gatekeeper is at {service.url}{advice}")


def _offer_link(settings: Settings) -> str:
    address = link.issue(settings)
    if sys.stdout.isatty():
        where = f"open this link:\n\n  {click.style(address, bold=True)}\n"
    else:
        # What does not go to a terminal usually ends up in a log, which others can read.
        where = f"open the link in this file:\n\n  {link.link_file(settings)}\n"
    return (
        f"\n\nIt has no GitHub App yet. To create one, {where}\n"
        "The link works once, within an hour; a restart makes a new one.\n"
        "On several machines, the App's secrets belong in the environment: "
        "see docs/administrators.md."
    )


def _missing_half(settings: Settings) -> str:
    link.revoke(settings)
    if app_of(settings):
        return ""
    return (
        "\n\nIt can do nothing with only one of GITHUB_APP_ID and GITHUB_PRIVATE_KEY. "
        "Set both, or neither to get a link that creates an App."
    )
