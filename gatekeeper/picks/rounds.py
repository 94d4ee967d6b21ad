"""Tries commits of main on a release branch, and commits those that apply."""

import re
import time
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, repeat

from pygit2.enums import ObjectType

from gatekeeper.gate.commits import Outcome, Prerequisites, Round, Trial
from gatekeeper.picks import trees
from gatekeeper.picks.effort import BRIEF, SECONDS, THOROUGH
from gatekeeper.picks.errors import HistoryError
from gatekeeper.picks.history import History
from gatekeeper.picks.objects import Revision
from gatekeeper.picks.prerequisites import find_prerequisites
from gatekeeper.picks.referee import confirmed
from gatekeeper.picks.replay import describe, merge_base_of, replay

COMMITTER = "Gatekeeper", "gatekeeper@localhost"
# Later conflicts of one round get a brief search.
MOST_SEARCHED_THOROUGHLY = 4
ENCODING = re.compile(rb"^encoding .*\n", re.MULTILINE)
TRAILER = re.compile(rb"[\w-]+: |\(cherry picked from commit ")


def try_in_turn(
    history: History, onto: str, shas: Iterable[str], prerequisites: bool, *, quick: bool = False
) -> Iterator[Trial]:
    """Each on top of those that applied. `quick` leaves out hunks, and git's confirmation."""
    objects, tree = history.objects, history.tree(onto)
    efforts = chain(repeat(THOROUGH, MOST_SEARCHED_THOROUGHLY), repeat(BRIEF))
    deadline = time.monotonic() + SECONDS
    for sha in shas:
        _check_pickable(history, onto, sha, quick)
        attempt = partial(replay, history, tree, sha)
        merged, commit = attempt() if quick else confirmed(objects, attempt), history.commit(sha)
        if merged.clashes:
            needs = Prerequisites()
            if prerequisites:
                needs = find_prerequisites(history, onto, tree, [sha], next(efforts), deadline)
            conflicts = describe(objects, merged.clashes, hunks=not quick)
            yield Trial(commit, Outcome.CONFLICT, conflicts, needs)
        else:
            outcome = Outcome.EMPTY if merged.tree == tree else Outcome.CLEAN
            tree = merged.tree
            yield Trial(commit, outcome, tree=tree.hex())


def _check_pickable(history: History, onto: str, sha: str, quick: bool) -> None:
    if not history.parents(sha):
        raise HistoryError(
            f"{sha[:10]} is a root commit, so it has no parent to be compared with. "
            "Pick a later commit."
        )
    # Finding a merge base costs more than a replay, and trees with a common entry are kin.
    if not (quick and trees.share_an_entry(history.objects, history.tree(onto), history.tree(sha))):
        merge_base_of(history, onto, sha)


def try_picks(
    history: History, onto: str, commits: Iterable[str], with_prerequisites: bool = True
) -> list[Trial]:
    """The commits in main's order. What conflicts is left out, and the rest goes on."""
    onto = history.resolve(onto)
    shas = in_main_order(history, onto, commits)
    return list(try_in_turn(history, onto, shas, prerequisites=with_prerequisites))


def in_main_order(history: History, onto: str, commits: Iterable[str]) -> list[str]:
    shas = sorted({history.resolve(commit) for commit in commits})
    order = history.rev_list("--topo-order", "--reverse", *shas, f"^{onto}") if shas[1:] else []
    position = {sha: n for n, sha in enumerate(order)}
    return sorted(shas, key=lambda sha: (position.get(sha, -1), history.committed_at(sha)))


def build_round(
    history: History, onto: str, commits: Iterable[str], *, committer: tuple[str, str] = COMMITTER
) -> Round:
    """Commit what applies, moving no ref. The same input always gives the same commits."""
    objects, head = history.objects, history.resolve(onto)
    trials = try_picks(history, head, commits)
    applied = [(t.commit.sha, t.tree) for t in trials if t.tree and t.outcome is Outcome.CLEAN]
    for sha, tree in applied:
        raw = _picked(objects.revision(sha), tree, objects.revision(head), committer)
        id = objects.make(ObjectType.COMMIT, raw)
        objects.save([*trees.made_within(objects, bytes.fromhex(tree)), id])
        head = id.hex()
    return Round(head if applied else None, tuple(trials))


def _picked(source: Revision, tree: str, parent: Revision, committer: tuple[str, str]) -> bytes:
    name, email = (re.sub(r"[<>\n\0]", "", part) for part in committer)
    when = max(source.committed, parent.committed) + 1
    encoding = ENCODING.search(source.raw.partition(b"\n\n")[0] + b"\n")
    message = source.raw_message.rstrip()
    _, gap, last_paragraph = message.rpartition(b"\n\n")
    ends_in_trailers = gap and all(map(TRAILER.match, last_paragraph.split(b"\n")))
    return b"".join(
        [
            f"tree {tree}\nparent {parent.sha}\n".encode(),
            b"author %s\n" % source.author,
            f"committer {name} <{email}> {when} +0000\n".encode(),
            encoding[0] if encoding else b"",
            b"\n%s%s" % (message, b"\n" if ends_in_trailers else b"\n\n"),
            f"(cherry picked from commit {source.sha})\n".encode(),
        ]
    )
