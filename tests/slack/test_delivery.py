"""Refusals, outages and crashes: each is explained, and none doubles a message."""

import random
import socket
from contextlib import suppress
from datetime import timedelta

import pytest
from slack_sdk import WebClient

from gatekeeper.errors import GatekeeperError
from gatekeeper.sandbox.slack import api
from gatekeeper.service.jobs import report as report_job
from gatekeeper.service.reports import check_slack
from gatekeeper.store.leases import LeaseLost
from gatekeeper.store.slack_posts import slack_posts
from tests.slack.releases import pull, release
from tests.support.emulate import emulating

POST = "*/chat.postMessage"


class Killed(BaseException):
    pass


def around_post(monkeypatch, interruption):
    """Runs `interruption(send)` in place of the next post, where slack-sdk is called."""

    def once(client, **message):
        monkeypatch.setattr(WebClient, "chat_postMessage", real)
        return interruption(lambda: client.chat_postMessage(**message))

    real = WebClient.chat_postMessage
    monkeypatch.setattr(WebClient, "chat_postMessage", once)


@pytest.mark.parametrize("fault", ["lost_reply", "cut_off", "error"])
def test_an_uncertain_post_is_looked_up_and_can_then_be_edited(desk, fault):
    desk.slack.faults.add(POST, fault, times=1)
    desk.judge(pull(1))
    assert "Try again later" in desk.delivery.problem
    desk.wait(minutes=10)
    desk.judge(pull(2))

    assert [each.edits for each in desk.messages] == [1]
    assert desk.delivery.problem == ""


def test_the_look_up_reads_past_the_first_page(desk):
    for number in range(1100):
        desk.slack.add_channel(f"team-{number}")
    desk.channel = desk.slack.add_channel("secret", private=True)
    desk.add_repo('[slack]\nchannel = "secret"')
    desk.slack.faults.add(POST, "lost_reply", times=1)
    desk.judge(pull(1))
    desk.messages.extend(api.Message("Chatter", []) for _ in range(450))
    desk.wait(hours=1)

    assert sum(bool(each.blocks) for each in desk.messages) == 1


@pytest.mark.parametrize("sent", [False, True])
def test_a_worker_that_dies_around_its_post_leaves_one_message(desk, monkeypatch, sent):
    def die(send):
        if sent:
            send()
        raise Killed

    around_post(monkeypatch, die)
    with pytest.raises(Killed):
        desk.judge(pull(1))
    desk.run()
    desk.wait(minutes=6)

    assert len(desk.messages) == 1


@pytest.mark.parametrize(("minutes", "deleted"), [(4, 0), (40, 1)])
def test_a_worker_that_freezes_and_loses_its_lease_leaves_one_message(
    desk, monkeypatch, minutes, deleted
):
    def freeze(send):
        desk.run()
        desk.wait(minutes=minutes)
        return send()

    around_post(monkeypatch, freeze)
    desk.judge(pull(1))
    desk.wait(hours=1)

    assert len(desk.messages) == 1
    assert len(desk.slack.journal.matching("*", "*/chat.delete")) == deleted


def test_a_post_that_is_confirmed_during_its_look_up_keeps_its_claim(desk):
    def confirm_meanwhile():
        with desk.database.transaction() as conn:
            conn.execute(slack_posts.update().values(doubtful_until=None))

    desk.slack.faults.add(POST, times=1)
    desk.judge(pull(1))
    desk.wait(minutes=1)
    desk.slack.faults.add("*.history", "hang", seconds=0, meanwhile=confirm_meanwhile)
    desk.wait(hours=1)

    assert len(desk.slack.journal.matching("*", POST)) == 1


def test_a_worker_without_its_lease_sends_nothing(desk):
    desk.store(release(pull(1)))
    lost = desk.lease()
    desk.lease()

    with pytest.raises(LeaseLost):
        report_job.run(desk.service, lost)
    assert desk.slack.journal == []


@pytest.mark.parametrize("seed", range(3))
def test_a_week_of_faults_gives_one_report_a_day(desk, seed):
    dice = random.Random(seed)
    for kind in ("error", "lost_reply", "cut_off", "secondary_limit"):
        desk.slack.faults.add("*", kind, chance=0.12, seed=dice.random())
    for number in range(14):
        desk.judge(pull(number))
        desk.wait(hours=11, minutes=59)

    assert desk.slack.faults.injected.total() > 5
    assert len(desk.messages) == 7
    assert "#13 Fix" in desk.messages[-1].plain


def test_a_post_that_cannot_be_looked_up_is_not_repeated(desk):
    desk.slack.faults.add(POST, "lost_reply", times=1)
    desk.judge(pull(1))
    desk.channel.member = False
    desk.wait(minutes=1)
    desk.channel.member = True
    desk.wait(hours=2)

    assert len(desk.messages) == 1
    assert "may not have arrived" in desk.delivery.problem


def test_a_rate_limit_is_obeyed_even_when_events_come(desk):
    desk.slack.faults.add(POST, "secondary_limit", times=1, seconds=90)
    desk.judge(pull(1))
    desk.wait(seconds=89)
    desk.judge(pull(2))
    assert len(desk.slack.journal) == 1
    assert "rate limit" in desk.delivery.problem

    desk.wait(seconds=1)
    assert len(desk.messages) == 1


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda desk: setattr(desk.channel, "member", False), "not a member of #releases"),
        (lambda desk: setattr(desk.channel, "archived", True), "#releases is archived"),
        (lambda desk: desk.slack.channels.clear(), "no channel #releases"),
        (lambda desk: desk.configure(slack_bot_token="xoxb-old"), "accept SLACK_BOT_TOKEN"),
        (lambda desk: desk.configure(slack_bot_token=None), "Set SLACK_BOT_TOKEN or"),
    ],
)
def test_a_refusal_is_explained_and_the_report_follows_its_repair(desk, spoil, words):
    spoil(desk)
    desk.judge(pull(1))
    assert words in desk.delivery.problem
    with pytest.raises(GatekeeperError, match=words):
        check_slack(desk.service.settings, "#releases")

    desk.slack.channels.clear()
    desk.channel = desk.slack.add_channel("releases")
    desk.configure()
    assert check_slack(desk.service.settings, "#releases").endswith("can post to #releases.")
    desk.wait(minutes=10)
    assert (len(desk.messages), desk.delivery.problem) == (1, "")


def test_the_check_names_a_missing_scope(desk, monkeypatch):
    monkeypatch.setattr(api, "SCOPES", "chat:write,channels:read")

    with pytest.raises(GatekeeperError, match="lacks the scope channels:history"):
        check_slack(desk.service.settings, desk.channel.id)


def test_a_deleted_message_stays_deleted_until_the_next_report(desk):
    desk.judge(pull(1))
    desk.messages.clear()
    desk.wait(minutes=10)
    desk.judge(pull(2))
    desk.wait(hours=23)
    assert desk.messages == []
    assert "was deleted in Slack" in desk.delivery.problem

    desk.wait(hours=1)
    assert (len(desk.messages), desk.delivery.problem) == (1, "")


def test_a_webhook_gets_the_daily_report_and_flips_but_no_edits(desk):
    desk.use_webhook()
    for items in ([pull(1)], [pull(2)], []):
        desk.judge(*items)
        desk.wait(hours=9)

    assert [each.edits for each in desk.messages] == [0, 0, 0]
    assert desk.titles[1:] == ["rel-1.0 is ready to tag"] * 2


def test_an_uncertain_post_to_a_webhook_is_not_repeated(desk):
    desk.use_webhook()
    desk.slack.faults.add("*", "lost_reply", times=1)
    desk.judge(pull(1))
    desk.wait(hours=5)

    assert len(desk.messages) == 1
    assert "may not have arrived" in desk.delivery.problem


def test_a_webhook_that_could_not_be_reached_is_tried_again(desk):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/services/hush"
        desk.configure(slack_bot_token=None, slack_webhook_url=url)
        desk.judge(pull(1))
    assert "can't be reached" in desk.delivery.problem

    desk.use_webhook()
    desk.wait(minutes=1)
    assert len(desk.messages) == 1


def test_a_revoked_webhook_is_named_but_not_quoted(desk, caplog):
    desk.use_webhook()
    secret, desk.channel.webhook_key = desk.channel.webhook_key, "new"
    desk.judge(pull(1))

    assert "does not know SLACK_WEBHOOK_URL" in desk.delivery.problem
    assert secret not in desk.delivery.problem + caplog.text


def test_a_private_repository_must_agree_to_the_webhooks_channel(desk):
    desk.use_webhook()
    desk.add_repo('[slack]\nchannel = "#secret-project"', private=True)
    desk.judge(pull(1))
    assert desk.messages == []
    assert 'channel = "incoming-webhook"' in desk.delivery.problem

    desk.add_repo('[slack]\nchannel = "incoming-webhook"', private=True)
    desk.judge(pull(1))
    assert len(desk.messages) == 1


def test_posting_editing_and_looking_up_work_against_emulate(desk, monkeypatch):
    def die(send):
        send()
        raise Killed

    token = "xoxb-test"
    seed = {
        "users": [{"name": "gatekeeper"}],
        "channels": [{"name": "releases"}],
        "tokens": [{"token": token, "user": "gatekeeper"}],
    }
    with emulating("slack", {"slack": seed}) as url:
        desk.configure(slack_api_url=f"{url}/api", slack_bot_token=token)
        assert "can post to #releases" in check_slack(desk.service.settings, "releases")
        around_post(monkeypatch, die)
        with suppress(Killed):
            desk.judge(pull(1))
        desk.now += timedelta(hours=1)
        desk.judge(pull(2))
        desk.judge()
        client = WebClient(token, f"{url}/api/")
        channels = {each["name"]: each["id"] for each in client.conversations_list()["channels"]}
        ready, edited = client.conversations_history(channel=channels["releases"])["messages"]
        # It always has this webhook, into #general.
        hook = f"{url}/services/T000000001/B000000001/X000000001"
        desk.configure(slack_bot_token=None, slack_webhook_url=hook)
        desk.judge(pull(3))
        [hooked] = client.conversations_history(channel=channels["general"])["messages"]

    assert "#3 Fix bug 3" in str(hooked["blocks"])
    assert desk.delivery.problem == ""
    assert "#2 Fix bug 2" in str(edited["blocks"])
    assert "is ready to tag" in ready["text"]


def test_claims_edits_and_flips_are_stored_on_either_database(desk, any_database):
    desk.database = any_database
    desk.configure()
    desk.add_repo()
    desk.slack.faults.add(POST, "error", times=1)
    for items in ([pull(1)], [pull(2)], []):
        desk.judge(*items)
        desk.wait(minutes=10)

    assert [each.edits for each in desk.messages] == [1, 0]
