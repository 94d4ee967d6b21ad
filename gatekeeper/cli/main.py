"""The `gatekeeper` command. It imports only the subcommand that is run, to start quickly."""

import atexit
import gc
import importlib
import pkgutil
import sys

import click

from gatekeeper.cli import commands
from gatekeeper.cli.terminal import inert
from gatekeeper.errors import GatekeeperError

BAD_INPUT = 2
INTERRUPTED = 130


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="release-gatekeeper")
def gatekeeper() -> None:
    """A merge gate for cherry-pick PRs into release branches."""


def main() -> None:
    # Looking for garbage among the imports, and again at exit, is a fifth of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        sys.exit(gatekeeper.main(prog_name="gatekeeper", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(BAD_INPUT)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "gatekeeper"
        refuse(f"{error.format_message()} See `{command} --help`.")
    except (GatekeeperError, click.ClickException) as error:
        refuse(str(error))
    except click.Abort:
        sys.exit(INTERRUPTED)


def refuse(message: str) -> None:
    click.echo(f"gatekeeper: {inert(' '.join(message.split()))}", err=True)
    sys.exit(BAD_INPUT)
