"""Prerequisites, and the next round."""

import random

import pytest

from gatekeeper.gate.words import pick_command
from gatekeeper.picks import build_round, prerequisites, try_picks
from tests.picks.repos import RELEASE, SUBMODULE, Special, edit, text


def needed(repo, sha):
    [trial] = try_picks(repo.history(), RELEASE, [sha])
    assert trial.outcome == "conflict"
    return trial.prerequisites.commits and [commit.sha for commit in trial.prerequisites.commits]


def test_only_what_the_pick_needs_is_offered(repo):
    first = repo.commit("main", "First", edit("ops", line7="a") | edit("io", line3="x"))
    repo.commit("main", "Unrelated", edit("ops", line7="a", line20="far"))
    second = repo.commit("main", "Second", edit("ops", line7="b", line20="far"))
    fix = repo.commit("main", "Fix", edit("ops", line7="c", line20="far"))
    assert needed(repo, fix) == [first, second]


def test_lines_are_followed_through_a_rename(repo):
    first = repo.commit("main", "First", edit("ops", line7="a"))
    repo.commit("main", "Move", {"src/ops.py": None, "lib/ops.py": text("ops", line7="a")})
    assert needed(repo, repo.commit("main", "Fix", {"lib/ops.py": text("ops", line7="b")})) == [
        first
    ]


def test_file_that_the_branch_lacks(repo):
    merge, _ = repo.merge_pull(7, "Add", edit("new"), {"NEWS": "x"})
    fix = repo.commit("main", "Fix", edit("new", line7="x"))
    assert needed(repo, fix) == [merge]


def test_folder_where_the_branch_has_a_submodule(repo):
    repo.commit("main", "Add", {"vendor/lib": Special(SUBMODULE, "1")})
    repo.branch(RELEASE, "main")
    removal = repo.commit("main", "Remove", {"vendor/lib": None})
    copy = repo.commit("main", "Copy", {"vendor/lib/a": text("a"), "vendor/lib/deep/b": text("b")})
    assert needed(repo, copy) == [removal]


def test_wide_commit_that_drags_in_too_much_is_done_without(repo, monkeypatch):
    monkeypatch.setattr(prerequisites, "MOST_CANDIDATES", 4)
    first = repo.commit("main", "First", edit("ops", line7="a"))
    for n in range(6):
        repo.commit("main", "Step", edit("io", line3=str(n)))
    repo.commit("main", "Sweep", edit("ops", line7="b") | edit("io", line3="b"))
    repo.commit("main", "Back", edit("ops", line7="a"))
    assert needed(repo, repo.commit("main", "Fix", edit("ops", line7="c"))) == [first]


def test_command_keeps_a_prerequisite_between_the_picks_that_surround_it(repo):
    steps = [repo.commit("main", "Step", edit("ops", line7=str(n))) for n in range(3)]
    history, tip = repo.history(), repo.tip(RELEASE)
    found = prerequisites.find_prerequisites(history, tip, history.tree(tip), steps[::2])
    assert [commit.sha for commit in found.commits] == [steps[1]]
    assert found.command == pick_command(history.commits(steps))


def test_conflict_of_the_branchs_own_making_has_none(repo):
    repo.commit(RELEASE, "Own", edit("ops", line7="own"))
    repo.commit("main", "Unrelated", edit("ops", line20="far"))
    assert needed(repo, repo.commit("main", "Fix", edit("ops", line7="x", line20="far"))) is None


@pytest.mark.parametrize(("steps", "seconds"), [(70, 60), (3, 0)])
def test_search_says_when_it_was_cut_short(repo, steps, seconds):
    for n in range(steps):
        fix = repo.commit("main", "Step", edit("ops", line7=str(n)))
    history, tip = repo.history(), repo.tip(RELEASE)
    found = prerequisites.find_prerequisites(history, tip, history.tree(tip), [fix], seconds)
    assert (found.commits, found.cut_short) == (None, True)


@pytest.mark.parametrize("seed", range(15))
def test_git_applies_whatever_is_offered(repo, seed):
    rng, lines = random.Random(seed), {"ops": {}, "io": {}}
    for step in range(20):
        for name in rng.sample(sorted(lines), rng.randint(1, 2)):
            lines[name][f"line{rng.randint(1, 20)}"] = "\n".join([str(step)] * rng.randint(1, 3))
        fix = repo.commit("main", "Step", edit("ops", **lines["ops"]) | edit("io", **lines["io"]))
    [trial] = try_picks(repo.history(), RELEASE, [fix])
    offered = [commit.sha for commit in trial.prerequisites.commits or ()]
    assert repo.cherry_pick(RELEASE, *offered, fix)


def test_round_goes_in_mains_order_and_leaves_out_what_conflicts(repo):
    repo.commit(RELEASE, "Own", edit("net", line1="own") | {"NEWS": "x"})
    first = repo.commit("main", b"Caf\xe9", edit("ops", line7="a"), author="visitor")
    clash = repo.commit("main", "Clash", edit("net", line1="main"))
    present = repo.commit("main", "Present", {"NEWS": "x"})
    second = repo.commit("main", "Second\n\nAcked-by: manager", edit("ops", line7="b"))
    built = build_round(repo.history(), RELEASE, [second, present, clash, first, second])
    assert [(trial.commit.sha, trial.outcome) for trial in built.trials] == [
        (first, "clean"),
        (clash, "conflict"),
        (present, "empty"),
        (second, "clean"),
    ]
    assert repo.history().tree_id(built.head) == repo.cherry_pick(RELEASE, first, second)
    newer, older = repo.repository[built.head], repo.repository[built.head].parents[0]
    assert newer.message == f"Second\n\nAcked-by: manager\n(cherry picked from commit {second})\n"
    assert older.raw_message.startswith(b"Caf\xe9\n\n(cherry picked from commit ")
    assert older.author == repo.repository[first].author
    assert build_round(repo.history(), RELEASE, [first, second]).head == built.head


def test_round_writes_every_object_that_it_made(repo):
    repo.commit(RELEASE, "Own", edit("ops", line1="own"))
    fixes = [repo.commit("main", "Fix", edit("ops", line7="a", line20=str(n))) for n in range(3)]
    repo.branch("round", build_round(repo.history(), RELEASE, fixes).head)
    assert repo.git("fsck", "--strict", check=False).returncode == 0


def test_round_of_nothing_has_no_head(repo):
    assert build_round(repo.history(), RELEASE, []).head is None
