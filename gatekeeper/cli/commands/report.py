from dataclasses import replace

import click

from gatekeeper.cli.addresses import parse_repository
from gatekeeper.cli.terminal import inert


@click.command()
@click.argument("repository", metavar="OWNER/REPO")
@click.argument("branch")
@click.option("--post", is_flag=True, help="Also post it to the policy's Slack channel.")
def command(repository: str, branch: str, post: bool) -> None:
    """Print a release's Slack report as Markdown.

    Judges the branch as it is now, and writes nothing to GitHub. Reads GITHUB_TOKEN and, to post,
    SLACK_BOT_TOKEN or SLACK_WEBHOOK_URL. Exit status: 0 whether it is ready or not, 2 error.
    """
    name = parse_repository(repository)

    from gatekeeper.cli.verdict_text import show_progress
    from gatekeeper.gate.report_markdown import report_markdown
    from gatekeeper.service.gather.refs import release_branch
    from gatekeeper.service.gather.release import judge_release
    from gatekeeper.service.gather.snapshot import take_snapshot
    from gatekeeper.service.local import local_repo
    from gatekeeper.service.posting import Poster
    from gatekeeper.service.reports import next_report
    from gatekeeper.settings import load_settings
    from gatekeeper.store import repositories
    from gatekeeper.store.columns import utc_now

    with local_repo(load_settings(), name) as repo:
        snapshot = take_snapshot(repo, show_progress)
        branch = release_branch(snapshot, branch)
        release = judge_release(snapshot, branch, utc_now())
        with repo.database.reading() as conn:
            # The snapshot has just stored the present policy.
            stored = repositories.get(conn, repo.id) or repo.record
        record = replace(repo.record, policy_file=stored.policy_file)
        click.echo(inert(report_markdown(next_report(repo.service, record, release))), nl=False)
        if post:
            poster = Poster(repo.service, record, branch, snapshot.policy.slack, utc_now())
            poster.post_now(release)
            click.echo(f"Posted to {poster.sender.channel}.", err=True)
