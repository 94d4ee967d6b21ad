"""Reads the policy file, and says on which line it is wrong."""

import dataclasses
import difflib
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from gatekeeper.gate.policy import InvalidPolicy, Policy
from gatekeeper.gate.policy_values import POLICY, BadValue, KeyPath, Table, shown

MAX_POLICY_BYTES = 64 * 1024
_SALVAGED = ("branches", "managers", "mode")
_TOML_PLACE = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")
_STATEMENT_START = re.compile(r"""^[ \t]*(?:["']?([\w-]+)["']?[ \t]*=|\[+\w+\])""", re.MULTILINE)


def parse_policy(content: bytes | None) -> Policy:
    """None stands for a repository with no policy file. Raises InvalidPolicy."""
    if content is None:
        return Policy()
    text = _decode(content)
    try:
        policy: Policy = POLICY(_load(text), ())
    except BadValue as error:
        raise InvalidPolicy(_explain(error), _line_of(error.path, text)) from None
    return policy


def salvage_policy(content: bytes | None) -> Policy:
    """What an invalid policy still says about which PRs to block, and who may step in."""
    text = (content or b"")[:MAX_POLICY_BYTES].decode("utf-8-sig", "replace")
    kept: dict[str, Any] = {}
    for key, value in _readable_settings(text):
        with suppress(BadValue):
            kept.setdefault(key, POLICY.readers[key](value, (key,)))
    return dataclasses.replace(Policy(), **kept)


def _readable_settings(text: str) -> Iterator[tuple[str, object]]:
    """The statements for the salvaged keys, each parsed alone, whatever surrounds it."""
    starts = list(_STATEMENT_START.finditer(text))
    ends = [*(start.start() for start in starts[1:]), len(text)]
    for start, end in zip(starts, ends, strict=False):
        key = (start[1] or "").lower()
        if key not in _SALVAGED:
            continue
        value = re.sub("#.*", "", text[start.end() : end]).strip()
        value = "".join(value.partition("]" if value.startswith("[") else "\n")[:2])
        if statement := _try_load([f"value = {value}"]):
            yield key, statement["value"]
        elif key == "branches":
            # A missing quote, comma or bracket in this very list must not ungate its branches.
            yield key, re.findall(r"[\w*./-]+", value)


def _decode(content: bytes) -> str:
    if len(content) > MAX_POLICY_BYTES:
        raise InvalidPolicy(f"the file is over {MAX_POLICY_BYTES // 1024} KB. Shorten it.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidPolicy("this is not UTF-8 text. Save the file as UTF-8.", line) from None


def _load(text: str) -> dict[str, object]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InvalidPolicy("lists or tables are nested too deeply. Flatten them.") from None
    except tomllib.TOMLDecodeError as error:
        place = _TOML_PLACE.search(str(error))
        line = int(place[1]) if place and place[1] else text.rstrip().count("\n") + 1
        cause = _TOML_PLACE.sub("", str(error))[:100]
        remedy = _remedy(cause, text.split("\n")[line - 1])
        raise InvalidPolicy(f"this is not valid TOML ({cause}). {remedy}", line) from None
    except ValueError:
        raise InvalidPolicy("a number has too many digits. Shorten it.") from None


def _remedy(cause: str, line: str) -> str:
    if line.startswith("```"):
        return "Remove the Markdown fence."
    if "\xa0" in line:
        return "Replace the no-break space with a plain one."
    if "\r" in line.rstrip("\r"):
        return "Save the file with LF or CRLF line ends."
    if "Unescaped" in cause:
        return "Put text with backslashes in 'single quotes'."
    if "Invalid value" in cause:
        return 'Put text in "straight quotes", and write true and false in lower case.'
    if "overwrite" in cause or "twice" in cause:
        return "Set each key and table once."
    return "Write `key = value`, and close every quote and bracket."


def _try_load(lines: list[str]) -> dict[str, object] | None:
    try:
        return _load("\n".join(lines) + "\n")
    except InvalidPolicy:
        return None


def _explain(error: BadValue) -> str:
    names = [part for part in error.path if isinstance(part, str)]
    if error.known is None:
        return f"`{'.'.join(names)}` {error.problem}"
    return f"{shown('.'.join(names))} {error.problem} {_suggest(names[-1], error.known)}"


def _suggest(key: str, known: Table) -> str:
    key = key[:100].lower()
    if close := difflib.get_close_matches(key, known.readers, n=1, cutoff=0.7):
        return f"Did you mean `{close[0]}`?"
    if key in POLICY.readers:
        return "Move it above the first [table]."
    for name, reader in POLICY.readers.items():
        if isinstance(reader, Table) and key in reader.readers:
            return f"Move it under [{name}]."
    return f"The keys here are {', '.join(known.readers)}."


def _line_of(path: KeyPath, text: str) -> int:
    """tomllib keeps no places, so find the shortest start of the file that holds the key."""
    lines = text.split("\n")
    low, high = 0, len(lines)
    while low < high:
        middle = (low + high) // 2
        if _holds(_first_whole_document(lines, middle + 1), path):
            high = middle
        else:
            low = middle + 1
    return low + 1


def _first_whole_document(lines: list[str], end: int) -> object:
    """The file up to `end`, with a list or a string that is open there closed."""
    for closer in ("", "]", '"""', "'''", "]]", '"""]', "''']", "]}", "]}]"):
        if (document := _try_load([*lines[:end], closer])) is not None:
            return document
    return None


def _holds(value: object, path: KeyPath) -> bool:
    for part in path:
        children = dict(enumerate(value)) if isinstance(value, list) else value
        if not isinstance(children, Mapping) or part not in children:
            return False
        value = children[part]
    return True
