import re
from dataclasses import replace

import pytest

from gatekeeper.sandbox import logs
from gatekeeper.store import listings, pulls
from tests.support.visitors import Visitor, forms, words
from tests.web.conftest import RELEASE_PAGE, REPO, TEST, fail, page_of


def trail(world, action):
    with world.database.reading() as conn:
        return listings.audit_page(
            conn, world.repo.id, listings.AuditFilter(action=action), None, 99
        )


def test_failure_is_shown_with_the_base_its_history_and_its_log_line(world, blocked, manager):
    world.settle()
    page = manager.get(page_of(blocked))

    assert "Blocked New failure: CI / test" in words(page)
    assert "Without this change" in words(page)
    assert "The same job has no failure there" in words(page)
    assert f"Failed on #{blocked.number}" in words(page)
    log = manager.get(re.search(r'href="([^"#]+)#line">Log line', page.text)[1])
    assert "test_neg" in log.text
    assert log.text.count('id="line"') == 1


def test_expired_log_says_so(world, manager):
    pr = world.open_pick()
    job = fail(pr).job("test")
    world.drain()
    job.expire_log()

    assert "may have expired" in words(manager.get(f"{REPO}/jobs/{job.id}/log?line=5"))


def test_jobs_with_one_cause_are_one_row_that_one_click_waives(world, manager):
    pr = world.open_pick()
    fail(pr, jobs=[f"test ({n})" for n in range(27)])
    world.drain()
    [form] = forms(manager.get(page_of(pr)), "clear")

    assert "Waived: CI / test (0) and 26 more." in words(manager.send(form, reason="Upstream bug"))
    assert world.gate(pr).state == "ready"
    assert "manager Upstream bug Expires in 30 days" in words(manager.get(page_of(pr)))

    manager.send(manager.form(page_of(pr), "revoke"), reason="It is ours after all")
    assert world.gate(pr).state == "blocked"


def test_waiver_for_the_whole_release_clears_other_prs(world, blocked, manager):
    other = world.open_pick()
    fail(other)
    world.drain()
    manager.send(manager.form(page_of(blocked), "clear"), reason="Known", scope="release", days="2")

    assert world.gate(other).state == "ready"
    assert "Expires in 2 days" in words(manager.get(page_of(other)))


def test_altered_pick_shows_its_difference_and_is_signed_off(world, manager):
    pr = world.repo.open_pr("rel-1.0", "Pick", files={"notes.txt": "<script>alert(1)</script>\n"})
    pr.pick(world.land_fix(), files={"src/fix_1.py": "fixed = 'otherwise'\n"})
    pr.start_run("CI").finish()
    world.drain()
    page = manager.get(page_of(pr))

    assert '<span class="added">+fixed = &#39;otherwise&#39;' in page.text
    assert "<script>alert" not in page.text
    for form in forms(page, "clear"):
        manager.send(form, reason="Meant")
    assert world.gate(pr).state == "ready"


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"reason": "  "}, "Give a reason"),
        ({"reason": "word " * 200_000}, "Shorten the reason"),
        ({"reason": "Fine", "days": "soon"}, "whole number"),
        ({"reason": "Fine", "days": "0"}, "1 to 365 days"),
    ],
    ids=["empty", "a megabyte", "days in words", "no days"],
)
def test_refused_form_comes_back_as_it_was_typed(world, blocked, manager, typed, said):
    reply = manager.send(manager.form(page_of(blocked), "clear"), **typed)

    assert reply.status_code == 400
    assert said in words(reply)
    assert typed.items() <= forms(reply, "clear")[0][1].items()
    assert not trail(world, "waiver")


@pytest.mark.parametrize("action", ["clear", "override"])
@pytest.mark.parametrize("test", [TEST, "tests/test_other.py::test_other"])
def test_stale_form_is_refused_and_keeps_its_reason(world, blocked, manager, action, test):
    form = manager.form(page_of(blocked), action)
    blocked.push({"more.py": "x = 1\n"})
    fail(blocked, test)
    world.drain()
    reply = manager.send(form, reason="Seen on the old commit")

    assert reply.status_code == 409
    assert "changed since you saw it" in words(reply)
    assert reply.text.count("Seen on the old commit") == 1
    assert world.gate(blocked).state == "blocked"


@pytest.mark.parametrize(("action", "recorded"), [("clear", "waiver"), ("override", "override")])
def test_double_click_counts_once_whether_or_not_the_first_has_been_judged(
    world, blocked, manager, action, recorded
):
    form = manager.form(page_of(blocked), action)
    replies = [manager.send(form, reason="Unrelated") for _ in range(2)]
    world.drain()
    replies.append(manager.send(form, reason="Unrelated"))

    assert [reply.status_code for reply in replies] == [200] * 3
    assert len(trail(world, recorded)) == 1
    assert world.gate(blocked).state == "ready"


def test_lost_role_is_refused_at_once(world, blocked, manager):
    form = manager.form(page_of(blocked), "clear")
    world.repo.grant("manager", "write")
    reply = manager.send(form, reason="My last word")

    assert reply.status_code == 403
    assert "Only a release manager" in words(reply)
    assert "My last word" in reply.text


def test_github_outage_keeps_the_form(world, blocked, manager):
    form = manager.form(page_of(blocked), "clear")
    world.github.faults.add("GET */permission", "rate_limit")
    reply = manager.send(form, reason="Try me again")

    assert reply.status_code == 503
    assert forms(reply, "clear")[0][1]["reason"] == "Try me again"


def test_writer_reruns_rechecks_and_opens_a_known_issue(world, blocked):
    developer, page = Visitor(world.app, "developer"), page_of(blocked)

    assert "Checking again" in words(developer.send(developer.form(page, "recheck")))
    assert "Known issue #" in words(
        developer.send(developer.form(page, "known_issue"), title="Neg")
    )
    assert "Rerunning 1 job of CI" in words(developer.send(developer.form(page, "rerun")))
    assert world.gate(blocked).state == "waiting"
    world.settle()
    assert "Neg #" in words(developer.get(f"{REPO}/known-issues"))


def test_branch_is_updated_once_the_base_is_repaired(world, manager):
    world.repo.start_run("CI", "rel-1.0").finish(failing={"test": logs.pytest_failure(TEST)})
    pr = world.open_pick()
    fail(pr)
    world.repo.pick("rel-1.0", world.land_fix())
    world.repo.start_run("CI", "rel-1.0").finish()
    world.settle()
    head = pr.head

    assert "It fails there in the same way" in words(manager.get(page_of(pr)))
    manager.send(manager.form(page_of(pr), "update"))
    assert pr.head != head


def test_markup_and_a_megabyte_in_a_title_stay_short_text(world, blocked, manager):
    blocked.edit(title='<img src=x onerror="alert(1)">{{ 7 * 7 }}' + "W" * 2**20)
    world.settle()

    for path in (page_of(blocked), RELEASE_PAGE, "/"):
        page = manager.get(path).text
        assert "<img src=x" not in page
        assert len(page) < 100_000
    assert "&lt;img src=x" in manager.get(page_of(blocked)).text


def test_address_from_ci_is_a_link_only_if_it_is_on_the_web(world, blocked, anyone):
    with world.database.transaction() as conn:
        verdict = pulls.verdict_of(conn, world.repo.id, blocked.number)
        items = tuple(
            replace(i, url="javascript:alert(1)", subject="\ud800") for i in verdict.items
        )
        record = pulls.get(conn, world.repo.id, blocked.number)
        pulls.save(conn, record, replace(verdict, items=items))
    page = anyone.get(page_of(blocked))

    assert page.status_code == 200
    assert "javascript:" not in page.text


def test_pr_that_is_not_judged_yet_has_ended_or_is_unknown(world, blocked, manager):
    assert "has not judged this yet" in words(manager.get(page_of(world.open_pick())))

    form = manager.form(page_of(blocked), "clear")
    blocked.close()
    world.drain()
    late = manager.send(form, reason="Too late")
    assert "is not an open PR" in words(late)
    assert "Too late" in late.text
    assert not forms(late, "clear")

    with world.database.transaction() as conn:
        conn.execute(pulls.verdicts.delete())
    assert "no longer kept" in words(manager.get(page_of(blocked)))
    for number in (0, 999, 10**30):
        assert manager.get(f"{REPO}/pulls/{number}").status_code == 404
