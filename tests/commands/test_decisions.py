from datetime import timedelta

import pytest

from tests.commands.support import (
    audited,
    fail,
    failing_pr,
    failure,
    read_for_a_while,
    replies,
    row_ids,
    say,
)

OTHER = failure("tests/test_b.py::test_y", "ValueError: the shapes differ")


def test_waive_by_the_id_that_the_check_shows_then_revoke(world):
    pr = failing_pr(world)
    (row,) = row_ids(world, pr)
    assert f"/gatekeeper waive {row} REASON" in pr.gate.summary

    comment = pr.comment(f"/gatekeeper waive {row.upper()} Bad GPU", by="manager")
    assert world.gate(pr).state == "ready"
    assert len(comment.reactions) == 1
    assert f"/gatekeeper revoke {row}" in replies(pr)[0]
    assert [(each.actor, each.detail) for each in audited(world, "waiver")] == [
        ("manager", "Bad GPU")
    ]

    assert "Revoked" in say(world, pr, f"/gatekeeper revoke {row}")
    assert pr.gate.state == "blocked"
    assert "No such waiver" in say(world, pr, "/gatekeeper revoke")


@pytest.mark.parametrize("login", ["developer", "visitor"])
def test_only_managers_decide(world, login):
    pr = failing_pr(world)
    read_for_a_while(world, pr)
    for verb in ("waive all", "approve all", "override", "revoke"):
        answer = say(world, pr, f"/gatekeeper {verb} Trust me", by=login)
        assert "Only a release manager" in answer or (login, verb) == ("visitor", "revoke")
    assert pr.gate.state == "blocked"


def test_a_bare_waive_needs_one_item_that_has_stood_a_while(world):
    pr = failing_pr(world)
    answer = say(world, pr, "/gatekeeper waive Bad GPU")
    assert "less than a minute" in answer
    assert f"/gatekeeper waive {row_ids(world, pr)[0]} REASON" in answer
    assert pr.gate.state == "blocked"

    read_for_a_while(world, pr)
    say(world, pr, "/gatekeeper waive Bad GPU")
    assert pr.gate.state == "ready"


def test_two_items_need_an_id_or_all(world):
    pr = failing_pr(world, test=failure(), other=OTHER)
    read_for_a_while(world, pr)
    assert "Say which" in say(world, pr, "/gatekeeper waive Bad GPU")
    assert "No open item has the ID `abc12`" in say(world, pr, "/gatekeeper waive abc12 Bad GPU")
    assert "Give a reason" in say(world, pr, "/gatekeeper waive all")
    assert "in place of" in say(world, pr, "/gatekeeper waive all REASON")
    assert pr.gate.state == "blocked"
    say(world, pr, "/gatekeeper waive all Bad GPU")
    assert pr.gate.state == "ready"


def test_all_does_not_take_in_a_failure_that_came_while_typing(world):
    pr = world.open_pick()
    run = pr.start_run("CI", jobs=["test", "other"])
    run.job("test").fail(failure())
    read_for_a_while(world, pr)
    run.job("other").fail(OTHER)
    world.settle()
    assert "less than a minute" in say(world, pr, "/gatekeeper waive all Bad GPU")
    assert not audited(world, "waiver")


def test_a_late_webhook_does_not_waive_what_came_after_the_comment(world):
    pr = world.open_pick()
    read_for_a_while(world, pr)
    read_for_a_while(world, pr)
    world.github.webhooks.hold()
    comment = pr.comment("/gatekeeper waive all Bad GPU", by="manager")
    comment.created_at -= timedelta(minutes=90)
    pr.start_run("CI").finish(failing={"test": failure()})
    world.sweep()
    read_for_a_while(world, pr)
    world.github.webhooks.release()
    assert world.gate(pr).state == "blocked"
    assert "after you wrote this" in replies(pr)[0]


def test_a_push_after_the_comment_voids_it(world):
    pr = failing_pr(world)
    read_for_a_while(world, pr)
    pr.comment("/gatekeeper override Outage", by="manager")
    pr.push({"src/late.py": "x = 1\n"}, "Slip something in")
    assert world.gate(pr).state != "ready"
    assert "newer commit" in replies(pr)[0]


def test_override_refuses_a_commit_pushed_just_before_and_passes_only_one(world):
    pr = failing_pr(world)
    pr.push({"src/late.py": "x = 1\n"}, "Slip something in")
    world.drain()
    assert "less than a minute" in say(world, pr, "/gatekeeper override Outage")

    read_for_a_while(world, pr)
    say(world, pr, "/gatekeeper override Outage")
    assert pr.gate.title == "Overridden by manager"
    say(world, pr, "/gatekeeper revoke override It is over")
    assert pr.gate.state == "blocked"


def test_approve_signs_off_and_waives_nothing(world):
    pr = world.repo.open_pr("rel-1.0", "Bump", files={"VERSION": "1.0.1\n"})
    fail(world, pr)
    read_for_a_while(world, pr)
    failed, _ = row_ids(world, pr)
    assert "does not apply" in say(world, pr, f"/gatekeeper approve {failed}")
    assert "Signed off" in say(world, pr, "/gatekeeper approve all")
    assert row_ids(world, pr) == [failed]


def test_the_second_person_rule_holds_in_comments(world):
    world.repo.set_policy("second_person = true")
    pr = world.open_pick(by="manager")
    fail(world, pr)
    assert "second person" in say(world, pr, f"/gatekeeper waive {row_ids(world, pr)[0]} Mine")


def test_several_commands_get_one_answer(world):
    pr = failing_pr(world, test=failure(), other=OTHER)
    say(world, pr, "\n".join(f"/gatekeeper waive {each} Known" for each in row_ids(world, pr)))
    assert (pr.gate.state, len(replies(pr))) == ("ready", 1)
    assert "none was carried out" in say(world, pr, "/gatekeeper revoke\n" * 11)
    assert pr.gate.state == "ready"


def test_a_late_override_does_not_pass_a_head_that_was_first_judged_after_it(world):
    world.drain()
    world.github.webhooks.hold()
    pr = world.open_pick()
    comment = pr.comment("/gatekeeper override Outage", by="manager")
    comment.created_at -= timedelta(minutes=90)
    pr.push({"src/late.py": "x = 1\n"}, "Slip something in")
    world.sweep()
    world.github.webhooks.release()
    assert world.gate(pr).state == "blocked"
    assert "newer commit" in replies(pr)[0]
