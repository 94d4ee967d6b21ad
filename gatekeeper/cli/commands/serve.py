import click

from gatekeeper.cli.listening import host_option, port_option


@click.command()
@host_option
@port_option
def command(host: str, port: int) -> None:
    """Run the whole service: web pages, webhook and workers."""
    from gatekeeper.cli.serving import serving
    from gatekeeper.cli.welcome import welcome
    from gatekeeper.settings import load_settings

    with serving(load_settings(), host, port) as service:
        welcome(service)
        service.wait()
