import pytest

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.ledger import entry_key
from gatekeeper.service import ledger
from gatekeeper.service.managers import NotAllowed
from gatekeeper.service.waive import Outdated
from gatekeeper.store.audit import audit_entries
from tests.release.conftest import LABEL
from tests.support.world import RELEASE


def test_a_request_is_followed_from_its_label_to_its_revert(desk):
    fix = desk.repo.open_pr("main", "Fix a leak", files={"leak.py": "x = 1\n"}, labels=[LABEL])
    assert desk.stages() == {fix.number: "requested"}

    fix.unlabel(LABEL)
    fix.merge()
    assert desk.stages() == {fix.number: "applies"}
    assert desk.stored().owners[desk.item("not_picked").key] == "developer"

    pr = desk.repo.open_pr(RELEASE, "Pick the fix", picks=[fix], labels=[LABEL])
    pr.start_run("CI").finish()
    assert [(each.stage, each.pull) for each in desk.release().ledger] == [("in_pull", pr.number)]

    pr.merge()
    assert desk.stages() == {fix.number: "landed"}

    desk.repo.revert(RELEASE, pr)
    assert desk.stages()[fix.number] == "reverted"
    assert not desk.stored().next_round.plan.picks


def test_every_way_of_asking(desk):
    world = desk.world
    by_milestone, by_list, by_form, by_command, by_visitor, for_another = (
        world.land_fix() for _ in range(6)
    )
    by_milestone.set_milestone("v1.0.2")
    for_another.label("backport 1.1")
    tracker = desk.repo.open_issue(
        "[v1.0.2] Release tracker", f"- [ ] #{by_list.number}\n- #999", labels=["release tracker"]
    )
    tracker.comment(
        f"Link to landed trunk PR (if applicable):\n* {by_form.html_url}", by="developer"
    )
    tracker.comment(f"- #{by_visitor.number}", by="visitor")
    world.drain()
    reply = ledger.request_pick(world.handle(), by_command.number, RELEASE, "developer")

    assert reply.startswith(f"#{by_command.number} is requested for {RELEASE}.")
    assert {entry.number: entry.via for entry in desk.release().ledger} == {
        by_milestone.number: "milestone",
        by_list.number: "tracker",
        by_form.number: "tracker",
        by_command.number: "command",
    }


def test_a_pick_that_makes_no_sense_is_refused(desk):
    fix, into_release = desk.world.land_fix(), desk.world.open_pick()
    desk.world.drain()
    repo = desk.world.handle()
    with pytest.raises(NotAllowed):
        ledger.request_pick(repo, fix.number, RELEASE, "reader")
    with pytest.raises(GatekeeperError, match=f"not a release branch.*{RELEASE}"):
        ledger.request_pick(repo, fix.number, "rel-7.7", "developer")
    with pytest.raises(GatekeeperError, match="does not pick from"):
        ledger.request_pick(repo, into_release.number, RELEASE, "developer")


@pytest.mark.parametrize("method", ["merge", "rebase"])
def test_a_pr_of_several_commits_goes_in_whole_or_not_at_all(desk, method):
    desk.repo.commit(RELEASE, {"b.py": "on the branch\n"}, "Add b", by="manager")
    fix = desk.repo.open_pr("main", "Two parts", files={"a.py": "1\n"}, labels=[LABEL])
    fix.push({"b.py": "on main\n"}, "Second part")
    fix.merge(method)
    assert desk.stages()[fix.number] == "conflicts"
    assert not desk.stored().next_round.plan.picks


def test_what_was_dropped_or_reverted_on_main_is_not_picked(desk):
    desk.pass_ci()
    desk.repo.open_pr("main", "Abandoned", files={"a.py": "1\n"}, labels=[LABEL]).close()
    regretted = desk.request()
    desk.repo.revert("main", regretted)
    assert desk.stages() == {regretted.number: "reverted"}
    assert desk.stored().state == "ready"


def test_a_draft_does_not_hide_a_request(desk):
    desk.pass_ci()
    desk.repo.open_pr(RELEASE, "Not yet", picks=[desk.request()], draft=True)
    assert desk.open_codes() == ["not_picked"]


def test_a_fix_that_an_older_line_has_is_wanted_until_it_is_declined(desk):
    desk.repo.branch("rel-0.9")
    fix = desk.world.land_fix()
    desk.repo.pick("rel-0.9", fix)
    desk.pass_ci()
    assert desk.item("on_older_line").summary == "rel-0.9 has it. It applies cleanly."

    repo, key = desk.world.handle(), entry_key(fix.number)
    with pytest.raises(NotAllowed):
        ledger.decline(repo, RELEASE, key, "developer", "Not needed")
    with pytest.raises(GatekeeperError, match="Give a reason"):
        ledger.decline(repo, RELEASE, key, "manager", " ")
    with pytest.raises(Outdated):
        ledger.decline(repo, RELEASE, "pull-999", "manager", "Not needed")
    for _ in range(2):
        ledger.decline(repo, RELEASE, key, "manager", "1.0 has no such code")
    assert (desk.stages(), desk.stored().state) == ({fix.number: "declined"}, "ready")

    ledger.restore(repo, RELEASE, key, "manager", "It has, after all")
    assert desk.stages() == {fix.number: "applies"}
    with repo.database.reading() as conn:
        entries = conn.execute(audit_entries.select().filter_by(actor="manager").order_by("id"))
        assert [entry.action for entry in entries] == ["decline", "restore"]


def test_a_new_fix_on_an_older_line_is_noticed(desk):
    desk.repo.branch("rel-0.9")
    fix = desk.world.land_fix()
    assert desk.stages() == {}
    desk.repo.pick("rel-0.9", fix)
    assert desk.stages() == {fix.number: "applies"}


def test_the_policy_can_require_a_request(desk):
    desk.repo.set_policy("require_request = true")
    fix = desk.world.land_fix()
    pr = desk.repo.open_pr(RELEASE, "Pick the fix", picks=[fix])
    assert "not_requested" in desk.world.codes(pr)
    ledger.request_pick(desk.world.handle(), fix.number, RELEASE, "developer")
    assert "not_requested" not in desk.world.codes(pr)


@pytest.mark.parametrize("was_closed", [False, True])
def test_a_stacked_pr_is_requested_once_it_goes_into_main(desk, was_closed):
    desk.repo.branch("feature")
    fix = desk.repo.open_pr("feature", "Fix a leak", files={"leak.py": "x = 1\n"}, labels=[LABEL])
    if was_closed:
        fix.close()
    assert desk.stages() == {}

    if was_closed:
        fix.reopen()
    fix.retarget("main")
    desk.world.sweep()
    assert desk.stages() == {fix.number: "requested"}


def test_a_request_outlasts_a_merge_of_the_release_into_main(desk):
    fix = desk.request()
    desk.world.github.advance(days=3)
    desk.repo.commit(RELEASE, {"VERSION": "1.0.1\n"}, "Bump the version", by="manager")
    desk.repo.open_pr("main", "Merge the release", head=RELEASE).merge("merge")
    assert desk.stages()[fix.number] == "applies"


@pytest.mark.parametrize("trailer", [False, True])
def test_a_pick_that_was_opened_before_its_source_landed_is_not_picked_again(desk, trailer):
    fix = desk.repo.open_pr("main", "Fix a leak", files={"leak.py": "x = 1\n"}, labels=[LABEL])
    pr = desk.repo.open_pr(RELEASE, "Fix a leak", files={"leak.py": "x = 1\n"})
    if trailer:
        pr.force_push(RELEASE)
        pr.pick(fix.head)
    pr.start_run("CI").finish()
    assert desk.stages() == {fix.number: "requested"}

    fix.merge()
    assert desk.stages() == {fix.number: "in_pull"}
    assert not desk.stored().next_round.plan.picks


def test_a_prerequisite_that_is_in_a_pr_is_not_to_be_picked_again(desk):
    needed, _ = desk.request_with_prerequisite()
    pr = desk.repo.open_pr(RELEASE, picks=[needed])
    item = desk.item("request_conflicts")
    assert (item.next_step.partition(":")[0], item.command) == (f"Merge #{pr.number} first", "")


def test_a_change_that_landed_twice_is_not_offered_while_its_first_pick_is_open(desk):
    first = desk.repo.land({"a.py": "1\n"}, "Fix a leak", labels=[LABEL])
    desk.repo.revert("main", first)
    again = desk.repo.land({"a.py": "1\n"}, "Reland the fix", labels=[LABEL])
    assert [pick.number for pick in desk.release().next_round.plan.picks] == [first.number]

    pr = desk.repo.open_pr(RELEASE, picks=[first])
    assert desk.stages() == {first.number: "in_pull", again.number: "in_pull"}
    assert not desk.stored().next_round.plan.picks

    pr.merge(bypass=True)
    assert set(desk.stages().values()) == {"landed"}


def test_a_pr_that_a_bot_lands_again_with_a_change_is_wanted_again(desk):
    fix = desk.repo.open_pr("main", "Fix a leak", files={"a.py": "1\n"}, labels=[LABEL])
    message = f"Fix a leak (#{fix.number})"
    first = desk.repo.commit("main", {"a.py": "1\n"}, message)
    fix.close()
    desk.repo.revert("main", first)
    assert desk.stages() == {fix.number: "reverted"}

    again = desk.repo.commit("main", {"a.py": "2\n"}, message)
    assert [pick.commit.sha for pick in desk.release().next_round.plan.picks] == [again]

    pr = desk.repo.open_pr(RELEASE, picks=[again])
    assert desk.stages() == {fix.number: "in_pull"}
    pr.merge(bypass=True)
    assert desk.stages() == {fix.number: "landed"}


@pytest.mark.parametrize(
    ("branch", "start", "is_source"),
    [("rel-1.0.1", "main", False), ("rel-1.0.1", RELEASE, True), ("rel-1.1", RELEASE, True)],
)
def test_a_pr_into_an_older_line_can_be_requested_if_that_is_a_source(
    desk, branch, start, is_source
):
    desk.repo.commit(RELEASE, {"VERSION": "1.0\n"}, "Set the version")
    desk.world.land_fix()
    desk.repo.branch(branch, start)
    fix = desk.world.land_fix(base=RELEASE)
    desk.world.settle()

    if is_source:
        ledger.request_pick(desk.world.handle(), fix.number, branch, "developer")
        assert desk.stages(branch)[fix.number] == "applies"
    else:
        with pytest.raises(GatekeeperError, match="does not pick from"):
            ledger.request_pick(desk.world.handle(), fix.number, branch, "developer")


def test_a_request_on_a_line_with_no_checklist_yet_says_when_it_counts(desk):
    fix = desk.world.land_fix(base=RELEASE)
    desk.world.settle()
    desk.repo.branch("rel-1.0.1")

    reply = ledger.request_pick(desk.world.handle(), fix.number, "rel-1.0.1", "developer")
    assert reply.endswith(f"That counts only if rel-1.0.1 was cut from {RELEASE}.")


def test_a_label_that_goes_before_the_next_look_is_remembered(desk):
    desk.release()
    fix, for_another = desk.request(), desk.world.land_fix(labels=["backport 1.1"])
    fix.unlabel(LABEL)
    for_another.unlabel("backport 1.1")
    assert [(e.number, e.title, e.stage) for e in desk.release().ledger] == [
        (fix.number, "Fix bug 1", "applies")
    ]


def test_a_request_goes_and_returns_with_its_pr(desk):
    fix = desk.repo.open_pr("main", "Fix a leak", files={"leak.py": "x = 1\n"}, labels=[LABEL])
    desk.world.settle()
    assert desk.stages() == {fix.number: "requested"}
    fix.close()
    assert desk.stages() == {}
    fix.reopen()
    assert desk.stages() == {fix.number: "requested"}


def test_a_request_follows_a_retarget_between_main_and_the_release(desk):
    fix = desk.repo.open_pr(RELEASE, "Fix a leak", files={"leak.py": "x = 1\n"}, labels=[LABEL])
    assert desk.stages() == {}
    fix.retarget("main")
    assert desk.stages() == {fix.number: "requested"}
    fix.retarget(RELEASE)
    assert desk.stages() == {}


def test_the_reply_to_a_request_says_if_no_round_will_pick_it(desk):
    landed, reverted, offered = (desk.world.land_fix() for _ in range(3))
    desk.repo.pick(RELEASE, landed)
    desk.repo.revert(RELEASE, desk.repo.pick(RELEASE, reverted))
    pr = desk.repo.open_pr(RELEASE, picks=[offered])
    desk.release()

    def reply(fix):
        return ledger.request_pick(desk.world.handle(), fix.number, RELEASE, "developer")

    assert reply(landed).endswith("It has landed there.")
    assert reply(offered).endswith(f"It is in #{pr.number}.")
    for _ in range(2):
        assert reply(reverted).endswith("It was reverted, so no round picks it. Pick it by hand.")


def test_shipping_without_a_pr_does_not_cover_a_request_that_it_takes_in_later(desk):
    desk.pass_ci()
    first = desk.request()
    pr = desk.repo.open_pr(RELEASE, picks=[first])
    assert desk.item("open_pull").summary.endswith(f"It brings #{first.number}.")
    desk.clear("open_pull")
    pr.pick(desk.world.land_fix())
    assert desk.open_codes() == []

    pr.pick(desk.request())
    assert desk.open_codes() == ["open_pull"]
