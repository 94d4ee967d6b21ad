"""Runs that look like a test of the change, and are not."""

import pytest

from tests.scenarios.test_excuses import NEW, fails
from tests.support.world import RELEASE


def write_workflow(world, jobs):
    text = f"name: CI\non: [push, pull_request]\njobs: {jobs}\n"
    for branch in ("main", RELEASE):
        world.repo.commit(branch, {".github/workflows/ci.yml": text}, "Change the CI")


def test_job_that_was_skipped_for_a_draft_is_untested_once_the_pr_is_ready(world):
    guard = 'if: "!github.event.pull_request.draft", steps: [{run: make}]'
    write_workflow(
        world, f"{{build: {{{guard}}}, test: {{needs: build, steps: [{{run: pytest}}]}}}}"
    )
    pr = world.open_pick(draft=True)
    as_draft = pr.start_run("CI")
    as_draft.job("build").skip()
    assert world.codes(pr) == {"faithful", "skipped"}

    pr.mark_ready()
    assert world.gate(pr).title == "Untested: CI / build and 1 more"
    assert as_draft.rerun_requests == 0

    pr.start_run("CI").finish()
    assert world.gate(pr).state == "ready"


@pytest.mark.parametrize(("check", "state"), [("license/cla", "waiting"), ("jenkins", "ready")])
def test_paperwork_is_no_ci(world, check, state):
    for branch in ("main", RELEASE):
        world.repo.commit(branch, {".github/workflows/ci.yml": None}, "Leave Actions")
    pr = world.open_pick()
    world.repo.set_status(pr.head, check, "success")

    assert world.gate(pr).state == state


def test_run_name_does_not_rename_its_workflow(world):
    policy = 'required = ["CI"]\nignore = ["Docs*"]\n'
    world.repo.commit("main", {".github/gatekeeper.toml": policy}, "Add a policy")
    pr = world.open_pick()
    run = pr.start_run("CI")
    run.workflow.name = "Docs: a title that the PR's author chose"
    run.finish(failing=fails(NEW))

    assert world.codes(pr) == {"faithful", "new_failure"}
    assert pr.gate.title == "New failure: CI / test"
