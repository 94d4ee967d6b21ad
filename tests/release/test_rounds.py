import pytest

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.ledger import entry_key
from gatekeeper.gate.ledger_text import round_branch
from gatekeeper.service import ledger
from gatekeeper.service.managers import NotAllowed
from gatekeeper.service.rounds import request_round
from gatekeeper.service.waive import Outdated
from tests.release.conftest import LABEL
from tests.support.world import RELEASE


def click(desk, plan, login="manager"):
    return request_round(desk.world.handle(), RELEASE, plan.digest, login)


def rounds_of(desk):
    return [pr for pr in desk.repo.pulls.values() if pr.base == RELEASE]


def test_a_round_is_one_faithful_pr_however_often_it_is_clicked(desk):
    other = desk.world.land_fix()
    first = desk.repo.land({"a.py": "1\n"}, f"Unlike | backport #{other.number}", labels=[LABEL])
    needed, stuck = desk.request_with_prerequisite()
    last = desk.request()
    plan = desk.release().next_round.plan
    assert [pick.number for pick in plan.picks] == [first.number, last.number]
    assert plan.left_out[0].prerequisites.commits[0].sha == needed.merge_commit

    click(desk, plan)
    click(desk, plan)
    desk.world.drain()
    assert click(desk, plan).status == "opened"
    (pr,) = rounds_of(desk)
    assert desk.last_round().pull == pr.number
    assert f"| #{stuck.number} | Grow the pool | src/pool.py |" in pr.body
    assert desk.world.codes(pr) == {"faithful", "not_started"}
    assert desk.stages() == {
        stuck.number: "conflicts",
        first.number: "in_pull",
        last.number: "in_pull",
    }


def test_prerequisites_are_offered_unless_they_were_declined(desk):
    needed, fix = desk.request_with_prerequisite()
    offer = desk.release().next_round.with_prerequisites
    assert [(pick.number, pick.is_prerequisite) for pick in offer.picks] == [
        (needed.number, True),
        (fix.number, False),
    ]
    needed.label(LABEL)
    assert set(desk.stages().values()) == {"applies"}
    ledger.decline(desk.world.handle(), RELEASE, entry_key(needed.number), "manager", "Too risky")
    assert desk.release().next_round.with_prerequisites is None


def test_the_offer_of_prerequisites_can_be_taken(desk):
    desk.request_with_prerequisite()
    click(desk, desk.release().next_round.with_prerequisites)
    desk.world.drain()
    (pr,) = rounds_of(desk)
    assert desk.repo.read("src/pool.py", pr.branch) == "size = 2\n"


def test_a_click_on_an_old_preview_opens_nothing(desk):
    desk.request()
    plan = desk.release().next_round.plan
    desk.request()
    click(desk, plan)
    desk.world.settle()
    assert "has changed" in desk.last_round().problem
    with pytest.raises(Outdated):
        click(desk, plan)
    assert not rounds_of(desk)


@pytest.mark.parametrize("fault", ["lost_reply", "error"])
def test_a_fault_between_the_push_and_the_pr_still_makes_one(desk, fault):
    desk.request()
    click(desk, desk.release().next_round.plan)
    desk.world.github.faults.add("POST */pulls", fault, times=1)
    desk.world.drain(keep_going=True)
    desk.world.settle()
    assert desk.last_round().status == "opened"
    assert len(rounds_of(desk)) == 1


def test_a_round_that_was_closed_can_be_opened_again(desk):
    desk.request()
    plan = desk.release().next_round.plan
    click(desk, plan)
    desk.world.drain()
    rounds_of(desk)[0].close()
    click(desk, desk.release().next_round.plan)
    desk.world.drain()
    assert [pr.state for pr in rounds_of(desk)] == ["closed", "open"]


def test_a_branch_of_that_name_is_never_overwritten(desk):
    desk.request()
    plan = desk.release().next_round.plan
    name = round_branch(RELEASE, plan.digest)
    desk.repo.branch(name, RELEASE)
    theirs = desk.repo.commit(name, {"mine.py": "1\n"}, "My work")
    click(desk, plan)
    desk.world.drain()
    assert "exists already" in desk.last_round().problem
    assert desk.repo.tip(name) == theirs


def test_only_a_manager_opens_one_and_never_in_observe_mode(desk):
    desk.request()
    plan = desk.release().next_round.plan
    with pytest.raises(NotAllowed):
        click(desk, plan, "developer")
    click(desk, plan)
    desk.repo.set_policy('mode = "observe"')
    desk.world.settle()
    assert "only observes" in desk.last_round().problem
    with pytest.raises(GatekeeperError, match="only observes"):
        click(desk, plan)
    assert not rounds_of(desk)
