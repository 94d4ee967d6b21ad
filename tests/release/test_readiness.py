import pytest

from gatekeeper.errors import GatekeeperError
from gatekeeper.sandbox import logs
from gatekeeper.service import steps
from gatekeeper.service.managers import NotAllowed
from gatekeeper.store import branches, releases
from tests.support.world import RELEASE


def test_a_release_is_ready_once_ci_passes_on_its_very_commit(desk):
    desk.pass_ci()
    assert desk.release().state == "ready"

    desk.repo.pick(RELEASE, desk.world.land_fix())
    assert desk.open_codes() == ["not_started"]

    desk.pass_ci()
    assert desk.release().verdict.title == "Ready: 1 job passed"
    with desk.world.database.reading() as conn:
        (summary,) = releases.summaries(conn, [desk.repo.id])
        points = releases.series(conn, desk.repo.id, RELEASE)
    assert (summary.state, summary.head) == ("ready", desk.repo.tip(RELEASE))
    assert [point.waiting for point in points] == [0, 1, 0]


def test_a_rerun_of_the_merged_pr_that_tested_the_tip_takes_the_green_back_at_once(desk):
    desk.repo.add_workflow("ci.yml", "CI", ["test"], on={"pull_request": None})
    desk.repo.branch("rel-2.0")
    pr = desk.world.open_pick("rel-2.0")
    run = pr.start_run("CI").finish()
    desk.world.drain()
    pr.merge()
    assert desk.release("rel-2.0").state == "ready"

    run.rerun(failed_only=False)
    desk.world.drain()
    assert desk.stored("rel-2.0").state == "waiting"


def test_a_failure_on_the_tip_has_no_excuse_and_a_waiver_holds_for_that_commit(desk):
    def fail():
        desk.repo.start_run("CI", RELEASE).finish(failing={"test": logs.pytest_failure("t.py::a")})

    fail()
    assert "PR" not in desk.item("new_failure").next_step
    desk.clear("new_failure")
    assert desk.release().state == "ready"
    assert [waiver.author for waiver in desk.stored().waivers] == ["manager"]

    desk.repo.pick(RELEASE, desk.world.land_fix())
    fail()
    assert desk.open_codes() == ["new_failure"]


@pytest.mark.parametrize(("whole_release", "state"), [(True, "ready"), (False, "blocked")])
def test_only_a_release_wide_waiver_covers_the_tip(desk, whole_release, state):
    failing = {"test": logs.pytest_failure("t.py::a")}
    pr = desk.world.open_pick()
    pr.start_run("CI").finish(failing=failing)
    desk.world.clear(pr, "new_failure", whole_release=whole_release)
    desk.world.drain()
    pr.merge()
    desk.repo.start_run("CI", RELEASE).finish(failing=failing)
    assert desk.release().state == state


def test_a_direct_push_needs_a_sign_off_until_a_release_holds_it(desk):
    desk.repo.commit(RELEASE, {"hack.py": "x = 1\n"}, "Quick fix", by="developer")
    desk.pass_ci()
    (obstacle,) = desk.release().obstacles
    assert (obstacle.row.lead.code, obstacle.owners) == ("release_only", ("developer",))

    desk.repo.tag("v1.0.0-rc1", RELEASE)
    desk.repo.pick(RELEASE, desk.world.land_fix())
    desk.pass_ci()
    desk.repo.tag("v1.0.0", RELEASE)
    assert desk.open_codes() == ["release_only"]
    assert desk.stored().tagged_as == "v1.0.0"

    desk.repo.commit(RELEASE, {"VERSION": "1.0.1\n"}, "Bump the version", by="manager")
    desk.pass_ci()
    assert desk.open_codes() == []
    assert desk.stored().last_tag.name == "v1.0.0"


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_what_the_gate_passed_is_not_asked_again(desk, method):
    pr = desk.world.open_pick()
    pr.push({"VERSION": "1.0.1\n"}, "Bump the version")
    pr.start_run("CI").finish()
    assert "open_pull" in desk.open_codes()
    pr.approve(by="manager")
    desk.world.drain()
    pr.merge(method)
    desk.pass_ci()
    assert desk.open_codes() == []


def test_main_merged_in_wholesale_needs_a_sign_off(run, repo):
    repo.land({"feature.py": "x = 1\n"}, "Add a feature")
    repo.branch("1.0.x", RELEASE)
    repo.commit("1.0.x", {"VERSION": "1\n"}, "Bump the version", by="manager")
    repo.open_pr("1.0.x", "Catch up", head=repo.tip("main")).merge("merge")
    items = run("release", "1.0.x", "--json").json["items"]
    (item,) = (each for each in items if each["state"] == "blocked")
    assert "of main, not a pick" in item["summary"]


def test_what_main_later_did_to_a_landed_pick_holds_up_the_release(desk):
    undone, mended = desk.world.land_fix(), desk.world.land_fix()
    desk.repo.pick(RELEASE, undone)
    desk.repo.pick(RELEASE, mended)
    desk.pass_ci()
    desk.repo.revert("main", undone)
    follow_up = desk.repo.land({"src/more.py": "y = 1\n"}, f"Fix regression from #{mended.number}")

    assert desk.open_codes() == ["missing_follow_up", "reverted"]
    assert [pick.number for pick in desk.stored().next_round.plan.picks] == [follow_up.number]


def test_open_prs_hold_it_up_and_those_that_collide_are_named(desk):
    desk.pass_ci()
    first = desk.repo.open_pr(RELEASE, "One", files={"VERSION": "1\n"})
    second = desk.repo.open_pr(RELEASE, "Two", files={"VERSION": "2\n"})
    desk.repo.open_pr(RELEASE, "Draft", files={"VERSION": "3\n"}, draft=True)

    assert desk.open_codes() == ["open_pull", "open_pull", "pulls_conflict"]
    assert desk.item("pulls_conflict").subject == f"#{first.number} and #{second.number}"
    assert len(desk.stored().pulls) == 3


def test_only_this_releases_blockers_count(desk):
    desk.pass_ci()
    ours = desk.repo.open_issue("Crash on start", labels=["release-blocker"])
    desk.repo.open_issue("For later", labels=["release-blocker"]).set_milestone("2.0")
    assert [each.url for each in desk.release().obstacles] == [ours.html_url]
    ours.close()
    assert desk.release().state == "ready"


def test_a_manual_step_is_ticked_by_a_manager_for_one_release(desk):
    desk.repo.set_policy('manual_steps = ["Release notes are written"]')
    desk.pass_ci()
    key = desk.item("manual_step").key
    with pytest.raises(NotAllowed):
        steps.tick(desk.world.handle(), RELEASE, key, "developer")
    steps.tick(desk.world.handle(), RELEASE, key, "manager")
    assert desk.item("manual_step").cleared_by[0].author == "manager"

    desk.repo.tag("v1.0.0", RELEASE)
    assert desk.release().state == "ready"
    desk.repo.pick(RELEASE, desk.world.land_fix())
    desk.pass_ci()
    assert desk.open_codes() == ["manual_step"]
    assert not desk.stored().waivers


def test_an_invalid_policy_and_a_coverage_gap_block(desk):
    only_main = {"pull_request": {"branches": ["main"]}}
    desk.repo.add_workflow("gpu.yml", "GPU", ["test"], on=only_main)
    desk.repo.pick(RELEASE, desk.repo.tip("main"))
    desk.pass_ci()
    desk.repo.set_policy("deadline_hours = 'soon'")
    assert desk.open_codes() == ["coverage_gap", "invalid_policy"]


def test_an_outage_takes_the_green_away_until_it_ends(desk):
    desk.pass_ci()
    assert desk.release().state == "ready"
    desk.world.github.faults.add("GET */labels*", "error", status=403)
    desk.repo.tag("v1.0.0", RELEASE)
    with pytest.raises(GatekeeperError):
        desk.world.settle()
    assert (desk.stored().state, desk.stored().next_round) == ("blocked", None)

    desk.world.github.faults.clear()
    assert desk.release().state == "ready"


def test_a_quiet_release_spends_no_quota(desk):
    desk.request()
    desk.repo.commit(RELEASE, {"hack.py": "x = 1\n"}, "Quick fix")
    desk.pass_ci()
    before = desk.release()
    desk.world.sweep()
    desk.world.github.journal.clear()
    desk.world.sweep()
    assert desk.stored().judged_at > before.judged_at
    assert desk.world.github.journal.quota_spent == 0


def test_an_old_line_is_left_alone_until_something_happens_on_it(desk):
    github = desk.world.github
    github.advance(days=-200)
    desk.repo.branch("rel-0.9")
    desk.repo.commit("rel-0.9", {"VERSION": "0.9\n"}, "Bump the version")
    github.advance(days=200)
    assert desk.release("rel-0.9") is None
    assert not github.journal.matching("GET", "*rel-0.9*")
    with desk.world.database.reading() as conn:
        active = [each.name for each in branches.of_repo(conn, desk.repo.id) if each.active]
    assert active == [RELEASE]

    desk.world.open_pick("rel-0.9")
    assert "open_pull" in desk.open_codes("rel-0.9")


def without_ci_on_pushes(desk):
    for branch in ("main", RELEASE):
        desk.repo.add_workflow("ci.yml", "CI", ["test"], on=["pull_request"], branch=branch)
    desk.repo.tag("v1.0.0", RELEASE)


@pytest.mark.parametrize(("tested_together", "codes"), [(True, []), (False, ["not_started"])])
def test_the_last_pr_tested_the_tip_only_if_it_ran_on_its_parent(desk, tested_together, codes):
    without_ci_on_pushes(desk)
    first, second = desk.world.open_pick(), desk.world.open_pick()
    first.start_run("CI").finish()
    second.start_run("CI").finish()
    first.merge(bypass=True)
    if tested_together:
        second.start_run("CI").finish()
    second.merge(bypass=True)

    assert desk.open_codes() == codes


def test_a_prs_run_from_before_its_retarget_did_not_test_the_tip(desk):
    without_ci_on_pushes(desk)
    desk.repo.branch("rel-0.9", RELEASE)
    pr = desk.world.open_pick("rel-0.9")
    pr.start_run("CI").finish()
    pr.retarget(RELEASE)
    pr.merge(bypass=True)

    assert desk.open_codes() == ["not_started"]


def test_a_run_that_was_only_filed_under_mains_tip_is_not_the_releases(desk):
    desk.pass_ci()
    triage = desk.repo.start_run("Triage", "main", event="issues", sha=desk.repo.tip(RELEASE))
    triage.finish(failing={"test": logs.pytest_failure()})

    assert desk.open_codes() == []


def test_the_last_prs_jobs_are_not_listed_where_the_tip_has_a_run_of_its_own(desk):
    pr = desk.world.open_pick()
    in_pull = pr.start_run("CI").finish()
    pr.merge(bypass=True)
    desk.world.settle()
    desk.world.github.journal.clear()

    desk.pass_ci()
    assert desk.open_codes() == []
    assert desk.world.github.journal.matching("GET", f"*/runs/{in_pull.id}/jobs") == []


def test_a_drafts_run_that_skipped_the_tests_did_not_test_the_tip(desk):
    job = '{if: "!github.event.pull_request.draft", steps: [run: make]}'
    text = f"{{name: CI, on: pull_request, jobs: {{test: {job}}}}}"
    desk.repo.commit("main", {".github/workflows/ci.yml": text}, "Spare drafts")
    desk.repo.branch("rel-2.0")
    desk.repo.open_pr("rel-2.0", "Test the branch", draft=True).start_run("CI").job("test").skip()

    assert desk.open_codes("rel-2.0") == ["untested"]


def test_an_empty_pr_with_no_run_does_not_hide_the_last_prs_failure(desk):
    for branch in ("main", RELEASE):
        desk.repo.add_workflow("gpu.yml", "GPU", ["gpu"], on={"pull_request": None}, branch=branch)
    pr = desk.world.open_pick()
    pr.start_run("GPU").finish(failing={"gpu": logs.pytest_failure("t.py::a")})
    pr.merge(bypass=True)
    desk.pass_ci()
    assert "new_failure" in desk.open_codes()

    empty = desk.repo.open_pr(RELEASE, "Test the branch", draft=True)
    assert "new_failure" in desk.open_codes()

    empty.start_run("GPU").finish()
    desk.world.sweep()
    assert "new_failure" not in desk.open_codes()


def test_a_pass_for_a_pr_into_main_does_not_clear_the_tip(desk):
    desk.repo.add_workflow("ci.yml", "CI", ["test"], on={"pull_request": None})
    desk.repo.branch("rel-2.0")
    pr = desk.world.open_pick("rel-2.0", fork=True)
    twin = desk.repo.open_pr("main", head=pr.head, branch=pr.branch, fork=True)
    pr.start_run("CI").finish(failing={"test": logs.pytest_failure("t.py::a")})
    twin.start_run("CI").finish()
    pr.merge(bypass=True)

    assert "new_failure" in desk.open_codes("rel-2.0")


def test_a_lone_pass_that_may_be_of_a_pr_into_main_did_not_test_the_tip(desk):
    without_ci_on_pushes(desk)
    pr = desk.world.open_pick()
    twin = desk.repo.open_pr("main", head=pr.head, branch=pr.branch)
    twin.start_run("CI").finish()
    twin.close()
    pr.merge(bypass=True)

    assert desk.open_codes() == ["not_started"]


def test_a_pr_into_main_that_stays_open_does_not_hide_the_last_prs_failure(desk):
    for branch in ("main", RELEASE):
        desk.repo.add_workflow("gpu.yml", "GPU", ["gpu"], on={"pull_request": None}, branch=branch)
    pr = desk.world.open_pick()
    pr.start_run("GPU").finish(failing={"gpu": logs.pytest_failure("t.py::a")})
    desk.repo.open_pr("main", head=pr.head, branch=pr.branch)
    pr.merge(bypass=True)
    desk.pass_ci()

    assert "new_failure" in desk.open_codes()
