"""Tokens, cookies and private findings."""

import pytest
from structlog.testing import capture_logs

from gatekeeper.sandbox import logs
from gatekeeper.sandbox.providers import Jenkins
from tests.api.support import LINE, REASON, REPO, Caller, caller, failing_pull, shown
from tests.support.visitors import Visitor
from tests.support.world import RELEASE


@pytest.mark.parametrize(
    "header", ["", "Bearer", "Bearer ", "Bearer a b", "Basic eDp5", "Bearer é"]
)
def test_a_broken_header_does_not_pass_for_an_anonymous_call(world, header):
    reply = world.app.test_client().get("/api/repos", headers={"Authorization": header})
    assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert "Authorization: Bearer TOKEN" in reply.json["message"]


def test_githubs_own_spelling_of_the_header_works(world):
    world.drain()
    headers = {"Authorization": f"token {world.github.token('developer')}"}
    found = world.app.test_client().get("/api/repos/ACME/Runtime", headers=headers).json
    assert (found["login"], found["writes"], found["manages"]) == ("developer", True, False)


def test_a_signed_in_browser_is_anonymous_here(world):
    world.repo.private = True
    _, pull = failing_pull(world)
    browser = Visitor(world.app, "manager")
    assert browser.get(pull.removeprefix("/api")).status_code == 200

    assert browser.get(pull).status_code == 404
    assert browser.post(f"{pull}/recheck").status_code == 401
    assert "Set-Cookie" not in browser.get("/api/repos").headers


def test_a_workflows_token_reads_and_cannot_act(world):
    world.repo.private = True
    world.settle()
    workflow = Caller(world.app, world.github.installation_token(world.repo))
    assert workflow.read(LINE)["branch"] == RELEASE
    assert workflow.post(f"{LINE}/recheck").status_code == 401


@pytest.mark.parametrize("private", [False, True])
def test_a_revoked_token_stops_acting_at_once(world, manager, private):
    world.repo.private = private
    _, pull = failing_pull(world)
    manager.do(f"{pull}/recheck")
    world.github.tokens.revoke("ghp_")
    assert manager.post(f"{pull}/recheck").status_code == 401


def test_a_lost_role_is_lost_at_once(world, manager):
    _, pull = failing_pull(world)
    row = shown(manager.row(pull, "new_failure"))
    world.repo.grant("manager", "write")
    reply = manager.post(f"{pull}/waivers", **row, reason=REASON)
    assert reply.status_code == 403
    assert "Only a release manager" in reply.json["message"]


def test_a_managers_token_that_was_not_made_for_the_repository_cannot_act(world, manager):
    pr, pull = failing_pull(world)
    row = shown(manager.row(pull, "new_failure"))
    # As GitHub answers a token with no scopes.
    world.github.faults.add("GET */collaborators/*", "error", status=403, times=1)

    reply = manager.post(f"{pull}/waivers", **row, reason=REASON)

    assert reply.status_code == 403
    assert "`repo` scope" in reply.json["message"]
    assert world.gate(pr).state == "blocked"


@pytest.mark.parametrize("private", [False, True])
@pytest.mark.parametrize(("contents", "status"), [("read", 403), ("write", 200)])
def test_a_fine_grained_token_acts_only_if_it_may_write(world, private, contents, status):
    world.repo.private = private
    pr, pull = failing_pull(world)
    manager = Caller(world.app, world.github.fine_grained_token("manager", contents=contents))

    reply = manager.post(f"{pull}/waivers", **shown(manager.row(pull, "new_failure")), reason="Ok")

    assert reply.status_code == status
    assert world.gate(pr).state == ("ready" if status == 200 else "blocked")


def test_a_fine_grained_token_does_not_act_while_git_is_down(world):
    _, pull = failing_pull(world)
    manager = Caller(world.app, world.github.fine_grained_token("manager", contents="write"))
    world.github.faults.add("GET */info/refs*", "error", status=502)
    assert manager.post(f"{pull}/recheck").status_code == 503


def test_the_token_is_neither_stored_nor_logged_nor_echoed(world, tmp_path):
    _, pull = failing_pull(world)
    token, wrong = world.github.token("manager"), "ghp_" + "x" * 36
    manager = Caller(world.app, token)
    with capture_logs() as logged:
        replies = [
            manager.post(f"{pull}/waivers", **shown(manager.row(pull, "new_failure")), reason="Ok"),
            manager.post(f"{pull}/waivers", days=token),
            manager.get(f"{REPO}/audit?since={token}"),
            Caller(world.app, wrong).get(REPO),
        ]
        world.github.faults.add("*", "error")
        replies.append(manager.post(f"{pull}/recheck"))

    assert [reply.status_code for reply in replies] == [200, 400, 400, 401, 503]
    assert int(replies[-1].headers["Retry-After"]) > 0
    kept = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert any(b"SQLite format" in each for each in kept)
    for each in [*kept, repr(logged).encode(), *(reply.data for reply in replies)]:
        assert token.encode() not in each
        assert wrong.encode() not in each


def test_findings_of_a_private_ci_reach_only_writers(world, manager):
    def failure(word):
        return logs.pytest_output({f"tests/test_gpu.py::test_{word}": f"ValueError: {word}"})

    with Jenkins(world.repo, public=False) as jenkins:
        world.configure(jenkins.environ)
        jenkins.start("gpu", ["train"], branch=RELEASE).fail("train", failure("secret_base"))
        pr = world.open_pick()
        pr.start_run("CI").finish()
        jenkins.start("gpu", ["train"], pull=pr).fail("train", failure("secret_kernel"))
        world.settle()
        pull = f"{REPO}/pulls/{pr.number}"
        row = shown(manager.row(pull, "new_failure"))
        assert shown(caller(world, "reader").row(pull, "new_failure")) == row
        (waiver,) = manager.do(f"{pull}/waivers", **row, reason=REASON, whole_release=True)[
            "waivers"
        ]
        world.settle()
        jenkins.start("gpu", ["train"], pull=pr).finish()
        flaky = f"{REPO}/flaky"
        quoting = [f"{pull}/waivers", f"{REPO}/waivers/{waiver['id']}", f"{pull}/rows", LINE]
        others = [pull, f"{REPO}/audit", f"{LINE}/rows", f"{LINE}/report", f"{LINE}/waivers"]
        assert_only_writers_read(world, quoting, others)
        world.sweep()
        assert_only_writers_read(world, [flaky], quoting + others)


def assert_only_writers_read(world, quoting, others):
    writer = caller(world, "developer")
    assert [path for path in quoting if "secret_" not in writer.get(path).text] == []
    for client in (caller(world, None), caller(world, "reader")):
        assert [path for path in quoting + others if "secret_" in str(client.read(path))] == []
