"""Every route and every action, against every role."""

import re
from dataclasses import replace

import pytest

from gatekeeper.sandbox import logs
from gatekeeper.store import history, listings, pulls, releases, repositories
from gatekeeper.web.pages import failures, pull, release
from tests.support.visitors import Visitor, forms, words
from tests.web.conftest import RELEASE_PAGE, REPO, TEST, fail, let_a_minute_pass, page_of

# `visitor` is made the manager of another repository.
ROLES = (None, "reader", "developer", "manager", "visitor")
WRITERS, MANAGERS = ("developer", "manager"), ("manager",)

PAGES = {
    "pages.dashboard.repository": "",
    "pages.release.show": "/releases/rel-1.0",
    "pages.pull.show": "/pulls/{pull}",
    "pages.log.show": "/jobs/{job}/log",
    "pages.failures.known": "/known-issues",
    "pages.failures.flaky": "/flaky",
    "pages.audit.show": "/audit",
    "pages.audit.export": "/audit.csv",
}
ACTIONS = {
    "pages.pull.act": (
        "/pulls/{pull}",
        dict.fromkeys(["rerun", "update", "recheck", "known_issue"], WRITERS)
        | dict.fromkeys(["clear", "override", "revoke"], MANAGERS),
    ),
    "pages.release.act": (
        "/releases/rel-1.0",
        dict.fromkeys(["rerun", "recheck"], WRITERS)
        | dict.fromkeys(["clear", "tick", "revoke", "freeze", "thaw"], MANAGERS)
        | dict.fromkeys(["decline", "restore", "round", "report"], MANAGERS),
    ),
    "pages.failures.act": ("/flaky", {"known_issue": WRITERS}),
}
# No role in a repository changes what these answer. Those that are POSTs are sent unsigned.
ALIKE_FOR_ALL = {
    "pages.dashboard.everything": ("GET", "/", 200),
    "static": ("GET", "/static/base.css", 200),
    "probes.health": ("GET", "/healthz", 200),
    "probes.readiness": ("GET", "/readyz", 200),
    "metrics.scrape": ("GET", "/metrics", 403),
    "webhook.receive": ("POST", "/webhooks/github", 401),
    "setup.installed": ("GET", "/setup/installed", 200),
    "sign_in.start": ("GET", "/login", 302),
    "sign_in.finish": ("GET", "/login/callback", 400),
    "sign_in.resume": ("POST", "/login", 303),
    "sign_in.leave": ("POST", "/logout", 303),
}
# The API's routes take tokens and not sessions, so its own tests hold their matrix.
CLOSED_TO_SESSIONS = {"setup": 404, "slack": 401}


@pytest.fixture
def people(world):
    world.github.create_repo("other/project").grant("visitor", "admin")
    return {login: Visitor(world.app, login) for login in ROLES}


def place_of(world, pr):
    return {"pull": pr.number, "job": world.item(pr, "new_failure").job_id}


def make_private(world):
    world.repo.private = True
    with world.database.transaction() as conn:
        repositories.hide(conn, world.repo.id)
    let_a_minute_pass(world)


def token_of(visitor):
    # Even someone who is not signed in gets one, with the form that saves what they typed.
    return forms(visitor.post("/login", {"reason": "x"}))[-1][1]["csrf_token"]


def test_every_route_and_action_is_in_the_matrix(world):
    endpoints = {rule.endpoint for rule in world.app.url_map.iter_rules()}
    apart = ("api", "openapi", *CLOSED_TO_SESSIONS)

    assert {each for each in endpoints if not each.startswith(apart)} | {"setup.installed"} == {
        *PAGES,
        *ACTIONS,
        *ALIKE_FOR_ALL,
    }
    for module in (pull, release, failures):
        assert module.ACTIONS.keys() == ACTIONS[f"pages.{module.blueprint.name}.act"][1].keys()


def test_routes_that_no_role_bears_on(world, people):
    cases = [
        ("POST" if "POST" in rule.methods else "GET", rule.rule, status)
        for rule in world.app.url_map.iter_rules()
        if (status := CLOSED_TO_SESSIONS.get(rule.endpoint.partition(".")[0]))
        and rule.endpoint not in ALIKE_FOR_ALL
    ]
    for login, visitor in people.items():
        for method, path, status in [*cases, *ALIKE_FOR_ALL.values()]:
            send = visitor.get if method == "GET" else visitor.post
            reply = send(path, data={"csrf_token": token_of(visitor)})
            assert reply.status_code == status, (login, path)
            reply.close()


def test_anyone_sees_a_public_repository(world, blocked, people):
    place = place_of(world, blocked)
    for login, visitor in people.items():
        for path in PAGES.values():
            needs_sign_in = path.endswith("/log") and login is None
            reply = visitor.get(REPO + path.format(**place))
            assert reply.status_code == (401 if needs_sign_in else 200), (login, path)


@pytest.mark.parametrize("hidden", ["private", "uninstalled"])
def test_hidden_repository_looks_like_one_that_does_not_exist(world, blocked, people, hidden):
    def seen(visitor, repo, path, action):
        data = {"csrf_token": token_of(visitor), "action": action}
        reply = visitor.post(repo + path, data) if action else visitor.get(repo + path)
        return reply.status_code, re.sub(
            r'runtime|nothing|"csrf_token" value="[^"]*', "", reply.text
        )

    place = place_of(world, blocked)
    if hidden == "private":
        make_private(world)
    else:
        world.repo.uninstall()
        world.drain()
    requests = [(path, None) for path in PAGES.values()]
    requests += [(path, action) for path, actions in ACTIONS.values() for action in actions]
    for login, visitor in people.items():
        may_see = hidden == "private" and login in ("reader", "developer", "manager")
        assert ("acme/runtime" in visitor.get("/").text) == may_see, login
        for path, action in requests:
            path = path.format(**place)
            if not may_see:
                missing = seen(visitor, "/repos/acme/nothing", path, action)
                assert seen(visitor, REPO, path, action) == missing, (login, path, action)
                assert missing[0] == (401 if action and not login else 404)
            elif not action:
                assert visitor.get(REPO + path).status_code == 200, (login, path)


def test_outage_does_not_tell_a_private_repository_from_a_missing_one(world, blocked, people):
    world.github.faults.add("GET */repos/*", "rate_limit")
    page = people["manager"].get(page_of(blocked))
    assert (page.status_code, "GitHub is not answering" in page.text) == (200, True)

    make_private(world)
    replies = [people["visitor"].get(path) for path in (REPO, "/repos/acme/nothing")]
    assert [reply.status_code for reply in replies] == [503, 503]
    assert "GitHub" in words(replies[0])


def test_lost_access_ends_within_a_minute(world, blocked, people):
    make_private(world)
    assert people["reader"].get(REPO).status_code == 200

    world.repo.grant("reader", "none")
    let_a_minute_pass(world)
    assert people["reader"].get(REPO).status_code == 404


def test_many_private_repositories_are_listed_in_few_requests(world):
    for number in range(8):
        world.github.create_repo(f"acme/secret-{number}", private=True)
    world.drain()
    reader, outsider = Visitor(world.app, "reader"), Visitor(world.app, "visitor")
    let_a_minute_pass(world)
    world.github.journal.clear()

    assert reader.get("/").text.count("acme/secret-") == 16
    assert len(world.github.journal) <= 3
    assert "secret-" not in outsider.get("/").text


def test_each_action_is_refused_to_every_role_below_its_own(world, blocked, people):
    world.repo.set_policy('manual_steps = ["Write the notes"]')
    world.settle()
    place = place_of(world, blocked)
    by_people = listings.AuditFilter(people_only=True)
    for path, actions in ACTIONS.values():
        address = REPO + path.format(**place)
        offered = {
            fields.get("action"): fields for _, fields in forms(people["manager"].get(address))
        }
        for action, allowed in actions.items():
            fields = {"waivers": "1", "key": "pull-1", "head": blocked.head} | offered.get(
                action, {}
            )
            for login in set(ROLES) - set(allowed):
                visitor = people[login]
                typed = {"action": action, "reason": "Because", "csrf_token": token_of(visitor)}
                reply = visitor.post(address, fields | typed)
                assert reply.status_code == (403 if login else 401), (login, path, action)
                assert not forms(visitor.get(address), action), (login, path, action)
    with world.database.reading() as conn:
        assert listings.audit_page(conn, world.repo.id, by_people, None, 10) == []


def test_findings_of_a_private_ci_are_shown_only_to_writers(world, blocked, people):
    fail_then_pass = fail(world.open_pick(), TEST + "_at_times")
    world.drain()
    fail_then_pass.rerun()
    fail_then_pass.finish()
    world.repo.start_run("CI", "rel-1.0").finish(
        failing={"test": logs.pytest_failure(TEST + "_too")}
    )
    world.settle()
    world.sweep()
    mark_all_private(world, blocked)

    for login, visitor in people.items():
        for path in (page_of(blocked), f"{REPO}/flaky", RELEASE_PAGE):
            assert ("test_neg" in visitor.get(path).text) == (login in WRITERS), (login, path)


def test_manager_who_can_only_read_cannot_have_a_finding_quoted(world, blocked, people):
    world.repo.set_policy('managers = ["reader"]')
    world.settle()
    address, fields = people["manager"].form(page_of(blocked), "known_issue")
    reader = people["reader"]

    assert reader.send((address, fields), csrf_token=token_of(reader)).status_code == 403
    assert reader.send(reader.form(address, "clear"), reason="Mine to waive").status_code == 200


def mark_all_private(world, pr):
    def private(verdict):
        return replace(
            verdict, items=tuple(replace(i, private=True, summary="") for i in verdict.items)
        )

    with world.database.transaction() as conn:
        record = pulls.get(conn, world.repo.id, pr.number)
        pulls.save(conn, record, private(pulls.verdict_of(conn, world.repo.id, pr.number)))
        checklist = releases.get(conn, world.repo.id, "rel-1.0")
        releases.save(conn, world.repo.id, replace(checklist, verdict=private(checklist.verdict)))
        conn.execute(history.findings.update().values(private=True))
