"""One test has many spellings: `tests/a.py::Suite::test_b`, `tests.a.Suite.test_b`, `test_b`."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence

_WORD = re.compile(r"\w+")
_EXTENSION = re.compile(r"\.py(?=::)|\(\)$")
_METHOD_FIRST = re.compile(r"(\w+(?:\[.*\])?) ?\((\w+(?:\.[\w$]+)+)\)(.*)")
_PARAMETERS = re.compile(r"[\[({]")
_HAS_CLASS = re.compile(r"(?:[a-z]\w*\.)+[A-Z]|.*\((?:[a-z]\w*\.)+[A-Z][\w$]*\)$")
LONGEST = 60


def in_suite(suite: str, separator: str, name: str) -> str:
    """A Java test that names its own class is not named after the suite that ran it."""
    whole = suite in name or (separator == "." and _HAS_CLASS.match(name))
    return name if whole else f"{suite}{separator}{name}"


def pair_names(left: Sequence[str], right: Sequence[str]) -> dict[int, int]:
    """Pairs names where one ends with the other's words. Each is used once, equal ones first."""
    pairs: dict[int, int] = {}
    whole: defaultdict[tuple[str, ...], deque[int]] = defaultdict(deque)
    endings: defaultdict[tuple[str, ...], deque[int]] = defaultdict(deque)
    equal: defaultdict[str, deque[int]] = defaultdict(deque)
    for index, name in enumerate(right):
        words = words_of(name)
        equal[name].append(index)
        whole[words].append(index)
        for cut in range(1, len(words)):
            endings[words[cut:]].append(index)
    for index, name in enumerate(left):
        if equal.get(name):
            pairs[index] = equal[name].popleft()
    taken = set(pairs.values())
    for index, name in enumerate(left):
        if index not in pairs and (words := words_of(name)):
            shorter = (whole.get(words[cut:]) for cut in range(1, len(words)))
            for queue in filter(None, (whole.get(words), endings.get(words), *shorter)):
                while queue and queue[0] in taken:
                    queue.popleft()
                if queue:
                    pairs[index] = queue[0]
                    taken.add(queue[0])
                    break
    return pairs


def family(name: str) -> tuple[str, ...]:
    """The class and method of a test, without its parameters."""
    return words_of(_PARAMETERS.split(name, maxsplit=1)[0])[-2:]


def words_of(name: str) -> tuple[str, ...]:
    if java := _METHOD_FIRST.match(name):
        method, owner, rest = java.groups()
        name = f"{owner.removesuffix(f'.{method}')}.{method}{rest}"
    return tuple(_WORD.findall(_EXTENSION.sub("", name))[-LONGEST:])
