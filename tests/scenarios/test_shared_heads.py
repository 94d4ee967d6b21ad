"""A commit that is the head of several PRs has the runs of all of them."""

import pytest

from gatekeeper.sandbox.providers import Azure, Jenkins
from tests.scenarios.test_excuses import NEW, fails
from tests.scenarios.test_providers import FAILED_TEST
from tests.support.world import RELEASE


def into_main(world, pr, **options):
    options = {"branch": pr.branch, "fork": pr.fork} | options
    return world.repo.open_pr("main", "The same, into main", head=pr.head, **options)


@pytest.mark.parametrize("fork", [False, True])
@pytest.mark.parametrize("is_closed", [False, True])
def test_pass_for_a_pr_into_main_is_no_rerun_of_the_releases_failure(world, is_closed, fork):
    pr = world.open_pick(fork=fork)
    twin = into_main(world, pr)
    pr.start_run("CI").finish(failing=fails(NEW))
    twin.start_run("CI").finish()
    if is_closed:
        twin.close()

    assert "new_failure" in world.codes(pr)


@pytest.mark.parametrize("fork", [False, True])
def test_one_run_does_not_do_for_two_prs(world, fork):
    pr = world.open_pick(fork=fork)
    into_main(world, pr).start_run("CI").finish()
    assert "another PR" in world.item(pr, "not_started").summary

    pr.start_run("CI").finish()
    assert world.gate(pr).state == "ready"


def test_run_for_the_old_base_does_not_make_up_the_number(world):
    pr = world.repo.open_pr("main", head=RELEASE, picks=[world.land_fix()])
    pr.start_run("CI").finish()
    pr.retarget(RELEASE)
    into_main(world, pr).start_run("CI").finish()

    assert "another PR" in world.item(pr, "not_started").summary


def test_one_run_will_do_if_the_other_pr_had_its_own_before(world):
    twin = world.repo.open_pr("main", head=RELEASE, picks=[world.land_fix()], fork=True)
    twin.start_run("CI").finish()
    pr = world.repo.open_pr(RELEASE, head=twin.head, branch=twin.branch, fork=True)
    pr.start_run("CI").finish()

    assert "not_started" not in world.codes(pr)


def only_for_releases(world):
    for branch in ("main", RELEASE):
        text = (
            "{name: CI, on: {pull_request: {branches: [rel-*]}}, jobs: {t: {steps: [run: make]}}}"
        )
        world.repo.commit(branch, {".github/workflows/ci.yml": text}, "Test only releases")


def test_one_run_will_do_if_its_workflow_is_only_for_releases(world):
    only_for_releases(world)
    pr = world.open_pick(fork=True)
    into_main(world, pr)
    pr.start_run("CI").finish()

    assert world.gate(pr).state == "ready"


@pytest.mark.parametrize("elsewhere", [{"fork": True}, {"branch": "copy"}])
def test_run_for_the_same_commit_on_another_branch_is_another_prs(world, elsewhere):
    pr = world.open_pick()
    into_main(world, pr, **elsewhere).start_run("CI").finish()

    assert world.codes(pr) == {"faithful", "not_started"}


def test_run_from_before_a_pr_was_opened_is_another_prs(world):
    world.repo.branch("rel-0.9", RELEASE)
    earlier = world.open_pick("rel-0.9")
    earlier.start_run("CI").finish()
    earlier.close()
    pr = world.repo.open_pr(RELEASE, "The same, into rel-1.0", branch=earlier.branch)

    assert world.codes(pr) == {"faithful", "not_started"}


@pytest.mark.parametrize("provider", [Azure, Jenkins])
@pytest.mark.parametrize("is_ours", [False, True])
def test_outside_build_of_another_prs_merge_neither_clears_nor_blocks(world, provider, is_ours):
    with provider(world.repo) as ci:
        world.configure(ci.environ)
        pr = world.open_pick()
        pr.start_run("CI").finish()
        twin = into_main(world, pr, branch="copy")
        failing, passing = (pr, twin) if is_ours else (twin, pr)
        ci.start("gpu", ["train"], pull=failing).fail("train", FAILED_TEST)
        ci.start("gpu", ["train"], pull=passing).finish()

        assert world.codes(pr) - {"faithful", "passed"} == ({"new_failure"} if is_ours else set())


def test_run_replaces_another_if_its_workflow_is_only_for_releases(world):
    only_for_releases(world)
    pr = world.open_pick()
    into_main(world, pr)
    pr.start_run("CI").cancel(superseded=True)
    pr.start_run("CI").finish()

    assert world.gate(pr).state == "ready"


@pytest.mark.parametrize("fork", [False, True])
@pytest.mark.parametrize("closes_first", [False, True])
def test_pr_that_is_opened_again_into_the_right_base_is_ready(world, fork, closes_first):
    wrong = world.repo.open_pr("main", head=RELEASE, picks=[world.land_fix()], fork=fork)
    wrong.start_run("CI").finish(failing=fails(NEW))
    if closes_first:
        wrong.close()
    pr = world.repo.open_pr(RELEASE, head=wrong.head, branch=wrong.branch, fork=fork)
    pr.start_run("CI").finish()
    if not closes_first:
        wrong.close()

    assert world.gate(pr).state == "ready"


@pytest.mark.parametrize("fork", [False, True])
def test_earlier_use_of_the_branchs_name_casts_no_doubt(world, fork):
    world.repo.open_pr("main", files={"a.py": "1\n"}, branch="fix", fork=fork).merge()
    pr = world.open_pick(branch="fix", head=RELEASE, fork=fork)
    pr.start_run("CI").finish(failing=fails(NEW))
    pr.start_run("CI").finish()

    assert world.gate(pr).state == "ready"


def test_a_merged_prs_failure_against_main_excuses_nothing_on_the_branch(world):
    merged = world.open_pick()
    twin = into_main(world, merged)
    merged.start_run("CI").finish()
    twin.start_run("CI").finish(failing=fails(NEW))
    merged.merge(bypass=True)
    twin.close()
    pr = world.open_pick()
    pr.start_run("CI").finish(failing=fails(NEW))

    assert "new_failure" in world.codes(pr)


@pytest.mark.parametrize("fork", [False, True])
def test_closing_the_other_pr_does_not_make_its_run_this_ones(world, fork):
    pr = world.open_pick(fork=fork)
    twin = into_main(world, pr)
    twin.start_run("CI").finish()
    twin.close()
    assert "another PR" in world.item(pr, "not_started").summary

    pr.start_run("CI").finish()
    assert world.gate(pr).state == "ready"


def test_reopening_the_other_pr_does_not_make_up_the_number(world):
    pr = world.open_pick()
    twin = into_main(world, pr)
    twin.start_run("CI").finish()
    twin.close()
    twin.reopen()
    twin.start_run("CI").finish()

    assert "another PR" in world.item(pr, "not_started").summary


def skipped_draft(world):
    on = "{pull_request: {types: [opened, synchronize, reopened, ready_for_review]}}"
    job = '{if: "!github.event.pull_request.draft", steps: [run: make]}'
    for branch in ("main", RELEASE):
        text = f"{{name: CI, on: {on}, jobs: {{test: {job}}}}}"
        world.repo.commit(branch, {".github/workflows/ci.yml": text}, "Spare drafts")
    pr = world.open_pick(draft=True)
    twin = into_main(world, pr)
    pr.start_run("CI").job("test").skip()
    return pr, twin


def test_a_drafts_skip_gives_way_to_the_run_that_follows_its_readiness(world):
    pr, twin = skipped_draft(world)
    twin.start_run("CI").finish()
    pr.mark_ready()
    assert "untested" in world.codes(pr)

    pr.start_run("CI").finish()
    assert world.gate(pr).state == "ready"


@pytest.mark.parametrize("is_reopened", [False, True])
def test_a_drafts_skip_does_not_give_way_to_the_other_prs_run(world, is_reopened):
    pr, twin = skipped_draft(world)
    if is_reopened:
        twin.start_run("CI").finish()
    pr.mark_ready()
    if is_reopened:
        twin.close()
        twin.reopen()
    twin.start_run("CI").finish()

    assert "untested" in world.codes(pr)


def report(world, pr, state, path):
    """As a CI that is not set up."""
    world.repo.tick()
    world.repo.set_status(pr.head, "gpu", state, f"https://ci.example/{path}")


def with_passing_twin(world, **options):
    pr = world.open_pick()
    twin = into_main(world, pr, **options)
    for each in (pr, twin):
        each.start_run("CI").finish()
    return pr, twin


@pytest.mark.parametrize("elsewhere", [{}, {"branch": "copy"}])
def test_a_status_that_names_no_pr_clears_no_failure_of_a_shared_head(world, elsewhere):
    pr, twin = with_passing_twin(world, **elsewhere)
    report(world, pr, "failure", "builds/71")
    report(world, pr, "success", "builds/72")
    assert world.gate(pr).state == "blocked"

    twin.close()
    report(world, pr, "success", "builds/73")
    assert world.gate(pr).state == "ready"


def test_one_status_does_not_do_for_two_prs(world):
    pr, _ = with_passing_twin(world)
    world.repo.set_status(pr.head, "license/cla", "success")
    report(world, pr, "success", "builds/71")
    assert [item.subject for item in world.verdict(pr).open_items] == ["gpu"]

    report(world, pr, "success", "builds/72")
    world.settle()
    assert pr.gate.state == "ready"


@pytest.mark.parametrize("link", ["job/gpu/job/PR-{}/9/", "pr-logs/pull/acme_runtime/{}/gpu/99"])
@pytest.mark.parametrize("is_ours", [False, True])
def test_a_status_is_of_the_pr_that_its_link_names(world, link, is_ours):
    pr, twin = with_passing_twin(world)
    failing, passing = (pr, twin) if is_ours else (twin, pr)
    report(world, pr, "failure", link.format(failing.number))
    report(world, pr, "success", link.format(passing.number))

    assert world.codes(pr) - {"faithful", "passed"} == ({"unreadable"} if is_ours else set())
