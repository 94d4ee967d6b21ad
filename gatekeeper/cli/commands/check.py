import json
import sys

import click

from gatekeeper.cli.addresses import parse_pull
from gatekeeper.errors import GatekeeperError


@click.command()
@click.argument("pull_request", metavar="OWNER/REPO#N")
@click.option("--json", "as_json", is_flag=True, help="Print the verdict as JSON.")
@click.option("--all", "show_all", is_flag=True, help="Also list what passed.")
def command(pull_request: str, as_json: bool, show_all: bool) -> None:
    """Judge one PR, and write nothing to GitHub.

    The PR's URL works too. Reads GITHUB_TOKEN and GITHUB_API_URL.
    Exit status: 0 ready, 1 blocked, 8 waiting, 2 error.
    """
    name, number = parse_pull(pull_request)

    from gatekeeper.cli.verdict_text import EXIT_STATUS, print_verdict, show_progress
    from gatekeeper.gate.decide import decide
    from gatekeeper.gate.verdict_json import verdict_json
    from gatekeeper.service.gather.pull import gather_pull
    from gatekeeper.service.gather.snapshot import take_snapshot
    from gatekeeper.service.local import local_repo
    from gatekeeper.settings import load_settings
    from gatekeeper.store.columns import utc_now

    with local_repo(load_settings(), name) as repo:
        pull = repo.api.pulls.get(number)
        snapshot = take_snapshot(repo, show_progress)
        if not snapshot.gates(pull.base_ref):
            ungated = f"#{number} goes into {pull.base_ref}, which is not a release branch"
            if pull.base_ref == snapshot.default_branch:
                raise GatekeeperError(f"{ungated}. Give a PR into one.")
            click.echo(f"{ungated} by the policy. Judging it as if it were.", err=True)
        if pull.merged:
            from gatekeeper.service.setup.past import facts_at_merge

            click.echo(f"#{number} is merged. Judging it as it stood then.", err=True)
            facts, _ = facts_at_merge(snapshot, pull)
        else:
            facts = gather_pull(snapshot, pull, utc_now())
        verdict = decide(facts, snapshot.policy)
    if as_json:
        click.echo(json.dumps(verdict_json(verdict)))
    else:
        print_verdict(f"{name}#{number} into {pull.base_ref}: {pull.title}", verdict, show_all)
    sys.exit(EXIT_STATUS[verdict.state])
