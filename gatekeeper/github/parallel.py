"""Waiting for several replies at once."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")

# GitHub allows 100 requests at a time, over all the workers of an installation.
_THREADS = 16


def in_parallel(call: Callable[[A], B], items: Iterable[A]) -> list[B]:
    """`map` in threads, in order. After an error, calls that have not begun are dropped."""
    items = list(items)
    if len(items) < 2:
        return [call(item) for item in items]
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(call, items))
