"""Counts over all repositories, for the metrics. They name none."""

from collections import Counter
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy import Connection

from gatekeeper.store.audit import SERVICE, audit_entries
from gatekeeper.store.pulls import pulls
from gatekeeper.store.releases import releases
from gatekeeper.store.repositories import repositories

_INSTALLED = sa.select(repositories.c.id).where(repositories.c.installation_id.is_not(None))


@dataclass(frozen=True, slots=True)
class Statistics:
    # These three are by state.
    open_pulls: Counter[str]
    releases: Counter[str]
    verdicts: Counter[str]
    # By whether the service sent them by itself.
    reruns: Counter[bool]


def gather(conn: Connection) -> Statistics:
    # The audit trail is never pruned, so what is counted from it only grows.
    audit = audit_entries.c
    is_open = (pulls.c.status == "open") & pulls.c.repo_id.in_(_INSTALLED)
    reruns: Counter[bool] = Counter()
    for actor, number in _tally(conn, audit.actor, audit.action == "rerun").items():
        reruns[actor == SERVICE] += number
    return Statistics(
        open_pulls=_tally(conn, pulls.c.state, is_open),
        releases=_tally(conn, releases.c.state, releases.c.repo_id.in_(_INSTALLED)),
        verdicts=_tally(conn, audit.subject, audit.action == "verdict"),
        reruns=reruns,
    )


def _tally(
    conn: Connection, by: sa.ColumnElement[str], among: sa.ColumnElement[bool]
) -> Counter[str]:
    query = sa.select(by, sa.func.count()).where(among).group_by(by)
    return Counter({row[0]: row[1] for row in conn.execute(query)})
