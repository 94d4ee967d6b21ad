"""The long run of the fault harness. The Procfile's way needs Redis and PostgreSQL."""

import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import click

from tests.faults import harness
from tests.faults.guards import GUARDS
from tests.support.servers import PostgresServer, RedisServer

WAYS = ("serve", "procfile")


@click.command(help=__doc__)
@click.option("--seed", default=1, show_default=True)
@click.option("--pulls", default=200, show_default=True, help="How many PRs, for each way.")
@click.option("--way", "ways", type=click.Choice(WAYS), multiple=True, default=WAYS)
@click.option("--without", type=click.Choice(list(GUARDS)), help="Take this guard out.")
@click.option("--keep", type=click.Path(path_type=Path), help="A new folder for homes and logs.")
def main(seed, pulls, ways, without, keep):
    is_broken = False
    for way in ways:
        began = time.monotonic()
        with ExitStack() as stack:
            folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            kinds = (RedisServer, PostgresServer) if way == "procfile" else ()
            servers = [stack.enter_context(closing(kind())).start() for kind in kinds]
            outcome = harness.run(folder / way, seed, pulls, servers, **lacking(without))
        click.echo(f"{way}: seed {seed}, {pulls} PRs, {time.monotonic() - began:.0f} s")
        show(outcome)
        is_broken |= bool(outcome.breaches)
    sys.exit(is_broken)


def lacking(name):
    if name is None:
        return {}
    guard = GUARDS[name]
    return {"without": name, "only": guard.stories} | (
        {} if guard.needs_storm else {"most_decks": 0}
    )


def show(outcome):
    for heading, counts in (
        (f"{outcome.faults.total()} faults", outcome.faults),
        ("Looked at", outcome.figures),
        ("Logged with a traceback", outcome.errors),
    ):
        click.echo(f"  {heading}")
        for name, count in sorted(counts.items()):
            click.echo(f"  {count:7} {name}")
    click.echo(f"  {sum(map(len, outcome.breaches.values()))} breaches")
    for promise, breaches in outcome.breaches.items():
        for breach in breaches:
            click.echo(f"    {promise}: {breach}")


if __name__ == "__main__":
    main()
