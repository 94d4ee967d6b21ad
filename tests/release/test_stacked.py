"""A request on a PR into a feature branch follows its change to main."""

import pytest

from tests.release.conftest import LABEL
from tests.support.world import RELEASE


def stack(desk, name, base="main"):
    desk.repo.branch(name, base)
    return desk.repo.open_pr(base, f"Add {name}", files={f"{name}.py": "1\n"}, branch=name)


def merge_fix(desk, base="feature", method="squash"):
    return desk.repo.land(
        {"leak.py": "1\n"}, "Fix a leak", labels=[LABEL], base=base, method=method
    )


def picked_files(desk):
    """Opens the round, and merges it if the gate passes it."""
    commits = [pick.commit.sha for pick in desk.release().next_round.plan.picks]
    pr = desk.repo.open_pr(RELEASE, picks=commits)
    pr.start_run("CI").finish()
    assert desk.world.gate(pr).state == "ready"
    pr.merge("rebase")
    tree = desk.repo.git.tree(desk.repo.git.commit(desk.repo.tip(RELEASE)).tree)
    return {name for name in tree if name.endswith(".py")}


@pytest.mark.parametrize("into_feature", ["squash", "merge", "rebase"])
@pytest.mark.parametrize("into_main", ["merge", "rebase"])
def test_only_its_own_commits_are_picked(desk, into_feature, into_main):
    feature, fix = stack(desk, "feature"), merge_fix(desk, method=into_feature)
    assert desk.stages() == {fix.number: "requested"}

    desk.world.land_fix()
    feature.merge(into_main)
    desk.repo.delete_branch("feature")
    assert desk.stages() == {fix.number: "applies"}
    assert picked_files(desk) == {"leak.py"}
    assert desk.stages() == {fix.number: "landed"}


def test_the_request_passes_to_the_pr_that_it_was_squashed_into(desk):
    feature, inner = stack(desk, "feature"), stack(desk, "inner", "feature")
    fix = merge_fix(desk, "inner")
    inner.merge()
    feature.merge()
    for _ in range(2):
        desk.world.sweep()
        assert desk.stages() == {feature.number: "applies"}
    assert f"#{fix.number} landed only as a part of it" in desk.item("not_picked").summary
    assert picked_files(desk) == {"feature.py", "inner.py", "leak.py"}


def test_it_goes_and_returns_with_its_branchs_pr(desk):
    feature, fix = stack(desk, "feature"), merge_fix(desk)
    feature.close()
    assert desk.stages() == {}
    feature.reopen()
    assert desk.stages() == {fix.number: "requested"}


def test_an_open_one_counts_if_its_branch_is_on_its_way(desk):
    stack(desk, "feature")
    fix = desk.repo.open_pr("feature", "Fix a leak", files={"leak.py": "1\n"}, labels=[LABEL])
    assert desk.stages() == {fix.number: "requested"}
    fix.close()
    assert desk.stages() == {}


def test_one_that_was_merged_after_its_branch_had_landed_is_still_missed(desk):
    stack(desk, "feature").merge()
    fix = merge_fix(desk)
    assert desk.stages() == {fix.number: "requested"}


def test_one_that_was_merged_before_the_cut_and_landed_after_it_counts(desk):
    feature, fix = stack(desk, "feature"), merge_fix(desk)
    fix.label("backport 2.0")
    desk.world.land_fix(labels=["backport 2.0"])
    desk.world.github.advance(days=3)
    desk.world.land_fix()
    desk.repo.branch("rel-2.0")
    feature.merge("merge")
    assert desk.stages("rel-2.0") == {fix.number: "applies"}
