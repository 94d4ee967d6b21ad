"""What waits when GitHub's limits run short, and what never does."""

from datetime import timedelta

from gatekeeper.sandbox import logs
from gatekeeper.service import due
from gatekeeper.store import releases
from gatekeeper.store.queue import mark_due
from tests.support.world import RELEASE


def green(world):
    pr = world.open_pick()
    run = pr.start_run("CI").finish()
    assert world.gate(pr).state == "ready"
    return pr, run


def spend(world, share_left):
    github = world.github
    caller = github.tokens.caller(github.installation_token(world.repo))
    github.quota.allowance(caller).used = round(github.quota.limit * (1 - share_left))


def leave(world, share):
    """Have only this share of the hour's quota left, and let the service find that out."""
    spend(world, share)
    world.handle().api.urgent().get()
    world.github.journal.clear()


def test_the_routine_look_that_finds_the_quota_spent_keeps_its_green(world):
    pr, _ = green(world)
    world.sweep()
    spend(world, 0.05)
    with world.database.transaction() as conn:
        mark_due(conn, due.pull(world.repo.id, pr.number), routine=True)
    world.drain(keep_going=True)
    assert pr.gate.state == "ready"


def test_sweeps_give_way_and_leave_a_green_alone(world):
    pr, _ = green(world)
    world.sweep()
    with world.database.reading() as conn:
        release = releases.get(conn, world.repo.id, RELEASE)
    leave(world, 0.05)
    world.sweep(keep_going=True)
    assert pr.gate.state == "ready"
    assert not world.github.journal.matching("*", "/repos/*")
    with world.database.reading() as conn:
        assert releases.get(conn, world.repo.id, RELEASE) == release


def test_a_green_is_taken_back_with_the_quota_spent_and_returns_with_it(clock, world):
    pr, run = green(world)
    leave(world, 0.05)
    run.rerun(failed_only=False)
    world.drain(keep_going=True)
    assert not pr.can_merge
    run.finish()
    clock.shift(timedelta(minutes=70))
    assert world.gate(pr).state == "ready"


def test_prs_that_are_not_green_leave_the_reserve_alone(clock, world):
    pr = world.open_pick()
    run = pr.start_run("CI")
    world.drain()
    leave(world, 0.05)
    run.finish()
    assert world.gate(pr).state == "waiting"
    assert not world.github.journal
    clock.shift(timedelta(minutes=62))
    assert world.gate(pr).state == "ready"


def test_events_go_on_when_routine_work_has_stopped(world):
    pr = world.open_pick()
    world.drain()
    leave(world, 0.15)
    pr.start_run("CI").finish()
    assert world.gate(pr).state == "ready"


def test_routine_work_is_spread_over_the_hour(clock, world):
    pr = world.open_pick()
    run = pr.start_run("CI")
    world.sweep()
    leave(world, 0.6)
    world.github.webhooks.drop()
    run.finish()
    world.sweep()
    assert pr.gate.state == "waiting"
    clock.shift(timedelta(minutes=25))
    assert world.gate(pr).state == "ready"


def test_a_release_follows_its_prs_when_routine_work_has_stopped(world):
    pr = world.open_pick()
    world.sweep()
    leave(world, 0.15)
    pr.start_run("CI").finish()
    world.drain()
    with world.database.reading() as conn:
        assert [p.state for p in releases.get(conn, world.repo.id, RELEASE).pulls] == ["ready"]


def test_greens_are_watched_for_lost_events_when_other_routine_work_has_stopped(world):
    pr, run = green(world)
    leave(world, 0.28)
    world.github.webhooks.drop()
    run.rerun(failed_only=False)
    world.sweep()
    assert not pr.can_merge


def test_a_waiver_expires_on_time_with_the_quota_spent(clock, world):
    pr = world.open_pick()
    pr.start_run("CI").finish(failing={"test": logs.pytest_failure()})
    world.clear(pr, "new_failure", days=1)
    clock.shift(timedelta(hours=23, minutes=30))
    assert world.gate(pr).state == "ready"
    leave(world, 0.25)
    world.sweep()
    leave(world, 0.05)
    world.sweep(keep_going=True)
    assert pr.can_merge
    clock.shift(timedelta(minutes=31))
    world.drain(keep_going=True)
    assert not pr.can_merge


def test_a_new_pr_on_a_green_commit_takes_the_green_back_with_the_quota_spent(world):
    world.repo.branch("rel-2.0", RELEASE)
    pr, _ = green(world)
    leave(world, 0.05)
    twin = world.repo.open_pr("rel-2.0", head=pr.head)
    world.drain(keep_going=True)
    assert not twin.can_merge
