"""Long lists, a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from flask import request

from gatekeeper.errors import GatekeeperError

PAGE_SIZE = 20
# What fits any of the database's integers.
LARGEST_NUMBER = 2**31 - 1

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    # The name in the query that holds the page's number.
    name: str
    number: int
    entries: Sequence[T]
    has_more: bool
    # None where the list is not counted.
    total: int | None = None


def number_in_query(name: str) -> int | None:
    text = request.args.get(name, "").strip().removeprefix("#")
    if not text:
        return None
    if not (text.isdecimal() and len(text) <= 10 and 0 < int(text) <= LARGEST_NUMBER):
        raise GatekeeperError(f"“{name}” has to be a whole number, from 1 to {LARGEST_NUMBER}.")
    return int(text)


def page_of(entries: Sequence[T], name: str = "page", size: int = PAGE_SIZE) -> Page[T]:
    """A list can shrink while it is read, so a page past its end gives the last."""
    last = max(1, -(-len(entries) // size))
    number = min(number_in_query(name) or 1, last)
    return Page(
        name, number, entries[(number - 1) * size : number * size], number < last, len(entries)
    )
