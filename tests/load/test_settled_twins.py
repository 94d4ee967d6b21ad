"""Other PRs from a PR's branch are looked for once, and again only for a new run or status."""

from datetime import timedelta

import pytest

from tests.scenarios.test_excuses import NEW, fails
from tests.scenarios.test_shared_heads import into_main, report


def lookups_in_a_later_sweep(clock, world, pr):
    clock.shift(timedelta(minutes=11))
    world.github.journal.clear()
    world.sweep()
    return sum(each.query.get("head", "").endswith(pr.branch) for each in world.github.journal)


def test_later_sweeps_do_not_look(clock, world):
    pr = world.open_pick()
    pr.start_run("CI").finish()
    world.drain()
    assert lookups_in_a_later_sweep(clock, world, pr) == 1
    assert lookups_in_a_later_sweep(clock, world, pr) == 0
    assert pr.can_merge


@pytest.mark.parametrize("is_status", [False, True])
def test_a_twin_that_came_and_went_unannounced_clears_nothing(clock, world, is_status):
    pr = world.open_pick()
    pr.start_run("CI").finish(failing={} if is_status else fails(NEW))
    if is_status:
        report(world, pr, "failure", "builds/71")
    lookups_in_a_later_sweep(clock, world, pr)
    world.github.webhooks.drop()
    twin = into_main(world, pr)
    if is_status:
        report(world, pr, "success", "builds/72")
    else:
        twin.start_run("CI").finish()
    twin.close()

    for _ in range(2):
        assert lookups_in_a_later_sweep(clock, world, pr)
        assert ("unreadable" if is_status else "new_failure") in world.codes(pr)
