from tests.commands.support import audited, fail, failing_pr, failure, replies, row_ids, say


def test_rerun_needs_write_access_and_is_sent_once(world):
    pr = world.open_pick()
    run = fail(world, pr)
    assert "needs write access" in say(world, pr, "/gatekeeper rerun", by="reader")
    assert "takes an item's ID" in say(world, pr, "/gatekeeper rerun test", by="developer")
    pr.comment(f"/gatekeeper rerun {row_ids(world, pr)[0]}", by="developer")
    say(world, pr, "/gatekeeper rerun", by="developer")
    assert run.rerun_requests == 1
    assert "Rerunning 1 job of CI." in replies(pr)[2]
    run.finish()
    assert world.gate(pr).state == "ready"


def test_a_button_is_answered_only_when_it_is_refused(world):
    pr = world.open_pick()
    run = fail(world, pr)
    check = pr.gate
    check.click("rerun", by="developer")
    world.drain()
    assert (run.rerun_requests, replies(pr)) == (1, [])

    pr.push({"src/more.py": "x = 1\n"}, "More")
    world.drain()
    check.click("rerun", by="developer")
    world.drain()
    assert replies(pr)[0].startswith("@developer `rerun` was not carried out. This PR has a newer")


def test_recheck_finds_what_no_webhook_told_of(world):
    pr = world.open_pick(by="visitor", fork=True)
    run = fail(world, pr)
    world.github.webhooks.drop()
    run.rerun()
    run.finish()
    world.github.webhooks.resume()
    assert world.gate(pr).state == "blocked"
    assert say(world, pr, "/gatekeeper recheck", by="visitor") == ""
    assert pr.gate.state == "ready"


def test_update_merges_the_base(world):
    pr = failing_pr(world)
    before = pr.head
    world.repo.commit("rel-1.0", {"repair.py": "x = 1\n"}, "Repair the tests")
    world.drain()
    assert "Updating" in say(world, pr, "/gatekeeper update", by="developer")
    assert pr.head != before


def test_pick_asks_for_a_pr_of_main(world):
    fix = world.land_fix()
    world.drain()
    assert "Name the release branch" in say(world, fix, "/gatekeeper pick", by="developer")
    assert "was not carried out" in say(world, fix, "/gatekeeper pick rel-9", by="developer")
    assert "not carried out" not in say(world, fix, "/gatekeeper pick `rel-1.0`", by="developer")
    assert len(audited(world, "request")) == 1


def test_typos_help_and_commands_in_the_wrong_place(world):
    issue = world.repo.open_issue("A question")
    world.drain()
    assert "Did you mean `/gatekeeper rerun`?" in say(world, issue, "/gatekeeper rerum")
    assert "/gatekeeper override REASON" in say(world, issue, "/gatekeeper help")
    assert "@everyone" not in say(world, issue, "/gatekeeper @everyone")
    for verb in ("recheck", "rerun", "waive x", "revoke"):
        assert "is not an open PR" in say(world, issue, f"/gatekeeper {verb}")


def test_a_quoted_command_costs_nothing(world):
    pr = failing_pr(world)
    world.github.journal.clear()
    say(world, pr, "```\n/gatekeeper override Outage\n```")
    assert not world.github.journal


def test_observing_writes_nothing(world):
    world.repo.set_policy('mode = "observe"')
    pr = world.open_pick()
    fail(world, pr, test=failure())
    for command in ("help", "rerun", "update", "oops", f"waive {row_ids(world, pr)[0]} Known"):
        say(world, pr, f"/gatekeeper {command}")
    say(world, world.land_fix(), "/gatekeeper pick rel-1.0")
    assert [each.path for each in world.github.journal if each.is_write] == []
    assert world.verdict(pr).state == "ready"


def test_one_stranger_soon_costs_nothing(world):
    pr = failing_pr(world)
    world.github.journal.clear()
    for _ in range(14):
        say(world, pr, "/gatekeeper help", by="visitor")
    assert len(replies(pr)) == 3
    assert len(world.github.journal.matching("GET", "*/permission")) == 10


def test_a_flood_of_strangers_only_delays_a_new_manager(world, monkeypatch):
    monkeypatch.setattr("gatekeeper.service.commands.strangers.LOOKUPS_IN_ALL", 22)
    pr = failing_pr(world)
    say(world, pr, "/gatekeeper recheck", by="developer")
    world.github.journal.clear()
    for number in range(25):
        world.github.add_user(f"visitor-{number}")
        say(world, pr, "/gatekeeper help", by=f"visitor-{number}")
    assert len(replies(pr)) == 20
    assert len(world.github.journal.matching("GET", "*/permission")) == 22
    assert say(world, pr, "/gatekeeper help", by="developer")
    assert not say(world, pr, "/gatekeeper override Outage")

    monkeypatch.setattr("gatekeeper.service.commands.strangers.LOOKUPS_IN_ALL", 100)
    world.sweep()
    assert pr.gate.state == "ready"
