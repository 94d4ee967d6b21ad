"""`gatekeeper explain`: what failed in CI logs and test reports."""

import click


@click.command()
@click.argument("logs", nargs=-1, required=True, metavar="LOG...")
@click.option("--against", metavar="LOG", help="Say which failures are not in this log.")
@click.option(
    "--rule",
    "patterns",
    multiple=True,
    metavar="PATTERN",
    help="Also find lines that match this RE2 pattern.",
)
@click.option("--all", "show_all", is_flag=True, help="Show every finding, with its excerpt.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per log.")
def command(
    logs: tuple[str, ...],
    against: str | None,
    patterns: tuple[str, ...],
    show_all: bool,
    as_json: bool,
) -> None:
    """Say what failed in CI logs or JUnit reports, the cause first.

    LOG is a text, .gz, .zip or JUnit XML file, or - for standard input.
    """
    from gatekeeper.cli import explanation
    from gatekeeper.gate.findings import LogRule
    from gatekeeper.logs import check_rule
    from gatekeeper.logs.files import read_file

    if [*logs, against].count("-") > 1:
        raise click.UsageError("Standard input can be read only once.")
    for pattern in patterns:
        check_rule(pattern)
    rules = [LogRule(pattern) for pattern in patterns]
    known = None if against is None else (against, read_file(against, rules))
    for path in logs:
        reading = read_file(path, rules)
        if as_json:
            # JSON holds no escape codes for click to look for.
            click.echo(explanation.as_json(path, reading, known), color=True)
        else:
            click.echo(explanation.for_person(path, reading, known, show_all=show_all))
