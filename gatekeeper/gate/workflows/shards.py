"""Blanks the shard number in a job's name, and nothing else: another version is another job."""

import re

from gatekeeper.gate.workflows.matrix import Entry
from gatekeeper.gate.workflows.names import entry_names

_BLANK = "#"
_SHARD_WORD = r"(?:shard|split|group|chunk|partition|part|slice)"
_SHARD_KEY = re.compile(
    rf"(\w+\.)*((test|ci|pytest|num|total)[_-]?)?({_SHARD_WORD}s?([_-]?(id|index|number|num|total"
    r"|count))?|node[_-](index|total))"
)
_SHARD_VALUE = re.compile(r"\d{1,3}(/\d{1,3})?")
_NUMBERED = re.compile(
    rf"(?<![a-z])({_SHARD_WORD}[ _:=#-]{{0,2}})\d{{1,3}}(?![\w.])", re.IGNORECASE
)
_ONE_OF = re.compile(r"(?<![\w./])(\d{1,3})(/|[ _-]of[ _-])(\d{1,3})(?![\w./])")
_NUMBERED_TOTAL = re.compile(rf"{_BLANK}(/|[ _-]of[ _-])\d{{1,3}}(?![\w./])")
# As in `test (default, 2, 5, linux.4xlarge)`.
_LISTED = re.compile(r"(?<=\btest \()[a-z][\w-]*, (\d{1,2})(, )(\d{1,2})(?=, )")
_VERSIONED = re.compile(
    r"(python|py|java|jdk|node|cuda|rocm|gcc|clang|llvm|ubuntu|linux|macos|windows|debian|php|ruby"
    r"|postgres|qt|net|http|c\+\+)(-latest)?\W{0,3}$",
    re.IGNORECASE,
)


def shard_family(job_name: str) -> str:
    """The name that all shards of a job share, judging by the name alone."""
    name = _NUMBERED.sub(rf"\g<1>{_BLANK}", job_name)
    name = _NUMBERED_TOTAL.sub(rf"{_BLANK}\g<1>{_BLANK}", name)
    return _LISTED.sub(_blank_pair, _ONE_OF.sub(_blank_pair, name))


def _blank_pair(pair: re.Match[str]) -> str:
    before = pair.string[max(pair.start(1) - 30, 0) : pair.start(1)]
    if int(pair[1]) > int(pair[3]) or _VERSIONED.search(before):
        return pair[0]
    return f"{pair.string[pair.start() : pair.start(1)]}{_BLANK}{pair[2]}{_BLANK}"


def blank_matrix_shard(job_name: str, template: str, entries: tuple[Entry, ...]) -> str:
    """Blanks the values that come from matrix keys such as `shard`."""
    for entry in entries:
        blanked = {key: _blanked(key, value) for key, value in entry.items()}
        if blanked == entry:
            continue
        names, families = entry_names(template, entry), entry_names(template, blanked)
        for name, family in zip(names, families, strict=True):
            if job_name == name or job_name.startswith(f"{name} / "):
                return family + job_name.removeprefix(name)
    return job_name


def _blanked(key: str, value: str) -> str:
    is_shard = _SHARD_KEY.fullmatch(key) and _SHARD_VALUE.fullmatch(value)
    return re.sub(r"\d+", _BLANK, value) if is_shard else value
