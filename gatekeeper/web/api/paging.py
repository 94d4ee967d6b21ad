"""Lists, a page at a time: by cursor where they only grow, and by number where they are ranked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar
from urllib.parse import quote, urlencode

from flask import request
from pydantic import Field

from gatekeeper.gate.verdict_json import Shape
from gatekeeper.web.api.inputs import Input, Number
from gatekeeper.web.pages.paging import PAGE_SIZE
from gatekeeper.web.serving import current_service

LARGEST_PAGE = 100

T = TypeVar("T")
S = TypeVar("S", bound=Shape)


@dataclass(frozen=True, slots=True)
class Page(Generic[S]):
    entries: Sequence[S]
    # For each relation, such as "next", what to change in the query.
    links: dict[str, dict[str, int]]


class _Paged(Input):
    per_page: int = Field(PAGE_SIZE, ge=1, le=LARGEST_PAGE)

    @property
    def limit(self) -> int:
        """One more than is shown, which tells whether there is a next page."""
        return self.per_page + 1


class ByPage(_Paged):
    page: Number = 1

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.per_page

    def cut(self, everything: Sequence[T], shape: Callable[[T], S]) -> Page[S]:
        return self.of(everything[self.offset : self.offset + self.limit], shape)

    def of(self, found: Sequence[T], shape: Callable[[T], S]) -> Page[S]:
        """`found` was read with `limit` and `offset`."""
        links = {"prev": {"page": self.page - 1}} if self.page > 1 else {}
        if len(found) > self.per_page:
            links["next"] = {"page": self.page + 1}
        return Page([shape(each) for each in found[: self.per_page]], links)


class ByCursor(_Paged):
    before: Number | None = Field(None, description="The cursor, as the `Link` header gives it.")

    def of(self, found: Sequence[T], shape: Callable[[T], S], key: Callable[[T], int]) -> Page[S]:
        """`found` was read with `limit` and `before`."""
        shown = found[: self.per_page]
        links = {"next": {"before": key(shown[-1])}} if len(found) > len(shown) else {}
        return Page([shape(each) for each in shown], links)


def link_header(page: Page[S]) -> str:
    # Not the request's own Host header, which its sender chooses.
    address = current_service().settings.public_url + quote(request.path)
    return ", ".join(
        f'<{address}?{urlencode({**request.args.to_dict(), **change})}>; rel="{relation}"'
        for relation, change in page.links.items()
    )
