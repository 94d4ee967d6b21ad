"""Finds the commands in a comment. Only what reads as its author's own words can be one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from itertools import islice

from markdown_it import MarkdownIt

MOST_COMMANDS = 10
ALL = "all"

_NAME = "/gatekeeper"
_SPACE = r"[^\S\n]"
_CANDIDATE = re.compile(rf"^{_SPACE}*(/gat[a-z-]{{4,10}})[:,]?(?=\s|$)", re.I | re.M)
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))
_ID = re.compile(r"[0-9a-f]{6}")
# A slip in an ID must not turn the command into one that names no item.
_MISTYPED_ID = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{5,8}")
_PUNCTUATION = "`'\"<>[].,:;!"
_BLOCKS = MarkdownIt().disable("inline")


class Verb(StrEnum):
    RERUN = "rerun"
    WAIVE = "waive"
    APPROVE = "approve"
    OVERRIDE = "override"
    REVOKE = "revoke"
    RECHECK = "recheck"
    UPDATE = "update"
    PICK = "pick"
    HELP = "help"


# What other bots call the same things.
_OTHER_WORDS = {
    "retry": Verb.RERUN,
    "retest": Verb.RERUN,
    "ignore": Verb.WAIVE,
    "skip": Verb.WAIVE,
    "signoff": Verb.APPROVE,
    "lgtm": Verb.APPROVE,
    "force": Verb.OVERRIDE,
    "undo": Verb.REVOKE,
    "unwaive": Verb.REVOKE,
    "refresh": Verb.RECHECK,
    "rebase": Verb.UPDATE,
    "backport": Verb.PICK,
    "cherry-pick": Verb.PICK,
}
_TAKE_TARGETS = (Verb.RERUN, Verb.WAIVE, Verb.APPROVE, Verb.REVOKE)


@dataclass(frozen=True, slots=True)
class Order:
    verb: Verb
    # Row IDs, or `all`.
    targets: tuple[str, ...] = ()
    # The rest of its line, and the lines of its paragraph that follow.
    rest: str = ""
    more: str = ""

    @property
    def ids(self) -> tuple[str, ...]:
        return () if self.targets == (ALL,) else self.targets

    @property
    def reason(self) -> str:
        return " ".join(f"{self.rest} {self.more}".split())


@dataclass(frozen=True, slots=True)
class Typo:
    """Never acted on, since a guess could pass a PR."""

    typed: str
    closest: Verb | None


def may_hold_command(comment: str) -> bool:
    """A quick test that never misses one."""
    return _CANDIDATE.search(_tidy(comment)) is not None


def parse_commands(comment: str) -> list[Order | Typo]:
    """One more than `MOST_COMMANDS` at most, so that the caller can tell there were too many."""
    found = (each for paragraph in _paragraphs(_tidy(comment)) for each in _commands_in(paragraph))
    return list(islice(found, MOST_COMMANDS + 1))


def _tidy(comment: str) -> str:
    text = re.sub(r"\r\n?", "\n", comment).translate(_INVISIBLE)
    # Indentation makes a code block, but not of a comment that holds nothing else.
    return text if "\n" in text.strip() else text.strip()


def _paragraphs(comment: str) -> Iterator[str]:
    """Those outside quotes, lists, code and HTML."""
    lines = comment.split("\n")
    for token in _BLOCKS.parse(comment):
        if token.type == "inline" and token.level == 1 and token.map:
            yield "\n".join(lines[slice(*token.map)])


def _commands_in(paragraph: str) -> Iterator[Order | Typo]:
    starts = list(_CANDIDATE.finditer(paragraph))
    ends = [*(start.start() for start in starts[1:]), len(paragraph)]
    for start, end in zip(starts, ends, strict=False):
        name = start[1].lower()
        is_ours = name == _NAME or get_close_matches(name, [_NAME], cutoff=0.8)
        if is_ours and not _is_enclosed(paragraph, start.start()):
            line, _, more = paragraph[start.end() : end].partition("\n")
            yield _command(name, line, more)


def _is_enclosed(paragraph: str, at: int) -> bool:
    """Inline code and HTML comments can span lines."""
    in_code = paragraph.count("`", 0, at) % 2 == 1 and paragraph.find("`", at) >= 0
    return in_code or paragraph.rfind("<!--", 0, at) > paragraph.rfind("-->", 0, at)


def _command(name: str, line: str, more: str) -> Order | Typo:
    first, *words = line.split() or [Verb.HELP.value]
    word = _bare(first)
    if name != _NAME or word not in tuple(Verb):
        return Typo(f"{name} {first[:40]}", _closest(word[:40]))
    verb = Verb(word)
    targets = _targets(words) if verb in _TAKE_TARGETS else []
    return Order(verb, tuple(dict.fromkeys(targets)), " ".join(words[len(targets) :]), more)


def _targets(words: list[str]) -> list[str]:
    targets: list[str] = []
    for word in map(_bare, words):
        if word == ALL and not targets:
            return [ALL]
        if not (_ID.fullmatch(word) or (not targets and _MISTYPED_ID.fullmatch(word))):
            break
        targets.append(word)
    return targets


def _bare(word: str) -> str:
    return word.strip(_PUNCTUATION).lower()


def _closest(word: str) -> Verb | None:
    meanings = {verb.value: verb for verb in Verb} | _OTHER_WORDS
    return next((meanings[each] for each in get_close_matches(word, meanings, n=1)), None)
