"""Sorts the lines of a failure's body into its message, its test's name, and the rest."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile

from gatekeeper.logs.rules.rule import Body, Shape
from gatekeeper.logs.search import matcher
from gatekeeper.logs.statements import marked_as_pytest_does
from gatekeeper.logs.traces import functions, running_test, traced, without_runtime

Line = tuple[int, str]

MOCHA_INDENT = 5


@dataclass(slots=True)
class Detail:
    message: list[str] = field(default_factory=list)
    # Every line, for the excerpt and for finding a file and line.
    lines: list[str] = field(default_factory=list)
    # Where the lines start that are accounted for, and so are no findings of their own.
    claimed: list[int] = field(default_factory=list)
    test: str | None = None
    path: str | None = None


def detail_of(lines: list[Line], first: str, body: Body, test: str | None) -> Detail | None:
    """None where the lines show that this is no failure."""
    if body.shape is Shape.NAMED_BELOW:
        return _named_below(lines, body)
    if body.shape is Shape.TRACE:
        return _traced(lines, body)
    numbered = body.shape is Shape.NUMBERED
    name, named_by = _numbered(lines, test, indent_of(first)) if numbered else (test, 0)
    if not _is_failure(lines[named_by : named_by + 4], body, name):
        return None
    detail = _detail(lines[named_by:], body)
    detail.test = (body.names and named((text for _, text in lines), body.names)[0]) or name
    if named_by:
        detail.claimed += [start for start, _ in lines[:named_by]]
        detail.lines = [text for _, text in lines]
    return detail


def _is_failure(first: list[Line], body: Body, name: str | None) -> bool:
    if not name and body.shape is Shape.NUMBERED:
        return False
    if body.unless and any_matches(body.unless, first[:3]):
        return False
    return not body.requires or any_matches(body.requires, first)


def any_matches(pattern: str, lines: list[Line]) -> bool:
    return any(matcher(pattern)(text) for _, text in lines)


def _beginning(lines: list[Line], body: Body) -> int:
    if not body.begins:
        return 0
    begins = matcher(body.begins)
    return next((n for n, (_, text) in enumerate(lines) if begins(text)), 0)


def _detail(lines: list[Line], body: Body) -> Detail:
    if body.unless_marked:
        mark, plain = body.unless_marked
        if len(lines) <= plain.most and not any_matches(mark, lines):
            body = plain
    lines = lines[_beginning(lines, body) :]
    texts = [text for _, text in lines]
    if not (body.pick or body.skip):
        return Detail(texts, texts, [start for start, _ in lines])
    detail = Detail(lines=texts)
    pick = matcher(body.pick) if body.pick else None
    skip = matcher(body.skip) if body.skip else None
    whole = False
    shown = marked_as_pytest_does(texts) if body.shape is Shape.PYTEST else texts
    for (start, _), text in zip(lines, shown, strict=True):
        if body.whole and text.startswith(body.whole[whole]):
            whole = not whole
        picked = whole or (pick(text) if pick else not (skip and skip(text)))
        if picked:
            detail.message.append(text)
        if picked or (skip and skip(text)):
            detail.claimed.append(start)
    return detail


def _traced(lines: list[Line], body: Body) -> Detail:
    """Other lines among the frames may be errors of their own."""
    stacks = list(traced(text for _, text in lines))
    claimed = [
        start
        for (start, text), line in zip(lines, stacks, strict=True)
        if line.frame or (body.skip and matcher(body.skip)(text))
    ]
    stack = stacks[_beginning(lines, body) :]
    texts, own = [line.text for line in stack], without_runtime(stack)
    test = running_test(texts)
    said = list(takewhile(matcher(body.pick), texts)) if body.pick else []
    return Detail(said if test else said + functions(own), [n.text for n in own], claimed, test)


def named(texts: Iterable[str], pattern: str | None) -> tuple[str | None, int]:
    """The test that the first fitting line names, and how many lines were read to find it."""
    read = 0
    for read, text in enumerate(texts, 1):
        if pattern and (found := matcher(pattern)(text)):
            return found["test"], read
    return None, read


def _named_below(lines: list[Line], body: Body) -> Detail | None:
    texts = [text for _, text in lines]
    name, read = named(texts, body.begins)
    message = texts[: read - 1] + texts[read:]
    return Detail(message, texts, [start for start, _ in lines], name) if name else None


def _numbered(lines: list[Line], first: str | None, indent: int) -> tuple[str | None, int]:
    """The test's whole name, and how many lines of the body it takes."""
    parts, taken, depth = [first or ""], 0, max(indent, 2) + MOCHA_INDENT
    for _, text in lines[:10]:
        if indent_of(text) < depth or "Failure/Error" in text:
            break
        if parts[-1].endswith(":") and indent_of(text) > depth:
            break
        parts.append(text.strip())
        depth += 2
        if text.endswith(":"):
            taken = len(parts) - 1
    return " ".join(parts[: taken + 1]).strip().removesuffix(":"), taken


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())
