"""The stand-in, driven by Slack's own client."""

from urllib.parse import parse_qsl

import pytest
from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError
from slack_sdk.signature import SignatureVerifier


def text(content, kind="mrkdwn"):
    return {"type": kind, "text": content}


def section(content):
    return {"type": "section", "text": text(content)}


@pytest.fixture
def client(slack):
    return WebClient(slack.bot_token, base_url=slack.api_url)


def error_of(call, **arguments):
    with pytest.raises(SlackApiError) as caught:
        call(**arguments)
    return caught.value.response


def test_a_message_is_posted_updated_and_found_by_its_metadata(slack, client):
    metadata = {"event_type": "report", "event_payload": {"release": "rel-1.0"}}
    posted = client.chat_postMessage(channel="#releases", text="Blocked", metadata=metadata)
    channel = posted["channel"]

    client.chat_update(channel=channel, ts=posted["ts"], text="Ready", blocks=[section("*Ready*")])

    [found] = client.conversations_history(channel=channel, include_all_metadata=True)["messages"]
    assert (found["text"], found["metadata"]) == ("Ready", metadata)
    assert "metadata" not in client.conversations_history(channel=channel)["messages"][0]
    assert [(m.plain, m.edits) for m in slack.channels["releases"].messages] == [("*Ready*", 1)]
    by_name = error_of(client.chat_update, channel="#releases", ts=posted["ts"], text="Ready")
    assert by_name["error"] == "channel_not_found"


@pytest.mark.parametrize(
    ("blocks", "error"),
    [
        ([section("x")] * 51, "invalid_blocks"),
        ([section("x" * 3001)], "invalid_blocks"),
        ([section("")], "invalid_blocks"),
        ([{"type": "header", "text": text("x" * 151, "plain_text")}], "invalid_blocks"),
        ([{"type": "header", "text": text("x")}], "invalid_blocks"),
        ([{"type": "section", "fields": [text("x")] * 11}], "invalid_blocks"),
        ([{"type": "context", "elements": [text("x")] * 11}], "invalid_blocks"),
        (
            [
                section("x")
                | {"accessory": {"type": "button", "text": text("x" * 76, "plain_text")}}
            ],
            "invalid_blocks",
        ),
        ([{"type": "unheard_of"}], "invalid_blocks"),
        ([section("x" * 3000)] * 5, "msg_blocks_too_long"),
    ],
)
def test_block_kit_limits(slack, client, blocks, error):
    reply = error_of(client.chat_postMessage, channel="releases", text="Report", blocks=blocks)

    assert (reply.status_code, reply["error"]) == (200, error)
    assert slack.channels["releases"].messages == []


def test_the_bot_needs_its_token_and_an_invitation(slack, client):
    channel = slack.add_channel("general", member=False)

    assert client.auth_test()["user"] == "gatekeeper"
    assert error_of(client.auth_test, token="xoxb-wrong")["error"] == "invalid_auth"
    assert (
        error_of(client.chat_postMessage, channel="general", text="x")["error"] == "not_in_channel"
    )
    assert not client.conversations_info(channel=channel.id)["channel"]["is_member"]
    pages = client.conversations_list(limit=1)
    assert [each["name"] for page in pages for each in page["channels"]] == ["releases", "general"]


def test_posting_too_fast_gets_a_429(slack, client):
    slack.posts_per_second = 0.01
    client.chat_postMessage(channel="releases", text="One")

    reply = error_of(client.chat_postMessage, channel="releases", text="Two")

    assert (reply.status_code, reply["error"]) == (429, "ratelimited")
    assert int(reply.headers["Retry-After"]) > 0


def test_an_incoming_webhook_posts_to_its_channels_page(slack, connect):
    channel = slack.channels["releases"]
    blocks = [section("<http://127.0.0.1/pr|*#1* &lt;i&gt;> <script>")]

    assert WebhookClient(channel.webhook_url).send(blocks=blocks).body == "ok"
    assert WebhookClient(channel.webhook_url + "0").send(text="x").status_code == 404

    page = connect(None).get(channel.html_url).text
    assert '<a href="http://127.0.0.1/pr"><b>#1</b> &lt;i&gt;</a> &lt;script&gt;' in page


def test_a_slash_command_is_signed_and_can_be_answered_later(slack):
    def receiver(headers, body):
        if not SignatureVerifier(slack.signing_secret).is_valid_request(body, headers):
            return 401, b""
        form = dict(parse_qsl(body.decode()))
        WebhookClient(form["response_url"]).send(text=f"You said {form['text']}")
        return 200, b'{"text": "One moment"}'

    assert slack.slash_command(receiver, "status").plain == "One moment\nYou said status"
    assert slack.slash_command(receiver, "status", age=600).status == 401
    assert slack.slash_command(receiver, "status", secret="wrong").status == 401
