"""The codes that a PR's commits get."""

import random

import pytest

from gatekeeper.gate.commits import SourcePull
from gatekeeper.picks import HistoryError, audit_pull
from tests.picks.generated import generated, mutated
from tests.picks.repos import EXECUTABLE, RELEASE, Special, edit, picked_from, text

FIX = edit("ops", line7="fixed")


@pytest.fixture
def repo(repo):
    repo.branch("pr")
    return repo


def audit(repo, pulls=(), mains=("main",), **texts):
    found = {pull.number: pull for pull in pulls}
    history = repo.history()
    return audit_pull(history, base=RELEASE, head="pr", mains=mains, find_pull=found.get, **texts)


def codes(repo, **options):
    return [" ".join(pick.codes) for pick in audit(repo, **options).picks]


def shas(commits):
    return [commit.sha for commit in commits]


def rebased_pull(repo, number, *changes):
    repo.branch("topic", "main")
    for n, change in enumerate(changes):
        head = repo.commit("topic", f"Part {n}", change)
    landed = [repo.commit("main", f"Part {n}", change) for n, change in enumerate(changes)]
    return SourcePull(number, "Parts", "main", head, len(changes), landed[-1]), landed


@pytest.mark.parametrize("message", ["{trailer}", "[1.0] Fix (#7) (#9)", "Something else"])
def test_faithful_pick_is_traced_by_trailer_number_or_content(repo, message):
    fix = repo.commit("main", "Fix (#7)", FIX)
    repo.commit("pr", message.format(trailer=picked_from(fix)), FIX)
    report = audit(repo)
    [pick] = report.picks
    assert (pick.codes, shas(pick.sources)) == (("faithful",), [fix])
    assert report.changed_files == ("src/ops.py",)
    assert repo.history().tree_id(repo.tip("pr")) == report.merged_tree


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        (edit("ops", line7="broken"), "-fixed\n+broken\n"),
        (edit("ops", line7="fixed "), "+fixed \n"),
        (edit("ops", line7="fixed\r"), "+fixed\r\n"),
        ({"src/ops.py": FIX["src/ops.py"].rstrip()}, "No newline"),
        ({"src/ops.py": Special(EXECUTABLE, FIX["src/ops.py"])}, "new mode 100755"),
        (FIX | {"blob": b"\0\xff"}, "+Binary file of 2 bytes"),
        (FIX | {"empty": ""}, "new file mode"),
        ({}, "-fixed\n"),
    ],
)
def test_any_edit_is_altered_and_shown(repo, change, shown):
    repo.commit("pr", picked_from(repo.commit("main", "Fix", FIX)), change)
    [pick] = audit(repo).picks
    assert pick.codes == ("altered",)
    assert shown in pick.difference


def test_naming_one_source_and_carrying_another_is_altered(repo):
    fix = repo.commit("main", "Fix", FIX)
    repo.commit("main", "Other", edit("io", line3="x"))
    repo.commit("pr", picked_from(fix), edit("io", line3="x"))
    assert codes(repo) == ["altered"]


def test_carrying_another_commit_of_main_unsaid_is_altered(repo):
    fix = repo.commit("main", "Fix", FIX)
    repo.commit("main", "Other", edit("io", line3="x"))
    repo.commit("pr", picked_from(fix), FIX | edit("io", line3="x"))
    assert codes(repo) == ["altered"]
    repo.branch("pr")
    repo.commit("pr", picked_from(fix) + "\n* Other", FIX | edit("io", line3="x"))
    assert codes(repo) == ["faithful"]


def test_source_that_only_the_pull_names_is_compared_too(repo):
    repo.commit("main", "Fix (#7)", FIX)
    repo.commit("pr", "By hand", edit("ops", line7="other"))
    assert codes(repo) == ["release_only"]
    assert codes(repo, body="Backport of #7") == ["altered"]


def test_fix_up_beside_a_named_pick_is_release_only(repo):
    repo.commit("pr", picked_from(repo.commit("main", "Fix (#7)", FIX)), FIX)
    repo.commit("pr", "Mend CI", edit("ops", line7="fixed", line20="ci"))
    assert codes(repo, body="Picks #7") == ["faithful", "release_only"]


@pytest.mark.parametrize(
    ("message", "body"), [("{trailer}", ""), ("Fix", ""), ("By hand", "Backport of #7")]
)
def test_resolved_conflict_is_adapted_and_names_its_prerequisite(repo, message, body):
    first = repo.commit("main", "First", edit("ops", line7="first"))
    fix = repo.commit("main", "Fix (#7)", FIX)
    repo.commit("pr", message.format(trailer=picked_from(fix)), FIX)
    [pick] = audit(repo, body=body).picks
    assert pick.codes == ("adapted",)
    assert [conflict.path for conflict in pick.replay_conflicts] == ["src/ops.py"]
    assert "-<<<<<<< branch" in pick.difference
    assert shas(pick.prerequisites.commits) == [first]


@pytest.mark.parametrize(
    ("lines", "more", "code"),
    [
        ("a\nb", {}, "faithful"),
        ("b\na", {}, "adapted"),
        ("a\n b", {}, "adapted"),
        ("a\nb", edit("io", line1="x"), "adapted"),
    ],
)
def test_conflict_resolved_with_the_same_lines_is_faithful(repo, lines, more, code):
    repo.commit("main", "Neighbour", edit("ops", line8="near"))
    fix = repo.commit("main", "Fix", edit("ops", line7="a\nb", line8="near"))
    repo.commit("pr", picked_from(fix), edit("ops", line7=lines) | more)
    assert codes(repo) == [code]


def test_conflict_with_the_tip_names_hunks_and_prerequisites(repo):
    repo.commit("pr", "Groundwork", edit("ops", line7="first"))
    repo.branch(RELEASE, "pr")
    first = repo.commit("main", "Groundwork", edit("ops", line7="first"))
    repo.commit("pr", picked_from(repo.commit("main", "Fix", FIX)), FIX)
    repo.revert(RELEASE, repo.tip(RELEASE))
    report = audit(repo)
    assert report.merged_tree is None
    assert "ops_7 = 7\n=======\nfixed" in report.conflicts[0].hunks[0]
    assert shas(report.prerequisites.commits) == [first]


def test_change_id_survives_a_rebase_but_no_edit(repo):
    def change_id(start, **lines):
        repo.branch("pr", start)
        repo.commit("pr", "Bump", edit("ops", **lines))
        return audit(repo).picks[0].change_id

    before = repo.tip(RELEASE)
    original = change_id(before, line20="x")
    repo.commit(RELEASE, "Longer", edit("ops", line1="one\ntwo"))
    assert change_id(RELEASE, line1="one\ntwo", line20="x") == original
    assert change_id(before, line20="x ") != original


def test_long_difference_is_cut_but_its_id_covers_all(repo):
    picks = []
    for ending in ("a", "b"):
        repo.branch("pr")
        repo.commit("pr", b"Caf\xe9\0", {"big": b"\xff line\n" * 50_000 + ending.encode()})
        picks += audit(repo).picks
    assert picks[0].difference.endswith("[cut: longer than 200,000 bytes]\n")
    assert picks[0].change_id != picks[1].change_id
    assert picks[0].commit.subject == "Caf\\xe9\\x00"


@pytest.mark.parametrize("seed", range(25))
def test_a_generated_pick_is_faithful_until_it_is_edited(blank, seed):
    base, _, change = generated(seed)
    blank.commit("main", "Base", base)
    blank.branch(RELEASE, "main")
    blank.commit("main", "Next", {"VERSION": "2"})
    source = blank.commit("main", "Change", change)
    picked = {path: file for path, file in change.items() if file}
    for files in (picked, mutated(random.Random(seed), picked)):
        blank.branch("pr")
        blank.commit("pr", picked_from(source), dict.fromkeys(base) | files)
        assert (codes(blank) in (["faithful"], ["already_present"])) == (files == picked)


class TestAlreadyPresent:
    def test_the_branch_got_the_fix_meanwhile(self, repo):
        repo.commit("pr", picked_from(repo.commit("main", "Fix", FIX)), FIX)
        repo.commit(RELEASE, "Fix", FIX)
        assert codes(repo) == ["already_present"]

    def test_it_does_not_hide_the_undoing_of_half_a_pick(self, repo):
        both = FIX | edit("io", line3="check")
        repo.commit("pr", picked_from(repo.commit("main", "Fix", both)), both)
        repo.commit("pr", "Tidy", edit("io"))
        assert codes(repo) == ["faithful", "release_only"]

    def test_it_does_not_hide_the_missing_half_of_a_source(self, repo):
        repo.commit("pr", picked_from(repo.commit("main", "Fix", FIX | {"new": "x"})), FIX)
        repo.commit(RELEASE, "Half", FIX)
        assert codes(repo) == ["altered"]

    def test_an_empty_commit_can_not_talk_a_revert_away(self, repo):
        fix = repo.commit("main", "Fix", FIX)
        pick = repo.commit("pr", picked_from(fix), FIX)
        repo.revert("main", fix)
        repo.commit("pr", f"Undo\n\nThis reverts commit {pick}.", {})
        assert codes(repo) == ["faithful reverted", "already_present"]


class TestMerges:
    def test_pull_without_commits_has_no_picks(self, repo):
        assert audit(repo).picks == ()

    @pytest.mark.parametrize(
        ("merged", "expected"),
        [
            ({"NEWS": "1.0"}, []),
            ({"NEWS": "1.0", "hidden": "x"}, ["altered"]),
            ({}, ["altered"]),
        ],
    )
    def test_branch_update_matters_only_where_it_differs(self, repo, merged, expected):
        repo.commit("pr", picked_from(repo.commit("main", "Fix", FIX)), FIX)
        repo.commit(RELEASE, "News", {"NEWS": "1.0"})
        repo.commit("pr", "Update", merged, merging=[RELEASE])
        assert codes(repo) == ["faithful", *expected]

    def test_conflict_resolved_in_a_branch_update_is_adapted(self, repo):
        repo.commit("pr", picked_from(repo.commit("main", "Fix", FIX)), FIX)
        repo.commit(RELEASE, "Other", edit("ops", line7="other"))
        repo.commit("pr", "Update", {}, merging=[RELEASE])
        assert codes(repo) == ["faithful", "adapted"]

    def test_criss_cross_updates_hide_nothing(self, repo):
        left, right = repo.commit("pr", "Left", {"l": "1"}), repo.commit(RELEASE, "R", {"r": "1"})
        repo.commit("pr", "Update", {"r": "1"}, merging=[right])
        repo.commit(RELEASE, "Merge", {"l": "1"}, merging=[left])
        repo.commit(RELEASE, "Both again", {"l": "2", "r": "2"})
        assert (codes(repo), audit(repo).conflicts) == ([], ())

    def test_main_merged_wholesale_needs_one_sign_off(self, repo):
        repo.commit("main", "Fix", FIX)
        repo.commit("pr", "Merge main", FIX | {"VERSION": "2.0\n"}, merging=["main"])
        [pick] = audit(repo).picks
        assert (pick.codes, pick.merged_from_main) == (("release_only",), 2)
        assert pick.files == ("VERSION", "src/ops.py")

    def test_branch_that_main_merged_too_is_its_own_source(self, repo):
        fix = repo.commit("pr", "Fix", FIX)
        repo.commit("main", "Merge", FIX, merging=[fix])
        assert codes(repo) == ["faithful"]

    def test_unrelated_history_is_refused(self, repo):
        repo.branch("pr", repo.commit("orphan", "Root", FIX))
        with pytest.raises(HistoryError, match="unrelated histories"):
            audit(repo)


class TestSquashes:
    @pytest.mark.parametrize("body", ["", "| PR |\n|---|\n| #7 |\n| #8 |\n| #9 |"])
    def test_round_in_one_commit(self, repo, body):
        steps = [edit("ops", line7="one"), edit("ops", line7="two"), edit("io", line3="x")]
        fixes = [repo.commit("main", f"Fix (#{n})", step) for n, step in enumerate(steps, 7)]
        repo.commit("main", "Not picked (#10)", edit("io", line3="x", line20="y"))
        repo.commit("pr", "Round", steps[1] | steps[2])
        report = audit(repo, title="Cherry-pick round 2", body=body)
        assert [(p.codes, shas(p.sources)) for p in report.picks] == [(("faithful",), fixes)]
        assert report.incomplete == ()

    def test_round_with_something_slipped_in_shows_just_that(self, repo):
        repo.commit("main", "Fix (#7)", FIX)
        repo.commit("main", "Fix (#8)", edit("io", line3="x"))
        repo.commit("pr", "Round", FIX | edit("io", line3="x", line20="slipped"))
        [pick] = audit(repo, body="Picks #7 and #8").picks
        assert (pick.codes, len(pick.sources)) == (("altered",), 2)
        assert "+slipped" in pick.difference
        assert "fixed" not in pick.difference

    def test_commits_of_a_pull_that_main_squashed(self, repo):
        repo.branch("topic", "main")
        steps = [edit("ops", line7="draft"), FIX]
        drafts = [repo.commit("topic", "Step", step) for step in steps]
        fix = repo.commit("main", "Fix (#7)", FIX)
        repo.commit("pr", picked_from(drafts[0], subject="Step"), steps[0])
        assert codes(repo) == ["faithful not_on_main"]
        repo.commit("pr", picked_from(drafts[1], subject="Step"), steps[1])
        assert [(p.codes, shas(p.sources)) for p in audit(repo).picks] == [
            (("faithful",), [fix])
        ] * 2

    def test_merge_commit_picked_whole(self, repo):
        merge, _ = repo.merge_pull(7, "Fix", FIX, {"NEWS": "x"})
        repo.commit("pr", "[1.0] Fix", FIX | {"NEWS": "x"})
        report = audit(repo, body="Backport of #7")
        assert (shas(report.picks[0].sources), report.incomplete) == ([merge], ())


class TestNotOnMain:
    def test_trailer_names_an_open_pull(self, repo):
        repo.branch("topic", "main")
        repo.commit("pr", picked_from(repo.commit("topic", "Fix", FIX)), FIX)
        assert codes(repo) == ["faithful not_on_main"]
        repo.commit("main", "Fix (#7)", FIX)
        assert codes(repo) == ["faithful"]

    def test_trailer_names_nothing(self, repo):
        repo.commit("pr", picked_from("1" * 40), FIX)
        [pick] = audit(repo).picks
        assert (pick.codes, pick.unlanded) == (("not_on_main",), ("1" * 40,))

    def test_named_pull_is_still_open(self, repo):
        repo.branch("topic", "main")
        pull = SourcePull(7, "Fix", "main", repo.commit("topic", "Fix", FIX), 1, None)
        repo.commit("pr", "Fix", FIX)
        assert codes(repo, pulls=[pull], body="Backport of #7") == ["faithful not_on_main"]

    def test_pick_of_a_pick_leads_back_to_main(self, repo):
        fix = repo.commit("main", "Fix", FIX)
        repo.branch("rel-1.1")
        between = repo.commit("rel-1.1", picked_from(fix), FIX)
        repo.commit("pr", picked_from(between), FIX)
        pull = SourcePull(9, "Fix", "rel-1.1", between, 1, between)
        report = audit(repo, pulls=[pull], body="Backport of #9")
        assert [(p.codes, shas(p.sources)) for p in report.picks] == [(("faithful",), [fix])]
        assert report.incomplete == ()

    def test_a_second_source_branch_counts_as_main(self, repo):
        repo.branch("rel-1")
        repo.commit("pr", picked_from(repo.commit("rel-1", "Fix", FIX)), FIX)
        assert codes(repo, mains=["main", "rel-1"]) == ["faithful"]

    def test_main_reverts_what_a_second_source_branch_picked(self, repo):
        fix = repo.commit("main", "Fix (#7)", FIX)
        repo.branch("rel-1")
        between = repo.commit("rel-1", picked_from(fix, subject="Fix (#7)"), FIX)
        repo.commit("pr", picked_from(between), FIX)
        repo.revert("main", fix)
        report = audit(repo, mains=["main", "rel-1"], body="Picks #7")
        assert (report.picks[0].codes, report.incomplete) == (("faithful", "reverted"), ())


class TestIncomplete:
    def test_half_of_a_rebased_pull(self, repo):
        pull, landed = rebased_pull(repo, 7, FIX, edit("io", line3="x"))
        repo.commit("pr", picked_from(landed[0]), FIX)
        [gap] = audit(repo, pulls=[pull], body="Picks #7").incomplete
        assert (gap.number, shas(gap.missing)) == (7, landed[1:])
        assert audit(repo, pulls=[pull], body="See #7").incomplete == ()

    def test_half_of_a_merged_pull(self, repo):
        _, inner = repo.merge_pull(7, "Fix", FIX, edit("io", line3="x"))
        repo.commit("pr", picked_from(inner[0]), FIX)
        assert shas(audit(repo, body="Picks #7").incomplete[0].missing) == inner[1:]
        repo.commit("pr", picked_from(inner[1]), edit("io", line3="x"))
        assert audit(repo, body="Picks #7").incomplete == ()

    def test_the_other_half_landed_earlier_and_was_adapted(self, repo):
        pull, landed = rebased_pull(repo, 7, edit("io", line3="x"), FIX)
        repo.commit(RELEASE, picked_from(landed[0]), edit("io", line3="x for 1.0"))
        repo.branch("pr")
        repo.commit("pr", picked_from(landed[1]), FIX)
        assert audit(repo, pulls=[pull], body="Picks #7").incomplete == ()

    def test_row_of_the_table_that_the_round_lacks(self, repo):
        repo.commit("main", "Fix (#7)", FIX)
        repo.commit("main", "Fix (#8)", edit("ops", line7="fixed", line20="more"))
        repo.commit("pr", "Round", FIX)
        report = audit(repo, title="Cherry-picks", body="- #7\n- #8")
        assert [gap.number for gap in report.incomplete] == [8]
        assert report.picks[0].codes == ("faithful",)

    def test_github_is_asked_only_about_what_git_can_not_settle(self, repo):
        repo.commit("pr", picked_from(repo.commit("main", "Fix (#7)", FIX)), FIX)
        asked, body = [], "Picks #7 and #8. Fixes #9."
        texts = {"base": RELEASE, "head": "pr", "mains": ["main"], "body": body}
        audit_pull(repo.history(), find_pull=asked.append, **texts)
        assert asked == [8]


class TestMarkers:
    MARKED = edit("ops", line7="<<<<<<< HEAD\na\n=======\nb\n>>>>>>> 89abcde (Fix)")

    def test_markers_that_stay(self, repo):
        repo.commit("pr", picked_from(repo.commit("main", "Fix", FIX)), self.MARKED)
        [pick] = audit(repo).picks
        assert (pick.codes, pick.marker_files) == (("altered", "conflict_markers"), ("src/ops.py",))

    def test_markers_that_a_later_commit_resolves(self, repo):
        repo.commit("pr", picked_from(repo.commit("main", "Fix", FIX)), self.MARKED)
        repo.commit("pr", "Resolve", FIX)
        assert codes(repo) == ["faithful", "faithful"]

    def test_an_underlined_heading_is_none(self, repo):
        repo.commit("pr", "News", {"NEWS": "Heading\n=======\n" + text("news")})
        assert codes(repo) == ["release_only"]
