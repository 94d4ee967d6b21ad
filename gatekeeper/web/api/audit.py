"""The audit trail."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field, PlainValidator, WithJsonSchema

from gatekeeper.gate.verdict_json import Shape
from gatekeeper.store.audit import SERVICE
from gatekeeper.store.listings import AuditFilter, audit_page
from gatekeeper.web.access import Grant
from gatekeeper.web.api.addresses import REPO
from gatekeeper.web.api.inputs import Name, Number
from gatekeeper.web.api.operations import operation
from gatekeeper.web.api.paging import ByCursor, Page

# A time at the very edge of the calendar may have no equal in UTC.
_EARLIEST, _LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


def _moment(text: str) -> datetime:
    with suppress(ValueError):
        if (at := datetime.fromisoformat(text.upper())).tzinfo:
            return min(max(at, _EARLIEST), _LATEST)
    raise ValueError("Write a time with its zone, as in 2026-03-01T09:00:00Z")


Moment = Annotated[
    datetime, PlainValidator(_moment), WithJsonSchema({"type": "string", "format": "date-time"})
]


class AuditEntry(Shape):
    id: int
    at: datetime
    actor: str = Field(description=f"A login, or `{SERVICE}`.")
    action: str
    branch: str | None
    pull: int | None
    subject: str
    detail: str


class AuditQuery(ByCursor):
    actor: Name | None = None
    action: Name | None = Field(None, description="Such as `waiver`, `revoke` or `verdict`.")
    branch: Name | None = None
    pull: Number | None = None
    since: Moment | None = Field(None, description="At or after this time.")
    until: Moment | None = Field(None, description="Before this time.")
    people_only: bool = Field(False, description="Leave out what the service did by itself.")


@operation("GET", f"{REPO}/audit")
def list_audit_entries(grant: Grant, query: AuditQuery) -> Page[AuditEntry]:
    """List who did what, and why, the newest first."""
    wanted = AuditFilter(
        **{name: each for name, each in query if name not in ByCursor.model_fields}
    )
    with grant.service.database.reading() as conn:
        found = audit_page(conn, grant.record.id, wanted, query.before, query.limit)
    return query.of(found, AuditEntry.of, lambda entry: entry.id)
