"""Commands whose webhooks never came."""

from contextlib import contextmanager
from datetime import timedelta

import pytest

from gatekeeper.service import waive
from gatekeeper.service.jobs.lost_commands import LONG_LIST
from gatekeeper.service.restoring import restore
from gatekeeper.store import backup, waivers
from gatekeeper.store.columns import utc_now
from gatekeeper.store.comment_marks import comment_marks
from tests.commands.support import (
    audited,
    failing_pr,
    failure,
    read_for_a_while,
    replies,
    row_ids,
    say,
)
from tests.support.world import RELEASE

OVERRIDE = "/gatekeeper override It is urgent"
LIST = "*/issues/comments"


@pytest.fixture
def pr(world):
    """It has failed, and the App was installed an hour ago."""
    made = failing_pr(world)
    read_for_a_while(world, made)
    set_mark(world, hours=1)
    return made


def set_mark(world, **ago):
    with world.database.transaction() as conn:
        conn.execute(comment_marks.update().values(since=utc_now() - timedelta(**ago)))


@contextmanager
def unheard(world, **ago):
    world.github.webhooks.drop()
    # The stand-in's clock runs ahead of the real one when much happens at once.
    world.repo.last_tick = world.github.now() - timedelta(**ago or {"minutes": 5})
    world.github.shift = -timedelta(**ago or {"minutes": 5})
    yield
    world.github.shift = timedelta()
    world.github.webhooks.resume()


def test_a_sweep_carries_it_out_once_even_if_the_webhook_comes_after_all(world, pr):
    world.github.webhooks.hold()
    comment = pr.comment(f"/gatekeeper waive {row_ids(world, pr)[0]} Known", by="manager")
    assert world.gate(pr).state == "blocked"

    world.sweep()
    assert (pr.gate.state, comment.reactions) == ("ready", ["+1"])

    world.github.webhooks.release()
    world.sweep()
    assert len(replies(pr)) == len(audited(world, "waiver")) == 1


def test_several_run_in_the_order_they_were_written(world, pr):
    with unheard(world):
        pr.comment(OVERRIDE, by="manager")
        pr.comment("/gatekeeper revoke", by="manager")
    world.sweep()

    assert (len(audited(world, "revoke")), pr.gate.state) == (1, "blocked")


def test_a_quiet_repository_costs_nothing_and_a_heard_command_no_question(world, pr):
    say(world, pr, "/gatekeeper help")
    world.sweep()
    world.github.journal.clear()
    world.sweep()

    assert [each.quota for each in world.github.journal.matching("GET", LIST)] == [0]
    assert world.github.journal.writes == 0


def test_a_long_list_is_not_read_again_and_again(world, pr):
    with unheard(world, minutes=50):
        for _ in range(2 * LONG_LIST + 1):
            pr.comment("Any news?")
    with unheard(world):
        pr.comment(OVERRIDE, by="manager")
    world.sweep()
    world.github.journal.clear()
    world.sweep()

    [listing] = world.github.journal.matching("GET", LIST)
    assert pr.gate.state == "ready"
    assert b"Any news?" not in listing.body


@pytest.mark.parametrize("at_once", [False, True])
def test_an_edit_is_no_command(world, pr, at_once):
    comment = pr.comment("Looks good", by="manager")
    comment.edit(OVERRIDE, by="developer")
    if at_once:
        comment.updated_at = comment.created_at
    world.sweep()

    assert (pr.gate.state, replies(pr)) == ("blocked", [])


@pytest.mark.parametrize("status", [403, 502])
def test_nothing_is_carried_out_until_github_says_it_was_not_edited(world, pr, status):
    with unheard(world):
        pr.comment(OVERRIDE, by="manager")
    world.github.faults.add("POST */graphql", status=status)
    world.sweep(keep_going=True)
    assert pr.gate.state == "blocked"

    world.github.faults.clear()
    world.sweep()
    assert pr.gate.state == "ready"


def test_a_bot_gives_no_command(world, pr):
    with unheard(world):
        pr.comment("/gatekeeper help", by=world.github.app_named("other").bot.login)
    world.sweep()

    assert len(pr.comments) == 1


def test_one_from_days_ago_is_left(world, pr):
    set_mark(world, days=30)
    with unheard(world, days=2, minutes=1):
        pr.comment("/gatekeeper help")
    world.sweep()

    assert replies(pr) == []


def upgrade(world, write, tmp_path):
    with world.database.transaction() as conn:
        conn.execute(comment_marks.delete())
    write()


def reinstall(world, write, tmp_path):
    world.repo.uninstall()
    world.drain()
    write()
    world.repo.install()


def restore_backup(world, write, tmp_path):
    backup.back_up(world.database, tmp_path / "backup.gz")
    write()
    restore(world.database, tmp_path / "backup.gz", replace=True)


@pytest.mark.parametrize("gap", [upgrade, reinstall, restore_backup])
def test_the_search_begins_anew_after_a_gap_in_the_records(world, pr, gap, tmp_path):
    def write():
        with unheard(world):
            pr.comment("/gatekeeper help", by="manager")

    gap(world, write, tmp_path)
    world.sweep()
    world.sweep()
    assert replies(pr) == []

    world.github.webhooks.drop()
    pr.comment("/gatekeeper help", by="developer")
    world.sweep()
    assert [each.split()[0] for each in replies(pr)] == ["@developer"]


def test_it_does_not_act_on_a_commit_that_came_after_it(world, pr):
    with unheard(world):
        pr.comment(OVERRIDE, by="manager")
    pr.push({"more.py": "x = 1\n"})
    world.drain()
    world.sweep()

    assert "has a newer commit" in replies(pr)[0]


def test_it_does_not_undo_a_revoke_that_overtook_it(world, pr):
    with unheard(world):
        pr.comment(OVERRIDE, by="manager")
    assert "No such waiver" in say(world, pr, "/gatekeeper revoke")
    world.sweep()

    assert pr.gate.state == "blocked"
    assert "arrived late" in replies(pr)[-1]


def test_it_does_not_bring_back_what_was_repeated_and_then_revoked(world, pr):
    with unheard(world):
        pr.comment(OVERRIDE, by="manager")
    say(world, pr, OVERRIDE)
    with world.database.reading() as conn:
        [made] = waivers.bearing_on(conn, world.repo.id, RELEASE, pr.number)
    waive.revoke(world.handle(), [made.id], "admin", "It can wait")
    world.sweep()

    assert pr.gate.state == "blocked"
    assert "arrived late" in replies(pr)[-1]


def press_unheard(world, pr, times=1):
    """Returns the run that failed."""
    world.github.webhooks.drop()
    for _ in range(times):
        pr.gate.click("rerun", by="developer")
    world.github.webhooks.resume()
    return next(run for run in world.repo.actions.runs.values() if run.sha == pr.head)


@pytest.mark.parametrize("times", [1, 2])
def test_a_sweep_carries_out_a_lost_press_once(world, pr, times):
    run = press_unheard(world, pr, times)
    world.sweep()
    assert (run.rerun_requests, replies(pr)) == (1, [])

    run.finish(failing={"test": failure()})
    world.sweep()
    assert (run.rerun_requests, replies(pr)) == (1, [])


def test_a_lost_press_that_was_made_again_is_left(world, pr):
    run = press_unheard(world, pr)
    pr.gate.click("rerun", by="developer")
    world.drain()
    world.sweep()

    assert (run.rerun_requests, replies(pr)) == (1, [])


def test_a_press_that_was_lost_long_ago_is_left(world, pr):
    run = press_unheard(world, pr)
    world.github.webhooks.deliveries[-1].at -= timedelta(hours=2)
    world.sweep()

    assert run.rerun_requests == 0


def test_a_lost_press_reruns_nothing_that_has_failed_since(world, pr):
    run = press_unheard(world, pr)
    world.github.webhooks.deliveries[-1].at -= timedelta(minutes=1)
    run.rerun().finish(failing={"test": failure("test_other")})
    world.drain()
    world.sweep()

    assert run.rerun_requests == 0
