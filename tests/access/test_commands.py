"""Every comment command and every button of the check, against every role."""

import pytest

from gatekeeper.gate.commands import Verb
from gatekeeper.service.commands import strangers
from tests.commands.support import failing_pr, read_for_a_while, replies, say

# The first wrote the PR from a fork, and the second manages another repository.
BELOW_WRITE = ("author", "other-manager", "visitor", "reader", "triager")
ROLES = (*BELOW_WRITE, "developer", "manager")
WRITERS, MANAGERS = ("developer", "manager"), ("manager",)
# In an order in which a manager could give them all.
COMMANDS = {
    Verb.HELP: ("", ROLES),
    Verb.RECHECK: ("", ("author", *WRITERS)),
    Verb.PICK: ("rel-1.0", WRITERS),
    Verb.APPROVE: ("all", MANAGERS),
    Verb.WAIVE: ("all Unrelated", MANAGERS),
    Verb.REVOKE: ("", MANAGERS),
    Verb.OVERRIDE: ("An emergency", MANAGERS),
    Verb.RERUN: ("", WRITERS),
    Verb.UPDATE: ("", WRITERS),
}
BUTTONS = {"rerun": WRITERS, "recheck": ("author", *WRITERS), "update": WRITERS}


@pytest.fixture
def pr(world, monkeypatch):
    # Otherwise most refusals would go unsaid.
    for limit in ("ANSWERS_EACH", "ANSWERS_IN_ALL", "LOOKUPS_EACH", "LOOKUPS_IN_ALL"):
        monkeypatch.setattr(strangers, limit, 1000)
    world.github.create_repo("acme/other").grant("other-manager", "admin")
    world.repo.grant("triager", "triage")
    pr = world.open_pick(by="author", fork=True)
    pr.start_run("CI").finish(failing={"test": "FAILED tests/test_a.py::test_x - ValueError"})
    read_for_a_while(world, pr)
    return pr


def is_refusal(reply):
    return "needs write access" in reply or "Only a release manager" in reply


def test_every_command_against_every_role(world, pr):
    assert COMMANDS.keys() == set(Verb)
    text = "\n".join(f"/gatekeeper {verb} {words}" for verb, (words, _) in COMMANDS.items())
    head = pr.head
    for login in ROLES:
        assert (pr.gate.state, pr.head) == ("blocked", head) or login == "manager"
        parts = say(world, pr, text, by=login).split("\n\n")
        refused = {verb for verb in Verb for p in parts if f"`{verb}` was" in p and is_refusal(p)}
        assert refused == {v for v, (_, allowed) in COMMANDS.items() if login not in allowed}, login


def test_every_button_against_every_role(world, pr):
    """GitHub offers the buttons only to writers, and that is not relied on."""
    check = pr.gate
    for login in ROLES:
        for button, allowed in BUTTONS.items():
            before = len(replies(pr))
            with world.github.change():
                check.announce("requested_action", login, requested_action={"identifier": button})
            world.drain()
            assert any(map(is_refusal, replies(pr)[before:])) == (login not in allowed), button


def test_role_that_is_lost_between_comment_and_work_does_not_count(world):
    pr = failing_pr(world)
    read_for_a_while(world, pr)
    pr.comment("/gatekeeper override An emergency", by="manager")
    world.repo.grant("manager", "write")
    assert world.gate(pr).state == "blocked"
    assert is_refusal(replies(pr)[0])
