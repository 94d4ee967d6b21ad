"""The verdict as a pure function: which execution decides, and what can never be green."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatekeeper.gate.codes import Code
from gatekeeper.gate.commits import PickReport
from gatekeeper.gate.decide import decide
from gatekeeper.gate.facts import Baseline, CiFacts, Facts, MainHistory, RerunFacts
from gatekeeper.gate.findings import Finding, Kind, Progress, Reading
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.rows import LABELS, rows
from gatekeeper.gate.runs import ACTIONS, Evidence, Job, JobKey, Outcome, Run, Step
from gatekeeper.gate.verdict import Remedy
from gatekeeper.gate.waivers import Waiver
from gatekeeper.gate.workflows import parse_workflow

NOW = datetime(2027, 1, 2, 12, tzinfo=UTC)
PATH = ".github/workflows/ci.yml"
WORKFLOW = parse_workflow(
    PATH,
    b"""
name: CI
on: pull_request
jobs:
  build: {runs-on: linux, steps: [{name: Test, run: make}]}
  test: {needs: build, runs-on: linux, steps: [{name: Test, run: pytest}]}
  lint: {runs-on: linux, steps: [{name: Test, run: ruff check}]}
""",
)
PASSED, FAILED, SKIPPED = Outcome.PASSED, Outcome.FAILED, Outcome.SKIPPED
CANCELLED, RUNNING = Outcome.CANCELLED, Outcome.RUNNING


def findings(*marks, kind=Kind.TEST):
    return tuple(Finding(1, kind, f"error {mark}", mark) for mark in marks)


def job(name, outcome, *marks, attempt=1, steps=None, **reading):
    read = Reading(findings(*marks), **{"progress": Progress.FINISHED} | reading)
    steps = (() if outcome is SKIPPED else (Step("Test", outcome),)) if steps is None else steps
    evidence = Evidence(read) if outcome is FAILED else None
    return Job(f"{name}.{attempt}", name, outcome, attempt, steps=steps, evidence=evidence)


def run(minute, *jobs, outcome=None, event="pull_request", pipeline=PATH):
    outcomes = {each.name: each.outcome for each in jobs}.values()
    outcome = outcome or next((o for o in (RUNNING, FAILED, CANCELLED) if o in outcomes), PASSED)
    at = NOW - timedelta(minutes=60 - minute)
    attempt = max((each.attempt for each in jobs), default=1)
    identity = ACTIONS, pipeline, "CI", str(minute), "head"
    return Run(*identity, outcome, at, at, jobs, attempt, event, can_rerun=True)


def broken_on_base(name, *marks):
    return {JobKey(ACTIONS, PATH, name): Baseline("rel-1.0", "", True, findings=findings(*marks))}


def facts(*runs, now=NOW, waivers=(), reruns=False, **ci):
    ci = CiFacts("head", "rel-1.0", NOW - timedelta(hours=1), runs, {PATH: WORKFLOW}, **ci)
    return Facts(now, ci, PickReport("base"), waivers=waivers, reruns=RerunFacts(reruns))


def said(*runs, policy=None, **more):
    verdict = decide(facts(*runs, **more), policy or Policy())
    return verdict.state, sorted(item.code for item in verdict.items)


def test_every_code_has_a_label():
    assert set(LABELS) == set(Code)


def test_skip_replaces_nothing():
    failed, skipped = run(1, job("lint", FAILED, "a")), run(2, job("lint", SKIPPED))
    assert said(failed, skipped) == ("blocked", ["new_failure"])


def test_pass_that_skipped_the_failed_step_replaces_nothing():
    hollow = job("lint", PASSED, attempt=2, steps=(Step("Test", SKIPPED),))
    assert said(run(1, job("lint", FAILED, "a"), hollow)) == ("blocked", ["new_failure"])


def test_rerun_of_an_older_run_decides_over_a_newer_run():
    newer = run(2, job("lint", PASSED))
    older = replace(run(1, job("lint", FAILED, "a")), started_at=NOW)
    assert said(older, newer) == ("blocked", ["new_failure"])


def test_pass_under_another_event_does_not_hide_a_failure():
    pushed = run(2, job("lint", PASSED), event="push")
    assert said(run(1, job("lint", FAILED, "a")), pushed) == ("blocked", ["new_failure", "passed"])


def test_cancelled_push_run_gives_way_to_the_prs_but_not_the_reverse():
    cancelled, passed = job("lint", CANCELLED), job("lint", PASSED)
    assert said(run(1, cancelled, event="push"), run(2, passed)) == ("ready", ["passed"])
    assert said(run(1, cancelled), run(2, passed, event="push"))[0] == "blocked"


def test_failure_waits_while_a_newer_run_has_not_reached_it():
    assert said(run(1, job("lint", FAILED, "a")), run(2, outcome=RUNNING))[0] == "waiting"


def test_matrix_that_never_expanded_is_replaced_by_its_cells():
    first = [job("build", FAILED, "a"), job("test", SKIPPED)]
    second = [job("build", PASSED, attempt=2), job("test (3.12)", PASSED, attempt=2)]
    assert said(run(1, *first, *second)) == ("ready", ["flaky", "passed"])


def test_cell_that_never_began_is_not_replaced_by_its_sibling():
    first = [job("test (a)", CANCELLED, steps=()), job("test (b)", FAILED, "a")]
    rerun = job("test (b)", PASSED, attempt=2)
    assert said(run(1, *first, rerun)) == ("blocked", ["flaky", "untested"])


def test_run_cancelled_between_its_jobs_is_untested():
    assert said(run(1, job("build", PASSED), outcome=CANCELLED)) == (
        "blocked",
        ["passed", "untested"],
    )


def test_skip_beside_an_unrelated_failure_is_its_own():
    jobs = job("lint", FAILED, "a"), job("build", PASSED), job("test", SKIPPED)
    assert said(run(1, *jobs), baselines=broken_on_base("lint", "a"))[0] == "ready"


def test_ignored_job_is_not_awaited_once_all_others_have_shown():
    policy = Policy(ignore=("lint",))
    jobs = job("lint", RUNNING), job("build", PASSED)
    assert said(run(1, *jobs), policy=policy)[0] == "waiting"
    assert said(run(1, *jobs, job("test", PASSED)), policy=policy)[0] == "ready"


@pytest.mark.parametrize(
    "flaw", [{"partial": "It is too long."}, {"progress": Progress.STOPPED_EARLY}]
)
def test_failure_that_was_not_seen_whole_is_never_green(flaw):
    failed = run(1, job("lint", FAILED, "a", **flaw))
    assert said(failed, baselines=broken_on_base("lint", "a"))[0] == "blocked"


def test_nothing_is_excused_while_main_cannot_be_read():
    on_main = {JobKey(ACTIONS, PATH, "lint"): MainHistory(problem="It is down.")}
    failed = run(1, job("lint", FAILED, "a"))
    outcome = said(failed, baselines=broken_on_base("lint", "a"), on_main=on_main)
    assert outcome == ("blocked", ["unreadable"])


def test_job_that_runs_past_its_deadline_blocks_under_the_same_code():
    running = run(1, job("lint", RUNNING))
    assert said(running, now=NOW + timedelta(hours=22)) == ("waiting", ["running"])
    assert said(running, now=NOW + timedelta(hours=24)) == ("blocked", ["running"])


def test_waiver_ends_when_it_expires():
    failed = run(1, job("lint", FAILED, "a"))
    item = decide(facts(failed), Policy()).items[0]
    waiver = waiver_of(item, expires_at=NOW + timedelta(days=1))

    assert decide(facts(failed, waivers=(waiver,)), Policy()).changes_at == waiver.expires_at
    assert said(failed, waivers=(waiver,), now=waiver.expires_at)[0] == "blocked"


def test_jobs_with_one_cause_are_one_row():
    cells = [job(f"test ({n})", FAILED, "a") for n in range(27)]
    verdict = decide(facts(run(1, *cells, job("lint", FAILED, "b"))), Policy())

    assert sorted(len(row.items) for row in rows(verdict.items)) == [1, 27]


def waiver_of(item, **more):
    who = Remedy.WAIVER, "manager", "Unrelated", NOW, "rel-1.0"
    return Waiver(*who, item.key, item.subject, item.code, 1, findings=item.findings, **more)


NAMES = st.sampled_from(["build", "test", "lint", "test (a)", "test (b)"])
MARKS = st.lists(st.sampled_from("abc"), max_size=2, unique=True)


@st.composite
def worlds(draw):
    runs = []
    for minute in range(draw(st.integers(0, 3))):
        jobs = [
            job(name, draw(st.sampled_from(Outcome)), *draw(MARKS), attempt=attempt)
            for attempt in range(1, draw(st.integers(2, 3)))
            for name in draw(st.lists(NAMES, max_size=4, unique=True))
        ]
        runs.append(run(minute, *jobs, event=draw(st.sampled_from(["pull_request", "push"]))))
    baselines = {}
    for name in draw(st.lists(NAMES)):
        baselines |= broken_on_base(name, *draw(MARKS))
    known = facts(*runs, baselines=baselines, reruns=draw(st.booleans()))
    waivers = [waiver_of(item, head="head") for item in decide(known, Policy()).open_items]
    return replace(known, waivers=tuple(waivers[: draw(st.integers(0, 9))]))


quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@quick
@given(worlds(), NAMES, MARKS, st.sampled_from(["pull_request", "push"]))
def test_adding_an_unexplained_failure_never_leaves_it_green(known, name, marks, event):
    failed = run(30, job(name, FAILED, "unexplained", *marks), event=event)
    worse = replace(known, ci=replace(known.ci, runs=(*known.ci.runs, failed)))

    assert decide(worse, Policy()).state != "ready"


@quick
@given(worlds(), st.randoms())
def test_order_of_the_facts_changes_nothing(known, chance):
    runs = list(known.ci.runs)
    chance.shuffle(runs)
    shuffled = replace(known, ci=replace(known.ci, runs=tuple(runs)))

    assert decide(shuffled, Policy()).items == decide(known, Policy()).items


@quick
@given(worlds())
def test_every_red_names_its_way_out_and_every_wait_has_a_deadline(known):
    for item in decide(known, Policy()).open_items:
        assert item.next_step
        assert item.state == "blocked" or item.changes_at > NOW
