"""When a message is posted, and when one is edited."""

import random
from datetime import UTC, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from gatekeeper.gate.codes import State
from gatekeeper.gate.policy import Slack
from gatekeeper.gate.release_decide import undecided_release
from gatekeeper.gate.report_times import next_daily
from gatekeeper.service import due
from gatekeeper.store import branches, queue, repositories, slack_posts
from tests.slack.releases import MONDAY, pull, release

NOT_READY, READY = "rel-1.0 is not ready", "rel-1.0 is ready to tag"


def test_nothing_is_posted_until_a_channel_is_set(desk):
    desk.add_repo(policy="")
    desk.judge(pull(1))

    assert (desk.slack.journal, desk.due_at, desk.delivery.channel) == ([], None, None)


def test_the_first_report_comes_at_once_and_the_next_at_the_local_time(desk):
    desk.add_repo('[slack]\nchannel = "Releases"\ntime = "08:30"\ntimezone = "Asia/Tokyo"')
    desk.judge(pull(1))

    assert desk.titles == [NOT_READY]
    assert desk.due_at == desk.delivery.next_at == datetime(2024, 3, 4, 23, 30, tzinfo=UTC)
    desk.wait(days=3)
    assert len(desk.messages) == 4
    assert "As of Thu 7 Mar, 08:30 JST" in desk.messages[-1].plain


@pytest.mark.parametrize(
    "zone", ["America/New_York", "Australia/Lord_Howe", "America/Santiago", "Pacific/Kiritimati"]
)
@pytest.mark.parametrize("at", [time(0, 0), time(1, 30), time(2, 15), time(9, 0), time(23, 30)])
def test_each_day_of_a_year_has_one_report_whatever_the_clocks_do(zone, at):
    slack, times = Slack("#releases", at, zone), [MONDAY]
    for _ in range(366):
        times.append(next_daily(slack, times[-1]))
    local = [each.astimezone(ZoneInfo(zone)) for each in times[1:]]

    assert {(b.date() - a.date()).days for a, b in pairwise(local)} == {1}
    assert sum(each.time() != at for each in local) <= 1


def test_days_of_downtime_are_made_up_with_one_report(desk):
    desk.judge(pull(1))
    desk.now += timedelta(days=3, hours=4)
    desk.wait(hours=19)

    assert len(desk.messages) == 2
    assert desk.due_at == MONDAY + timedelta(days=4)


def test_a_late_report_just_before_the_set_time_is_that_days(desk):
    desk.judge(pull(1))
    desk.now += timedelta(days=2, minutes=-5)
    desk.wait(hours=12)

    assert len(desk.messages) == 2


def test_a_green_from_before_the_downtime_is_not_reported_as_todays(desk):
    desk.judge()
    desk.now += timedelta(days=1, hours=2)
    desk.run()
    assert desk.titles == [READY]

    desk.judge(pull(1))
    assert desk.titles == [READY, NOT_READY]


def test_changes_are_edited_in_and_batched(desk):
    desk.judge(pull(1))
    for number in range(2, 6):
        desk.wait(minutes=1)
        desk.judge(pull(1), pull(number))
    [message] = desk.messages
    assert message.edits == 0

    desk.wait(minutes=1)
    assert message.edits == 1
    assert "#5 Fix bug 5" in message.plain


def test_an_unchanged_report_costs_no_request(desk):
    for _ in range(2):
        desk.judge(pull(1))
        desk.slack.journal.clear()
        desk.wait(hours=12)
        desk.judge(pull(1))
        assert desk.slack.journal == []
        desk.wait(hours=12)


def test_changes_count_from_the_last_post_and_not_from_its_silent_edits(desk):
    desk.judge(pull(1), pull(2))
    desk.wait(hours=1)
    desk.judge(pull(2))
    desk.wait(days=1)

    assert "Changes since Mon 4 Mar, 09:00 UTC" in desk.messages[1].plain
    assert "*Cleared:* <https://github.example/acme/runtime/pull/1|#1" in desk.messages[1].plain


def test_only_a_flip_of_readiness_is_a_new_message(desk):
    for items in ([pull(1)], [pull(1, State.WAITING)], [pull(1)], [], [pull(2)]):
        desk.judge(*items)
        desk.wait(minutes=10)

    assert desk.titles == [NOT_READY, READY, NOT_READY]


def test_a_flapping_release_is_announced_once_it_is_steady(desk):
    for _ in range(20):
        desk.judge(pull(1))
        assert desk.titles[-1] == NOT_READY
        desk.wait(minutes=6)
        desk.judge()
        desk.wait(minutes=6)
    assert len(desk.messages) == 3

    desk.wait(minutes=10)
    assert len(desk.messages) == 4
    assert desk.titles[-1] == READY


@pytest.mark.parametrize("seed", range(4))
def test_the_newest_message_is_never_wrongly_green(desk, seed):
    dice, states = random.Random(seed), []
    if seed % 2:
        desk.use_webhook()
    for _ in range(60):
        items = dice.choice([[], [], [pull(1)], [pull(2, State.WAITING)]])
        states.append(bool(items))
        desk.judge(*items)
        assert not (items and desk.titles[-1] == READY)
        desk.wait(seconds=dice.choice([1, 60, 400, 1500]))

    assert len(desk.messages) < sum(a != b for a, b in pairwise(states)) / 2


def test_a_request_from_a_clock_that_is_ahead_is_answered_once(desk):
    desk.judge(pull(1))
    with desk.database.transaction() as conn:
        slack_posts.remember(conn, 1, "rel-1.0", requested_at=desk.now + timedelta(seconds=20))
    desk.run()
    desk.run()

    assert len(desk.messages) == 2


def test_a_passing_outage_takes_a_green_back_without_a_new_message(desk):
    desk.judge()
    desk.store(undecided_release(release(), "db.internal does not answer", desk.now))
    desk.run()
    assert desk.titles == [NOT_READY]
    assert "db.internal" not in desk.messages[0].plain

    desk.judge()
    desk.wait(minutes=5)
    assert desk.titles == [READY]


def test_a_green_waits_while_the_release_is_due_to_be_judged(desk):
    desk.store(release())
    with desk.database.transaction() as conn:
        queue.mark_due(conn, due.release(1, "rel-1.0"), at=desk.now, routine=True)
    desk.run()
    assert desk.messages == []

    desk.judge()
    assert desk.titles == [READY]


def test_a_typo_in_the_policy_does_not_leave_a_green_standing(desk):
    desk.judge()
    desk.add_repo('branchs = []\n[slack]\nchannel = "#releases"')
    desk.judge(pull(1))

    assert desk.titles == [READY, NOT_READY]


def test_a_new_channel_gets_the_report_and_the_old_one_no_more(desk):
    other = desk.slack.add_channel("runtime", private=True)
    desk.judge(pull(1))
    desk.add_repo(f'[slack]\nchannel = "{other.id}"')
    desk.judge(pull(2))
    desk.wait(hours=1)

    assert [each.edits for each in desk.messages] == [0]
    assert ["#2 Fix" in each.plain for each in other.messages] == [True]


@pytest.mark.parametrize(
    "end",
    [
        lambda conn: branches.remove(conn, 1, ["rel-1.0"]),
        lambda conn: repositories.uninstall(conn, 1),
    ],
)
def test_reports_end_with_the_branch_or_the_installation(desk, end):
    desk.judge(pull(1))
    with desk.database.transaction() as conn:
        end(conn)
    desk.now += timedelta(days=1)
    desk.run()

    assert (len(desk.messages), desk.due_at) == (1, None)
