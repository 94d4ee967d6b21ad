"""From the names of today's branches and labels to patterns that fit the next release too."""

import re
from collections.abc import Iterable
from itertools import product

_VERSION = re.compile(r"[0-9]+(?:[._-][0-9]+)*")
_ASKS = re.compile(r"port|pick|cherry|release|target|ship|merge|uplift|needs", re.IGNORECASE)
_ASKS_NOT = re.compile(
    r"ported|picked|merged|released|shipped|done|landed|complete|fail|block|note|report|support"
    r"|regress|affect|found|reject|declin|denied|\b(no|not|never|skip|don.?t)\b|[{}]",
    re.IGNORECASE,
)


def policy_pattern(branch: str) -> str:
    """`rel-*` for rel-1.19. A bare version keeps its first number, since `*` would fit all."""
    version = _VERSION.search(branch)
    if version is None:
        return branch
    before, after = branch[: version.start()], branch[version.end() :]
    if len(before) > 1 or len(after) > len(".x"):
        return f"{before}*{after}"
    major = re.match(r"[0-9]+[._-]", version[0])
    return f"{before}{major[0]}*{after}" if major else branch


def ruleset_patterns(branch: str) -> list[str]:
    """Digit by digit: a `*` would also lock rel-1.19-picks, on which no check ever reports."""
    parts = re.split(r"([0-9]+)", branch)
    choices = [_digits(part) if index % 2 else [part] for index, part in enumerate(parts)]
    return ["".join(choice) for choice in product(*choices)]


def _digits(number: str) -> list[str]:
    widths = {1, 2} if len(number) <= 2 else {len(number)}
    if len(number) > 1 and number.startswith("9"):
        widths.add(len(number) + 1)
    return ["[0-9]" * width for width in sorted(widths)]


def request_templates(labels: Iterable[str], branches: Iterable[str]) -> list[str]:
    """The labels that ask for a pick into one of these branches, as the policy writes them."""
    names = dict.fromkeys(branches, "{branch}")
    versions = (found[0] for branch in names if (found := _VERSION.search(branch)))
    names |= {version: "{version}" for version in versions if version not in names}
    templates = (_template(label, names) for label in labels if not _ASKS_NOT.search(label))
    return sorted({each for each in templates if _ASKS.search(each)})


def _template(label: str, names: dict[str, str]) -> str:
    for name, placeholder in names.items():
        template, found = re.subn(rf"(?<![0-9.]){re.escape(name)}(?!\.?[0-9])", placeholder, label)
        if found:
            return template
    return ""
