"""Carries out a page's forms. A refused one comes back with the cause and with what was typed."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from flask import Response, flash, g, redirect, request
from flask.typing import ResponseReturnValue

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.rows import rows
from gatekeeper.gate.verdict import Item, Remedy, Verdict
from gatekeeper.gate.words import count, shorten
from gatekeeper.service import waive
from gatekeeper.service.context import Repo
from gatekeeper.service.known_issues import Draft, create_issue
from gatekeeper.service.waive import MOST_DAYS, Decision, Outdated
from gatekeeper.web.access import Grant, NotVisible
from gatekeeper.web.problems import message_of, require_sign_in, status_of
from gatekeeper.web.rendering import with_query
from gatekeeper.web.viewers import current_viewer, grant_for

# A message waits in the cookie, which holds 4 KB.
LONGEST_MESSAGE = 300

Subject = TypeVar("Subject")
# Takes the repository and what the page is about, and says what it did.
Action = Callable[[Repo, Subject], str]


def carry_out(
    owner: str,
    name: str,
    subject: Subject,
    actions: Mapping[str, Action[Subject]],
    page: Callable[[Grant, Subject], Response],
) -> ResponseReturnValue:
    # Before the repository is looked up, so that an expired session keeps what was typed.
    require_sign_in()
    try:
        grant = grant_for(owner, name)
    except NotVisible:
        require_sign_in()
        raise
    require_sign_in()
    try:
        action = actions.get(field("action"))
        if action is None:
            raise GatekeeperError("This page has no such action. Reload it, and try again.")
        flash(shorten(action(grant.acting(), subject), LONGEST_MESSAGE))
    except GatekeeperError as error:
        g.problem = message_of(error)
        response = page(grant, subject)
        response.status_code = status_of(error)
        return response
    return redirect(with_query(), 303)


def field(name: str) -> str:
    # Browsers send a line break as two characters, and count it as one.
    return request.form.get(name, "").replace("\r\n", "\n")


def login() -> str:
    return current_viewer().login


def decision() -> Decision:
    days = field("days").strip()
    if days and not _is_number(days):
        raise GatekeeperError(f"Give the days as a whole number from 1 to {MOST_DAYS}.")
    return Decision(
        login(), field("reason"), field("scope") == "release", int(days) if days else None
    )


def clear_row(verdict: Verdict, clear: Callable[[tuple[Item, ...], Decision], None]) -> str:
    """Waive or sign off the row that the form was on."""
    decided = decision()
    try:
        row = waive.shown_row(verdict, field("row"), field("digest"))
    except Outdated:
        still_open = any(row.id == field("row") for row in rows(verdict.open_items))
        if not still_open and repeats(verdict.items):
            return "You have cleared that already."
        raise
    clear(row.items, decided)
    return f"{'Waived' if row.lead.remedy is Remedy.WAIVER else 'Signed off'}: {row.subject}."


def repeats(items: Iterable[Item]) -> bool:
    """Whether this form has had its effect already, as after a double click."""
    given = (login(), field("reason").strip())
    return any((each.author, each.reason) == given for item in items for each in item.cleared_by)


def revoke(repo: Repo, _subject: object) -> str:
    ids = field("waivers").split()
    if not (ids and all(map(_is_number, ids))):
        raise GatekeeperError("The form names nothing to revoke. Reload the page, and try again.")
    waive.revoke(repo, [*{int(each) for each in ids}], login(), field("reason"))
    return f"Revoked {count(len(ids), 'decision')}."


def known_issue(repo: Repo, pull: int | None) -> str:
    draft = Draft(field("fingerprint"), pull, field("title"), field("message"))
    return f"Known issue #{create_issue(repo, login(), draft).number} tracks it."


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdecimal() and len(text) < 16
