"""The part of an Actions log around a finding. GitHub's own page can't link to a line of it."""

from collections.abc import Iterable, Iterator
from itertools import islice

from flask import Blueprint, Response

from gatekeeper.github.client import GitHub
from gatekeeper.github.errors import BadCredentials, NotFound
from gatekeeper.web.access import SignInNeeded
from gatekeeper.web.pages.paging import number_in_query
from gatekeeper.web.rendering import render
from gatekeeper.web.serving import shared
from gatekeeper.web.viewers import grant_for, sign_out

AROUND = 150
LONGEST_LINE = 2_000
PER_MINUTE = 30

blueprint = Blueprint("log", __name__)


@blueprint.get(f"/repos/<owner>/<name>/jobs/<int(max={2**63 - 1}):job_id>/log")
def show(owner: str, name: str, job_id: int) -> Response:
    grant, line = grant_for(owner, name), number_in_query("line") or 1
    if not grant.viewer.token:
        raise SignInNeeded("GitHub shows logs only to people who are signed in.")
    shared().throttle.admit("log views", grant.viewer.login, PER_MINUTE)
    # With the viewer's own token, so that GitHub decides who reads it, and on whose quota.
    github = GitHub.with_token(grant.viewer.token, grant.service.settings.github_api_url)
    first = max(1, line - AROUND)
    try:
        log = _lines(github.repo(grant.record.full_name).actions.log(job_id))
        raw = list(islice(log, first - 1, line + AROUND))
    except BadCredentials as error:
        sign_out()
        raise SignInNeeded("Your session has expired.") from error
    except NotFound:
        raw = []
    return render(
        "log.html",
        grant=grant,
        job_id=job_id,
        line=line,
        lines=list(enumerate(_readable(raw), first)),
        step=2 * AROUND,
        has_more=first + len(raw) > line + AROUND,
    )


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        *whole, rest = (rest[:LONGEST_LINE] + chunk).split(b"\n")
        yield from (line[:LONGEST_LINE] for line in whole)
    if rest:
        yield rest[:LONGEST_LINE]


def _readable(lines: list[bytes]) -> list[str]:
    # The log reader is slow to load, and no other page needs it.
    from gatekeeper.logs import redact
    from gatekeeper.logs.cleaning import clean

    return [redact(clean(line).decode(errors="replace")) for line in lines]
