import hmac
import json

import pytest
from werkzeug import Request, Response

from gatekeeper.sandbox.server import Server


def titles(received):
    return [json.loads(body)["issue"]["title"] for _, body in received]


def test_a_receiver_gets_a_signed_event_and_may_call_back(github, repo, app):
    seen = []

    @Request.application
    def receiver(request):
        digest = hmac.new(github.app.webhook_secret.encode(), request.data, "sha256").hexdigest()
        is_signed = request.headers["X-Hub-Signature-256"] == f"sha256={digest}"
        seen.append((request.headers["X-GitHub-Event"], is_signed, app.get("~/issues/1").ok))
        return Response(status=202)

    server = Server(receiver)
    github.webhooks.connect(server.url)
    repo.open_issue("A bug")
    server.close()
    repo.open_issue("Nobody is listening")

    assert seen == [("issues", True, True)]
    assert [each.status for each in github.webhooks.deliveries] == [202, 0]


def test_held_events_can_be_doubled_and_reordered(github, repo, received):
    github.webhooks.hold()
    for title in "abcd":
        repo.open_issue(title)
    assert received == []

    github.webhooks.release(shuffle=1, double=True)

    assert sorted(titles(received)) == list("aabbccdd")
    assert titles(received) != list("abcdabcd")
    assert len({headers["X-GitHub-Delivery"] for headers, _ in received}) == 4


def test_a_dropped_event_is_listed_as_failed_and_can_be_asked_for(github, repo, connect, received):
    as_app = connect(github.app.jwt())
    github.webhooks.drop()
    repo.open_issue("lost")
    [failed] = as_app.get("/app/hook/deliveries").json()
    assert (failed["status_code"], received) == (502, [])

    as_app.post(f"/app/hook/deliveries/{failed['id']}/attempts")
    github.webhooks.flush()

    assert titles(received) == ["lost"]


def test_only_subscribed_events_of_installed_repositories_are_sent(github, repo, received):
    github.create_repo("other/project", installed=False).open_issue("Not installed")
    github.app.events.remove("push")
    repo.commit("main", {"a.py": ""})

    assert received == []


def test_webhooks_stay_on_this_machine(github):
    with pytest.raises(ValueError, match="only to this machine"):
        github.webhooks.connect("https://gate.invalid/webhooks/github")
    github.webhooks.configure("https://gate.invalid/webhooks/github")

    assert not github.webhooks.connected
