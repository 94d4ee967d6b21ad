"""The one comment that answers a command."""

from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from gatekeeper.github.errors import Refused
from gatekeeper.service.context import Repo
from gatekeeper.store.inbox import Command

log = structlog.get_logger()


def send(repo: Repo, command: Command, number: int) -> None:
    said = dict.fromkeys(step.reply for step in command.steps if step.reply)
    repo.api.issues.comment(number, f"@{command.author} " + "\n\n".join([*said, _marker(command)]))


def has_arrived(repo: Repo, command: Command, number: int) -> bool:
    comments, ours = repo.api.issues.comments(number), repo.service.app.id
    return any(each.app_id == ours and _marker(command) in each.body for each in comments)


@contextmanager
def unless_refused(command: Command) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        # As in a locked conversation, where no later try would fare better.
        log.warning("command not answered", command=command.id, reason=str(error))


def _marker(command: Command) -> str:
    return f"<!-- gatekeeper: reply to {command.id} -->"
