"""One change to the stand-in happens at a time, and its webhooks follow once it is whole."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Protocol, TypeVar, cast

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.hub import GitHub


class Part(Protocol):
    @property
    def github(self) -> GitHub: ...


P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S", bound=Part)


def atomic(method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[S, P], R]:
    @wraps(method)
    def locked(self: S, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with self.github.change():
            return method(self, *args, **kwargs)

    return cast("Callable[Concatenate[S, P], R]", locked)
