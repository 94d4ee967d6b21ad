"""Finds the fixes that older release lines have, and that a later one may lack."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gatekeeper.gate.chores import is_of_product, is_upkeep
from gatekeeper.gate.commits import Commit, Pick
from gatekeeper.picks import History, Line, trees
from gatekeeper.picks.log import Log, Logged
from gatekeeper.picks.replay import replay
from gatekeeper.picks.sources import Tracer
from gatekeeper.picks.text import to_text


class OlderFix(NamedTuple):
    line: str
    # Its sources on main or, if it has none, the line's own commit.
    commits: Sequence[Commit]
    is_on_main: bool = True
    # The code that it changes is different here, so git can't say whether it is needed.
    differs: bool = False


def older_fixes(ours: Line, main: str, lines: Sequence[str]) -> Iterator[OlderFix]:
    """`lines` are the nearest first. A change that is not on main is given for only one."""
    git, later = ours.history, [ours.own]
    for name in lines:
        line = Line(git, git.resolve(name), [main])
        for pick in line.audit():
            if pick.undone_by or pick.reverted_by:
                continue
            if pick.sources and not pick.unlanded:
                yield OlderFix(name, pick.sources)
            elif _may_be_a_fix(pick) and not any(pick.commit.sha in log.commits for log in later):
                applies = _applies(git, ours.head, pick)
                commit = line.own.commits[pick.commit.sha]
                if applies is not None and not any(_has_copy(log, commit) for log in later):
                    yield OlderFix(name, [pick.commit], is_on_main=False, differs=not applies)
        later.append(line.own)


def _may_be_a_fix(pick: Pick) -> bool:
    commit = pick.commit
    return not (commit.is_merge or is_upkeep(commit.subject)) and any(
        map(is_of_product, pick.files)
    )


def _applies(git: History, tip: str, pick: Pick) -> bool | None:
    """Of its changes to the product. None if they are here already, or their files are gone."""
    tree = git.tree(tip)
    with git.objects.temporarily():
        merged = replay(git, tree, pick.commit.sha)
        changed = trees.compare(git.objects, tree, merged.tree)
    if clashes := [each for each in merged.clashes if is_of_product(to_text(each.path))]:
        return False if any(each.ours for each in clashes) else None
    return any(is_of_product(to_text(each.path)) for each in changed) or None


def _has_copy(log: Log, commit: Logged) -> bool:
    """Whichever of the two was picked from the other, and however it was adapted."""
    with log.history.objects.temporarily():
        return any(sha in log.commits for sha in Tracer(log, [commit]).trace().sources)
