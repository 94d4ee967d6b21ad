"""Reads what an outside provider holds about a job, as far as it can be had."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from gatekeeper import logs
from gatekeeper.ci.http import Missing, TooLarge
from gatekeeper.errors import Unavailable
from gatekeeper.gate.findings import LogRule
from gatekeeper.gate.runs import Evidence

Item = TypeVar("Item")


@dataclass(frozen=True, slots=True)
class Sources:
    """What a provider holds about one job's failure. Logs and tests are fetched when iterated."""

    log: Iterable[bytes] | None = None
    # Each failed test's name and error.
    tests: Iterable[tuple[str, str]] = ()
    # What the provider itself says went wrong.
    messages: Sequence[str] = ()
    public: bool = False


def read_sources(
    title: str, sources: Sources, rules: Sequence[LogRule], *, passed: bool
) -> Evidence:
    notes = logs.read_notes(sources.messages)
    if sources.log is None:
        problem = f"{title} has no log for this job."
        return Evidence(problem=problem, retry=True, notes=notes, gone=True)
    troubles: list[Unavailable] = []
    size = 0

    def chunks(log: Iterable[bytes]) -> Iterator[bytes]:
        nonlocal size
        for chunk in _until_trouble(log, troubles):
            size += len(chunk)
            yield chunk

    reading = logs.read_log(chunks(sources.log), rules, passed=passed)
    if not size:
        cause = troubles[0] if troubles else f"{title} sent an empty one."
        problem, gone = f"The log cannot be read: {cause}", isinstance(cause, Missing)
        return Evidence(problem=problem, retry=True, notes=notes, gone=gone)
    if not passed and (tests := list(_until_trouble(sources.tests, troubles))):
        reading = logs.combine(reading, logs.read_test_failures(tests))
    if not troubles:
        return Evidence(reading=reading, notes=notes)
    problem = f"The log and test report were not read whole: {troubles[0]}"
    retry = not isinstance(troubles[0], TooLarge)
    return Evidence(replace(reading, partial=problem), problem, retry, notes)


def _until_trouble(items: Iterable[Item], troubles: list[Unavailable]) -> Iterator[Item]:
    try:
        yield from items
    except Unavailable as error:
        troubles.append(error)
