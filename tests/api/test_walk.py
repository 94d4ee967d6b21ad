"""What each action does, seen through the API and on GitHub."""

import json

from click.testing import CliRunner

from gatekeeper.cli.commands.check import command as check
from gatekeeper.sandbox import logs
from tests.api.support import LINE, POLICY, REASON, REPO, caller, failing_pull, shown
from tests.support.world import RELEASE


def open_codes(client, path):
    return {row["code"] for row in client.read(path)["rows"]}


def test_a_release_is_walked_from_blocked_to_ready(world, manager):
    channel = world.slack.add_channel("releases")
    world.repo.set_policy(POLICY)
    wanted, unwanted = world.land_fix(), world.land_fix()
    world.repo.open_issue("Slow on old GPUs", labels=["release-blocker"])
    world.settle()
    for each in (wanted, unwanted):
        caller(world, "developer").do(f"{LINE}/requests", pull=each.number)
    world.settle()
    assert manager.read(LINE)["state"] == "blocked"
    assert open_codes(manager, LINE) >= {"release_blocker", "not_picked", "manual_step"}

    entry = next(e for e in manager.read(f"{LINE}/ledger") if e["number"] == unwanted.number)
    manager.do(f"{LINE}/declines", key=entry["key"], reason="Too risky")
    world.settle()
    plan = manager.read(f"{LINE}/rounds")["next"]
    assert [pick["number"] for pick in plan["picks"]] == [wanted.number]
    assert manager.do(f"{LINE}/rounds", digest=plan["digest"])["status"] == "pending"
    world.settle()

    pr = world.repo.issues[manager.read(f"{LINE}/rounds")["last"]["pull"]]
    pr.start_run("CI").finish(failing={"test": logs.pytest_failure()})
    world.settle()
    pull = f"{REPO}/pulls/{pr.number}"
    manager.do(f"{pull}/waivers", **shown(manager.row(pull, "new_failure")), reason=REASON)
    assert manager.read(pull)["pending"]
    world.settle()
    assert (manager.read(pull)["state"], manager.read(pull)["pending"]) == ("ready", False)
    pr.merge()
    world.repo.start_run("CI", RELEASE).finish()
    world.settle()

    assert open_codes(manager, LINE) == {"release_blocker", "manual_step"}
    blocker, step = manager.row(LINE, "release_blocker"), manager.row(LINE, "manual_step")
    manager.do(f"{LINE}/waivers", **shown(blocker), reason="It can wait for 1.0.2")
    manager.do(f"{LINE}/ticks", key=step["items"][0]["key"])
    world.settle()

    release = manager.read(LINE)
    assert (release["state"], release["rows"]) == ("ready", [])
    assert release["head"] == world.repo.tip(RELEASE)
    assert [each["branch"] for each in manager.read("/api/releases?state=ready")] == [RELEASE]
    assert {e["stage"] for e in manager.read(f"{LINE}/ledger")} == {"landed", "declined"}
    assert len(manager.read(f"{LINE}/waivers")) == 3
    assert manager.read(f"{LINE}/trend")[0]["blocked"] == 0
    actions = [each["action"] for each in manager.read(f"{REPO}/audit?actor=Manager")]
    assert actions == ["sign_off", "sign_off", "waiver", "round", "decline"]

    posted = len(channel.messages)
    manager.do(f"{LINE}/report")
    world.drain()
    assert len(channel.messages) == posted + 1
    assert manager.read(f"{LINE}/report")["state"] == "ready"


def test_waiving_twice_makes_one_waiver_and_revoking_it_blocks_again(world, manager):
    pr, pull = failing_pull(world)
    decision = shown(manager.row(pull, "new_failure")) | {"reason": REASON, "days": 2}
    (waiver,) = manager.do(f"{pull}/waivers", **decision)["waivers"]
    assert manager.do(f"{pull}/waivers", **decision)["waivers"] == [waiver]
    assert (waiver["author"], waiver["pull"], waiver["holds"]) == ("manager", pr.number, True)
    assert world.gate(pr).state == "ready"

    manager.do(f"{REPO}/revocations", waivers=[waiver["id"]], reason="It is related")

    assert world.gate(pr).state == "blocked"
    revoked = manager.read(f"{REPO}/waivers/{waiver['id']}")
    assert (revoked["holds"], revoked["revoked_by"]) == (False, "manager")


def test_a_waiver_for_the_whole_release_clears_other_pulls(world, manager):
    (_, pull), (other, _) = failing_pull(world), failing_pull(world)
    row = shown(manager.row(pull, "new_failure"))
    manager.do(f"{pull}/waivers", **row, reason=REASON, whole_release=True)
    assert world.gate(other).state == "ready"


def test_a_waiver_is_out_of_reach_from_another_repository(world, manager):
    world.github.create_repo("acme/other")
    pr, pull = failing_pull(world)
    world.clear(pr, "new_failure")
    number = manager.read(f"{pull}/waivers")[0]["id"]

    assert manager.get(f"/api/repos/acme/other/waivers/{number}").status_code == 404
    reply = manager.post("/api/repos/acme/other/revocations", waivers=[number], reason=REASON)
    assert reply.status_code == 422
    assert world.gate(pr).state == "ready"


def test_what_has_changed_since_it_was_read_is_refused(world, manager):
    pr, pull = failing_pull(world)
    seen = manager.read(pull)
    row = shown(seen["rows"][0])
    pr.pick(world.land_fix())
    pr.start_run("CI").finish(failing={"test": logs.pytest_failure()})
    world.settle()

    replies = [
        manager.post(f"{pull}/waivers", **row, reason=REASON),
        manager.post(f"{pull}/override", digest=seen["digest"], reason=REASON),
        manager.post(f"{pull}/rerun", **row),
        manager.post(f"{pull}/update-branch", head=seen["head"]),
        manager.post(f"{LINE}/waivers", **row, reason=REASON),
        manager.post(f"{LINE}/rounds", digest=seen["digest"]),
        manager.post(f"{LINE}/ticks", key="step:gone"),
    ]

    assert [reply.status_code for reply in replies] == [409] * len(replies)
    assert world.gate(pr).state == "blocked"


def test_override_passes_one_head(world, manager):
    pr, pull = failing_pull(world)
    done = manager.do(f"{pull}/override", digest=manager.read(pull)["digest"], reason="Outage")
    assert [(each["remedy"], each["head"]) for each in done["waivers"]] == [("override", pr.head)]
    assert world.gate(pr).title == "Overridden by manager"


def test_a_rerun_that_passes_shows_in_the_history_and_among_the_flakes(world, manager):
    pr = world.open_pick()
    run = pr.start_run("CI")
    run.finish(failing={"test": logs.pytest_failure()})
    world.drain()
    pull = f"{REPO}/pulls/{pr.number}"
    row = manager.row(pull, "new_failure")
    assert manager.do(f"{pull}/rerun", **shown(row)) == {"message": "Rerunning 1 job of CI."}
    run.finish()
    world.sweep()

    job = "provider={provider}&pipeline={pipeline}&job={name}".format(**row["items"][0]["job"])
    results = manager.read(f"{REPO}/job-history?{job}")["results"]
    assert [each["outcome"] for each in results] == ["passed", "failed"]
    (flake,) = manager.read(f"{REPO}/flaky")
    assert flake["tally"]["passed_on_retry"] == 1

    draft = {"fingerprint": flake["finding"]["fingerprint"]}
    assert manager.do(f"{REPO}/known-issues/trials", **draft)["matched"] == 1
    assert manager.read(f"{REPO}/known-issues") == []
    issue = manager.do(f"{REPO}/known-issues", **draft)
    world.settle()
    (listed,) = manager.read(f"{REPO}/known-issues")
    assert (listed["number"], listed["tally"]["hits"]) == (issue["number"], 1)


def test_freezing_blocks_and_thawing_frees(world, manager):
    pr = world.open_pick()
    pr.start_run("CI").finish()
    world.settle()
    manager.do(f"{LINE}/freeze", "PUT", frozen=True, reason="Tagging")
    assert manager.read(LINE)["freeze"] == {"author": "manager", "reason": "Tagging"}
    assert world.gate(pr).state == "blocked"

    manager.do(f"{LINE}/freeze", "PUT", frozen=False, reason="Tagged")
    assert not manager.read(LINE)["frozen"]
    assert world.gate(pr).state == "ready"


def test_a_branch_with_a_slash_is_reached_either_way(world, manager):
    world.repo.branch("release/2.0")
    world.settle()
    for spelling in ("release/2.0", "release%2F2.0"):
        assert manager.read(f"{REPO}/releases/{spelling}")["branch"] == "release/2.0"
        assert manager.read(f"{REPO}/releases/{spelling}/ledger") == []


def test_the_command_prints_the_items_that_the_api_returns(world, manager):
    pr, pull = failing_pull(world)
    environment = {"GITHUB_TOKEN": world.github.token()}
    printed = CliRunner().invoke(check, [f"acme/runtime#{pr.number}", "--json"], env=environment)
    items = [item for row in manager.read(f"{pull}/rows") for item in row["items"]]
    assert json.loads(printed.stdout)["items"] == items
    assert items[0].keys() >= {"code", "state", "subject", "summary", "next_step", "findings"}


def test_a_green_that_could_not_be_judged_again_is_pending(world, anonymous):
    world.repo.start_run("CI", RELEASE).finish()
    world.settle()
    assert (anonymous.read(LINE)["state"], anonymous.read(LINE)["pending"]) == ("ready", False)

    world.repo.commit(RELEASE, {"VERSION": "1.0.1\n"}, "Bump the version")
    assert anonymous.read(LINE)["pending"]
    world.github.faults.add("*", "rate_limit", seconds=600)
    world.drain(keep_going=True)

    assert anonymous.read(LINE)["pending"]
