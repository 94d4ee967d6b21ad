"""`/gatekeeper status`."""

import time

import pytest

from gatekeeper.store import repositories
from gatekeeper.web import create_app
from tests.slack.releases import pull, release

SECRET_POLICY = '[slack]\nchannel = "#secret"'


def client_of(desk):
    return create_app(desk.service.settings, desk.database).test_client()


@pytest.fixture
def ask(desk):
    """acme/runtime is public and has two releases. acme/hidden is private."""
    desk.store(release(pull(1)))
    desk.store(release(branch="release/2.8"))
    desk.add_repo(SECRET_POLICY, private=True, repo_id=2, name="acme/hidden")
    desk.store(release(pull(7, subject="Project Falcon")), repo_id=2)
    client = client_of(desk)

    def receive(headers, body):
        reply = client.post("/slack/commands", headers=headers, data=body)
        return reply.status_code, reply.data

    return lambda text, **options: desk.slack.slash_command(receive, text, **options)


@pytest.mark.parametrize(
    "text", ["status acme/runtime rel-1.0", " Status  `ACME/Runtime`\xa0rel-1.0 ", "status rel-1.0"]
)
def test_one_release_gets_its_report(ask, desk, text):
    reply = ask(text)

    assert reply.body["response_type"] == "ephemeral"
    assert "rel-1.0 is not ready" in reply.plain
    assert "#1 Fix bug 1" in reply.plain
    assert desk.slack.journal == []


def test_a_branch_with_a_slash_is_not_taken_for_a_repository(ask):
    assert "release/2.8 is ready to tag" in ask("status release/2.8").plain


@pytest.mark.parametrize("text", ["", "status", "status acme/runtime"])
def test_several_releases_are_listed_the_worst_first(ask, text):
    lines = ask(text, channel="random").plain.splitlines()[2:]

    assert lines == [
        "• *Not ready:* <https://gate.example/repos/acme/runtime/releases/rel-1.0"
        "|acme/runtime rel-1.0>",
        "\N{EM SPACE}\N{EM SPACE}New failure: #1 Fix bug 1",
        "• *Ready:* <https://gate.example/repos/acme/runtime/releases/release/2.8"
        "|acme/runtime release/2.8>",
    ]


def test_a_private_repository_exists_only_in_its_own_channel(ask):
    assert "Project Falcon" in ask("status", channel="secret").plain
    assert ask("status acme/hidden").plain == ask("status acme/nothing").plain
    for text in ("status", "status rel-1.0", "status acme/hidden rel-1.0"):
        for channel in ("releases", "random", "directmessage"):
            said = ask(text, channel=channel).plain
            assert "Falcon" not in said
            assert "hidden" not in said


@pytest.mark.parametrize("name", ["directmessage", "privategroup"])
def test_slacks_word_for_a_nameless_conversation_names_no_channel(ask, desk, name):
    desk.add_repo(f'[slack]\nchannel = "{name}"', private=True, repo_id=2, name="acme/hidden")

    assert "Falcon" not in ask("status acme/hidden", channel=name).plain


def test_once_posted_to_the_channel_is_known_by_its_id(ask, desk):
    desk.add_repo(private=True)
    desk.judge(pull(1))
    desk.channel.name = "privategroup"
    assert "#1 Fix bug 1" in ask("status rel-1.0").plain

    desk.slack.add_channel("namesake").name = "releases"
    assert "No active release" in ask("status rel-1.0", channel="namesake").plain


def test_an_uninstalled_repository_is_gone(ask, desk):
    with desk.database.transaction() as conn:
        repositories.uninstall(conn, 1)

    assert "No active release" in ask("status acme/runtime").plain


@pytest.mark.parametrize("text", ["help", "<!channel>", "status a b c"])
def test_anything_else_gets_the_usage(ask, text):
    assert ask(text).plain.startswith("`/gatekeeper status [OWNER/REPO] [BRANCH]`")


@pytest.mark.parametrize("forgery", [{"secret": "guessed"}, {"age": 310}, {"age": -310}])
def test_a_forged_or_stale_signature_is_refused(ask, forgery):
    reply = ask("status", **forgery)

    assert reply.status == 401
    assert "rel-1.0" not in reply.content.decode()


@pytest.mark.parametrize(
    ("stamp", "signature", "body", "status"),
    [
        ("", "", b"text=status", 401),
        ("9" * 400, "v0=00", b"", 401),
        ("now", "v0=é", b"\xff", 401),
        (None, "v0=00", b"x" * 100_000, 413),
    ],
)
def test_a_malformed_request_is_refused(desk, stamp, signature, body, status):
    stamp = str(int(time.time())) if stamp is None else stamp
    headers = {"X-Slack-Request-Timestamp": stamp, "X-Slack-Signature": signature}

    assert client_of(desk).post("/slack/commands", headers=headers, data=body).status_code == status


def test_without_a_signing_secret_nothing_is_answered(desk):
    desk.configure(slack_signing_secret=None)
    reply = client_of(desk).post("/slack/commands", data="text=status")

    assert reply.status_code == 503
    assert "SLACK_SIGNING_SECRET" in reply.json["message"]
