import json
from dataclasses import replace
from typing import BinaryIO

import click

from gatekeeper.cli.addresses import parse_repository
from gatekeeper.errors import GatekeeperError


@click.command()
@click.argument("repository", metavar="OWNER/REPO")
@click.option("--branch", "branches", multiple=True, help="Only PRs into this branch.")
@click.option(
    "--limit", type=click.IntRange(1, 500), default=20, show_default=True, help="How many PRs."
)
@click.option(
    "--policy",
    "policy_file",
    type=click.File("rb"),
    help="Judge by this file, in place of the repository's policy.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def command(
    repository: str,
    branches: tuple[str, ...],
    limit: int,
    policy_file: BinaryIO | None,
    as_json: bool,
) -> None:
    """Show what the gate would have said on merged release PRs.

    Each is judged on what was known when it was merged, and nothing is written to GitHub.
    Reads GITHUB_TOKEN, or uses the App. Exit status: 0, or 2 if no PR could be judged.
    """
    name = parse_repository(repository)

    from gatekeeper.cli.backtest_text import backtest_json, print_replay, print_summary
    from gatekeeper.cli.verdict_text import show_progress
    from gatekeeper.gate.policy_file import parse_policy
    from gatekeeper.service.gather.snapshot import take_snapshot
    from gatekeeper.service.setup.backtest import Replay, pulls_to_replay, replay
    from gatekeeper.service.setup.recent import detached_repo
    from gatekeeper.settings import load_settings

    policy = parse_policy(policy_file.read()) if policy_file else None
    replays: list[Replay] = []
    with detached_repo(load_settings(), name) as repo:
        snapshot = take_snapshot(repo, show_progress)
        if policy:
            snapshot = replace(snapshot, policy=policy, policy_problem=None)
        pulls = pulls_to_replay(snapshot, branches, limit)
        show_progress(f"Judging {len(pulls)} of the merged PRs, oldest first")
        for each in replay(snapshot, pulls):
            replays.append(each)
            if as_json:
                show_progress(f"{len(replays)}/{len(pulls)} #{each.pull.number}: {each.result}")
            else:
                print_replay(each)
    if as_json:
        click.echo(json.dumps(backtest_json(name, replays)))
    else:
        print_summary(name, replays)
    if not any(each.verdict for each in replays):
        raise GatekeeperError(f"No PR could be judged. {replays[-1].problem}")
