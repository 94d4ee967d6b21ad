"""GitHub's patterns for branches and paths, matched by RE2 in linear time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from gatekeeper.gate.user_patterns import Pattern, compile_pattern

_TOKEN = re.compile(r"\\.|\*\*+/?|\[[A-Za-z0-9_.-]+\]|.", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Filter:
    """`branches` or `paths` with its `-ignore` form. With neither, it lets everything through."""

    only: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """Raises BadPattern now, so that matching never does."""
        _compile(self.only)
        _compile(self.ignore)

    def __bool__(self) -> bool:
        return bool(self.only or self.ignore)

    def allows(self, name: str) -> bool:
        return (not self.only or _selects(self.only, name)) and not _selects(self.ignore, name)

    def examples(self) -> Iterator[str]:
        """Names that stand for what the patterns tell apart, and one that none of them names."""
        yield "any/other.file"
        for pattern in (*self.only, *self.ignore):
            tokens = _TOKEN.findall(pattern.removeprefix("!"))
            for anything in ("any", "any/other"):
                yield "".join(_example(token, anything) for token in tokens)


def _selects(patterns: tuple[str, ...], name: str) -> bool:
    """The last pattern that matches decides."""
    # RE2 takes only valid UTF-8, and git's paths need not be.
    name = name.encode(errors="replace").decode()
    return next((selects for selects, run in _compile(patterns) if run.search(name)), False)


@lru_cache(maxsize=1024)
def _compile(patterns: tuple[str, ...]) -> list[tuple[bool, Pattern]]:
    """One expression for each run of patterns that select, or that deselect; the last run first."""
    runs = []
    for selects, run in groupby(reversed(patterns), lambda pattern: not pattern.startswith("!")):
        either = "|".join(_expression(pattern.removeprefix("!")) for pattern in run)
        runs.append((selects, compile_pattern(f"(?s)^(?:{either})$")))
    return runs


def _expression(pattern: str) -> str:
    parts: list[str] = []
    repeatable = False
    for token in _TOKEN.findall(pattern):
        quantifier = token in ("?", "+")
        if not quantifier:
            parts.append(_translate(token))
        elif repeatable:
            parts.append(token)
        repeatable = not quantifier and not token.startswith("*")
    return "".join(parts)


def _translate(token: str) -> str:
    if token.startswith("**"):
        # `docs/**/*.md` also matches `docs/index.md`.
        return "(?:.*/)?" if token.endswith("/") else ".*"
    if token == "*":
        return "[^/]*"
    if token.startswith("[") and len(token) > 1:
        return token
    return f"\\x{{{ord(token[-1]):x}}}"


def _example(token: str, anything: str) -> str:
    if token.startswith("**"):
        return anything + "/" * token.endswith("/")
    if token in ("*", "?", "+"):
        return "any" if token == "*" else ""
    return token[1] if len(token) > 1 else token
