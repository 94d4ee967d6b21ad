"""Loads a workflow's YAML within limits. Every scalar stays text, or `on` would become True."""

from collections.abc import Mapping

import yaml

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 50
# In characters, with every alias written out.
MAX_EXPANDED = 4 * MAX_BYTES
_NODE_COST = 16


class Unreadable(Exception):
    pass


def load(content: bytes) -> Mapping[str, object]:
    if len(content) > MAX_BYTES:
        raise Unreadable(f"it is over {MAX_BYTES // 1024} KB")
    try:
        _check_limits(content)
        return mapping(yaml.load(content, yaml.CBaseLoader))
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Unreadable(f"it is not valid YAML{line}: {error.problem}") from None
    except yaml.YAMLError:
        raise Unreadable("it is not UTF-8 text") from None
    except RecursionError:
        raise Unreadable("its aliases are nested too deeply") from None


def _check_limits(content: bytes) -> None:
    """Walks the parser's events, because the loader recurses in C and deep nesting crashes it."""
    size = 0
    anchored: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(content, yaml.CBaseLoader):
        if isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = _NODE_COST + len(event.value)
            size += anchored[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            size += anchored.get(event.anchor, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += _NODE_COST
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            anchored[anchor] = size - start
        if len(opened) > MAX_DEPTH:
            raise Unreadable(f"it is nested over {MAX_DEPTH} levels deep")
        if size > MAX_EXPANDED:
            raise Unreadable("it is too large once its aliases are written out")


def mapping(value: object) -> Mapping[str, object]:
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def text(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""


def texts(value: object) -> tuple[str, ...]:
    """A list of text, where one entry may be written without the list."""
    return tuple(filter(None, map(text, sequence(value) or [value])))
