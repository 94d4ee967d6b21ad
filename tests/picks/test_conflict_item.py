"""What the checklist says about a PR that no longer merges."""

from tests.support.world import RELEASE


def test_conflict_without_prerequisites_names_what_the_pick_builds_on(world):
    earlier = world.repo.land({"limits.py": "most = 1\n"}, "Add a limit")
    world.repo.land({"limits.py": "most = 1\n"}, "Add it here too", base=RELEASE)
    raised = world.repo.land({"limits.py": "most = 2\n"}, "Raise the limit")
    pr = world.repo.open_pr(RELEASE, picks=[raised])
    world.repo.land({"limits.py": "most = 0\n"}, "Drop the limit", base=RELEASE)

    step = world.item(pr, "conflict").next_step
    assert step.endswith(f"it builds on {earlier.merge_commit[:10]} “Add a limit (#1)”.")
