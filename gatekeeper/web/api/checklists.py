"""What a PR's verdict and a release's checklist have in common: rows of items."""

from collections.abc import Callable
from typing import Literal

from pydantic import Field

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.rows import Row, rows
from gatekeeper.gate.verdict import Remedy, Section, Verdict
from gatekeeper.gate.verdict_json import ItemJson, Shape, item_shape
from gatekeeper.store import queue
from gatekeeper.store.database import Connection
from gatekeeper.web.access import Grant
from gatekeeper.web.api.paging import ByPage
from gatekeeper.web.pages.checklist import is_due

PENDING = "Judging it again is due or has failed, so this may be out of date."


class Done(Shape):
    message: str = Field(description="What was done, as plain text.")


class ChecklistRow(Shape):
    """Items with one cause, which are cleared together."""

    id: str
    digest: str = Field(description="Stands for the row as it is now. Send it with an action.")
    code: Code
    state: State
    section: Section
    label: str
    subject: str
    remedy: Remedy | None = Field(description="How a release manager can clear it, if at all.")
    owners: tuple[str, ...] = Field((), description="On a release: the logins who must act.")
    items: tuple[ItemJson, ...]


class RowQuery(ByPage):
    state: Literal["blocked", "waiting", "ready", "open"] | None = Field(
        None, description="`open` is blocked or waiting."
    )

    def matching(self, verdict: Verdict | None) -> list[Row]:
        wanted = ("blocked", "waiting") if self.state == "open" else (self.state,)
        items = verdict.items if verdict else ()
        return [row for row in rows(items) if not self.state or row.lead.state in wanted]


def is_pending(conn: Connection, task: queue.Task) -> bool:
    """A task that is backing off is not due, yet what woke it has not been judged."""
    status = queue.status(conn, task)
    return bool(status and status.failures) or is_due(conn, task)


def row_shaper(
    grant: Grant, head: str, owners_of: Callable[[Row], tuple[str, ...]] = lambda _: ()
) -> Callable[[Row], ChecklistRow]:
    def shape(row: Row) -> ChecklistRow:
        return ChecklistRow.of(
            row.lead,
            id=row.id,
            digest=row.digest(head),
            label=row.label,
            subject=row.subject,
            owners=owners_of(row),
            items=[item_shape(grant.item(item)) for item in row.items],
        )

    return shape
