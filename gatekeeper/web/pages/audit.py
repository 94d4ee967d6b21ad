"""The audit trail, filtered, as a page or as a spreadsheet."""

import csv
import io
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta

from flask import Blueprint, Response, request

from gatekeeper.errors import GatekeeperError
from gatekeeper.store.audit import Entry
from gatekeeper.store.database import Database
from gatekeeper.store.listings import AuditFilter, audit_page
from gatekeeper.web.pages.paging import PAGE_SIZE, number_in_query
from gatekeeper.web.rendering import render
from gatekeeper.web.serving import shared
from gatekeeper.web.viewers import grant_for

EXPORT_BATCH = 1_000
EXPORTS_PER_MINUTE = 20
# The value of `action` that stands for all that people did.
BY_PEOPLE = "people"
_COLUMNS = ("time", "actor", "action", "branch", "pull", "subject", "detail")

blueprint = Blueprint("audit", __name__)


@blueprint.get("/repos/<owner>/<name>/audit")
def show(owner: str, name: str) -> Response:
    grant = grant_for(owner, name)
    try:
        wanted, before = _wanted(), number_in_query("before")
    except GatekeeperError as error:
        return render("audit.html", 400, grant=grant, entries=[], older=None, mistake=str(error))
    with grant.service.database.reading() as conn:
        entries = audit_page(conn, grant.record.id, wanted, before, PAGE_SIZE + 1)
    older = entries[PAGE_SIZE - 1].id if len(entries) > PAGE_SIZE else None
    return render("audit.html", grant=grant, entries=entries[:PAGE_SIZE], older=older, mistake="")


@blueprint.get("/repos/<owner>/<name>/audit.csv")
def export(owner: str, name: str) -> Response:
    grant = grant_for(owner, name)
    client = grant.viewer.login or f"@{request.remote_addr}"
    shared().throttle.admit("exports", client, EXPORTS_PER_MINUTE)
    batches = _batches(grant.service.database, grant.record.id, _wanted())
    response = Response(_as_csv(batches), mimetype="text/csv")
    response.headers.set("Content-Disposition", "attachment", filename=f"{owner}-{name}-audit.csv")
    return response


def _wanted() -> AuditFilter:
    action, until = _given("action"), _day("until")
    return AuditFilter(
        actor=_given("actor").removeprefix("@") or None,
        action=None if action in ("", BY_PEOPLE) else action,
        branch=_given("branch") or None,
        pull=number_in_query("pull"),
        since=_day("since"),
        until=until and until + timedelta(days=1),
        people_only=action == BY_PEOPLE,
    )


def _given(name: str) -> str:
    return request.args.get(name, "").strip()


def _day(name: str) -> datetime | None:
    if not _given(name):
        return None
    try:
        day = min(date.fromisoformat(_given(name)), date.max - timedelta(days=1))
    except ValueError:
        raise GatekeeperError(f"Write the “{name}” date as YYYY-MM-DD.") from None
    return datetime.combine(day, time.min, UTC)


def _batches(database: Database, repo_id: int, wanted: AuditFilter) -> Iterator[list[Entry]]:
    before = None
    while True:
        with database.reading() as conn:
            batch = audit_page(conn, repo_id, wanted, before, EXPORT_BATCH)
        if not batch:
            return
        yield batch
        before = batch[-1].id


def _as_csv(batches: Iterator[list[Entry]]) -> Iterator[bytes]:
    # Excel reads a file as UTF-8 only if it starts with this mark.
    yield f"{','.join(_COLUMNS)}\r\n".encode("utf-8-sig")
    for batch in batches:
        text = io.StringIO()
        csv.writer(text).writerows(map(_cells, batch))
        yield text.getvalue().encode(errors="replace")


def _cells(entry: Entry) -> list[str]:
    at, pull = entry.at.isoformat(timespec="seconds"), str(entry.pull or "")
    cells = (at, entry.actor, entry.action, entry.branch or "", pull, entry.subject, entry.detail)
    # A spreadsheet would run these as formulas.
    return [f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) else cell for cell in cells]
