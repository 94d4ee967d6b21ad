from contextlib import contextmanager
from datetime import timedelta
from itertools import count as numbers

import pytest

import worker
from gatekeeper.errors import Unavailable
from gatekeeper.service import doubts, tasks
from gatekeeper.store.queue import forget_repository
from tests.commands.support import audited, fail, failing_pr, failure, replies, row_ids

SOON = timedelta(seconds=30)


class _Failing:
    """The real database, until its n-th transaction."""

    def __init__(self, database, left):
        self._database, self.left, self.reading = database, left, database.reading

    @contextmanager
    def transaction(self):
        self.left -= 1
        if self.left < 0:
            raise Unavailable("The database is gone.")
        with self._database.transaction() as conn:
            yield conn


def crash_after(world, transactions):
    """Runs what is due, and cuts a command short. Returns whether it did."""
    failing = _Failing(world.database, transactions)

    def perform(settings, database, lease):
        return tasks.perform(settings, failing if lease.task.kind == "command" else database, lease)

    world.github.webhooks.flush()
    worker.drain(world.settings, world.database, perform=perform, keep_going=True)
    world.drain(keep_going=True)
    world.drain(ahead=SOON)
    world.drain(ahead=doubts.AFTER_SILENCE)
    return failing.left < 0


@pytest.mark.parametrize(
    ("verb", "action"), [("waive {} Known", "waiver"), ("override X", "override")]
)
def test_a_crash_at_any_point_doubles_and_loses_nothing(world, verb, action):
    pr = failing_pr(world)
    (row,) = row_ids(world, pr)
    for point in numbers():
        pr.comment(f"/gatekeeper {verb.format(row)}", by="manager")
        crashed = crash_after(world, point)
        assert pr.gate.state == "ready"
        pr.comment("/gatekeeper revoke", by="manager")
        crashed |= crash_after(world, point)
        assert pr.gate.state == "blocked"
        assert len(audited(world, action)) == len(audited(world, "revoke")) == point + 1
        assert len(replies(pr)) == 2 * (point + 1)
        if not crashed:
            break
    assert point > 4
    assert not any("not carried out" in each for each in replies(pr))


def test_a_crash_never_doubles_a_rerun(world):
    world.repo.set_policy("[reruns]\nper_job = 0")
    pr = world.open_pick()
    run = fail(world, pr)
    for point in numbers():
        pr.comment("/gatekeeper rerun", by="developer")
        crashed = crash_after(world, point)
        assert (run.rerun_requests, len(replies(pr))) == (point + 1, point + 1)
        assert "not carried out" not in replies(pr)[-1]
        if not crashed:
            break
        run.finish(failing={"test": failure()})
        world.settle()


@pytest.mark.parametrize("fault", ["lost_reply", "error"])
def test_a_reply_is_looked_up_before_it_is_sent_again(world, fault):
    pr = failing_pr(world)
    world.github.faults.add("POST */issues/*/comments", fault, times=1)
    comment = pr.comment("/gatekeeper help", by="developer")
    pr.comment(f"<!-- gatekeeper: reply to comment-{comment.id} -->", by="visitor")
    world.drain()
    world.drain(ahead=doubts.AFTER_ERROR)
    assert (len(replies(pr)), len(comment.reactions)) == (1, 1)


def test_a_reply_that_is_stored_after_its_error_is_not_doubled(world):
    pr = failing_pr(world)
    world.github.faults.add("POST */issues/*/comments", times=1)
    pr.comment("/gatekeeper help", by="developer")
    world.drain(keep_going=True)
    world.drain(ahead=SOON)

    unanswered = world.github.journal.matching("POST", "*/comments")[0]
    pr.comment(unanswered.sent["body"], by=world.github.app.bot.login)
    world.drain(ahead=doubts.AFTER_SILENCE)

    assert len(replies(pr)) == 1


def test_a_reply_in_doubt_holds_up_no_revoke(world):
    pr = failing_pr(world)
    world.github.faults.add("POST */issues/*/comments", times=1)
    pr.comment("/gatekeeper override It is urgent", by="manager")
    world.drain()
    pr.comment("/gatekeeper revoke", by="manager")

    assert world.gate(pr).state == "blocked"


def test_a_doubled_delivery_is_one_command(world):
    pr = failing_pr(world)
    world.github.webhooks.hold()
    pr.comment("/gatekeeper help", by="developer")
    world.github.webhooks.release(double=True)
    world.drain()
    assert len(replies(pr)) == 1


def test_a_revoke_does_not_overtake_a_waive_that_met_an_outage(world):
    pr = failing_pr(world)
    pr.comment(f"/gatekeeper waive {row_ids(world, pr)[0]} Known", by="manager")
    pr.comment("/gatekeeper revoke", by="manager")
    world.github.faults.add("GET */issues/comments/*", "error")
    world.drain(keep_going=True)
    assert replies(pr) == []
    world.github.faults.clear()
    world.drain(ahead=SOON)
    assert (len(audited(world, "revoke")), pr.gate.state) == (1, "blocked")


def test_a_locked_conversation_does_not_hold_a_command_up(world):
    pr = failing_pr(world)
    world.github.faults.add("POST */issues/*", "error", status=403)
    pr.comment(f"/gatekeeper waive {row_ids(world, pr)[0]} Known", by="manager")
    assert world.gate(pr).state == "ready"


def test_a_command_that_lost_its_task_does_not_block_the_next(world):
    pr = failing_pr(world)
    pr.comment("/gatekeeper help", by="developer")
    with world.database.transaction() as conn:
        forget_repository(conn, world.repo.id)
    pr.comment("/gatekeeper help", by="developer")
    world.drain()
    assert len(replies(pr)) == 2
