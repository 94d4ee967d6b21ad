"""The comparison of a commit with the replay of its sources."""

import random

import pytest

from gatekeeper.picks import audit_range, fidelity, referee, try_picks
from tests.picks.generated import generated, mutated
from tests.picks.repos import RELEASE, edit, picked_from, text


def code_of_tip(repo):
    return audit_range(repo.history(), f"{RELEASE}^", RELEASE, ["main"])[0].codes


def test_shortcut_never_calls_adapted_what_the_whole_replay_would_not(blank):
    shortcuts = 0
    for seed in range(150):
        rng, main, release = random.Random(seed), f"main-{seed}", f"release-{seed}"
        base, ours, theirs = generated(seed)
        blank.branch(release, blank.commit(main, "Base", base))
        before = blank.commit(release, "Ours", ours)
        later = mutated(rng, {path: file for path, file in theirs.items() if file})
        sources = [blank.commit(main, "Theirs", theirs)]
        sources += [blank.commit(main, "Later", dict.fromkeys(theirs) | later)][: seed % 2]
        after = blank.commit(release, "Pick", dict.fromkeys(ours) | rng.choice([theirs, later]))
        history = blank.history()
        before, after = history.tree(before), history.tree(after)
        if fidelity._is_plainly_adapted(history, before, after, sources):
            shortcuts += 1
            replayed = fidelity.compare_with_sources(history, before, after, sources).replayed()
            assert fidelity._judge(history.objects, replayed, after) == "adapted"
    assert shortcuts > 5


def test_conflict_resolved_with_the_same_lines_is_faithful_beside_a_new_file(repo):
    repo.commit(RELEASE, "Own", edit("ops", line8="own"))
    source = repo.commit("main", "Fix", edit("ops", line7="fix") | edit("new"))
    repo.commit(RELEASE, picked_from(source), edit("ops", line7="fix", line8="own") | edit("new"))
    assert code_of_tip(repo) == ("faithful",)


def test_source_may_bring_the_merge_driver_that_the_next_one_needs(repo):
    repo.commit(RELEASE, "Own", edit("ops", line7="own"))
    union = {".gitattributes": "ops.py merge=union\n"}
    sources = (
        repo.commit("main", "Union", union),
        repo.commit("main", "Fix", edit("ops", line7="x")),
    )
    repo.commit(RELEASE, picked_from(*sources), union | edit("ops", line7="own\nx"))
    assert code_of_tip(repo) == ("faithful",)


@pytest.mark.parametrize(
    ("rival", "edits", "asks_git"),
    [("b/copy.py", 3, True), ("b/copy.py", 12, False), ("b/ops.py", 9, True)],
)
def test_git_is_asked_only_about_a_rename_with_a_close_rival(
    repo, monkeypatch, rival, edits, asks_git
):
    copy = text("ops", **{f"line{30 - n}": f"opz_{30 - n} = {30 - n}" for n in range(edits)})
    moved = {"src/ops.py": None, "a/moved.py": text("ops", line20="moved"), rival: copy}
    repo.commit(RELEASE, "Split", moved)
    fix = repo.commit("main", "Fix", edit("ops", line2="fix"))
    asked, ask = [], referee.merge_trees
    monkeypatch.setattr(referee, "merge_trees", lambda *sides: asked.append(1) or ask(*sides))
    [trial] = try_picks(repo.history(), RELEASE, [fix])
    assert (trial.tree, bool(asked)) == (repo.cherry_pick(RELEASE, fix), asks_git)


def checked(line):
    return f"ops_{line} = {line}\ncheck()"


@pytest.mark.parametrize(
    ("first", "second", "code"),
    [
        (7, 20, "faithful"),
        (8, 20, "faithful"),
        (2, 20, "adapted"),
        (12, 20, "adapted"),
        (7, 25, "adapted"),
    ],
)
def test_same_lines_are_faithful_only_in_the_same_place(repo, first, second, code):
    repo.commit(RELEASE, "Own", edit("ops", line8="own"))
    source = repo.commit("main", "Check", edit("ops", line7=checked(7), line20=checked(20)))
    lines = {f"line{n}": checked(n) for n in (first, second)}
    lines["line8"] = "own\ncheck()" if first == 8 else "own"
    repo.commit(RELEASE, picked_from(source), edit("ops", **lines))
    assert code_of_tip(repo) == (code,)


@pytest.mark.parametrize(
    ("fixed", "picked", "code"),
    [
        ({"line5": checked(5)}, {"line5": checked(5)}, "faithful"),
        ({"line10": "fixed"}, {"line10": "fixed"}, "faithful"),
        ({"line5": checked(5)}, {"line25": checked(25)}, "adapted"),
    ],
)
def test_pick_may_follow_code_that_the_branch_has_moved(repo, fixed, picked, code):
    def moved(**lines):
        head, cut, tail = text("ops", **lines).partition("ops_11 =")
        return {"src/ops.py": cut + tail + head}

    repo.commit(RELEASE, "Move", moved())
    source = repo.commit("main", "Fix", edit("ops", **fixed))
    repo.commit(RELEASE, picked_from(source), moved(**picked))
    assert code_of_tip(repo) == (code,)
