import json

import click

from gatekeeper.cli.addresses import parse_repository


@click.command()
@click.argument("repository", metavar="OWNER/REPO")
@click.argument("branch")
@click.option("--open", "opens", is_flag=True, help="Push a new branch and open the PR.")
@click.option("--with-prerequisites", is_flag=True, help="Also pick what conflicting picks need.")
@click.option("--digest", help="Refuse unless the round is still the one that a preview showed.")
@click.option("--json", "as_json", is_flag=True, help="Print the round as JSON.")
def command(
    repository: str,
    branch: str,
    opens: bool,
    with_prerequisites: bool,
    digest: str | None,
    as_json: bool,
) -> None:
    """Preview a release's next round of picks, or open it as a PR.

    Reads GITHUB_TOKEN and GITHUB_API_URL. Without --open it writes nothing to GitHub.
    """
    name = parse_repository(repository)

    from gatekeeper.cli.release_text import print_next_step, print_plan
    from gatekeeper.cli.verdict_text import show_progress
    from gatekeeper.gate.ledger_text import round_prefix
    from gatekeeper.gate.release_json import plan_json, round_json
    from gatekeeper.service import rounds
    from gatekeeper.service.gather.refs import release_branch
    from gatekeeper.service.gather.snapshot import take_snapshot
    from gatekeeper.service.gather.survey import check_out, survey_release
    from gatekeeper.service.local import local_repo
    from gatekeeper.settings import load_settings

    with local_repo(load_settings(), name) as repo:
        snapshot = take_snapshot(repo, show_progress)
        branch = release_branch(snapshot, branch)
        if opens:
            rounds.require_writable(snapshot.policy, snapshot.policy_problem)
        checkout, open_pulls = check_out(snapshot, branch)
        offer = survey_release(checkout, open_pulls).next_round
        plan = (offer.with_prerequisites if with_prerequisites else None) or offer.plan
        pull = rounds.opened_round(repo, branch, digest) if digest else None
        if digest is not None and not pull:
            plan = rounds.shown_plan(offer, digest)
        if opens and plan.picks and not pull:
            pull = rounds.open_round(checkout, plan)
    if not (pull or plan.picks):
        own = (each for each in reversed(open_pulls) if not each.from_fork)
        pull = next((each for each in own if each.head_ref.startswith(round_prefix(branch))), None)
    url = pull.html_url if pull else None
    if as_json:
        click.echo(json.dumps(round_json(offer) | plan_json(plan) | {"url": url}))
    else:
        print_plan(name, branch, plan)
        print_next_step(offer, plan, url)
