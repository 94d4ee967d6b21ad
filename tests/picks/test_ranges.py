"""Commits that have landed, and what happened to them afterwards."""

import pytest

from gatekeeper.gate.commits import SourcePull
from gatekeeper.picks import (
    audit_range,
    carried,
    conflicts_between,
    landed_commits,
    source_branches,
)
from tests.picks.repos import RELEASE, edit, picked_from

FIX = edit("ops", line7="fixed")
LATER = edit("ops", line7="fixed", line20="later")


def audit(repo, **options):
    return audit_range(repo.history(), "main", RELEASE, ["main"], **options)


def shas(commits):
    return [commit.sha for commit in commits]


@pytest.fixture
def fix(repo):
    sha = repo.commit("main", "Fix it (#7)", FIX)
    repo.commit(RELEASE, picked_from(sha), FIX)
    return sha


@pytest.mark.parametrize(
    "message",
    ["Undo\n\nThis reverts commit {sha}.", "Undo\n\nReverts acme/engine#7", 'Revert "Fix it (#7)"'],
)
def test_revert_that_says_so(repo, fix, message):
    revert = repo.commit("main", message.format(sha=fix), edit("ops", line20="and more"))
    [pick] = audit(repo)
    assert (pick.codes, shas(pick.reverted_by)) == (("faithful", "reverted"), [revert])


@pytest.mark.parametrize("message", [None, "Quietly"])
def test_reverts_of_reverts(repo, fix, message):
    last = fix
    for turn in range(1, 5):
        last = repo.revert("main", last, message)
        assert ("reverted" in audit(repo)[0].codes) == bool(turn % 2)


def test_landing_another_version_does_not_restore_this_one(repo, fix):
    repo.revert("main", fix)
    repo.commit("main", "Reland: Fix it (#9)", edit("ops", line7="better"))
    assert "reverted" in audit(repo)[0].codes


def test_revert_of_the_merge_that_landed_the_source(repo):
    merge, inner = repo.merge_pull(7, "Fix", FIX, {"NEWS": "x"})
    repo.commit(RELEASE, picked_from(inner[0]), FIX)
    repo.revert("main", merge)
    assert "reverted" in audit(repo)[0].codes


def test_source_that_mains_merge_left_out(repo):
    repo.branch("topic", "main")
    repo.commit(RELEASE, picked_from(repo.commit("topic", "Fix", FIX)), FIX)
    merge = repo.commit("main", "Merge, keeping ours", {}, merging=["topic"])
    assert shas(audit(repo)[0].reverted_by) == [merge]


def test_pull_that_undid_one_of_its_own_commits_is_picked_whole(repo):
    changes = [{"debug": "x"}, {"debug": None}, FIX]
    for sha, change in zip(repo.merge_pull(7, "Fix", *changes)[1], changes, strict=True):
        repo.commit(RELEASE, picked_from(sha), change)
    assert [pick.codes for pick in audit(repo)] == [("faithful",)] * 3


def test_source_that_was_reverted_before_the_branch_was_cut(repo):
    fix = repo.commit("main", "Fix", FIX)
    repo.revert("main", fix)
    repo.branch(RELEASE, "main")
    repo.commit(RELEASE, picked_from(fix), FIX)
    assert audit(repo)[0].codes == ("faithful", "reverted")


def test_revert_on_the_branch_settles_the_revert_on_main(repo, fix):
    repo.revert("main", fix)
    undo = repo.revert(RELEASE, repo.tip(RELEASE))
    pick = audit(repo)[0]
    assert (pick.codes, shas(pick.undone_by)) == (("faithful",), [undo])
    assert carried(repo.history(), RELEASE, [fix], ["main"]) == set()


@pytest.mark.parametrize(
    "message",
    [
        'Mend\n\nFixes: {sha:.12} ("Fix it")',
        "Mend\n\nRegression in {sha}.",
        "Follow-up to #7 (#9)",
        "Fix a crash introduced by https://github.com/acme/engine/pull/7",
        "Mend the leak that #7 caused",
        "fixup! Fix it (#7)",
    ],
)
def test_follow_up_is_missing_until_it_is_picked(repo, fix, message):
    mend = repo.commit("main", message.format(sha=fix), LATER)
    [pick] = audit(repo)
    assert pick.codes == ("faithful", "missing_follow_up")
    assert shas(pick.missing_follow_ups) == [mend]
    repo.commit(RELEASE, "Mend", LATER)
    assert [pick.codes for pick in audit(repo)] == [("faithful",)] * 2


@pytest.mark.parametrize("message", ["Like #7", "Fixes #70", "Use the helper added in {sha}"])
def test_a_mention_is_no_follow_up(repo, fix, message):
    repo.commit("main", message.format(sha=fix), LATER)
    assert audit(repo)[0].codes == ("faithful",)


def test_reverted_follow_up_is_not_missed(repo, fix):
    repo.revert("main", repo.commit("main", "Follow-up to #7", LATER))
    assert audit(repo)[0].codes == ("faithful",)


def test_known_picks_are_not_replayed_but_are_refreshed(repo, fix):
    known, progress = audit(repo), []
    repo.revert("main", fix)
    repo.commit(RELEASE, "Bump", {"VERSION": "1.0\n"})
    picks = audit(repo, known=known, progress=progress.append)
    assert [pick.codes for pick in picks] == [("faithful", "reverted"), ("release_only",)]
    assert progress == ["Auditing commit 1 of 1"]


def test_what_each_line_carries(repo, fix):
    repo.branch("rel-1.1", "main~1")
    both = repo.commit("main", "Both", edit("io", line3="x"))
    for branch in (RELEASE, "rel-1.1"):
        repo.commit(branch, picked_from(both), edit("io", line3="x"))
    repo.branch("rel-1.2", "main")
    assert carried(repo.history(), "rel-1.1", [fix, both], ["main"]) == {both}
    assert carried(repo.history(), "rel-1.2", [fix, both], ["main"]) == {fix, both}


@pytest.mark.parametrize("style", ["squash", "rebase", "merge"])
def test_what_a_pull_landed(repo, style):
    merge, inner = repo.merge_pull(7, "Fix", FIX, LATER)
    landed = [merge]
    if style != "merge":
        repo.branch("main", f"{merge}^")
        subjects = ["Fix, 1", "Fix, 2"] if style == "rebase" else ["Another title"]
        landed = [repo.commit("main", s, c) for s, c in zip(subjects, [FIX, LATER], strict=False)]
    pull = SourcePull(7, "Fix", "main", inner[-1], 2, landed[-1])
    assert shas(landed_commits(repo.history(), pull)) == landed


def test_branch_cut_from_another_release_line(repo):
    def sources(branch):
        return source_branches(repo.history(), branch, "main", repo.history().branches())

    repo.branch("rel-1.0.1")
    assert sources("rel-1.0.1") == ["main", RELEASE]
    repo.commit("rel-1.0.1", "Bump", {"VERSION": "1.0.1"})
    repo.branch("rel-1.0.2", "rel-1.0.1")
    repo.branch("rel-1.1", "main")
    assert sources("rel-1.0.2") == ["main", "rel-1.0.1"]
    assert sources(RELEASE) == sources("rel-1.1") == ["main"]


def test_open_pulls_that_conflict_with_each_other(repo):
    heads = {}
    for number, change in enumerate([FIX, edit("ops", line7="x"), edit("ops", line20="y")], 1):
        repo.branch("pr")
        heads[number] = repo.commit("pr", "Change", change)
    heads[4] = repo.commit("pr", "Stacked on the third", edit("ops", line20="z"))
    [pair] = conflicts_between(repo.history(), RELEASE, heads | {5: "5" * 40})
    assert (pair.first, pair.second, pair.files) == (1, 2, ("src/ops.py",))
