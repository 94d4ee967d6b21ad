import re

import pytest

from gatekeeper.web import guards
from tests.support.visitors import Visitor, authorize, forms, words
from tests.web.conftest import RELEASE_PAGE, REPO, page_of


def test_form_from_another_site_changes_nothing(world, blocked, manager):
    form = manager.form(page_of(blocked), "clear")
    theirs = forms(Visitor(world.app, "reader").get("/"))[0][1]["csrf_token"]

    for token in ("", theirs):
        reply = manager.send(form, reason="Not my words", csrf_token=token)
        assert reply.status_code == 400
        assert "Not my words" in reply.text
    assert world.gate(blocked).state == "blocked"


def test_pages_hold_no_inline_script_or_style_and_forbid_them(world, blocked, manager):
    for path in ("/", page_of(blocked), RELEASE_PAGE, f"{REPO}/audit", "/nothing"):
        reply = manager.get(path)
        policy = reply.headers["Content-Security-Policy"]

        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert not re.search(r"<style|<script(?! src=\"/static/)|\s(style|on\w+)=", reply.text)


def test_oversized_form_is_refused(world, blocked, manager):
    reply = manager.send(manager.form(page_of(blocked), "clear"), reason="x" * guards.LARGEST_FORM)

    assert reply.status_code == 413
    assert "4 MB" in words(reply)


def test_rate_limit_holds_back_one_client_only(world, manager, anyone, monkeypatch):
    monkeypatch.setattr(guards, "VIEWS_PER_MINUTE", 5)
    *allowed, refused = [anyone.get("/") for _ in range(5)] + [anyone.get("/")]

    assert allowed[0].status_code == 200
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "60")
    assert manager.get("/").status_code == anyone.get("/healthz").status_code == 200


@pytest.mark.parametrize("stripped", [False, True])
def test_links_and_cookies_are_right_behind_a_proxy(world, blocked, stripped):
    world.configure({"GATEKEEPER_URL": "https://127.0.0.1:8443/gate"})
    visitor, prefix = Visitor(world.app), "" if stripped else "/gate"
    page = visitor.get(prefix + page_of(blocked))
    started = visitor.get(f"{prefix}/login")

    assert {path.split("/")[1] for path in re.findall(r'(?:href|src)="(/[^"]*)', page.text)} == {
        "gate"
    }
    assert "https://127.0.0.1:8443/gate/login?next=%2Fgate%2Frepos" in page.text
    assert authorize(started.location, "manager").startswith(
        "https://127.0.0.1:8443/gate/login/callback?"
    )
    assert re.fullmatch(
        r"__Host-gatekeeper=.*; Secure; HttpOnly; Path=/; SameSite=Lax",
        started.headers["Set-Cookie"],
    )
    assert "max-age" in page.headers["Strict-Transport-Security"]


def test_metrics_need_their_token_and_name_no_repository(world, blocked):
    world.configure({"GATEKEEPER_METRICS_TOKEN": "for-prometheus"})
    client = world.app.test_client()

    def scrape(token):
        return client.get("/metrics", headers={"Authorization": f"Bearer {token}"})

    assert client.get("/metrics").status_code == scrape("guess").status_code == 401
    text = scrape("for-prometheus").text
    spent = world.github.journal.quota_spent
    assert 'gatekeeper_open_pulls{state="blocked"} 1.0' in text
    assert 'gatekeeper_verdicts_total{state="blocked"} 1.0' in text
    assert 'gatekeeper_reruns_total{by="person"} 0.0' in text
    assert "gatekeeper_queue_lag_seconds" in text
    assert re.search(r'gatekeeper_github_quota_remaining\{installation="\d+"\} 4\d\d\d', text)
    assert "acme" not in text
    scrape("for-prometheus")
    assert world.github.journal.quota_spent == spent

    world.github.faults.add("*", "rate_limit")
    assert re.search(r"gatekeeper_github_up\{.*\} 0.0", scrape("for-prometheus").text)
