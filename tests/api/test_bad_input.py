"""Mistakes, limits and odd text."""

import codecs
import json
from dataclasses import replace

import pytest

from gatekeeper.store import pulls
from gatekeeper.web.api import callers
from tests.api.support import LINE, REASON, REPO, caller, failing_pull, shown


def test_each_mistake_is_named_and_changes_nothing(world, manager):
    pr, pull = failing_pull(world)
    good = shown(manager.row(pull, "new_failure")) | {"reason": REASON}
    mistakes = [
        ("", 400, "Invalid JSON"),
        ("reason=because", 400, "Invalid JSON"),
        ("[]", 400, "should be an object"),
        ("[" * 60_000, 400, "Invalid JSON"),
        (json.dumps(good | {"reason": "\ud800"}), 400, "Invalid JSON"),
        (json.dumps({"reason": REASON}), 400, "digest: Field required"),
        (json.dumps(good | {"day": 1}), 400, "day: Extra inputs"),
        (json.dumps(good | {"days": True}), 400, "days: Input should be a valid integer"),
        (json.dumps(good | {"whole_release": "no"}), 400, "whole_release"),
        (json.dumps(good | {"reason": "x" * 2_001}), 400, "at most 2000"),
        (json.dumps(good | {"reason": " ... "}), 422, "Give a reason"),
        (json.dumps(good | {"reason": "x" * 2**20}), 413, "64 KB"),
    ]
    for data, status, words in mistakes:
        reply = manager.client.post(f"{pull}/waivers", data=data, headers=manager.headers)
        assert (reply.status_code, list(reply.json)) == (status, ["message"]), data[:80]
        assert words in reply.json["message"]
    assert world.gate(pr).state == "blocked"


def test_a_body_as_curl_and_powershell_send_it(world, manager):
    pr, pull = failing_pull(world)
    body = json.dumps(
        shown(manager.row(pull, "new_failure")) | {"reason": REASON, "days": 7.0}, indent=2
    )
    manager.client.post(
        f"{pull}/waivers",
        data=codecs.BOM_UTF8 + body.replace("\n", "\r\n").encode(),
        content_type="application/x-www-form-urlencoded",
        headers=manager.headers,
    )
    assert world.gate(pr).state == "ready"


def test_bad_queries_and_addresses(world, anonymous):
    world.settle()
    mistakes = [
        (f"{REPO}/pulls?per_page=101", 400, "100"),
        (f"{REPO}/pulls?state=open", 400, "state: Extra inputs"),
        (f"{REPO}/pulls?status=open&status=merged", 400, "repeats"),
        (f"{REPO}/audit?since=5", 400, "2026-03-01T09:00:00Z"),
        (f"{REPO}/audit?until=2026-03-01", 400, "with its zone"),
        (f"{REPO}/pulls/99", 404, "#99 has not been judged"),
        (f"{REPO}/pulls/{2**64}", 404, "Check the address"),
        (f"{REPO}/releases/main", 404, "main has no checklist"),
        (f"{REPO}/releases/a%00b/ledger", 404, "has no checklist"),
        ("/api/nothing", 404, "Check the address"),
        (f"{REPO}/revocations", 405, "not allowed"),
        (f"{LINE}/freeze", 405, "not allowed"),
    ]
    for path, status, words in mistakes:
        reply = anonymous.get(path)
        assert (reply.status_code, list(reply.json)) == (status, ["message"]), path
        assert words in reply.json["message"]
    assert anonymous.post(f"{REPO}/pulls/0/waivers").status_code == 404
    assert anonymous.read(f"{REPO}/audit?until=0001-01-01T00:00:00%2B23:00") == []


def test_any_stored_text_comes_back_as_it_is(world, anonymous):
    pr, pull = failing_pull(world)
    text = "<script>\x00\ud800\u202e" + "é" * 2**20
    with world.database.transaction() as conn:
        record = pulls.get(conn, world.repo.id, pr.number)
        verdict = pulls.verdict_of(conn, world.repo.id, pr.number)
        items = tuple(replace(item, subject=text) for item in verdict.items)
        pulls.save(conn, replace(record, title=text), replace(verdict, items=items))

    reply = anonymous.get(pull)

    assert reply.json["title"] == reply.json["rows"][0]["items"][0]["subject"] == text
    assert reply.mimetype == "application/json"


def test_a_closed_pull_is_read_but_not_acted_on(world, manager):
    pr, pull = failing_pull(world)
    pr.close()
    world.drain()
    assert manager.read(pull)["status"] == "closed"
    assert manager.post(f"{pull}/recheck").status_code == 422


@pytest.mark.parametrize(
    ("limit", "method", "path"),
    [("VIEWS_PER_MINUTE", "GET", LINE), ("ACTIONS_PER_MINUTE", "POST", f"{LINE}/recheck")],
)
def test_each_person_has_a_rate_limit(world, monkeypatch, limit, method, path):
    world.settle()
    monkeypatch.setattr(callers, limit, 2)
    # Another token is still the same person.
    *allowed, refused = [caller(world, "manager").send(method, path) for _ in range(3)]
    assert all(reply.status_code < 300 for reply in allowed)
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "60")
    assert caller(world, "developer").send(method, path).status_code < 300


def test_made_up_tokens_are_limited_before_github_is_asked(world, monkeypatch):
    monkeypatch.setattr(callers, "CALLS_PER_ADDRESS", 2)
    client = world.app.test_client()
    replies = [client.get("/api/repos", headers={"Authorization": f"Bearer {n}"}) for n in range(3)]
    assert [reply.status_code for reply in replies] == [401, 401, 429]
