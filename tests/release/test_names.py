import random

import pytest

from gatekeeper.gate.commits import Commit, Conflict
from gatekeeper.gate.ledger import Entry, Plan, RoundPick, Via
from gatekeeper.gate.ledger_text import MOST_PICKS, round_body, round_branch, round_title
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.release_names import blocks, is_final_tag, names_release, requests_pick
from gatekeeper.picks.conventions import named_by_pull


@pytest.mark.parametrize(
    ("label", "branch"),
    [
        ("release:1.19.0", "rel-1.19.0"),
        ("release:1.19.2", "rel-1.19"),
        ("Backport 8.3.x", "8.3.x"),
        ("needs backport to 3.13", "3.13"),
        ("backport-requested-v20.x", "v20.x-staging"),
        ("backport-to-v3-2-test", "v3-2-test"),
        ("cherrypick/release-1.22", "release-1.22"),
        ("target/8-x-y", "8-x-y"),
        ("needs-manual-bp/8-x-y", "8-x-y"),
        ("beta-accepted", "beta"),
        ("backport release/2.8", "release/2.8"),
        ("Ship in 1.2.3", "rel-1.2"),
    ],
)
def test_labels_that_request_a_pick(label, branch):
    assert requests_pick(label, branch, ["ship in {version}"])


@pytest.mark.parametrize(
    ("label", "branch"),
    [
        ("release:1.19.0", "rel-1.19.1"),
        ("release:1.19.0", "rel-1.1"),
        ("backported-to-v20.x", "v20.x"),
        ("backport-blocked-v20.x", "v20.x"),
        ("no-backport", "3.13"),
        ("python 3.13", "3.13"),
        ("merged/8-x-y", "8-x-y"),
        ("release:1.2", "stable"),
        ("ship in 1.3", "rel-1.2"),
    ],
)
def test_labels_that_do_not(label, branch):
    assert not requests_pick(label, branch, ["ship in {version}"])


def test_milestones_and_trackers_name_a_release_by_its_version():
    assert names_release("LLVM 20.X Release", "release/20.x")
    assert names_release("[v.2.8.0] Release Tracker", "release/2.8")
    assert not names_release("2.80", "release/2.8")
    assert not names_release("Sprint 2", "release/2.x")


@pytest.mark.parametrize(
    ("milestone", "labels", "expected"),
    [
        ("", [], True),
        ("Sprint 42", ["python 3.12"], True),
        ("1.2", [], True),
        ("2.0", ["affects 1.2"], True),
        ("2.0", [], False),
        ("", ["release:1.1"], False),
    ],
)
def test_whose_blocker_an_issue_is(milestone, labels, expected):
    assert blocks(milestone, labels, "rel-1.2.1", ["rel-1.1", "rel-1.2.1"]) is expected


def test_only_a_final_tag_is_a_release():
    assert all(map(is_final_tag, ["v1.2.3", "8.3.0", "llvmorg-20.1.0", "rel/1.2", "1.0.post1"]))
    others = ["v1.2.3-rc1", "1.2.0b1", "nightly-2026-01-02", "ciflow/trunk/123", "tested", "rc-1.2"]
    assert not any(map(is_final_tag, others))


def test_a_rounds_pr_claims_its_picks_and_nothing_else_whatever_the_titles():
    words = ["backport", "cherry-pick of", "#77", "GH-78", "abcdef123456", "|", "\n", "<!--", "*"]
    words += ["https://example.com/a/b/pull/79", "a/b#80", "@manager"]
    for seed in range(30):
        chance = random.Random(seed)
        titles = [" ".join(chance.choices(words, k=chance.randint(1, 40))) for _ in range(200)]
        picks = [
            RoundPick(Commit(f"{n:040x}", ""), 1000 + n, titles.pop()) for n in range(MOST_PICKS)
        ]
        stuck = [
            Entry("", title, Via.LABEL, "", number=5, conflicts=(Conflict(title),))
            for title in titles
        ]
        plan = Plan("0" * 40, tuple(picks), tuple(stuck))
        body, head = round_body(plan, "manager"), round_branch("rel-1.0", plan.digest)
        claims = named_by_pull(round_title("rel-1.0", plan), body, head)
        assert claims.numbers == tuple(pick.number for pick in picks)
        assert claims.digits == tuple(pick.commit.sha for pick in picks)
        assert len(body) < 65_536
        assert not Policy().gates(head)
