"""PRs into release branches: their verdicts, and what writers can ask for."""

from datetime import datetime

from pydantic import Field

from gatekeeper.gate.codes import State
from gatekeeper.gate.rows import rows
from gatekeeper.gate.verdict import Verdict, digest
from gatekeeper.gate.verdict_json import Shape
from gatekeeper.service import due, recheck, rerun, waive
from gatekeeper.store import listings, pulls
from gatekeeper.store.database import Connection
from gatekeeper.store.pulls import PullRecord, Status
from gatekeeper.web.access import Grant
from gatekeeper.web.api.addresses import PULL, REPO
from gatekeeper.web.api.callers import Actor
from gatekeeper.web.api.checklists import (
    PENDING,
    ChecklistRow,
    Done,
    RowQuery,
    is_pending,
    row_shaper,
)
from gatekeeper.web.api.inputs import Input, Name, ShownRow
from gatekeeper.web.api.operations import operation
from gatekeeper.web.api.paging import LARGEST_PAGE, ByCursor, Page
from gatekeeper.web.api.refusals import Missing


class Pull(Shape):
    number: int
    title: str
    author: str
    url: str
    base: str
    head: str
    draft: bool
    status: Status = Field(description="`ungated`: open, but no longer into a release branch.")
    state: State
    headline: str = Field(description="The main obstacle, or what a green rests on.")
    open_rows: int
    created_at: datetime
    judged_at: datetime
    closed_at: datetime | None


class PullDetail(Pull):
    pending: bool = Field(description=PENDING)
    digest: str = Field(description="Stands for all the open rows. Send it with an override.")
    rows: tuple[ChecklistRow, ...] = Field(description=f"The {LARGEST_PAGE} worst open rows.")


class PullQuery(ByCursor):
    base: Name | None = None
    status: Status | None = None


class ShownHead(Input):
    head: Name = Field(description="The PR's `head`. If that has changed, the answer is 409.")


@operation("GET", f"{REPO}/pulls")
def list_pulls(grant: Grant, query: PullQuery) -> Page[Pull]:
    """List the PRs into release branches, the newest first."""
    with grant.service.database.reading() as conn:
        found = listings.pulls_page(
            conn, grant.record.id, query.base, query.status, query.before, query.limit
        )
    return query.of(found, lambda p: Pull.of(p, open_rows=p.open_items), lambda p: p.number)


@operation("GET", PULL)
def get_pull(grant: Grant, number: int) -> PullDetail:
    """Get a PR, with the rows that keep it from merging."""
    with grant.service.database.reading() as conn:
        pull, verdict = _judged(conn, grant, number)
        pending = is_pending(conn, due.pull(grant.record.id, number))
    open_items = verdict.open_items if verdict else ()
    return PullDetail.of(
        pull,
        open_rows=pull.open_items,
        pending=pending or (pull.status == "open" and not pull.fresh),
        digest=digest(pull.head, open_items),
        rows=list(map(row_shaper(grant, pull.head), rows(open_items)[:LARGEST_PAGE])),
    )


@operation("GET", f"{PULL}/rows")
def list_pull_rows(grant: Grant, number: int, query: RowQuery) -> Page[ChecklistRow]:
    """List all of a PR's rows, the worst first.

    A PR that was closed before the retention period has none.
    """
    with grant.service.database.reading() as conn:
        pull, verdict = _judged(conn, grant, number)
    return query.cut(query.matching(verdict), row_shaper(grant, pull.head))


@operation("POST", f"{PULL}/rerun", 202)
def rerun_row(actor: Actor, number: int, body: ShownRow) -> Done:
    """Run a row's jobs again, whatever the budget. Needs write access."""
    _, verdict = open_pull(actor, number)
    row = waive.shown_row(verdict, body.row, body.digest)
    said = rerun.request_rerun(actor.repo, number, verdict.head, row.items, actor.login)
    return Done(message=said)


@operation("POST", f"{PULL}/update-branch", 202)
def update_branch(actor: Actor, number: int, body: ShownHead) -> Done:
    """Merge the base into the PR. Needs write access."""
    pull, _ = open_pull(actor, number)
    if body.head != pull.head:
        raise waive.Outdated(f"#{number} has another head. Read it again, and then decide.")
    return Done(message=rerun.update_branch(actor.repo, number, body.head, actor.login))


@operation("POST", f"{PULL}/recheck", 202)
def recheck_pull(actor: Actor, number: int) -> Done:
    """Judge a PR again. Needs write access."""
    open_pull(actor, number)
    recheck.recheck_pull(actor.repo, number, actor.login)
    return Done(message=f"Judging #{number} again.")


def known_pull(conn: Connection, grant: Grant, number: int) -> PullRecord:
    pull = pulls.get(conn, grant.record.id, number)
    if pull is None:
        raise Missing(
            f"#{number} has not been judged. Check that it is a PR into a release branch, "
            "or try again shortly if it is new."
        )
    return pull


def open_pull(actor: Actor, number: int) -> tuple[PullRecord, Verdict]:
    with actor.repo.database.reading() as conn:
        known_pull(conn, actor.grant, number)
    return waive.open_pull(actor.repo, number)


def _judged(conn: Connection, grant: Grant, number: int) -> tuple[PullRecord, Verdict | None]:
    return known_pull(conn, grant, number), pulls.verdict_of(conn, grant.record.id, number)
