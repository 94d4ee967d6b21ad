from datetime import timedelta

import pytest

from gatekeeper.errors import Unavailable
from gatekeeper.settings import Settings
from gatekeeper.store import queue
from gatekeeper.store.columns import utc_now
from worker import drain

PR = queue.Task("judge", 1, "7")
HOUR = timedelta(hours=1)


@pytest.fixture(autouse=True)
def _due(database):
    with database.transaction() as conn:
        queue.mark_due(conn, PR)


def status(database):
    with database.reading() as conn:
        return queue.status(conn, PR)


def raising(error):
    def perform(*_):
        raise error

    return perform


def test_drain_runs_what_jobs_make_due_and_looks_ahead_once(database):
    def perform(settings, database, lease):
        if lease.task != PR:
            return None
        with database.transaction() as conn:
            queue.mark_due(conn, queue.Task("report", 1))
        return utc_now() + HOUR

    assert drain(Settings(), database, perform=perform) == 2
    assert drain(Settings(), database, perform=perform) == 0
    assert drain(Settings(), database, perform=perform, ahead=9 * HOUR) == 2


def test_drain_reports_a_task_that_never_settles(database):
    with pytest.raises(RuntimeError, match="keeps making itself due"):
        drain(Settings(), database, perform=lambda *_: utc_now())


def test_a_rate_limit_is_waited_out(database):
    limited = raising(Unavailable("The quota is spent.", retry_after=3600))
    before = utc_now()
    drain(Settings(), database, perform=limited, keep_going=True)
    assert status(database).due_at >= before + HOUR
    assert status(database).last_error == "The quota is spent."


def test_a_bug_is_kept_without_its_text(database):
    with pytest.raises(KeyError):
        drain(Settings(), database, perform=raising(KeyError("hunter2")))
    assert (
        status(database).last_error == "Gatekeeper met an internal error (KeyError). See its log."
    )


def test_what_a_job_stores_after_losing_its_lease_is_undone(database):
    def perform(settings, database, lease):
        with database.transaction() as conn:
            queue.forget_repository(conn, PR.repo_id)
        with database.transaction() as conn:
            queue.mark_due(conn, PR, utc_now() + HOUR)
            lease.hold(conn)

    drain(Settings(), database, perform=perform)
    assert status(database) is None
