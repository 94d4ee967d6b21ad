"""Repositories that are renamed, moved, hidden, frozen or dropped while they are being guarded."""

import os

import pytest
import sqlalchemy as sa

from gatekeeper.sandbox import logs
from gatekeeper.sandbox.github import views
from gatekeeper.service import due
from gatekeeper.service.context import host_folder, mirror_folder
from gatekeeper.store import history
from gatekeeper.store.queue import mark_due
from tests.api.support import caller
from tests.commands.support import replies
from tests.support.world import RELEASE


@pytest.fixture
def waived(world):
    """A PR that is green by a waiver."""
    pr = world.open_pick()
    pr.start_run("CI").finish(failing={"test": logs.pytest_failure()})
    world.clear(pr, "new_failure")
    assert world.gate(pr).state == "ready"
    return pr


def announce(world, action):
    world.repo.emit("repository", action, "admin", dict)
    world.github.webhooks.flush()


def suspend(world, suspended):
    installation = world.repo.installation
    installation.suspended = suspended
    payload = {"installation": views.installation(world.github, installation)}
    action = "suspend" if suspended else "unsuspend"
    world.github.webhooks.send("installation", payload | {"action": action})


def archive(world, archived):
    world.repo.archived = archived
    announce(world, "archived" if archived else "unarchived")


def uninstall(world, uninstalled):
    (world.repo.uninstall if uninstalled else world.repo.install)()


def run_now(world, task):
    with world.database.transaction() as conn:
        mark_due(conn, task)
    world.drain()


def listed(world, login=None):
    return [each["full_name"] for each in caller(world, login).read("/api/repos")]


def fail_anew(pr):
    pr.start_run("CI").finish(failing={"test": logs.pytest_failure("tests/test_b.py::test_new")})


@pytest.mark.parametrize("told", [True, False], ids=["webhook", "no webhook"])
@pytest.mark.parametrize("name", ["acme/engine", "elsewhere/runtime"], ids=["rename", "transfer"])
def test_waivers_and_links_follow_a_new_name(world, waived, name, told):
    if not told:
        world.github.webhooks.drop()
    world.repo.rename(name)
    world.github.webhooks.resume()
    world.drain() if told else world.sweep(keep_going=True)
    world.sweep()

    assert listed(world) == [name]
    assert waived.gate.state == "ready"
    assert f"/repos/{name}/pulls/{waived.number}" in waived.gate.details_url
    assert len(caller(world, None).read(f"/api/repos/{name}/pulls/{waived.number}/waivers")) == 1
    fail_anew(waived)
    assert world.gate(waived).state == "blocked"


def test_private_heir_to_a_name_is_not_taken_for_the_public_repository(world, waived):
    world.settle()
    world.github.webhooks.drop()
    world.repo.rename("acme/old")
    heir = world.github.create_repo("acme/runtime", private=True)
    heir.branch("rel-9.0")
    heir.open_pr("rel-9.0", "Project Falcon")
    world.github.webhooks.resume()
    anyone = caller(world, None)

    run_now(world, due.sweep(world.repo.id))
    assert "rel-9.0" not in anyone.get("/api/releases").text
    assert "Falcon" not in anyone.get("/api/repos/acme/runtime/pulls").text

    world.settle()
    assert listed(world) == ["acme/old"]
    assert listed(world, "reader") == ["acme/old", "acme/runtime"]
    assert waived.gate.state == "ready"


@pytest.mark.parametrize("switch", [uninstall, suspend, archive])
def test_repository_is_dropped_and_taken_up_where_it_stood(world, waived, switch):
    other = world.open_pick()
    other.start_run("CI").finish()
    assert world.gate(other).state == "ready"

    switch(world, True)
    world.drain()
    writes = world.github.journal.writes
    world.github.webhooks.drop()
    fail_anew(other)
    world.github.webhooks.resume()
    world.sweep()
    assert listed(world, "manager") == []
    assert world.github.journal.writes == writes

    switch(world, False)
    assert (world.gate(waived).state, world.gate(other).state) == ("ready", "blocked")
    entries = caller(world, None).read("/api/repos/acme/runtime/audit")
    assert "waiver" in {each["action"] for each in entries}


def test_repository_made_private_is_hidden_before_any_work_runs(world, waived):
    world.repo.private = True
    announce(world, "privatized")
    assert listed(world) == []

    fail_anew(waived)
    assert world.gate(waived).state == "blocked"
    assert (listed(world), listed(world, "reader")) == ([], ["acme/runtime"])

    world.repo.private = False
    announce(world, "publicized")
    world.drain()
    assert listed(world) == ["acme/runtime"]


def test_repository_made_private_without_a_webhook_is_hidden_by_the_next_sweep(world):
    world.drain()
    world.repo.private = True
    world.sweep()
    assert listed(world) == []


def test_list_read_just_before_does_not_show_a_hidden_repository_again(world):
    world.github.create_repo("later/other")
    world.drain()
    seen = []

    def meanwhile():
        seen.append(listed(world))
        if len(seen) == 2:
            world.repo.private = True
            announce(world, "privatized")

    world.github.faults.add(
        "GET */installation/repositories", "hang", times=4, seconds=0, meanwhile=meanwhile
    )
    run_now(world, due.INSTALLATIONS)
    assert seen[2:] == [["later/other"]] * 2


@pytest.mark.parametrize("known_before", [False, True])
def test_command_is_answered_though_its_repository_is_not_stored_yet(world, known_before):
    fix = world.land_fix()
    if known_before:
        world.drain()
        world.repo.uninstall()
        world.drain()
        world.repo.install()
    fix.comment("/gatekeeper help", by="developer")
    world.drain()
    assert ["/gatekeeper override REASON" in each for each in replies(fix)] == [True]


def test_machine_that_never_gets_the_upkeep_removes_its_old_mirrors_too(world, waived):
    other = world.github.create_repo("acme/other")
    world.drain()
    world.repo.uninstall()
    run_now(world, due.sweep(other.id))
    assert mirror_folder(world.settings, world.repo.id).exists()

    os.utime(host_folder(world.settings) / "mirrors-tidied", (0, 0))
    run_now(world, due.sweep(other.id))
    assert not mirror_folder(world.settings, world.repo.id).exists()


def test_run_on_the_commit_that_a_release_was_cut_from_stays_in_the_history_of_main(world):
    world.drain()
    world.repo.start_run("CI", "main").finish()
    run_now(world, due.release(world.repo.id, RELEASE))
    with world.database.reading() as conn:
        assert conn.scalars(sa.select(history.job_results.c.branch)).all() == ["main"]
