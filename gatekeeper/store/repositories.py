"""The repositories that the App is installed on, by GitHub's id, which outlives their names."""

from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.store.columns import Id, Text, metadata
from gatekeeper.store.records import columns_of, load, load_one, values_of
from gatekeeper.store.writes import upsert

repositories = sa.Table(
    "repositories",
    metadata,
    sa.Column("id", Id, primary_key=True, autoincrement=False),
    sa.Column("full_name", Text, nullable=False),
    sa.Column("lookup_name", Text, nullable=False, index=True),
    sa.Column("private", sa.Boolean, nullable=False),
    sa.Column("default_branch", Text, nullable=False),
    sa.Column("html_url", Text, nullable=False),
    sa.Column("clone_url", Text, nullable=False),
    sa.Column("installation_id", Id),
    sa.Column("policy_commit", Text),
    sa.Column("policy_file", sa.LargeBinary),
)


@dataclass(frozen=True, slots=True)
class RepoRecord:
    id: int
    full_name: str
    private: bool
    default_branch: str
    html_url: str
    clone_url: str
    # None once the App is uninstalled. What was stored is kept, and shown to nobody.
    installation_id: int | None
    # The commit that the policy was read at; None until it has been. It may have no such file.
    policy_commit: str | None = None
    policy_file: bytes | None = None


_ALL = columns_of(RepoRecord, repositories)
_BY_ID = _ALL.filter_by(id=sa.bindparam("id"))
_INSTALLED = _ALL.where(repositories.c.installation_id.is_not(None))


def save(conn: Connection, repo: RepoRecord) -> None:
    """Leaves the policy as it is."""
    values = values_of(repo, without=("policy_commit", "policy_file"))
    upsert(conn, repositories, values | {"lookup_name": repo.full_name.lower()})


def save_policy(conn: Connection, repo_id: int, commit: str, content: bytes | None) -> None:
    _update(conn, repo_id, policy_commit=commit, policy_file=content)


def hide(conn: Connection, repo_id: int) -> None:
    _update(conn, repo_id, private=True)


def uninstall(conn: Connection, repo_id: int) -> None:
    _update(conn, repo_id, installation_id=None)


def get(conn: Connection, repo_id: int) -> RepoRecord | None:
    return load_one(conn, RepoRecord, _BY_ID, id=repo_id)


def named(conn: Connection, full_name: str) -> RepoRecord | None:
    """The installed repository of that name, in any letter case."""
    return load_one(conn, RepoRecord, _INSTALLED.filter_by(lookup_name=full_name.lower()))


def installed(conn: Connection) -> list[RepoRecord]:
    return load(conn, RepoRecord, _INSTALLED.order_by(repositories.c.lookup_name))


def _update(conn: Connection, repo_id: int, **values: object) -> None:
    conn.execute(repositories.update().filter_by(id=repo_id).values(values))
