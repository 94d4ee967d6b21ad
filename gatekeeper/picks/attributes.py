"""How .gitattributes says that a file is merged. Only git's built-in drivers count."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from fnmatch import fnmatchcase
from functools import lru_cache

from gatekeeper.picks import trees
from gatekeeper.picks.objects import Id, Objects

RULE = re.compile(rb'\s*(?:"((?:[^"\\]|\\.)*)"|(\S+))(.*)')
# Git ignores longer lines too.
LONGEST_LINE = 2047


class Driver(Enum):
    TEXT = auto()
    BINARY = auto()
    UNION = auto()


Rules = list[tuple[bytes, list[bytes]]]
BUILT_IN = {b"-merge": Driver.BINARY, b"merge=binary": Driver.BINARY, b"merge=union": Driver.UNION}


def merge_driver(objects: Objects, tree: Id, path: bytes) -> Driver:
    names = path.split(b"/")
    driver, top = Driver.TEXT, b""
    for depth, name in enumerate(names):
        file = trees.child(objects, tree, b".gitattributes")
        if file and file.is_regular:
            text = objects.blob(file.id)
            top = top if depth else text
            for pattern, chosen in _drivers(text, top):
                driver = chosen if _matches(pattern, names[depth:]) else driver
        folder = trees.child(objects, tree, name)
        if folder is None or folder.mode != trees.FOLDER:
            break
        tree = folder.id
    return driver


@lru_cache(64)
def _drivers(text: bytes, top: bytes) -> list[tuple[bytes, Driver]]:
    """The patterns that choose a driver. Macros come from the top folder's file."""
    macros = {b"binary": Driver.BINARY}
    for pattern, attributes in _rules(top):
        if pattern.startswith(b"[attr]") and (driver := _choice(attributes, macros)):
            macros[pattern.removeprefix(b"[attr]")] = driver
    return [
        (_for_fnmatch(pattern), driver)
        for pattern, attributes in _rules(text)
        if not pattern.startswith((b"[attr]", b"!")) and (driver := _choice(attributes, macros))
    ]


def _rules(text: bytes) -> Iterator[tuple[bytes, list[bytes]]]:
    for line in text.removeprefix(b"\xef\xbb\xbf").splitlines():
        rule = RULE.match(line) if len(line) <= LONGEST_LINE else None
        if rule and not line.lstrip().startswith(b"#"):
            yield rule[1] or rule[2] or b"", rule[3].split()


def _choice(attributes: list[bytes], macros: dict[bytes, Driver]) -> Driver | None:
    for attribute in reversed(attributes):
        if attribute.lstrip(b"-!").partition(b"=")[0] == b"merge":
            return BUILT_IN.get(attribute, Driver.TEXT)
        if attribute in macros:
            return macros[attribute]
    return None


def _for_fnmatch(pattern: bytes) -> bytes:
    return re.sub(rb"\\(.)", rb"[\1]", pattern.replace(b"[^", b"[!"))


def _matches(pattern: bytes, names: Sequence[bytes]) -> bool:
    if b"/" not in pattern:
        return fnmatchcase(names[-1], pattern)
    if pattern.endswith(b"/**"):
        pattern += b"/*"
    reached = {0}
    for part in pattern.removeprefix(b"/").split(b"/"):
        if part == b"**" and reached:
            reached = set(range(min(reached), len(names)))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], part)}
    return len(names) in reached
