"""The searches: Hyperscan over whole blocks, RE2 for many patterns, and `re` for one."""

import re
import threading
from collections.abc import Callable, Sequence
from functools import cache, cached_property

import hyperscan
import re2

# Gives the indexes of the patterns that match, in any order.
Matcher = Callable[[bytes], list[int]]

_COUNTS = re.compile(r"\{\d")


@cache
def matcher(pattern: str) -> Callable[[str], re.Match[str] | None]:
    return re.compile(pattern, re.ASCII).match


class Keywords:
    """Finds where any of some simple patterns end, at about a gigabyte a second."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self._thread = threading.local()

    @cached_property
    def _database(self) -> hyperscan.Database:
        database = hyperscan.Database()
        expressions = [pattern.encode() for pattern in self._patterns]
        database.compile(expressions=expressions, ids=list(range(len(expressions))))
        return database

    def ends(self, data: bytes) -> list[int]:
        # Threads share the database, but each scans in a space of its own.
        if not hasattr(self._thread, "space"):
            database = self._database
            self._thread.space = (database, hyperscan.Scratch(database))
        database, scratch = self._thread.space
        found: list[int] = []
        note = found.append
        database.scan(
            data,
            match_event_handler=lambda _id, _start, end, _flags, _context: note(end),
            scratch=scratch,
        )
        return found


class PatternSet:
    """Tells in one pass which of many patterns match at the start of a text."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns

    @cached_property
    def match(self) -> Matcher:
        return _compiled(re2.Set.MatchSet, self._patterns)


class PhraseSet(PatternSet):
    """For patterns that hold rare words: only those whose words are in the text are tried.

    One automaton for many patterns that may match anywhere takes long to build up.
    """

    @cached_property
    def match(self) -> Matcher:
        together, options = re2.Filter(), _options()
        for pattern in self._patterns:
            together.Add(f"^(?:{pattern})".encode(), options)
        together.Compile()
        match: Callable[[bytes, bool], list[int]] = together._filter.Match
        return lambda text: match(text, False)


class Sieve:
    """Tells which of some patterns occur anywhere in a text, so that `re` need try only those."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns

    @cached_property
    def _parts(self) -> list[tuple[Matcher, list[int]]]:
        # A pattern that counts characters multiplies the states of the automaton that it is in.
        parts: dict[bool, list[int]] = {}
        for index, pattern in enumerate(self._patterns):
            parts.setdefault(bool(_COUNTS.search(pattern)), []).append(index)
        return [
            (_compiled(re2.Set.SearchSet, [self._patterns[index] for index in part]), part)
            for part in parts.values()
        ]

    def occurring(self, text: str) -> list[int]:
        data = text.encode(errors="replace")
        found: list[int] = []
        for match, indexes in self._parts:
            if matched := match(data):
                found += map(indexes.__getitem__, matched)
        found.sort()
        return found


def _compiled(make: Callable[[re2.Options], re2.Set], patterns: Sequence[str]) -> Matcher:
    together = make(_options())
    for pattern in patterns:
        together.Add(pattern.encode())
    together.Compile()
    # The wrapper's own method costs as much again as matching a line does.
    match: Matcher = together._set.Match
    return match


def _options() -> re2.Options:
    options = re2.Options()
    # Byte by byte, so that `.` also matches what is not UTF-8.
    options.encoding = re2.Options.Encoding.LATIN1
    options.never_capture = True
    options.max_mem = 32 * 1024 * 1024
    return options
