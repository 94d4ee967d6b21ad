"""Small helpers for the sentences that people read."""

from collections.abc import Iterable, Sequence

from gatekeeper.gate.commits import Commit


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def shorten(text: str, length: int) -> str:
    """On one line, and no longer than `length`."""
    line = " ".join(text[: length * 8].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def listing(names: Iterable[str], most: int = 3) -> str:
    """As in "a, b and 4 more"."""
    every = list(dict.fromkeys(names))
    if len(every) > most:
        every[most:] = [f"{len(every) - most} more"]
    return " and ".join(filter(None, [", ".join(every[:-1]), *every[-1:]]))


def name_commit(commit: Commit) -> str:
    return f"{commit.short} “{shorten(commit.subject, 72)}”"


def name_commits(commits: Iterable[Commit]) -> str:
    return listing(map(name_commit, commits))


def pick_command(commits: Sequence[Commit]) -> str:
    """Picks them in the order given. Git refuses a merge without `-m`, and allows it for all."""
    mainline = ["-m 1"] if any(commit.is_merge for commit in commits) else []
    return " ".join(["git cherry-pick -x", *mainline, *(commit.short for commit in commits)])
