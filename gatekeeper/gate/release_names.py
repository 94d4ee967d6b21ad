"""How labels, milestones, issues and tags name a release."""

import re
from collections.abc import Collection, Iterable, Sequence

Version = tuple[int, ...]

_NUMBERS = re.compile(r"[0-9]{1,9}")
_DOTTED = re.compile(r"(?<!\d)(?<!\d\.)\d{1,9}(?:\.(?:\d{1,9}|x\b))+", re.IGNORECASE | re.ASCII)
_VERSION = r"v?\d{1,9}(?:[.-](?:\d{1,9}|x)){0,3}"
_ASKING = re.compile(
    r"(?:(?:needs?|to|auto)[-_ ])?"
    r"(?:release|back-?port|cherry[- ]?pick|pick|target|manual-bp)"
    r"(?:[-_ :](?:requested|candidate|needed))?(?:[-_ ]to)?[-_ :/]+(?P<after>.+)"
    r"|(?P<before>.+)-(?:accepted|nominated|backport)"
)
_FINAL_TAG = re.compile(
    r"(?:[a-z][a-z_-]*[-_/])?[vr]?\d+(?:[._-]\d+)+(?:[.-]?(?:post\d+|final|ga|release|lts))?",
    re.IGNORECASE | re.ASCII,
)


def version_of(name: str) -> Version:
    return tuple(map(int, _NUMBERS.findall(name)))


def is_of_line(version: Version, branch: str) -> bool:
    """1.19.2 is of rel-1.19, and 1.19 of rel-1.19.0, but not of rel-1.19.1."""
    line = version_of(branch)
    return bool(line and version) and (*version, 0, 0)[: len(line)] == line


def requests_pick(label: str, branch: str, templates: Sequence[str] = ()) -> bool:
    label = " ".join(label.lower().split())
    found = _ASKING.fullmatch(label)
    if found and _is_release(found["after"] or found["before"], branch):
        return True
    return any(_fits(template, label, branch) for template in templates)


def names_release(title: str, branch: str) -> bool:
    """For the title of a milestone or of a tracker issue."""
    words = (word.strip("[]():,`") for word in title.lower().split())
    return (
        branch.lower() in words
        or _is_release(title.strip().lower(), branch)
        or any(is_of_line(version_of(found), branch) for found in _DOTTED.findall(title))
    )


def blocks(milestone: str, labels: Iterable[str], branch: str, lines: Collection[str]) -> bool:
    """Whether a blocker is this release's. One that names no release holds up all of `lines`."""
    scopes = [milestone, *labels]
    if any(_concerns(scope, branch) for scope in scopes):
        return True
    # A label's version may be that of anything, such as Python's, so it must be a line's.
    elsewhere = any(_concerns(scope, line) for scope in scopes for line in lines)
    return not (elsewhere or _DOTTED.search(milestone))


def is_final_tag(name: str) -> bool:
    """A release candidate or a nightly has shipped nothing, so it settles nothing."""
    return bool(_FINAL_TAG.fullmatch(name)) and not re.search(
        r"nightly|snapshot|alpha|beta|preview|test|\b(?:rc|dev|pre|ci)\b", name, re.IGNORECASE
    )


def _concerns(scope: str, branch: str) -> bool:
    series = (version_of(found) for found in _DOTTED.findall(scope))
    return (
        names_release(scope, branch)
        or requests_pick(scope, branch)
        or any(version_of(branch)[: len(each)] == each for each in series)
    )


def _is_release(text: str, branch: str) -> bool:
    is_version = re.fullmatch(_VERSION, text, re.ASCII) is not None
    return text == branch.lower() or (is_version and is_of_line(version_of(text), branch))


def _fits(template: str, label: str, branch: str) -> bool:
    spelled = " ".join(template.lower().split()).replace("{branch}", branch.lower())
    first, *rest = spelled.split("{version}")
    if not rest:
        return label == first
    version = re.compile(_VERSION, re.ASCII).match(label, len(first))
    return bool(
        version and label == version[0].join([first, *rest]) and _is_release(version[0], branch)
    )
