"""A release branch can be main to a later one."""

from gatekeeper.store import releases
from tests.support.world import RELEASE

NEXT = "rel-1.1"


def test_a_revert_on_the_branch_that_a_release_was_cut_from_takes_the_green_at_once(world):
    world.repo.commit(RELEASE, {"VERSION": "1.0\n"}, "Set the version")
    world.repo.branch(NEXT, RELEASE)
    fix = world.repo.commit(RELEASE, {"src/old.py": "fixed = 1\n"}, "Fix the old line")
    pr = world.repo.open_pr(NEXT, picks=[fix])
    pr.start_run("CI").finish()
    world.settle()
    assert pr.gate.state == "ready"

    message = f'Revert "Fix the old line"\n\nThis reverts commit {fix}.'
    world.repo.commit(RELEASE, {"src/old.py": None}, message)

    assert "reverted" in world.codes(pr)


def test_a_release_that_the_policy_names_as_a_source_still_follows_its_pushes(world):
    world.repo.set_policy(f'sources = ["main", "{RELEASE}"]')
    world.settle()
    world.repo.pick(RELEASE, world.land_fix())
    world.drain()

    with world.database.reading() as conn:
        assert releases.get(conn, world.repo.id, RELEASE).verdict.head == world.repo.tip(RELEASE)
