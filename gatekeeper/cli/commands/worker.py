import click


@click.command()
def command() -> None:
    """Run the workers, without the web pages. They use rq if REDIS_URL is set."""
    from gatekeeper.cli.serving import wait_for_signal, working
    from gatekeeper.settings import load_settings

    settings = load_settings()
    with working(settings):
        click.echo(f"Gatekeeper is running {settings.workers} worker(s).")
        wait_for_signal()
