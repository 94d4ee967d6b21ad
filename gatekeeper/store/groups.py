"""The commits that a merge queue is testing, each with its latest verdict."""

import re
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.gate.verdict import Verdict
from gatekeeper.store.columns import Id, Json, Text, UtcDateTime, metadata, utc_now
from gatekeeper.store.records import columns_of, insert_new, load, load_one, values_of

QUEUE_PREFIX = "gh-readonly-queue/"
_QUEUE_BRANCH = re.compile(QUEUE_PREFIX + r"(.+)/pr-([0-9]{1,9})-[0-9a-f]+")

merge_groups = sa.Table(
    "merge_groups",
    metadata,
    sa.Column("repo_id", Id, primary_key=True),
    sa.Column("head", Text, primary_key=True),
    sa.Column("branch", Text, nullable=False),
    sa.Column("queue_branch", Text, nullable=False),
    sa.Column("pull", sa.Integer, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("fresh", sa.Boolean, nullable=False),
    sa.Column("verdict", Json(Verdict)),
)


@dataclass(frozen=True, slots=True)
class GroupRecord:
    repo_id: int
    head: str
    branch: str
    queue_branch: str
    # The last PR in it. Those ahead of it in the queue have groups of their own.
    pull: int
    created_at: datetime
    fresh: bool = False
    verdict: Verdict | None = None


_ALL = columns_of(GroupRecord, merge_groups)


def queued_group(repo_id: int, queue_branch: str, head: str) -> GroupRecord | None:
    """The group that a branch stands for, if it is a merge queue's."""
    found = _QUEUE_BRANCH.fullmatch(queue_branch)
    return found and GroupRecord(repo_id, head, found[1], queue_branch, int(found[2]), utc_now())


def add(conn: Connection, group: GroupRecord) -> None:
    insert_new(conn, merge_groups, [values_of(group)])


def save_verdict(conn: Connection, group: GroupRecord, verdict: Verdict, fresh: bool) -> None:
    query = merge_groups.update().filter_by(repo_id=group.repo_id, head=group.head)
    conn.execute(query.values(verdict=verdict, fresh=fresh))


def mark_stale(conn: Connection, repo_id: int, head: str) -> None:
    conn.execute(merge_groups.update().filter_by(repo_id=repo_id, head=head).values(fresh=False))


def remove(conn: Connection, repo_id: int, head: str) -> None:
    conn.execute(merge_groups.delete().filter_by(repo_id=repo_id, head=head))


def get(conn: Connection, repo_id: int, head: str) -> GroupRecord | None:
    return load_one(conn, GroupRecord, _ALL.filter_by(repo_id=repo_id, head=head))


def of_repo(conn: Connection, repo_id: int) -> list[GroupRecord]:
    return load(conn, GroupRecord, _ALL.filter_by(repo_id=repo_id).order_by(merge_groups.c.head))
