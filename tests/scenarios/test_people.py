"""Waivers, sign-offs, overrides and freezes: what each covers, and what it never does."""

import pytest

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.rows import rows
from gatekeeper.sandbox import logs
from gatekeeper.service import waive
from gatekeeper.service.managers import NotAllowed
from gatekeeper.store import waivers
from tests.support.world import RELEASE

ONE, OTHER = "tests/test_io.py::test_save", "tests/test_ops.py::test_neg"


def fail(pr, *tests, **options):
    return pr.start_run("CI").finish(failing={"test": logs.pytest_failure(*tests, **options)})


def passing_fix_up(world, **options):
    pr = world.repo.open_pr(RELEASE, "Bump", files={"VERSION": "1.0.1\n"}, **options)
    pr.start_run("CI").finish()
    return pr


def stored(world, pr):
    with world.database.reading() as conn:
        return waivers.bearing_on(conn, world.repo.id, RELEASE, pr.number)


def test_waiver_turns_the_check_green_and_revoking_takes_that_back(world):
    fail(pr := world.open_pick(), ONE)
    world.clear(pr, "new_failure", reason="The disk of that runner is bad")
    assert world.gate(pr).title == "Ready: 1 waived"
    assert "Cleared by manager: The disk of that runner is bad" in pr.gate.summary

    waive.revoke(world.handle(), [stored(world, pr)[0].id], "admin", "It is not the disk")
    assert world.gate(pr).state == "blocked"


def test_waiver_follows_its_failure_to_a_new_head_but_covers_no_other(world):
    fail(pr := world.open_pick(), ONE)
    world.clear(pr, "new_failure")
    pr.pick(world.land_fix())
    fail(pr, ONE)
    assert world.gate(pr).state == "ready"

    pr.pick(world.land_fix())
    fail(pr, ONE, OTHER)
    assert world.gate(pr).state == "blocked"


def test_waiver_does_not_cover_the_same_failure_once_it_stops_the_tests(world):
    fail(pr := world.open_pick(), ONE)
    world.clear(pr, "new_failure")
    pr.pick(world.land_fix())
    fail(pr, ONE, stop_early=True)

    assert world.gate(pr).state == "blocked"


@pytest.mark.parametrize(("whole_release", "state"), [(False, "blocked"), (True, "ready")])
def test_waiver_reaches_another_pr_only_if_it_is_for_the_release(world, whole_release, state):
    fail(first := world.open_pick(), ONE)
    fail(second := world.open_pick(), ONE)
    world.clear(first, "new_failure", whole_release=whole_release)

    assert world.gate(second).state == state


def test_failure_with_no_findings_is_waived_for_one_commit(world):
    pr = world.open_pick()
    fail(pr).job("test").expire_log()
    world.clear(pr, "unreadable", whole_release=True)
    assert world.gate(pr).state == "ready"

    pr.pick(world.land_fix())
    fail(pr).job("test").expire_log()
    assert world.gate(pr).state == "blocked"


def test_only_a_manager_waives_and_only_with_a_reason(world):
    fail(pr := world.open_pick())
    with pytest.raises(NotAllowed, match="developer is not one"):
        world.clear(pr, "new_failure", login="developer")
    with pytest.raises(GatekeeperError, match="Give a reason"):
        world.clear(pr, "new_failure", reason=" .. ")

    world.repo.set_policy('managers = ["Developer"]\n')
    world.settle()
    world.clear(pr, "new_failure", login="developer")
    assert world.gate(pr).state == "ready"


def test_second_person_rule_keeps_an_author_from_waiving(world):
    world.repo.set_policy("second_person = true\n")
    fail(pr := world.open_pick(by="manager"))

    with pytest.raises(NotAllowed, match="second person"):
        world.clear(pr, "new_failure")


def test_click_on_a_failure_that_has_changed_is_refused(world):
    run = fail(pr := world.open_pick(), ONE)
    verdict = world.verdict(pr)
    row = rows(verdict.open_items)[0]
    run.rerun().finish(failing={"test": logs.pytest_failure(ONE, OTHER)})

    with pytest.raises(waive.Outdated):
        waive.shown_row(world.verdict(pr), row.id, row.digest(verdict.head))


def test_double_click_makes_one_waiver(world):
    fail(pr := world.open_pick())
    world.drain()
    record, verdict = waive.open_pull(world.handle(), pr.number)
    for _ in range(2):
        waive.clear_on_pull(world.handle(), record, verdict.items, waive.Decision("manager", "Ok"))

    assert len(stored(world, pr)) == 1


def test_sign_off_keeps_its_code_and_does_not_cover_an_edit(world):
    pr = passing_fix_up(world)
    world.clear(pr, "release_only")
    assert world.item(pr, "release_only").state == "ready"

    edited = world.repo.open_pr(RELEASE, "Bump", files={"VERSION": "6.6.6\n"})
    edited.close()
    pr.force_push(edited.head)
    pr.start_run("CI").finish()
    assert world.gate(pr).state == "blocked"


def test_only_a_managers_standing_review_of_the_present_head_signs_off(world):
    pr = passing_fix_up(world)
    pr.approve(by="reader")
    assert world.gate(pr).state == "blocked"

    pr.approve()
    assert world.gate(pr).title == "Ready: 1 job passed, 1 signed off"

    pr.review("CHANGES_REQUESTED")
    assert world.gate(pr).state == "blocked"

    pr.approve()
    pr.push({"VERSION": "1.0.2\n"})
    pr.start_run("CI").finish()
    assert world.gate(pr).state == "blocked"


def test_managers_own_push_is_ticked_and_a_developers_next_to_it_is_not(world):
    pr = passing_fix_up(world)
    own = pr.push({"NEWS": "1.0.1\n"}, by="manager")
    pr.start_run("CI").finish()

    items = [item for item in world.verdict(pr).items if item.code == "release_only"]
    assert {item.pick.commit.sha == own: item.state for item in items} == {
        True: "ready",
        False: "blocked",
    }


def test_override_passes_one_head_whatever_blocks_it(world):
    fail(pr := world.open_pick())
    world.repo.set_policy("branches = 3\n")
    world.settle()
    record, _ = waive.open_pull(world.handle(), pr.number)
    waive.override(world.handle(), record, pr.head, waive.Decision("manager", "Outage at a user"))
    assert world.gate(pr).title == "Overridden by manager"

    pr.pick(world.land_fix())
    assert world.gate(pr).state == "blocked"


def test_freeze_blocks_until_the_thaw(world):
    pr = world.open_pick()
    pr.start_run("CI").finish()
    world.drain()
    waive.set_frozen(world.handle(), RELEASE, True, "manager", "Tagging rc1")
    assert world.gate(pr).title == "Branch frozen: rel-1.0"

    waive.set_frozen(world.handle(), RELEASE, False, "manager", "Tagged")
    assert world.gate(pr).state == "ready"


def test_policy_can_require_prs_to_be_up_to_date(world):
    world.repo.set_policy("require_up_to_date = true\n")
    pr = world.open_pick()
    pr.start_run("CI").finish()
    assert world.gate(pr).state == "ready"

    world.repo.commit(RELEASE, {"NEWS": "news\n"}, "Add news")
    assert world.gate(pr).title == "Out of date: rel-1.0"


@pytest.mark.parametrize(
    ("older", "code"), [("rel-1.1", "faithful"), ("release-1.1", "not_on_main")]
)
def test_only_a_protected_branch_is_a_source_for_a_protected_one(world, older, code):
    world.repo.branch(older)
    world.repo.commit(older, {"VERSION": "1.1.0\n"}, "Set the version")
    world.repo.branch("rel-1.1.1", older)
    fix = world.repo.commit(older, {"src/fix.py": "fixed = True\n"}, "Fix it")

    assert code in world.codes(world.repo.open_pr("rel-1.1.1", picks=[fix]))
