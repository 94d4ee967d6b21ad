"""Finds the commands whose webhooks never came, among a repository's latest comments.

The list is asked for by the same address each time, so it is free until someone comments.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta

import structlog

from gatekeeper.gate.commands import may_hold_command
from gatekeeper.github.errors import Refused
from gatekeeper.github.issues import ListedComment
from gatekeeper.service import due
from gatekeeper.service.context import Repo, Service
from gatekeeper.store import comment_marks, inbox
from gatekeeper.store.columns import utc_now
from gatekeeper.store.leases import Lease
from gatekeeper.store.queue import mark_due

# A longer list is cut by moving its start, which costs a request.
LONG_LIST = 50
# A comment may be listed this much later than one that followed it.
LISTING_LAG = timedelta(minutes=10)

log = structlog.get_logger()


def run(service: Service, lease: Lease) -> datetime | None:
    repo = service.repo(lease.task.repo_id)
    with service.database.reading() as conn:
        mark = comment_marks.get(conn, lease.task.repo_id)
    if repo is None or mark is None:
        return None
    # Never so far back that the record of a command may have been tidied away.
    since = max(mark, datetime.combine(utc_now().date() - timedelta(days=1), time.min, UTC))
    try:
        listed = repo.api.issues.comments_since(since)
        lost = repo.api.issues.never_edited(_unheard(repo, listed, since))
    except Refused as error:
        log.warning("comments not searched for commands", reason=str(error))
        return None
    with service.database.transaction() as conn:
        lease.hold(conn)
        for each in lost:
            command = inbox.of_comment(conn, repo.id, each.number, each.id, each.author, each.body)
            if inbox.add_command(conn, command):
                log.info("command found without its webhook", command=command.id)
                mark_due(conn, due.command(repo.id, command.id))
        if len(listed) > LONG_LIST:
            newest = max(each.created_at for each in listed)
            comment_marks.advance(conn, repo.id, newest - LISTING_LAG)
    return None


def _unheard(repo: Repo, listed: Sequence[ListedComment], since: datetime) -> list[ListedComment]:
    candidates = [
        each
        for each in listed
        if since <= each.created_at == each.updated_at
        if each.author and each.author_type != "Bot" and may_hold_command(each.body)
    ]
    if not candidates:
        return []
    with repo.database.reading() as conn:
        heard = inbox.comment_ids_from(conn, repo.id, min(each.id for each in candidates))
    return [each for each in candidates if each.id not in heard]
