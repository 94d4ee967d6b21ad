import os
import shlex
import sysconfig
import tempfile
from pathlib import Path

import click

from gatekeeper.cli.listening import port_option

# The demo must not touch the user's own App, Slack, CI or database.
_SETTINGS = ("GATEKEEPER_", "GITHUB_", "SLACK_", "DATABASE_URL", "REDIS_URL")
_DEMO_SETTINGS = {
    "GATEKEEPER_BATCH_SECONDS": "1",
    "GATEKEEPER_WORKERS": "2",
    "GATEKEEPER_LOG_LEVEL": "warning",
}


@click.command()
@port_option
@click.option(
    "--pace",
    type=click.FloatRange(0, 60),
    default=1.0,
    help="Stretches the pauses between the stories' steps; 0 leaves them out.",
)
def command(port: int, pace: float) -> None:
    """Play a release's day on stand-ins for GitHub, CI and Slack."""
    from gatekeeper.cli.serving import serving
    from gatekeeper.sandbox import Sandbox
    from gatekeeper.sandbox.stories import Demo
    from gatekeeper.service.links import release_page
    from gatekeeper.settings import load_settings

    for name in [name for name in os.environ if name.startswith(_SETTINGS)]:
        del os.environ[name]
    with (
        tempfile.TemporaryDirectory(prefix="gatekeeper-demo-") as home,
        Sandbox() as sandbox,
        Demo(sandbox) as demo,
    ):
        # Through the environment, since that is where the workers find the CI providers.
        os.environ |= demo.environment() | _DEMO_SETTINGS
        os.environ["GATEKEEPER_HOME"] = str(Path(home) / "service")
        with serving(load_settings(), port=port) as service:
            sandbox.github.webhooks.connect(f"{service.url}/webhooks/github")
            click.echo(f"Gatekeeper is at {click.style(service.url, bold=True)}")
            click.echo(f"  GitHub's stand-in: {demo.repo.html_url}")
            click.echo(f"  Slack's stand-in:  {sandbox.slack.url}\n")
            demo.play(lambda beat: click.echo(f"· {beat}"), pace)
            page = release_page(service.settings, demo.repo.full_name, demo.release)
            click.echo(f"\nYour turn: sign in as manager, and clear {page}")
            settings = _save_settings(Path(home), service.url, sandbox.github.token("manager"))
            click.echo(f"To try the commands, run this in another terminal: . {settings}")
            click.echo(f"  gatekeeper release {demo.repo.full_name} {demo.release}")
            click.echo("Ctrl-C ends the demo, and nothing of it is kept.")
            with demo.aftermath().running():
                service.wait()


def _save_settings(folder: Path, url: str, token: str) -> str:
    """A shell script that points the other commands at the demo. Returns its quoted path."""
    settings = {name: value for name, value in os.environ.items() if name.startswith(_SETTINGS)}
    settings |= {"GATEKEEPER_URL": url, "GITHUB_TOKEN": token}
    lines = [
        "unset DATABASE_URL REDIS_URL GITHUB_PRIVATE_KEY_FILE SLACK_WEBHOOK_URL",
        f'export PATH={shlex.quote(sysconfig.get_path("scripts"))}:"$PATH"',
        *(f"export {name}={shlex.quote(value)}" for name, value in settings.items()),
    ]
    path = folder / "settings.sh"
    path.write_text("\n".join(lines) + "\n")
    return shlex.quote(str(path))
