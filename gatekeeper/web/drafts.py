"""What someone typed into a form that was refused, to be put back into that form."""

import secrets
from datetime import timedelta

from flask import g, request, session

from gatekeeper.errors import GatekeeperError
from gatekeeper.service.waive import LONGEST_REASON
from gatekeeper.store import sessions
from gatekeeper.store.columns import utc_now
from gatekeeper.web.serving import current_service

KEPT_FOR = timedelta(hours=1)
# Anyone can ask for a draft to be kept.
LONGEST_KEPT = 10 * LONGEST_REASON
# `form` is the id of the form that the others belong to.
FIELDS = ("form", "reason", "scope", "days", "title", "message")


def posted() -> dict[str, str]:
    return {name: request.form[name] for name in FIELDS if request.form.get(name)}


def keep(page: str) -> None:
    """Hold what was posted until the browser is back on that page. A cookie is too small."""
    fields = posted()
    if sum(map(len, fields.values())) > LONGEST_KEPT:
        raise GatekeeperError(f"Shorten your text to {LONGEST_REASON} characters, or link to it.")
    if fields:
        draft_id = secrets.token_urlsafe(16)
        with current_service().database.transaction() as conn:
            sessions.keep_draft(conn, draft_id, fields, utc_now() + KEPT_FOR)
        session["draft"] = [draft_id, page.partition("?")[0]]


def current(page: str) -> dict[str, str]:
    if "draft" not in g:
        g.draft = posted() if request.method == "POST" else _take_kept(page)
    draft: dict[str, str] = g.draft
    return draft


def _take_kept(page: str) -> dict[str, str]:
    draft_id, kept_for = session.get("draft", ("", ""))
    # Another tab, updating itself, must not take it.
    if kept_for != page or "X-Refresh" in request.headers:
        return {}
    del session["draft"]
    with current_service().database.transaction() as conn:
        return sessions.take_draft(conn, draft_id)
