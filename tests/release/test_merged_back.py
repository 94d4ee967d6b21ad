"""A release branch that is merged into main, or that main is moved to, keeps its own commits."""

import pytest

from gatekeeper.sandbox import logs
from tests.support.world import RELEASE


def merge_back(desk, branch=RELEASE, ours=False):
    repo = desk.repo
    if not ours:
        repo.open_pr("main", "Merge the release", head=branch).merge("merge")
        return
    parents = [repo.tip("main"), repo.tip(branch)]
    tree = repo.git.commit(parents[0]).tree
    merge = repo.write_commit(tree, parents, f"Merge branch '{branch}'", "manager")
    with repo.github.change():
        repo.move("refs/heads/main", merge, "manager")


def ledger_of(desk):
    return {(each.key, each.stage, each.landed_as) for each in desk.release().ledger}


@pytest.mark.parametrize("trailer", [False, True])
def test_what_needs_a_sign_off_still_does(desk, trailer):
    desk.repo.pick(RELEASE, desk.world.land_fix(), trailer=trailer)
    edit = {"src/fix_2.py": "fixed = 2\nallocator = None\n"}
    desk.repo.pick(RELEASE, desk.request(), files=edit, trailer=trailer)
    desk.repo.commit(RELEASE, {"VERSION": "1.0.1\n"}, "Bump the version")
    desk.pass_ci()
    before = desk.open_codes(), ledger_of(desk)
    assert before[0] == ["altered", "release_only"]

    merge_back(desk, ours=True)
    desk.world.sweep()
    assert (desk.open_codes(), ledger_of(desk)) == before


def test_main_reverting_a_picks_source_is_still_noticed(desk):
    fix = desk.world.land_fix()
    desk.repo.pick(RELEASE, fix)
    desk.pass_ci()
    merge_back(desk)
    assert (desk.stages(), desk.open_codes()) == ({fix.number: "landed"}, [])

    desk.repo.revert("main", fix)
    assert desk.open_codes() == ["reverted"]


def test_an_older_lines_fix_is_still_wanted(desk):
    desk.repo.branch("rel-0.9")
    fix = desk.world.land_fix()
    desk.repo.pick("rel-0.9", fix)
    merge_back(desk, "rel-0.9")

    assert desk.stages() == {fix.number: "applies"}


def test_a_failure_before_a_filtered_commit_still_counts(desk):
    on = {"push": {"paths": ["src/**"]}}
    desk.repo.add_workflow("gpu.yml", "GPU", ["gpu"], on=on)
    desk.repo.branch("rel-2.0")
    desk.repo.pick("rel-2.0", desk.world.land_fix())
    desk.repo.start_run("GPU", "rel-2.0").finish(failing={"gpu": logs.pytest_failure()})
    desk.repo.commit("rel-2.0", {"NEWS": "2.0\n"}, "Write the news", by="manager")
    desk.pass_ci("rel-2.0")
    merge_back(desk, "rel-2.0")

    assert desk.open_codes("rel-2.0") == ["new_failure"]


def test_a_careless_pull_on_main_is_no_merge_of_the_release(desk):
    repo, stale = desk.repo, desk.repo.tip("main")
    desk.world.land_fix()
    repo.branch("rel-2.0")
    desk.pass_ci("rel-2.0")
    local = repo.write_change(stale, {"local.py": "1\n"}, "Work on a stale main", "manager")
    merge = repo.write_merge(local, repo.tip("main"), "Merge branch 'main' of origin", "manager")
    with repo.github.change():
        repo.move("refs/heads/main", merge, "manager")

    assert (desk.stages("rel-2.0"), desk.open_codes("rel-2.0")) == ({}, [])


def fast_forward(desk, branch="main", to=RELEASE):
    desk.repo.branch(branch, to)


@pytest.mark.parametrize("was_seen", [False, True])
def test_a_fast_forward_of_main_signs_nothing_off(desk, was_seen):
    desk.repo.commit(RELEASE, {"allocator.py": "size = 0\n"}, "Change the allocator")
    if was_seen:
        desk.release()
    fast_forward(desk)
    fix = desk.world.land_fix()
    desk.repo.pick(RELEASE, fix)
    desk.pass_ci()

    assert desk.open_codes() == ["release_only"]
    assert desk.stages() == {None: "landed", fix.number: "landed"}

    desk.clear("release_only")
    assert desk.open_codes() == []


def test_a_branch_that_was_first_pushed_with_its_own_commit_keeps_it(desk):
    repo = desk.repo
    repo.branch("rel-2.0", repo.write_change(repo.tip("main"), {"a.py": "1\n"}, "Add", "developer"))
    fast_forward(desk, to="rel-2.0")
    repo.branch("rel-3.0")
    for branch in ("rel-2.0", "rel-3.0"):
        desk.pass_ci(branch)

    assert (desk.open_codes("rel-2.0"), desk.open_codes("rel-3.0")) == (["release_only"], [])


@pytest.mark.parametrize("trailer", [False, True])
def test_a_fast_forward_after_main_was_merged_in_keeps_what_was_altered(desk, trailer):
    repo, edit = desk.repo, {"extra.py": "allocator = None\n"}
    repo.pick(RELEASE, desk.world.land_fix(), trailer=trailer)
    fix = repo.land({"pool.py": "".join(f"size_{n} = {n}\n" for n in range(9))}, "Add a pool")
    repo.pick(RELEASE, fix, files=edit, trailer=trailer)
    merge = repo.write_merge(repo.tip(RELEASE), repo.tip("main"), "Take in main", "developer")
    repo.branch(RELEASE, merge, by="developer")
    desk.pass_ci()
    before = desk.open_codes(), ledger_of(desk)
    assert before[0] == ["altered", "release_only"]

    fast_forward(desk)
    desk.world.sweep()
    assert (desk.open_codes(), ledger_of(desk)) == before


def test_a_branch_that_is_cut_again_from_a_later_main_has_no_commits_of_its_own(desk):
    desk.world.land_fix()
    desk.release()
    fast_forward(desk, RELEASE, to="main")
    desk.world.land_fix()
    desk.pass_ci()

    assert (desk.stages(), desk.open_codes()) == ({}, [])
