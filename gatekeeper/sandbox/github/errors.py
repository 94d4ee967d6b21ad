"""How the stand-in says no, to Python callers and over HTTP alike."""

from typing import TypeVar

T = TypeVar("T")


class Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message


def found(thing: T | None, message: str = "Not Found") -> T:
    if thing is None:
        raise Refused(404, message)
    return thing
