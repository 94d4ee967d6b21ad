"""Replays agree with `git cherry-pick`."""

import pytest

from gatekeeper.picks import try_picks
from tests.picks.generated import generated
from tests.picks.repos import EXECUTABLE, RELEASE, SUBMODULE, SYMLINK, Special, text

A, B = text("a"), text("b")
A2, A20, A2_OTHER = text("a", line2="x"), text("a", line20="y"), text("a", line2="z")
LATIN, LATIN2, LATIN20 = (f"caf\xe9\n{t}".encode("latin-1") for t in (A, A2, A20))
LATE_NUL = "padding\n" * 1100 + "\0tail\n"


def attributes(rules, path="f"):
    return {".gitattributes": rules, path: A}


# The base, the branch's change, the pick's change, and whether git applies the pick.
CASES = {
    "other lines": ({"f": A}, {"f": A2}, {"f": A20}, True),
    "same line": ({"f": A}, {"f": A2}, {"f": A2_OTHER}, False),
    "next line": ({"f": A}, {"f": A2}, {"f": text("a", line3="x")}, False),
    "same change": ({"f": A}, {"f": A2}, {"f": A2}, True),
    "renamed on the branch": ({"f": A}, {"f": None, "d/g": A2}, {"f": A20}, True),
    "renamed by the pick": ({"f": A}, {"f": A2}, {"f": None, "d/g": A20}, True),
    "renamed alike": ({"f": A}, {"f": None, "g": A2}, {"f": None, "g": A20}, True),
    "renamed apart": ({"f": A}, {"f": None, "g": A}, {"f": None, "h": A}, False),
    "renamed and deleted": ({"f": A, "k": B}, {"f": None, "g": A}, {"f": None}, False),
    "deleted and renamed": ({"f": A, "k": B}, {"f": None}, {"f": None, "g": A}, False),
    "renamed onto an addition": ({"f": A}, {"f": A2, "g": B}, {"f": None, "g": A}, False),
    "deleted and changed": ({"f": A, "k": B}, {"f": None}, {"f": A2}, False),
    "changed and deleted": ({"f": A, "k": B}, {"f": A2}, {"f": None}, False),
    "added in a folder renamed on the branch": (
        {"d/f": A}, {"d/f": None, "e/f": A}, {"d/new": B}, False,
    ),
    "added on the branch in a renamed folder": (
        {"d/f": A}, {"d/new": B}, {"d/f": None, "e/f": A}, False,
    ),
    "added in a deleted folder": ({"d/f": A, "k": "k\n"}, {"d/f": None}, {"d/new": B}, True),
    "folder where the branch has a file": ({"k": A}, {"p": B, "p.c": B}, {"p/q": "q\n"}, False),
    "file where the branch has a folder": ({"k": A}, {"p/q": B}, {"p": "p\n"}, False),
    "file becomes a folder": ({"p": A, "p.c": B}, {"k": "k\n"}, {"p": None, "p/q": "q\n"}, True),
    "added with different modes": ({"k": A}, {"f": B}, {"f": Special(EXECUTABLE, B)}, False),
    "twins moved and one edited": (
        {"a/f": A, "b/f": A}, {"a/f": None, "b/f": None, "y/f": A, "x/f": A}, {"b/f": A2}, True,
    ),
    "moved to two places": ({"m/f": A}, {"m/f": None, "a/f": A2, "z/f": A2}, {"m/f": A20}, True),
    "same name in two folders, one of which moved with its neighbours": (
        {"d/f": A, "d/k": B}, {"d/f": None, "d/k": None, "e/f": A2, "e/k": B, "x/f": A + "x\n"},
        {"d/f": A20}, True,
    ),
    "same name in two folders, and its own folder stays": (
        {"d/f": A, "d/k": B, "d/s": "s\n"},
        {"d/f": None, "d/k": None, "e/f": A2, "e/k": B, "x/f": A + "x\n"}, {"d/f": A20}, True,
    ),
    "mode and content": ({"f": A}, {"f": Special(EXECUTABLE, A)}, {"f": A2}, True),
    "links": (
        {"l": Special(SYMLINK, "a")}, {"l": Special(SYMLINK, "b")}, {"l": Special(SYMLINK, "c")},
        False,
    ),
    "link and file": ({"f": A}, {"f": Special(SYMLINK, "k")}, {"f": A2}, False),
    "submodule": ({"s": Special(SUBMODULE, "1")}, {"k": A}, {"s": Special(SUBMODULE, "2")}, True),
    "submodule on both sides": (
        {"s": Special(SUBMODULE, "1")}, {"s": Special(SUBMODULE, "2")},
        {"s": Special(SUBMODULE, "3")}, False,
    ),
    "binary": ({"f": "\0\n" + A}, {"f": "\0\n" + A2}, {"f": "\0\n" + A20}, False),
    "binary union": (attributes("f merge=union") | {"f": "\0"}, {"f": "\0a"}, {"f": "\0b"}, False),
    "late NUL": ({"f": A + LATE_NUL}, {"f": A2 + LATE_NUL}, {"f": A20 + LATE_NUL}, True),
    "Latin-1": ({b"\xe9/\xe9": LATIN}, {b"\xe9/\xe9": LATIN2}, {b"\xe9/\xe9": LATIN20}, True),
    "name that ends another": ({"a b": B, "b": A}, {"b": A2}, {"b": A20}, True),
    "no final newline": ({"f": A}, {"f": A2}, {"f": A.rstrip()}, True),
    "union": (attributes("f merge=union"), {"f": A2}, {"f": A2_OTHER}, True),
    "union by glob": (
        attributes("/d/**/*.md merge=union\r\n", "d/e/f.md"), {"d/e/f.md": A2},
        {"d/e/f.md": A2_OTHER}, True,
    ),
    "union overruled below": (
        attributes("* merge=union", "d/f") | {"d/.gitattributes": "f !merge"}, {"d/f": A2},
        {"d/f": A2_OTHER}, False,
    ),
    "-merge": (attributes("f -merge"), {"f": A2}, {"f": A20}, False),
    "binary macro": (attributes("[attr]lock binary\n[f-g] lock"), {"f": A2}, {"f": A20}, False),
    "unknown driver": (attributes("f merge=custom"), {"f": A2}, {"f": A20}, True),
}  # fmt: skip


def both_replays(repo, base, ours, theirs):
    repo.commit("main", "Base", base)
    repo.branch(RELEASE, "main")
    repo.commit(RELEASE, "Ours", ours)
    pick = repo.commit("main", "Theirs", theirs)
    [trial] = try_picks(repo.history(), RELEASE, [pick], with_prerequisites=False)
    return trial, repo.cherry_pick(RELEASE, pick)


@pytest.mark.parametrize("name", CASES)
def test_replay_agrees_with_git(blank, name):
    *sides, applies = CASES[name]
    trial, expected = both_replays(blank, *sides)
    assert (expected is not None) == applies
    assert trial.tree == expected


def test_conflict_names_its_file_and_shows_both_sides(blank):
    name = b"caf\xe9.py"
    trial, _ = both_replays(blank, {name: A}, {name: A2}, {name: A2_OTHER})
    [conflict] = trial.conflicts
    assert (conflict.path, conflict.reason) == ("caf\\xe9.py", "both changed")
    assert conflict.hunks == ("<<<<<<< branch\nx\n=======\nz\n>>>>>>> pick\n",)


def test_long_hunks_are_cut_and_say_so(blank):
    trial, _ = both_replays(blank, {"f": A}, {"f": "ours\n" * 5000}, {"f": "theirs\n" * 5000})
    [hunk] = trial.conflicts[0].hunks
    assert len(hunk) < 4100
    assert hunk.endswith("[cut: longer than 4,000 bytes]\n")


def test_merge_commit_is_replayed_against_its_first_parent(repo):
    merge, _ = repo.merge_pull(7, "Add both", {"a": A}, {"b": B})
    [trial] = try_picks(repo.history(), RELEASE, [merge])
    assert trial.tree == repo.cherry_pick(RELEASE, merge)


@pytest.mark.parametrize("seed", range(100))
def test_generated_histories_replay_as_in_git(blank, seed):
    trial, expected = both_replays(blank, *generated(seed))
    assert trial.tree == expected
