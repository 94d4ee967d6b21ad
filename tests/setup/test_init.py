import json
import random
from fnmatch import fnmatchcase

import pytest
import requests

from gatekeeper.gate.policy import Policy, matches
from gatekeeper.gate.policy_file import parse_policy
from gatekeeper.gate.workflows import Workflow
from gatekeeper.service.setup.proposal import policy_text
from gatekeeper.service.setup.spellings import policy_pattern, request_templates, ruleset_patterns
from gatekeeper.service.setup.survey import Seen, Survey
from tests.support.openapi import assert_valid_traffic

POLICY, RULESET = ".github/gatekeeper.toml", "gatekeeper-ruleset.json"


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "clone").mkdir()
    return tmp_path / "clone"


@pytest.fixture
def init(gatekeeper, github, clone):
    def run(*options):
        done = gatekeeper(
            "init", "acme/runtime", "--write", clone, "--app-id", github.app.id, *options
        )
        assert done.status == 0, done.err
        return (clone / POLICY).read_bytes(), json.loads((clone / RULESET).read_text())

    return run


def test_the_policy_follows_what_the_repository_runs(init, github, project, open_pick):
    project.add_workflow("gpu.yml", "GPU", on={"pull_request": {"branches": ["main"]}})
    project.branch("rel-1.1")
    labels = ["backport 1.1", "ship in 1.1", "picked to 1.1", "Blocks release", "bug"]
    project.open_issue("Labels", labels=labels)
    for number in range(3):
        (pull := open_pick("rel-1.1")).start_run("CI").finish()
        for name in ["ci/arm", "license/cla", "codecov/patch", "tide", *["ci/docs"] * (number > 0)]:
            project.set_status(pull.head, name, "success")
        pull.merge()
    for name in ("ci/arm", "ci/docs"):
        project.set_status(project.tip("rel-1.1"), name, "success")

    text, _ = init()

    assert parse_policy(text) == Policy(
        mode="observe",
        required=("ci/arm",),
        ignore=("codecov/*",),
        request_labels=("ship in {version}",),
        blocker_labels=("Blocks release",),
    )
    assert b"but not into rel-1.1: gpu.yml" in text
    assert b"2  ci/docs" in text
    assert b"no entry here: backport 1.1." in text
    assert github.journal.writes == 0


def test_the_ruleset_is_valid_pinned_and_covers_only_releases(init, github, project, open_pick):
    _, ruleset = init()
    admin = {"Authorization": f"Bearer {github.token('admin')}"}
    requests.post(f"{project.api_url}/rulesets", json=ruleset, headers=admin).raise_for_status()

    (rule,) = ruleset["rules"]
    assert rule["parameters"]["do_not_enforce_on_create"]
    assert ruleset["bypass_actors"] == []
    assert not open_pick().can_merge
    assert [each.app_id for each in project.requirements_of("rel-1.10")] == [github.app.id]
    assert not project.requirements_of("main") + project.requirements_of("rel-1.0-picks")
    assert_valid_traffic(github)


def test_a_team_that_pushes_directly_gets_a_bypass(init, github, project):
    project.pick("rel-1.0", project.land({"a.py": "a = 1\n"}))

    _, ruleset = init()
    admin = {"Authorization": f"Bearer {github.token('admin')}"}
    requests.post(f"{project.api_url}/rulesets", json=ruleset, headers=admin).raise_for_status()

    assert [actor["actor_id"] for actor in ruleset["bypass_actors"]] == [2, 5]
    assert_valid_traffic(github)


def test_a_protected_branch_of_an_unusual_spelling_is_found(init, project):
    project.branch("REL_16_STABLE")
    project.branch("fix-1234")
    project.require_check("REL_*", "test", classic=True)

    text, ruleset = init()

    assert parse_policy(text).branches == ("REL_*_STABLE", "rel-*")
    assert "refs/heads/REL_*_STABLE" in ruleset["conditions"]["ref_name"]["include"]


def test_a_branch_that_only_proposes_a_release_is_not_locked(init, project):
    project.open_pr("rel-1.0", branch="rel-1.1")

    assert init()[1]["conditions"]["ref_name"]["exclude"] == ["refs/heads/rel-1.1"]


def test_files_are_written_only_when_asked_and_never_over_another(
    gatekeeper, project, clone, monkeypatch
):
    monkeypatch.chdir(clone)
    printed = gatekeeper("init", "acme/runtime")
    assert 'mode = "observe"' in printed.out
    assert "integration_id" not in printed.out
    assert "Create the App" in printed.out
    assert not list(clone.iterdir())

    (clone / ".github").mkdir()
    (clone / POLICY).write_text("# Ours\n")
    assert "Kept" in gatekeeper("init", "acme/runtime", "--write", ".", "--app-id", 7).out
    assert (clone / POLICY).read_text() == "# Ours\n"
    assert (clone / RULESET).exists()


def test_with_no_release_branch_it_asks_how_they_are_named(gatekeeper, init, project):
    project.delete_branch("rel-1.0")
    project.branch("ship/spring")

    assert "--branch" in gatekeeper("init", "acme/runtime").err
    assert "Only * is" in gatekeeper("init", "acme/runtime", "--branch", "ship/[a-z]*").err
    assert parse_policy(init("--branch", "ship/*")[0]).branches == ("ship/*",)


@pytest.mark.parametrize(
    ("branch", "later"),
    [
        ("release/2.9", "release/2.10"),
        ("rel-1.19.0", "rel-2.0.1"),
        ("release/1.98", "release/1.100"),
        ("9.1.x", "10.0.x"),
        ("v1.8.0-release", "v1.9.0-release"),
        ("stable/2024.1", "stable/2025.2"),
        ("r20.08", "r21.01"),
    ],
)
def test_patterns_fit_the_next_release_and_nothing_that_is_not_gated(branch, later):
    patterns = ruleset_patterns(branch)

    assert all(any(fnmatchcase(name, each) for each in patterns) for name in (branch, later))
    assert all(Policy().gates(each.replace("[0-9]", "7")) for each in patterns)
    assert matches(policy_pattern(branch), branch)
    assert not any(matches(policy_pattern(branch), name) for name in ("main", "fix.typo", "refs"))


def test_only_labels_that_ask_for_a_pick_are_proposed():
    asks = ["backport release/1.2", "cherry-pick-1.2", "needs port to 1.2"]
    others = ["backported 1.2", "no-backport-1.2", "affects 1.2", "backport 1.21", "py 1.2", "x"]

    assert request_templates(asks + others, ["release/1.2"]) == [
        "backport {branch}",
        "cherry-pick-{version}",
        "needs port to {version}",
    ]


@pytest.mark.parametrize("seed", range(30))
def test_whatever_the_names_the_proposal_parses(seed):
    dice = random.Random(seed)
    pieces = [*"\"'\\\n\r\t\0\x7f\x1b#[]{}* é😀\u2028\ud800", "backport ", "1.0", "x" * 90]

    def names():
        many = range(dice.choice([1, 3, 300]))
        return tuple("".join(dice.choices(pieces, k=dice.choice([1, 4, 200]))) for _ in many)

    survey = Survey(
        "acme/runtime",
        "",
        names()[0],
        releases=("rel-1.0", *names()[:20]),
        patterns=names(),
        pulls=3,
        pipelines=tuple(Seen(name, 3, False, False, True) for name in names()),
        gaps=tuple(Workflow(name, name) for name in names()),
        labels=(*names(), *(f"release blocker{name}" for name in names())),
    )

    assert parse_policy(policy_text(survey).encode()).observing
