import time

import pytest

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.github.app import convert_manifest
from gatekeeper.github.cache import ReplyCache, Stored
from gatekeeper.github.client import GitHub
from gatekeeper.github.errors import (
    BadCredentials,
    Forbidden,
    Gone,
    NotFound,
    RateLimited,
    Refused,
    Uncertain,
)
from gatekeeper.github.wire import Wire
from tests.github.scripted import HANG_UP, SHA, USER, Answer, Scripted, with_etag

LOG = "/repos/o/r/actions/jobs/1/logs"
RERUN = "/repos/o/r/actions/runs/1/rerun"
FAULTS = {
    "5xx": Answer({"message": "Server Error"}, 502),
    "no answer": HANG_UP,
    "cut off": Answer(b'{"id": 1', missing=20),
    "half of the JSON": Answer(b'{"id": 1'),
    "a sign-in page": Answer(b"<html>Sign in</html>"),
}


def test_a_request_names_its_token_and_the_api_version(server, client):
    server.on("/user", USER)

    assert client.user().login == "developer"
    assert server.asked[0].headers["Authorization"] == "Bearer secret-token"
    assert server.asked[0].headers["X-GitHub-Api-Version"] == "2022-11-28"


def test_an_anonymous_client_does_not_borrow_netrc(server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password other-secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    server.on("/user", USER)

    GitHub.with_token(None, server.url).user()

    assert "Authorization" not in server.asked[0].headers


def test_a_pasted_token_and_address_are_trimmed(server):
    server.on("/api/v3/user", USER)

    GitHub.with_token(" secret\r\n", f" {server.url}/api/v3/ ").user()

    assert server.asked[0].headers["Authorization"] == "Bearer secret"


@pytest.mark.parametrize("token", ["two secrets", "secret\nmore", "secret\u2026"])
def test_a_mangled_token_is_refused_without_being_shown(server, token):
    with pytest.raises(BadCredentials) as raised:
        GitHub.with_token(token, server.url)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    "url", ["localhost", "ftp://localhost", "http://a:b@localhost", "http://["]
)
def test_a_bad_address_names_its_setting(url):
    with pytest.raises(GatekeeperError, match="GITHUB_API_URL"):
        Wire(url)


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_read_is_tried_again(server, client, fault):
    server.on("/user", fault, USER)

    assert client.user().id == 1


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_write_is_sent_once_and_is_then_uncertain(server, client, fault):
    server.on(RERUN, fault, {})

    with pytest.raises(Uncertain):
        client.repo("o/r").actions.rerun(1)
    assert len(server.asked) == 1


def test_a_lasting_outage_ends_after_three_tries(server, client):
    server.on("/user", FAULTS["5xx"])

    with pytest.raises(Unavailable, match="GET /user with 502"):
        client.user()
    assert len(server.asked) == 3


def test_a_write_that_never_left_is_not_uncertain():
    with Scripted() as closed:
        client = GitHub.with_token("secret", closed.url)

    with pytest.raises(Unavailable, match="could not be reached") as raised:
        client.repo("o/r").actions.rerun(1)
    assert not isinstance(raised.value, Uncertain)


def test_a_silent_server_times_out(server):
    server.on("/", lambda asked: time.sleep(0.3) or HANG_UP)

    with pytest.raises(Uncertain, match="did not answer in time"):
        Wire(server.url, timeout=0.05).send("POST", f"{server.url}/", None)


@pytest.mark.parametrize(
    ("status", "kind", "words"),
    [
        (401, BadCredentials, "GITHUB_TOKEN"),
        (403, Forbidden, "actions=write"),
        (404, NotFound, "may see the repository"),
        (410, Gone, "expired"),
        (422, Refused, "No way: too long"),
    ],
)
def test_a_refusal_is_one_line_with_cause_and_remedy(server, client, status, kind, words):
    body = {"message": "No\n\x1bway", "errors": [{"message": "too long"}, {"code": "x"}]}
    server.on(RERUN, Answer(body, status, {"X-Accepted-GitHub-Permissions": "actions=write"}))

    with pytest.raises(kind, match=words) as raised:
        client.repo("o/r").actions.rerun(1)
    assert str(raised.value).isprintable()
    assert len(server.asked) == 1


def test_a_reply_that_lacks_a_needed_field_is_an_outage(server, client):
    server.on("/repos/o/r/branches/main", {"name": "main", "commit": {"sha": ""}})

    with pytest.raises(Unavailable, match=r"commit\.sha"):
        client.repo("o/r").branches.tip("main")


def test_a_manifests_code_stays_out_of_errors(server):
    with pytest.raises(NotFound) as raised:
        convert_manifest("secret-code", server.url)
    assert "secret-code" not in str(raised.value)


def test_names_cannot_change_what_is_asked_for(server, client):
    repo = client.repo("o/r")
    server.on("/repos/o/r/branches/rel/1%23x%3Fy", {"name": "x", "commit": {"sha": SHA}})

    assert repo.branches.tip("rel/1#x?y") == SHA
    for call in (
        lambda: repo.branches.tip("../../other"),
        lambda: repo.actions.runs_on(""),
        lambda: repo.actions.runs_on(SHA[:7]),
        lambda: client.repo("o/.."),
        lambda: client.repo("o/r/pulls"),
    ):
        with pytest.raises(NotFound):
            call()
    assert len(server.asked) == 1


def test_a_write_follows_a_renamed_repository_as_a_write(server, client):
    server.on(RERUN, Answer({}, 301, {"Location": "/repositories/7/rerun"}))
    server.on("/repositories/7/rerun", Answer(b"", 201))

    client.repo("o/r").actions.rerun(1)

    assert [asked.method for asked in server.asked] == ["POST", "POST"]


def test_a_redirect_to_another_origin_is_not_followed(server, elsewhere, client):
    server.on("/user", Answer({}, 301, {"Location": f"{elsewhere.url}/user"}))

    with pytest.raises(Unavailable, match="another host"):
        client.user()
    assert elsewhere.asked == []


def test_a_download_carries_no_token_to_the_storage(server, elsewhere, client):
    server.on(LOG, Answer(b"", 302, {"Location": f"{elsewhere.url}/blob?sig=signed"}))
    elsewhere.on("/blob", Answer(b"text"))

    assert b"".join(client.repo("o/r").actions.log(1)) == b"text"
    assert "Authorization" not in elsewhere.asked[0].headers


def test_a_download_that_is_cut_off_raises_and_hides_its_link(server, client):
    server.on(LOG, Answer(b"", 302, {"Location": "/blob?sig=signed"}))
    server.on("/blob", Answer(b"text", missing=100))

    with pytest.raises(Unavailable, match="cut off") as raised:
        list(client.repo("o/r").actions.log(1))
    assert "signed" not in str(raised.value)


def test_a_kept_reply_is_always_revalidated(server, client):
    fresh = {"Cache-Control": "private, max-age=60"}
    server.on("/user", *[with_etag(USER, headers=fresh)] * 2, with_etag(USER | {"id": 2}, '"2"'))

    assert [client.user().id for _ in range(3)] == [1, 1, 2]
    assert [asked.headers["If-None-Match"] for asked in server.asked] == [None, '"1"', '"1"']


def test_replies_are_shared_between_processes_but_not_between_users(server, tmp_path):
    server.on("/user", with_etag(USER))

    for token in ("first-secret", "first-secret", "second-secret"):
        GitHub.with_token(token, server.url, tmp_path).user()

    assert [asked.headers["If-None-Match"] for asked in server.asked] == [None, '"1"', None]
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.stat().st_mode & 0o777 for path in files} == {0o600}


def test_a_damaged_or_unwritable_cache_costs_only_requests(server, client, tmp_path):
    server.on("/user", with_etag(USER))
    client.user()
    (kept,) = (path for path in tmp_path.rglob("*") if path.is_file())
    kept.write_bytes(kept.read_bytes()[:-3])

    assert client.user().id == 1
    assert GitHub.with_token("secret", server.url, cache_dir=kept).user().id == 1


def test_the_cache_keeps_to_its_limit_and_keeps_what_is_used(tmp_path):
    cache = ReplyCache(tmp_path, "someone", limit=2 * 2**20)

    for number in range(1500):
        cache.put(f"/{number}", Stored("etag", "", b"{}"))

    assert sum(path.is_file() for path in tmp_path.rglob("*")) <= 512
    assert cache.get("/1499") == Stored("etag", "", b"{}")


@pytest.mark.parametrize(
    ("status", "message", "headers", "wait"),
    [
        (429, "Slow down", {"Retry-After": 90}, 90),
        (403, "You have exceeded a secondary rate limit", {}, 60),
        (403, "API rate limit exceeded", {"X-RateLimit-Remaining": 0}, 600),
    ],
)
def test_a_rate_limit_holds_back_every_process(server, tmp_path, status, message, headers, wait):
    reset = {"X-RateLimit-Reset": int(time.time()) + 600}
    server.on("/user", Answer({"message": message}, status, headers | reset))

    for _ in range(2):
        with pytest.raises(RateLimited) as raised:
            GitHub.with_token("secret", server.url, tmp_path).user()
        assert raised.value.retry_after == pytest.approx(wait, abs=20)
    assert len(server.asked) == 1


def test_a_brief_rate_limit_is_waited_out(server, client):
    server.on("/user", Answer({}, 429, {"Retry-After": 0}), USER)

    assert client.user().id == 1


def test_a_manifest_is_converted_into_an_app_whose_secrets_are_not_printed(server):
    secrets = {"client_secret": "secret-1", "webhook_secret": "secret-2", "pem": "secret-3"}
    reply = {"id": 5, "client_id": "client", "permissions": {}, **secrets}
    server.on("/app-manifests/code/conversions", Answer(reply, 201))

    app = convert_manifest("code", server.url)

    assert (app.id, app.pem, app.webhook_secret) == (5, "secret-3", "secret-2")
    assert "secret-" not in repr(app)
