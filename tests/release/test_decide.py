import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.commits import Commit, Pick
from gatekeeper.gate.facts import CiFacts
from gatekeeper.gate.ledger import OUTSTANDING, Entry, NextRound, Plan, Stage, Via
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.release import OpenPull, Tag
from gatekeeper.gate.release_decide import decide_release, undecided_release
from gatekeeper.gate.release_facts import Arrival, BlockerIssue, ReleaseFacts, Survey
from gatekeeper.gate.runs import Outcome, Run
from gatekeeper.gate.verdict import Remedy
from gatekeeper.gate.waivers import OVERRIDE_KEY, Waiver

NOW = datetime(2026, 3, 1, tzinfo=UTC)
HEAD = "a" * 40
POLICY = Policy()
DOUBTS = [Code.ALTERED, Code.RELEASE_ONLY, Code.NOT_ON_MAIN, Code.REVERTED, Code.UNREADABLE]


def random_facts(seed):
    chance = random.Random(seed)

    def some():
        return range(1, chance.choice([1, 1, 1, 3]))

    ledger = [
        Entry(f"pull-{n}", "Fix", chance.choice([*Via]), "", chance.choice([*Stage]), n)
        for n in some()
    ]
    picks = [Pick(Commit(f"{n:040x}", "Fix"), (chance.choice(DOUBTS),)) for n in some()]
    states = [*State, None]
    run = Run("reported", "ci", "CI", "1", HEAD, Outcome.PASSED, NOW, NOW)
    return ReleaseFacts(
        now=NOW,
        ci=CiFacts(HEAD, "rel-1.0", NOW, (run,)),
        survey=Survey(NextRound(Plan(HEAD)), tuple(ledger), tuple(picks)),
        arrivals={pick.commit.sha: Arrival() for pick in picks},
        pulls=tuple(OpenPull(n, "", "", "", "", False, NOW, chance.choice(states)) for n in some()),
        issues=tuple(BlockerIssue(n, "Crash", "", "", "release-blocker") for n in some()),
    )


def sign_off(item):
    return Waiver(item.remedy, "manager", "Seen", NOW, "rel-1.0", item.key, "", item.code, None)


def test_it_is_ready_just_when_nothing_is_left():
    states = set()
    for facts in map(random_facts, range(200)):
        outstanding = any(entry.stage in OUTSTANDING for entry in facts.survey.ledger)
        left = outstanding or facts.pulls or facts.issues or facts.survey.doubtful
        release = decide_release(facts, POLICY)
        assert (release.state is State.READY) == (not left)
        states.add(release.state)
    assert states == set(State)


def test_every_obstacle_has_a_way_out_that_holds_for_one_release():
    policy = Policy(manual_steps=("Write the notes",))
    for facts in map(random_facts, range(200)):
        obstacles = decide_release(facts, policy).verdict.open_items
        assert all(item.next_step for item in obstacles)
        signed = replace(facts, waivers=tuple(map(sign_off, obstacles)))
        assert decide_release(signed, policy).state is State.READY
        tagged = decide_release(replace(signed, last_tag=Tag("v1.0.0", "b" * 40, NOW)), policy)
        asked_again = [item.subject for item in obstacles if item.section != "picks"]
        assert [item.subject for item in tagged.verdict.open_items] == asked_again


def test_an_override_of_a_pr_with_the_same_head_clears_nothing():
    override = Waiver(
        Remedy.OVERRIDE,
        "manager",
        "Now",
        NOW,
        "rel-1.0",
        OVERRIDE_KEY,
        "",
        Code.OVERRIDDEN,
        7,
        HEAD,
    )
    for facts in map(random_facts, range(50)):
        overridden = decide_release(replace(facts, waivers=(override,)), POLICY)
        assert overridden.verdict == decide_release(facts, POLICY).verdict


def test_unread_facts_are_one_blocker_however_often_they_fail():
    for facts in map(random_facts, range(50)):
        release = decide_release(facts, POLICY)
        once = undecided_release(release, "GitHub is down.", NOW)
        twice = undecided_release(once, "GitHub is down.", NOW + timedelta(minutes=1))
        assert twice.verdict == once.verdict
        assert (once.state, once.verdict.title) == ("blocked", "Unreadable result: rel-1.0")
        assert len(once.obstacles) == len(release.obstacles) + 1


def test_a_bots_pr_is_up_to_the_release_managers():
    pulls = (OpenPull(1, "", "gatekeeper[bot]", "", "", False, NOW, State.BLOCKED),)
    assert decide_release(replace(random_facts(0), pulls=pulls), POLICY).owners == {}
