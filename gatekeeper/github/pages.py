"""Lists that come in pages. One that was cut short raises, and never looks complete."""

import math
from collections.abc import Iterator

from gatekeeper.errors import Unavailable
from gatekeeper.github.errors import Refused
from gatekeeper.github.models import M, parse_all
from gatekeeper.github.parallel import in_parallel
from gatekeeper.github.transport import Query, Reply, Transport

PAGE_SIZE = 100
MAX_PAGES = 300
_TRIES = 3


def each(
    http: Transport, model: type[M], path: str, query: Query | None = None, key: str = ""
) -> Iterator[M]:
    """Follows the links between pages, only as far as the caller reads."""
    url = http.url(path, {**(query or {}), "per_page": PAGE_SIZE})
    for number in range(MAX_PAGES):
        reply = _later_page(http, url) if number else http.read(url)
        if reply.from_cache and not reply.next_url and len(_rows(reply, key, path)) == PAGE_SIZE:
            # A full last page keeps its ETag when another page appears behind it.
            reply = http.read(url, conditional=False)
        yield from parse_all(model, _rows(reply, key, path))
        if not (url := reply.next_url):
            return
    raise _too_long(path)


def counted(
    http: Transport, model: type[M], path: str, key: str, query: Query | None = None
) -> list[M]:
    """All of a list that states its `total_count`, with the later pages read in parallel."""
    for _ in range(_TRIES):
        rows = _counted_rows(http, path, key, {**(query or {}), "per_page": PAGE_SIZE})
        if rows is not None:
            return parse_all(model, rows)
    raise Unavailable(
        f"GitHub's list at {path} does not match its own count, so it may be incomplete. "
        "Try again later."
    )


def _counted_rows(http: Transport, path: str, key: str, query: Query) -> list[object] | None:
    """None if the pages disagree, as they do when the list changes while it is read."""
    first = http.read(http.url(path, query))
    rows, total = _rows(first, key, path), _total(first)
    if total is None or not 0 < len(rows) < total:
        return rows if len(rows) == total and not first.next_url else None
    last = math.ceil(total / len(rows))
    if last > MAX_PAGES:
        raise _too_long(path)
    urls = [http.url(path, {**query, "page": number}) for number in range(2, last + 1)]
    rest = in_parallel(lambda url: _later_page(http, url), urls)
    rows = rows + [row for reply in rest for row in _rows(reply, key, path)]
    distinct = {str(row.get("id")) for row in rows if isinstance(row, dict)}
    agree = all(_total(reply) == total for reply in rest) and not rest[-1].next_url
    return rows if agree and len(rows) == len(distinct) == total else None


def _later_page(http: Transport, url: str) -> Reply:
    try:
        return http.read(url)
    except Refused as error:
        # Callers take some refusals to mean that there is nothing to list.
        raise Unavailable(f"A later page of a list could not be read. {error}") from error


def _rows(reply: Reply, key: str, path: str) -> list[object]:
    rows = reply.value
    if key:
        rows = rows.get(key) if isinstance(rows, dict) else None
    if not isinstance(rows, list):
        raise Unavailable(f"GitHub's reply for {path} is not a list. Check GITHUB_API_URL.")
    return rows


def _total(reply: Reply) -> int | None:
    total = reply.value.get("total_count") if isinstance(reply.value, dict) else None
    return total if isinstance(total, int) else None


def _too_long(path: str) -> Unavailable:
    return Unavailable(
        f"GitHub's list at {path} runs past {MAX_PAGES} pages, the most that is read."
    )
