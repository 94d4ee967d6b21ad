"""The search for what makes a conflicting pick apply."""

import random

import pytest

from gatekeeper.gate.commits import Prerequisites
from gatekeeper.gate.words import pick_command
from gatekeeper.picks import prerequisites, try_picks
from gatekeeper.picks.cache import Cache
from gatekeeper.picks.effort import THOROUGH
from tests.picks.repos import RELEASE, SUBMODULE, Special, edit, text


def search(history, wanted, *limits):
    tip = history.resolve(RELEASE)
    return prerequisites.find_prerequisites(history, tip, history.tree(tip), wanted, *limits)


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


def test_file_that_main_has_renamed_before(repo):
    first = repo.commit("main", "Beta", {"src/ops.py": None, "beta.py": text("ops")})
    second = repo.commit("main", "Candidate", {"beta.py": None, "rc.py": text("ops")})
    final = repo.commit("main", "Final", {"rc.py": None, "final.py": text("ops", line7="x")})
    assert needed(repo, final) == [first, second]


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


def test_wide_commit_that_drags_in_too_much_is_done_without(repo):
    first = repo.commit("main", "First", edit("ops", line7="a"))
    for n in range(6):
        repo.commit("main", "Step", edit("io", line3=str(n)))
    repo.commit("main", "Sweep", edit("ops", line7="b") | edit("io", line3="b"))
    repo.commit("main", "Back", edit("ops", line7="a"))
    assert needed(repo, repo.commit("main", "Fix", edit("ops", line7="c"))) == [first]


def test_command_keeps_a_prerequisite_between_the_picks_that_surround_it(repo):
    steps = [repo.commit("main", "Step", edit("ops", line7=str(n))) for n in range(3)]
    history = repo.history()
    found = search(history, steps[::2])
    assert [commit.sha for commit in found.commits] == [steps[1]]
    assert found.command == pick_command(history.commits(steps))


def test_conflict_of_the_branchs_own_making_has_none(repo):
    repo.commit(RELEASE, "Own", edit("ops", line7="own"))
    repo.commit("main", "Unrelated", edit("ops", line20="far"))
    fix = repo.commit("main", "Fix", edit("ops", line7="x", line20="far"))
    assert search(repo.history(), [fix]) == Prerequisites()


def test_whole_pull_is_offered_unless_the_rest_of_it_conflicts(repo):
    merge, inner = repo.merge_pull(7, "Both", edit("ops", line7="a"), edit("io", line3="main"))
    fix = repo.commit("main", "Fix", edit("ops", line7="b"))
    assert needed(repo, fix) == [merge]
    repo.commit(RELEASE, "Own", edit("io", line3="own"))
    assert needed(repo, fix) == [inner[0]]


def test_sweeping_pull_gives_way_to_its_one_commit_that_matters(repo):
    sweep = {f"vendor/{n}": str(n) for n in range(100)}
    _, inner = repo.merge_pull(7, "Update", edit("ops", line7="a"), sweep)
    assert needed(repo, repo.commit("main", "Fix", edit("ops", line7="b"))) == [inner[0]]


def test_sweeping_commit_is_offered_if_nothing_else_will_do(repo):
    sweep = repo.commit("main", "Sweep", {str(n): "x" for n in range(600)} | edit("ops", line7="a"))
    assert needed(repo, repo.commit("main", "Fix", edit("ops", line7="b"))) == [sweep]


def test_one_pull_is_taken_whole_and_another_in_part(repo):
    repo.commit(RELEASE, "Own", edit("io", line3="own"))
    _, inner = repo.merge_pull(7, "Both", edit("ops", line7="a"), edit("io", line3="main"))
    # Its merge holds an edit that none of its commits has.
    repo.branch("topic", "main")
    repo.commit("topic", "Draft", edit("net", line7="draft"))
    merge = repo.commit("main", "Merge pull request #8", edit("net", line7="a"), ["topic"])
    fix = repo.commit("main", "Fix", edit("ops", line7="b") | edit("net", line7="b"))
    assert needed(repo, fix) == [inner[0], merge]


def test_merge_of_main_into_a_topic_is_never_offered(repo):
    repo.branch("topic", "main")
    repo.commit("topic", "Begin", {"NEWS": "x"})
    first = repo.commit("main", "First", edit("ops", line7="a"))
    repo.commit("topic", "Merge branch 'main' into topic", edit("ops", line7="a"), ["main"])
    assert needed(repo, repo.commit("topic", "Fix", edit("ops", line7="b"))) == [first]


def test_another_projects_history_is_offered_only_by_its_merge(repo):
    repo.commit("library", "Root", edit("lib"))
    merge = repo.commit("main", "Take it in", edit("lib") | edit("io", line3="main"), ["library"])
    fix = repo.commit("main", "Fix", edit("lib", line7="x"))
    assert needed(repo, fix) == [merge]
    repo.commit(RELEASE, "Own", edit("io", line3="own"))
    assert needed(repo, fix) is None


def chain(repo, length):
    return [repo.commit("main", "Step", edit("ops", line7=str(n))) for n in range(length)]


@pytest.mark.parametrize(("length", "steps"), [(32, THOROUGH), (3, 10)])
def test_search_says_when_it_was_cut_short(repo, length, steps):
    fix = chain(repo, length)[-1]
    found = search(repo.history(), [fix], steps)
    assert (found.commits, found.cut_short) == (None, True)


def test_longest_set_is_found(repo):
    *earlier, fix = chain(repo, prerequisites.MOST_PREREQUISITES + 1)
    assert needed(repo, fix) == earlier


def test_answer_hangs_on_the_steps_allowed_and_not_on_earlier_searches(repo):
    fix, used = chain(repo, 4)[-1], repo.history()
    search(used, [fix])
    limits = range(50, 300, 25)
    answers = [search(repo.history(), [fix], steps) for steps in limits]
    assert answers == [search(used, [fix], steps) for steps in limits]
    assert (answers[0].cut_short, len(answers[-1].commits)) == (True, 3)


def test_search_that_the_clock_ended_is_not_remembered(repo, tmp_path):
    fix, history = chain(repo, 2)[-1], repo.history()
    history.cache = Cache(tmp_path / "cache")
    assert search(history, [fix], THOROUGH, 0.0).cut_short
    found = search(history, [fix])
    assert len(found.commits) == 1
    assert search(history, [fix], THOROUGH, 0.0) == found


@pytest.mark.parametrize("seed", range(15))
def test_git_applies_whatever_is_offered(repo, seed):
    rng, lines = random.Random(seed), {"ops": {}, "io": {}}
    for step in range(20):
        for name in rng.sample(sorted(lines), rng.randint(1, 2)):
            lines[name][f"line{rng.randint(1, 20)}"] = "\n".join([str(step)] * rng.randint(1, 3))
        change = edit("ops", **lines["ops"]) | edit("io", **lines["io"])
        if rng.random() < 0.3:
            fix = repo.merge_pull(step, "Step", *({path: new} for path, new in change.items()))[0]
        else:
            fix = repo.commit("main", "Step", change)
    [trial] = try_picks(repo.history(), RELEASE, [fix])
    offered = [commit.sha for commit in trial.prerequisites.commits or ()]
    assert repo.cherry_pick(RELEASE, *offered, fix)
