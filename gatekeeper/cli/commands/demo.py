import os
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
    """Run the service against stand-ins for GitHub, CI and Slack, and play a release's day."""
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
            click.echo("Ctrl-C ends the demo, and nothing of it is kept.")
            service.wait()
