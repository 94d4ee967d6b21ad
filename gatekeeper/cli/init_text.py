"""Prints or saves what `init` proposes, and says what to do with it."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from gatekeeper.cli.paragraphs import paragraph
from gatekeeper.cli.terminal import inert
from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.policy import POLICY_PATH
from gatekeeper.gate.words import listing
from gatekeeper.service.setup.proposal import policy_text, ruleset
from gatekeeper.service.setup.survey import Survey

RULESET_PATH = "gatekeeper-ruleset.json"


def files_for(survey: Survey, app_id: int | None) -> dict[str, str]:
    """With no App to pin it to there is no ruleset, since anyone could then pass the check."""
    files = {POLICY_PATH: policy_text(survey)}
    if app_id:
        files[RULESET_PATH] = json.dumps(ruleset(survey, app_id), indent=2) + "\n"
    return files


def print_files(files: Mapping[str, str]) -> None:
    for path, text in files.items():
        click.secho(f"──── {path}", bold=True)
        click.echo(inert(text))


def write_files(files: Mapping[str, str], folder: Path) -> None:
    for name, text in files.items():
        path = folder / name
        try:
            if not path.parent.exists():
                path.parent.mkdir()
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
            click.echo(f"Wrote {path}")
        except FileExistsError:
            click.echo(f"Kept {path}, which exists. Leave out --write to see the proposal.")
        except OSError as error:
            raise GatekeeperError(
                f"Cannot write {path}: {error.strerror}. Choose another folder."
            ) from error
    click.echo()


def print_steps(survey: Survey, folder: Path | None, has_ruleset: bool) -> None:
    click.secho("Next", bold=True)
    for number, step in enumerate(_steps(survey, folder, has_ruleset), 1):
        click.echo(paragraph(f"{number}. {step}", hanging="   "))
    if survey.pushers and has_ruleset:
        note = (
            f"Release branches get direct pushes (by {listing(survey.pushers)}), which a required "
            "check refuses. So the ruleset lets maintainers and admins bypass it, on PRs too. "
            "Add any bot that pushes, or empty `bypass_actors` to allow only PRs."
        )
        click.echo(f"\n{paragraph(note)}")


def _steps(survey: Survey, folder: Path | None, has_ruleset: bool) -> Iterator[str]:
    name, policy = survey.repository, (folder or Path()) / POLICY_PATH
    if folder is None:
        yield "In a clone of the repository, save this by running it again with `--write .`"
    yield f"Try the policy: `gatekeeper backtest {name} --policy {policy}`"
    if survey.has_policy:
        yield f"{survey.default_branch} has a policy already. Copy over what you like."
    else:
        yield f'Commit it to {survey.default_branch}. When you trust it, set mode = "enforce".'
    if has_ruleset:
        yield (
            f"Once PRs get the check, import {RULESET_PATH} at {survey.url}/settings/rules "
            "(New ruleset, Import a ruleset)."
        )
    else:
        yield (
            "Create the App with `gatekeeper serve`. Then run this again, there or with --app-id, "
            "for the ruleset that makes its check required."
        )
    yield f"Check it all: `gatekeeper doctor {name}`"
