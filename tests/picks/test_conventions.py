import pytest

from gatekeeper.picks.conventions import named_by_pull, own_number, plain_subject, trailers

SHA = "0123456789abcdef0123456789abcdef01234567"
URL = "https://github.com/acme/engine"


def named(title="", body="", branch=""):
    claims = named_by_pull(title, body, branch, "acme/engine")
    return {*claims.numbers, *claims.digits}


@pytest.mark.parametrize(
    ("title", "body", "branch", "expected"),
    [
        ("Release branch cherry-pick of 4711", "", "", {4711}),
        ("Fix", "", "cherry-pick-12-by-developer", {12}),
        ("Automated cherry pick of #12 #13", "", "", {12, 13}),
        ("Fix", "Cherry pick of #12 #13 on release-1.22.", "", {12, 13}),
        ("Fix", "", "automated-cherry-pick-of-#12-#13-upstream-release-1.22", {12, 13}),
        ("[release-1.2] Fix", "This is an automated cherry-pick of #12", "", {12}),
        ("release/20.x: Fix", f"Backport {SHA} 89abcde\n\nRequested by: x", "", {SHA, "89abcde"}),
        ("Fix", f"Backport: {SHA}", "", {SHA}),
        ("[v20.x backport] Fix", "", "backport-12-to-v20.x", {12}),
        ("[3.13] gh-5: Fix (GH-12)", f"(cherry picked from commit {SHA})", "", {12, SHA}),
        ("Fix", "", "backport-89abcde-3.13", {"89abcde"}),
        ("Fix", f"Manual backport of {URL}/pull/12", "", {12}),
        ("Fix", "manually backport #12", "", {12}),
        ("[v3-2-test] Fix #5 (#12)", "", "", {12}),
        ("[beta] backports", f"* Fix one #12\r\n* {URL}/pull/13\r\n* Fixes #5", "", {12, 13}),
        ("Fix (backport #12)", "", "mergify/bp/1.x/pr-12", {12}),
        ("Fix", "<hr>This is an automatic backport of pull request #12 done by x", "", {12}),
        ("[1.x] Fix", f"This will backport these commits:\n - [Fix]({URL}/pull/12)", "", {12}),
        ("Fix", "", "backport/1.x/pr-12_pr-13", {12, 13}),
        ("[Backport 1.x] Fix", "Backport of #12 to `1.x`.", "", {12}),
        ("Round 2", "Picks #12, #13 and acme/engine#14.", "", {12, 13, 14}),
        ("Cherry-pick round 2", "Includes #12.", "", {12}),
        ("Fix", "Original PR: #12", "", {12}),
        (
            "Cherry-pick round 3",
            "| Commit | PR | Title |\n|---|---|---|\n| 89abcde | #12 | Do not undo #5 |",
            "",
            {12, "89abcde"},
        ),
    ],
)
def test_each_convention_names_its_sources(title, body, branch, expected):
    assert named(title, body, branch) == expected


@pytest.mark.parametrize(
    "body",
    [
        "Fixes #12",
        "See also #12, which is similar.",
        "This does not pick #12.",
        "Unlike the backport of #12, it is small.",
        "<!-- For example: Backport of #12 -->",
        "Backport of other/project#12",
        "Backport of https://github.com/other/project/pull/12",
        "Related issues:\n- #12",
        "Left out, as they conflict:\n\n| #12 | 89abcde |",
        "| #12 | skipped |",
        "- [ ] #12",
        "Stack from ghstack:\n* #12",
    ],
)
def test_a_mere_mention_is_no_source(body):
    assert named("Cherry-pick round 2", body) == set()


@pytest.mark.parametrize(
    "line",
    [
        f"(cherry picked from commit {SHA})",
        f"Backport of {SHA} from main.",
        f"commit {SHA} upstream.",
        f"[ Upstream commit {SHA.upper()} ]",
    ],
)
def test_trailers(line):
    assert trailers(f"Fix\n\n{line}\n") == [SHA]
    assert trailers(f"Fix\n\nNot the same as {line}") == []


@pytest.mark.parametrize(
    ("message", "number"),
    [
        ("Fix (#5) (#12)", 12),
        ("gh-5: Fix (GH-12)", 12),
        ("Merge pull request #12 from developer/topic", 12),
        (f"Fix\n\nPR-URL: {URL}/pull/12", 12),
        (f"Fix\n\nPull Request resolved: {URL}/pull/12", 12),
        ('Revert "Fix (#12)"', None),
        ("Fixed #12 -- Text", None),
    ],
)
def test_the_number_that_landed_a_commit(message, number):
    assert own_number(message.partition("\n")[0], message) == number


def test_a_subject_survives_what_picking_adds():
    assert plain_subject("[1.x] [v2 backport] Fix it. (#12) (#13)") == "fix it"


@pytest.mark.parametrize("unit", ["pick ", "<!--", "[", "| ", "#1 ", "a/", "(#1)", "http://a", "a"])
@pytest.mark.timeout(20)
def test_hostile_text_is_read_without_backtracking_for_ever(unit):
    text = unit * 100_000
    assert named(text, "\n".join([text[:3000]] * 20), text[:250]) <= {1}
