import pytest

from gatekeeper.sandbox import logs
from tests.support.visitors import Visitor, forms, words
from tests.support.world import RELEASE
from tests.web.conftest import RELEASE_PAGE, REPO, page_of


def settled(world, visitor):
    world.settle()
    return words(visitor.get(RELEASE_PAGE))


def test_page_says_what_stops_the_release_and_who_must_act(world, blocked, anyone):
    text = settled(world, anyone)

    assert "Not ready to tag" in text
    assert "Up to developer" in text
    assert "It is blocked. New failure: CI / test" in text
    assert "rel-1.0 is not ready" in text
    assert f'href="{page_of(blocked)}"' in anyone.get(RELEASE_PAGE).text
    assert "Cherry-pick a fix developer" in words(anyone.get("/"))


def test_manager_ships_without_a_pr_and_takes_that_back(world, blocked, manager):
    world.settle()
    manager.send(manager.form(RELEASE_PAGE, "clear"), reason="It can wait for 1.0.1")
    text = settled(world, manager)
    assert "Ready to tag" in text
    assert "manager It can wait for 1.0.1" in text

    manager.send(manager.form(RELEASE_PAGE, "revoke"), reason="It can't")
    text = settled(world, manager)
    assert "Not ready to tag" in text
    assert "Revoked by manager" in text


def test_freeze_blocks_a_ready_pr_until_the_thaw(world, manager):
    pr = world.open_pick()
    pr.start_run("CI").finish()
    world.settle()

    manager.send(manager.form(RELEASE_PAGE, "freeze"), reason="Cutting rc1")
    assert "rel-1.0 Frozen" in settled(world, manager)
    assert world.gate(pr).state == "blocked"

    manager.send(manager.form(RELEASE_PAGE, "thaw"), reason="rc1 is out")
    assert world.gate(pr).state == "ready"


def test_request_is_declined_restored_and_opened_as_a_round(world, manager):
    fix = world.land_fix(labels=["backport rel-1.0"])
    assert "1 commit applies cleanly" in settled(world, manager)

    manager.send(manager.form(RELEASE_PAGE, "decline"), reason="Too risky")
    assert f"Declined #{fix.number} Fix bug 1" in settled(world, manager)
    assert not forms(manager.get(RELEASE_PAGE), "round")

    manager.send(manager.form(RELEASE_PAGE, "restore"), reason="Users need it")
    world.settle()
    form = manager.form(RELEASE_PAGE, "round")
    assert [manager.send(form).status_code for _ in range(2)] == [200, 200]
    text = settled(world, manager)
    [opened] = [pr for pr in world.repo.pulls.values() if pr.base == "rel-1.0"]
    assert f"The last round is #{opened.number}" in text


def test_round_that_has_changed_is_not_opened(world, manager):
    world.land_fix(labels=["backport rel-1.0"])
    world.settle()
    form = manager.form(RELEASE_PAGE, "round")
    world.land_fix(labels=["backport rel-1.0"])
    world.settle()

    assert manager.send(form).status_code == 409


def test_report_is_posted_on_demand(world, manager):
    world.repo.set_policy('[slack]\nchannel = "releases"')
    world.settle()
    manager.send(manager.form(RELEASE_PAGE, "report"))

    assert "The last was posted just now" in settled(world, manager)


def test_branch_with_slashes_has_a_page_and_an_unknown_one_has_none(world, anyone):
    world.repo.branch("release/2.8")
    world.settle()

    assert f'href="{REPO}/releases/release/2.8"' in anyone.get("/").text
    assert "to tag" in words(anyone.get(f"{REPO}/releases/release/2.8"))
    for branch in ("main", "rel-9.9", "a%00b", "x" * 5000):
        assert anyone.get(f"{REPO}/releases/{branch}").status_code == 404


def failed_run(world, in_pull=False):
    if not in_pull:
        return world.repo.start_run("CI", RELEASE).finish(failing={"test": logs.pytest_failure()})
    world.repo.add_workflow("ci.yml", "CI", ["test"], on=["pull_request"], branch=RELEASE)
    world.repo.tag("v1.0.0", RELEASE)
    pr = world.open_pick()
    run = pr.start_run("CI").finish(failing={"test": logs.pytest_failure()})
    pr.merge(bypass=True)
    return run


@pytest.mark.parametrize("in_pull", [False, True], ids=["on the tip", "in the last PR"])
def test_writer_reruns_a_failed_job_once(world, in_pull):
    run, developer = failed_run(world, in_pull), Visitor(world.app, "developer")
    world.settle()
    form = developer.form(RELEASE_PAGE, "rerun")
    developer.send(form)
    developer.send(form)
    assert (run.rerun_requests, run.attempt) == (1, 2)

    run.finish()
    assert "Ready to tag" in settled(world, developer)
    assert "developer" in developer.get(f"{REPO}/audit.csv?action=rerun&branch={RELEASE}").text


def test_nothing_is_rerun_on_a_tip_that_has_been_replaced(world, manager):
    run = failed_run(world)
    world.settle()
    form = manager.form(RELEASE_PAGE, "rerun")
    world.repo.pick(RELEASE, world.land_fix())

    assert "has a newer commit" in words(manager.send(form))
    assert run.rerun_requests == 0
