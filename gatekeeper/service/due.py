"""The kinds of work, and how to ask for each. A kind names its module in `jobs`."""

from datetime import datetime

from structlog.contextvars import get_contextvars

from gatekeeper.gate.verdict import RunRef
from gatekeeper.store import groups, pulls
from gatekeeper.store.database import Connection
from gatekeeper.store.queue import Task, mark_due

# These belong to no repository.
INSTALLATIONS = Task("installations", 0)
LOST_PRESSES = Task("lost_presses", 0)
UPKEEP = Task("upkeep", 0)


def pull(repo_id: int, number: int) -> Task:
    """Judge a PR."""
    return Task("pull", repo_id, str(number))


def group(repo_id: int, head: str) -> Task:
    """Judge a merge queue's commit."""
    return Task("group", repo_id, head)


def check(repo_id: int, head: str) -> Task:
    """Make a commit's check show the stored verdicts."""
    return Task("check", repo_id, head)


def late_write(repo_id: int, head: str) -> Task:
    """Look at a commit's check again, after a write to it that got no clear answer."""
    return Task("late_write", repo_id, head)


def lost_rerun(repo_id: int, head: str, run: RunRef, sent_at: datetime) -> Task:
    """Look up a rerun that got no clear answer. The time tells it from a later claim."""
    return Task("lost_rerun", repo_id, f"{head} {run.id} {run.attempt} {sent_at.isoformat()}")


def command(repo_id: int, command_id: str) -> Task:
    """Carry out a comment or a press of a button."""
    return Task("command", repo_id, command_id)


def lost_reply(repo_id: int, command_id: str, number: int) -> Task:
    """Look up a reply to a command, on this issue or PR, that got no clear answer."""
    return Task("lost_reply", repo_id, f"{command_id} {number}")


def lost_commands(repo_id: int) -> Task:
    """Find the commands whose webhooks never came."""
    return Task("lost_commands", repo_id)


def release(repo_id: int, branch: str) -> Task:
    """Bring a release's ledger and checklist up to date."""
    return Task("release", repo_id, branch)


def report(repo_id: int, branch: str) -> Task:
    """Post or update a release's Slack report, if one is due."""
    return Task("report", repo_id, branch)


def history(repo_id: int, branch: str) -> Task:
    """Record the results on main or a release branch."""
    return Task("history", repo_id, branch)


def known_issues(repo_id: int) -> Task:
    """Read a repository's known issues, and count their hits and its flakes."""
    return Task("known_issues", repo_id)


def next_round(repo_id: int, branch: str) -> Task:
    """Open the round that a manager asked for."""
    return Task("round", repo_id, branch)


def sweep(repo_id: int) -> Task:
    """Find what no webhook told of."""
    return Task("sweep", repo_id)


def wake_pull(
    conn: Connection,
    repo_id: int,
    number: int,
    at: datetime | None = None,
    cause: str | None = None,
) -> None:
    """Have a PR judged again: at once, holding back any new green until then, or by `at`."""
    # The log then follows a comment through its waiver to the check.
    mark_due(conn, pull(repo_id, number), at, cause or get_contextvars().get("delivery"))
    if at is None:
        pulls.mark_stale(conn, repo_id, number)


def wake_group(conn: Connection, repo_id: int, head: str, cause: str | None = None) -> None:
    mark_due(conn, group(repo_id, head), cause=cause)
    groups.mark_stale(conn, repo_id, head)


def wake_branch(conn: Connection, repo_id: int, branch: str, cause: str | None = None) -> None:
    """Have a release, and all that is on its way into it, judged again at once."""
    for each in pulls.open_pulls(conn, repo_id, branch):
        wake_pull(conn, repo_id, each.number, cause=cause)
    for queued in groups.of_repo(conn, repo_id):
        if queued.branch == branch:
            wake_group(conn, repo_id, queued.head, cause)
    mark_due(conn, release(repo_id, branch), cause=cause)
