"""What a workflow's own file, and the state of its run, make of a job that did not pass."""

from dataclasses import replace
from datetime import timedelta

import pytest

from gatekeeper.gate.decide import decide
from gatekeeper.gate.facts import Baseline, MainHistory
from gatekeeper.gate.findings import Kind, Reading
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.runs import ACTIONS, REPORTED, Evidence, Job, JobKey, Outcome, Step
from gatekeeper.gate.workflows import parse_workflow
from tests.gate.test_decide import (
    CANCELLED,
    FAILED,
    NOW,
    PASSED,
    PATH,
    RUNNING,
    SKIPPED,
    broken_on_base,
    facts,
    findings,
    job,
    run,
    said,
)

CALLED = ".github/workflows/all.yml"
CALLER = f"all: {{uses: ./{CALLED}}}"
STEPS = "steps: [{name: Test, run: pytest}]"
EXPERIMENTAL = """
  continue-on-error: '${{ matrix.trial }}',
  strategy: {matrix: {py: ['3.12'], trial: [false], include: [{py: '3.15', trial: true}]}}"""


def said_with(jobs, *runs, called="", **ci):
    workflows = {
        path: parse_workflow(path, f"{{name: CI, on: {event}, jobs: {{{text}}}}}".encode())
        for path, event, text in ((PATH, "pull_request", jobs), (CALLED, "workflow_call", called))
        if text
    }
    known = facts(*runs, **ci)
    verdict = decide(replace(known, ci=replace(known.ci, workflows=workflows)), Policy())
    return verdict.state, sorted(item.code for item in verdict.items)


@pytest.mark.parametrize("outcome", [FAILED, Outcome.TIMED_OUT])
def test_run_that_passed_does_not_hide_a_job_that_nothing_tolerates(outcome):
    failed = replace(job("lint", outcome, "a"), tolerated=outcome is FAILED)
    assert said(run(1, failed, outcome=PASSED)) == ("blocked", ["new_failure"])


def test_called_workflow_may_tolerate_its_own_job():
    failed = replace(job("all / nightly", FAILED, "a"), tolerated=True)
    outcome = said_with("all: {uses: ./.github/workflows/all.yml}", run(1, failed, outcome=PASSED))
    assert outcome == ("ready", ["allowed_failure"])


def test_only_the_experimental_cell_is_tolerated_in_a_run_that_failed():
    cells = job("test (3.12, false)", FAILED, "a"), job("test (3.15, true)", FAILED, "b")
    outcome = said_with(f"test: {{{STEPS}, {EXPERIMENTAL}}}", run(1, *cells))
    assert outcome == ("blocked", ["allowed_failure", "new_failure"])


@pytest.mark.parametrize(
    ("condition", "code"),
    [
        ("github.event_name == 'push'", "skipped"),
        ("github.base_ref == 'main'", "skipped"),
        ("github.base_ref != 'main'", "untested"),
        ("contains(github.event.pull_request.labels.*.name, 'gpu')", "untested"),
    ],
)
def test_job_behind_an_excused_failure_is_untested_unless_it_never_runs_here(condition, code):
    jobs = f'build: {{{STEPS}}}, gpu: {{needs: build, if: "{condition}", {STEPS}}}'
    failed = run(1, job("build", FAILED, "a"), job("gpu", SKIPPED))
    _, codes = said_with(jobs, failed, baselines=broken_on_base("build", "a"))
    assert codes == ["broken_on_base", code]


def test_job_that_a_failure_held_back_is_untested_though_it_is_not_listed():
    outcome = said(run(1, job("build", FAILED, "a")), baselines=broken_on_base("build", "a"))
    assert outcome == ("blocked", ["broken_on_base", "untested"])


def test_duplicate_that_was_cancelled_in_the_queue_replaces_nothing():
    dropped = run(2, outcome=CANCELLED)
    assert said(run(1, job("lint", PASSED)), dropped) == ("ready", ["passed"])
    assert said(run(1, job("lint", PASSED), job("build", SKIPPED)), dropped)[0] == "blocked"
    assert said(run(1, job("lint", PASSED)), run(2, job("lint", CANCELLED)))[0] == "blocked"


def test_run_on_hold_says_so_while_another_job_runs():
    held = run(1, job("lint", RUNNING), outcome=Outcome.NEEDS_APPROVAL)
    assert said(held) == ("waiting", ["needs_approval", "running"])


def test_pass_on_a_rerun_is_not_green_while_main_cannot_be_read():
    retried = run(1, job("lint", FAILED, "a"), job("lint", PASSED, attempt=2))
    on_main = {JobKey(ACTIONS, PATH, "lint"): MainHistory(problem="It is down.")}
    assert said(retried, on_main=on_main) == ("blocked", ["unreadable"])


def test_run_that_passed_does_not_hide_a_called_job_that_nothing_tolerates():
    failed = replace(job("all / test", FAILED, "a"), tolerated=True)
    outcome = said_with(CALLER, run(1, failed, outcome=PASSED), called=f"test: {{{STEPS}}}")
    assert outcome == ("blocked", ["new_failure"])


def test_called_job_is_tolerated_in_a_run_that_an_excused_job_failed():
    called = f"test: {{{STEPS}}}, nightly: {{continue-on-error: true, {STEPS}}}"
    failed = run(1, job("all / test", FAILED, "a"), job("all / nightly", FAILED, "b"))
    outcome = said_with(CALLER, failed, called=called, baselines=broken_on_base("all / test", "a"))
    assert outcome == ("ready", ["allowed_failure", "broken_on_base"])


@pytest.mark.parametrize(
    ("other", "outcome", "code"),
    [
        (f"needs: test, {STEPS}", SKIPPED, "untested"),
        (f"if: inputs.gpu, {STEPS}", SKIPPED, "skipped"),
        (f"needs: test, if: \"github.event_name == 'push'\", {STEPS}", SKIPPED, "skipped"),
        ("needs: test, steps: [run: 'test ${{ needs.test.result }} = ok']", FAILED, "consequence"),
    ],
)
def test_called_jobs_need_of_each_other_what_their_own_file_says(other, outcome, code):
    failed = run(1, job("all / test", FAILED, "a"), job("all / other", outcome))
    called = f"test: {{{STEPS}}}, other: {{{other}}}"
    _, codes = said_with(CALLER, failed, called=called, baselines=broken_on_base("all / test", "a"))
    assert codes == ["broken_on_base", code]


def test_workflow_that_calls_itself_is_followed_only_as_far_as_the_name_goes():
    failed = run(1, job("all / all / all", FAILED, "a"))
    assert said_with(CALLER, failed, called=CALLER) == ("blocked", ["new_failure"])


def test_gate_that_waits_for_this_one_does_not_put_off_the_deadline_for_starting():
    tide = replace(run(1, job("tide", RUNNING)), provider=REPORTED, pipeline="tide", title="tide")
    assert said(tide, now=NOW + timedelta(hours=1)) == ("blocked", ["not_started"])


@pytest.mark.parametrize(
    ("provider", "name", "step", "state"),
    [
        (ACTIONS, "linux", "Run ./run_tests.sh", "blocked"),
        (ACTIONS, "test", "Run ruff check .", "ready"),
        (ACTIONS, "sanity", "Run ./ci.sh", "ready"),
        ("jenkins", "build", "Lint", "blocked"),
        ("buildkite", "pylint", "Run", "ready"),
    ],
)
def test_excused_lint_error_does_not_cover_a_job_that_is_for_tests(provider, name, step, state):
    found = findings("a", kind=Kind.LINT)
    failed = Job("1", name, FAILED, steps=(Step(step, FAILED),), evidence=Evidence(Reading(found)))
    baselines = {JobKey(provider, "ci", name): Baseline("rel-1.0", "", True, findings=found)}
    only_run = replace(run(1, failed, pipeline="ci"), provider=provider)
    assert said(only_run, baselines=baselines)[0] == state


ELSEWHERE = "{name}: {{uses: acme/ci/.github/workflows/{name}.yml@v1}}"


@pytest.mark.parametrize("name", ["all", "publish"])
def test_excuse_does_not_cover_the_tests_of_another_repositorys_workflow(name):
    called = job(f"{name} / build", FAILED, "a"), job(f"{name} / test", SKIPPED)
    jobs = f"lint: {{{STEPS}}}, {ELSEWHERE.format(name=name)}"
    baselines = broken_on_base(f"{name} / build", "a")
    outcome = said_with(jobs, run(1, job("lint", PASSED), *called), baselines=baselines)
    assert outcome == ("blocked", ["broken_on_base", "passed", "untested"])


@pytest.mark.parametrize(("for_draft", "code"), [(True, "untested"), (False, "skipped")])
def test_another_repositorys_workflow_may_have_skipped_a_job_for_a_draft(for_draft, code):
    passed = run(1, job("all / lint", PASSED), job("all / test", SKIPPED))
    _, codes = said_with(ELSEWHERE.format(name="all"), replace(passed, for_draft=for_draft))
    assert set(codes) == {"passed", code}


def test_chore_that_another_repositorys_workflow_skipped_for_a_draft_is_not_missed():
    passed = run(1, job("all / test", PASSED), job("all / publish", SKIPPED))
    assert said_with(ELSEWHERE.format(name="all"), replace(passed, for_draft=True))[0] == "ready"


@pytest.mark.parametrize("jobs", [CALLER, ELSEWHERE.format(name="all")])
def test_rerun_of_one_called_job_does_not_stand_for_another_that_never_ran(jobs):
    first = job("all / build", FAILED, "a"), job("all / test", SKIPPED), job("all / doc", CANCELLED)
    failed = run(1, *first, job("all / doc", PASSED, attempt=2), outcome=FAILED)
    called = f"build: {{{STEPS}}}, test: {{needs: build, {STEPS}}}, doc: {{{STEPS}}}"
    _, codes = said_with(jobs, failed, called=called, baselines=broken_on_base("all / build", "a"))
    assert codes == ["broken_on_base", "passed", "untested"]


@pytest.mark.parametrize("jobs", [CALLER, ELSEWHERE.format(name="all")])
def test_called_matrix_that_runs_after_all_replaces_its_placeholder(jobs):
    first = job("all / build", FAILED, "a"), job("all / py${{ matrix.py }}", SKIPPED)
    second = job("all / build", PASSED, attempt=2), job("all / py3.12", PASSED, attempt=2)
    called = f"build: {{{STEPS}}}, test: {{name: 'py${{{{ matrix.py }}}}', needs: build, {STEPS}}}"
    outcome = said_with(jobs, run(1, *first, *second, outcome=PASSED), called=called)
    assert outcome == ("ready", ["flaky", "passed"])
