"""Turns what was found out about a commit into the Pick that people are shown."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from gatekeeper.gate.codes import Code
from gatekeeper.gate.commits import Pick
from gatekeeper.picks import diffs, trees
from gatekeeper.picks.aftermath import Aftermath
from gatekeeper.picks.fidelity import compare_merge
from gatekeeper.picks.history import History
from gatekeeper.picks.log import Log
from gatekeeper.picks.replay import changes_nothing, describe, marked_tree
from gatekeeper.picks.sources import Trace
from gatekeeper.picks.text import to_text

# Given commits of main, those of them that the release has.
Carried = Callable[[Sequence[str]], set[str]]
CHANGING = (Code.REVERTED, Code.MISSING_FOLLOW_UP)


def traced_pick(history: History, sha: str, trace: Trace, details: bool = True) -> Pick:
    comparison, changes = trace.comparison, history.changes(sha)
    codes = [comparison.code] if comparison else []
    codes += [Code.NOT_ON_MAIN] if trace.unlanded else []
    pick = Pick(
        history.commit(sha),
        tuple(codes) or (Code.RELEASE_ONLY if changes else Code.ALREADY_PRESENT,),
        history.commits(trace.sources),
        tuple(history.changed_files(sha)),
        unlanded=trace.unlanded,
    )
    if not details:
        return pick
    objects = history.objects
    pick = replace(
        pick, change_id=diffs.change_id(objects, changes, [*trace.sources, *trace.unlanded])
    )
    if comparison and not comparison.is_faithful:
        replayed = comparison.replayed()
        changes = trees.compare(objects, marked_tree(objects, replayed), history.tree(sha))
        pick = replace(pick, replay_conflicts=describe(objects, replayed.clashes))
    return pick if trace.is_proved else replace(pick, difference=diffs.unified(objects, changes))


def merge_pick(history: History, sha: str) -> Pick | None:
    """None for a merge that holds nothing of its own."""
    comparison, objects = compare_merge(history, sha), history.objects
    if comparison.is_faithful:
        return None
    replayed = comparison.replayed()
    changes = trees.compare(objects, marked_tree(objects, replayed), history.tree(sha))
    paths = {change.path for change in changes} | {clash.path for clash in replayed.clashes}
    return Pick(
        history.commit(sha),
        (comparison.code,),
        files=tuple(map(to_text, sorted(paths))),
        difference=diffs.unified(objects, changes),
        change_id=diffs.change_id(objects, changes, [sha]),
        replay_conflicts=describe(objects, replayed.clashes),
    )


def with_markers(history: History, pick: Pick, head: str) -> Pick:
    """Adds `conflict_markers` where the commit brought some that are still there at the head."""
    objects, files = history.objects, []
    others = [history.tree(parent) for parent in history.parents(pick.commit.sha)[1:]]
    for path, old, new in history.changes(pick.commit.sha):
        added = diffs.added_markers(objects, old, new)
        for other in others if added else ():
            added &= diffs.added_markers(objects, trees.find_file(objects, other, path), new)
        if added and added & diffs.added_markers(objects, old, _latest(history, head, path, new)):
            files.append(to_text(path))
    codes = (*pick.codes, Code.CONFLICT_MARKERS)
    return replace(pick, codes=codes, marker_files=tuple(files)) if files else pick


def _latest(
    history: History, head: str, path: bytes, entry: trees.Entry | None
) -> trees.Entry | None:
    # A file that is gone from its path may only have moved.
    return trees.find_file(history.objects, history.tree(head), path) or entry


def with_undoing(picks: Sequence[Pick], branch: Log) -> list[Pick]:
    """Notes the reverts on the picks' own branch."""
    aftermath = Aftermath(branch)
    return [
        replace(
            pick,
            undone_by=branch.history.commits(aftermath.reverts(pick.commit.sha, shas_of(pick))),
        )
        for pick in picks
    ]


def with_aftermath(
    picks: Sequence[Pick], main: Log, carried: Carried, numbers: Mapping[str, int] | None = None
) -> list[Pick]:
    """Notes what main has since done to each pick's sources."""
    history, numbers = main.history, numbers or {}
    aftermath = _aftermath_since(main)
    updated = []
    for at, pick in enumerate(picks):
        sources = [sha for sha in shas_of(pick) if sha not in pick.unlanded]
        reverts, fixes = list[str](), list[str]()
        if not pick.undone_by and Code.ALREADY_PRESENT not in pick.codes:
            for sha in _with_origins(main, sources):
                reverts += aftermath(sha).reverts(sha, tuple(filter(None, [numbers.get(sha)])))
                reverts += _dropped_by(main, sha)
                fixes += aftermath(sha).follow_ups(sha, filter(None, [numbers.get(sha)]))
        if reverts:
            picked_too = covered(main, picks[at:]) - {main.landed_by.get(sha) for sha in sources}
            reverts = [sha for sha in main.in_order(reverts) if sha not in picked_too]
        here = carried(fixes) if fixes else set()
        fixes = [sha for sha in main.in_order(fixes) if sha not in here and sha not in reverts]
        codes = [code for code in pick.codes if code not in CHANGING]
        codes += [code for code, found in zip(CHANGING, (reverts, fixes), strict=True) if found]
        updated.append(
            replace(
                pick,
                codes=tuple(codes),
                reverted_by=history.commits(reverts),
                missing_follow_ups=history.commits(fixes),
            )
        )
    return updated


def _dropped_by(main: Log, sha: str) -> list[str]:
    """The merge that put a commit into main's history without its change, as `-s ours` does."""
    merge, history = main.landed_by.get(sha, sha), main.history
    if merge == sha or main.names(merge) & main.names(sha):
        return []
    # Where its own PR went on to undo it, the merge is not to blame.
    offered, landed = (history.tree(one) for one in (history.parents(merge)[-1], merge))
    is_dropped = changes_nothing(history, offered, sha) and not changes_nothing(
        history, landed, sha
    )
    return [merge] if is_dropped else []


def _aftermath_since(main: Log) -> Callable[[str], Aftermath]:
    """A source from before the branch was cut may have been reverted before then too."""
    known = [Aftermath(main)]

    def since(sha: str) -> Aftermath:
        if not any(sha in aftermath.log.commits for aftermath in known):
            known.append(Aftermath(Log(main.history, main.tips, main.history.parents(sha))))
        return next((one for one in known if sha in one.log.commits), known[0])

    return since


def _with_origins(main: Log, sources: Iterable[str]) -> list[str]:
    """A source on an older release line is itself a pick, of a commit that main may have undone."""
    return list(dict.fromkeys(one for sha in sources for one in (sha, *main.copied_from(sha))))


def shas_of(pick: Pick) -> tuple[str, ...]:
    return tuple(source.sha for source in pick.sources)


def covered(main: Log, picks: Iterable[Pick]) -> set[str]:
    """The commits of main that standing picks carry. A merge goes with all that it landed."""
    shas = set(_with_origins(main, (s for p in picks if not p.undone_by for s in shas_of(p))))
    shas.update(*[main.brought_in.get(sha, ()) for sha in shas])
    merges = {main.landed_by.get(sha, sha) for sha in shas}
    return shas | {
        merge for merge in merges if shas.issuperset(main.brought_in.get(merge, [merge]))
    }
