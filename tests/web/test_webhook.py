import hmac
import io

import pytest

from gatekeeper.github.webhooks import MAX_PAYLOAD_BYTES
from gatekeeper.settings import Settings
from gatekeeper.store.database import Database
from gatekeeper.web import create_app

SECRET = "a shared secret"
INSTALLED = b'{"action": "created", "installation": {"id": 1}}'


def client_of(tmp_path, database, secret=SECRET):
    return create_app(Settings(home=tmp_path, github_webhook_secret=secret), database).test_client()


def deliver(client, event, body, secret=SECRET):
    signature = "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()
    headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": signature}
    return client.post("/webhooks/github", headers=headers, input_stream=io.BytesIO(body))


@pytest.mark.parametrize(
    ("event", "body", "secret", "status", "said"),
    [
        ("installation", INSTALLED, SECRET, 202, "Accepted"),
        ("star", b"{}", SECRET, 202, "Ignored"),
        ("installation", INSTALLED, "another secret", 401, "X-Hub-Signature-256"),
        ("push", b"payload=%7B%7D", SECRET, 400, "application/json"),
        ("push", b"{}", SECRET, 400, "malformed"),
        ("", b"{}", SECRET, 400, "X-GitHub-Event"),
    ],
)
def test_each_delivery_is_told_what_became_of_it(
    tmp_path, database, event, body, secret, status, said
):
    reply = deliver(client_of(tmp_path, database), event, body, secret)

    assert reply.status_code == status
    assert said in reply.json["message"]
    assert "Set-Cookie" not in reply.headers


def test_payload_may_be_as_large_as_github_allows_and_no_larger(tmp_path, database):
    client = client_of(tmp_path, database)

    assert deliver(client, "installation", INSTALLED.ljust(MAX_PAYLOAD_BYTES)).status_code == 202
    refused = deliver(client, "installation", INSTALLED.ljust(MAX_PAYLOAD_BYTES + 1))
    assert (refused.status_code, "25 MB" in refused.json["message"]) == (413, True)


def test_webhook_without_a_secret_says_how_to_set_one(tmp_path, database):
    reply = deliver(client_of(tmp_path, database, secret=None), "ping", b"{}")

    assert reply.status_code == 503
    assert "GITHUB_WEBHOOK_SECRET" in reply.json["message"]


def test_database_outage_is_told_without_naming_where_the_database_is(tmp_path):
    client = client_of(tmp_path, Database(f"sqlite:///{tmp_path}/unmounted/db"))
    replies = [deliver(client, "installation", INSTALLED), client.get("/readyz"), client.get("/")]

    assert client.get("/healthz").status_code == 200
    for reply in replies:
        assert reply.status_code == 503
        assert "database does not answer" in reply.text
        assert "unmounted" not in reply.text


def test_ready_when_the_database_answers(tmp_path, database):
    assert client_of(tmp_path, database).get("/readyz").json == {"status": "ok"}
