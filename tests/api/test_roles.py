"""Every operation against every role, in a public and in a private repository."""

import pytest
import sqlalchemy as sa

from gatekeeper.store.columns import metadata
from tests.api.support import REPO, busy_release, caller

# The last manages another repository, and has no role in this one.
ROLES = (None, "visitor", "reader", "developer", "manager", "other-manager")
ACROSS_REPOSITORIES = {"list_repositories", "list_all_releases"}
FOR_WRITERS = {
    "create_known_issue",
    "recheck_pull",
    "recheck_release",
    "request_pick",
    "rerun_release_row",
    "rerun_row",
    "try_known_issue",
    "update_branch",
}


def expected(name, method, login, private):
    if name in ACROSS_REPOSITORIES:
        return "ok"
    if method != "GET" and login is None:
        return 401
    if private and login not in ("reader", "developer", "manager"):
        return 404
    allowed = (
        method == "GET" or login == "manager" or (login == "developer" and name in FOR_WRITERS)
    )
    return "ok" if allowed else 403


def everything_stored(world):
    with world.database.reading() as conn:
        return {name: conn.execute(sa.select(t)).all() for name, t in metadata.tables.items()}


@pytest.mark.parametrize("private", [False, True], ids=["public", "private"])
@pytest.mark.parametrize("actor", ["developer", "manager"])
def test_every_operation_against_every_role(world, private, actor):
    world.repo.private = private
    world.github.create_repo("acme/other").grant("other-manager", "maintain")
    calls = busy_release(world)
    routes = {rule.endpoint for rule in world.app.url_map.iter_rules() if "/api" in rule.rule}
    assert routes == {f"api.{name}" for name in [*calls, "describe"]}
    paths = caller(world, None).read("/api/openapi.json")["paths"].values()
    described = {each["operationId"]: each["responses"] for p in paths for each in p.values()}
    assert described.keys() == calls.keys()

    def outcomes(login):
        client, found = caller(world, login), {}
        for name, call in calls.items():
            reply = client.send(*call)
            assert str(reply.status_code) in described[name], (name, reply.text)
            found[name] = "ok" if reply.status_code < 300 else reply.status_code
            if private and expected("get_repository", "GET", login, private) == 404:
                assert "runtime" not in reply.text
        return found

    def wanted(login):
        return {name: expected(name, call[0], login, private) for name, call in calls.items()}

    before, writes = everything_stored(world), world.github.journal.writes
    for login in (each for each in ROLES if each not in ("developer", "manager")):
        assert outcomes(login) == wanted(login), login
    assert everything_stored(world) == before
    assert world.github.journal.writes == writes
    assert outcomes(actor) == wanted(actor)


def test_private_and_unknown_repositories_answer_alike(world):
    world.repo.private = True
    calls = [call for call in busy_release(world).values() if call[1].startswith(REPO)]
    for client in (caller(world, None), caller(world, "visitor")):
        for method, path, body in calls:
            hidden = client.send(method, path, body)
            unknown = client.send(method, path.replace("runtime", "nothing"), body)
            assert (hidden.status, hidden.text) == (unknown.status, unknown.text)
            assert hidden.headers == unknown.headers
