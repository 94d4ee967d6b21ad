"""Runs the queue dry in the calling process, so that tests need not sleep."""

from collections import Counter
from datetime import timedelta

from gatekeeper.settings import Settings
from gatekeeper.store import queue
from gatekeeper.store.claims import Claimer
from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Database
from worker.jobs import Perform, Runner, service_handlers

MOST_RUNS_OF_A_TASK = 100


def drain(
    settings: Settings,
    database: Database,
    *,
    ahead: timedelta = timedelta(0),
    perform: Perform | None = None,
    keep_going: bool = False,
) -> int:
    """Run what is due now or within `ahead`, and all that it makes due. Returns how many ran.

    A task's error is raised, unless `keep_going` is set.
    """
    runner = Runner(settings, database, perform or service_handlers().perform)
    claimer = Claimer(settings.lease_seconds)
    runs: Counter[queue.Task] = Counter()
    with database.transaction() as conn:
        queue.bring_forward(conn, utc_now() + ahead)
    while True:
        with database.transaction() as conn:
            token = claimer.claim(conn)
        if token is None:
            return runs.total()
        if lease := runner.start(token):
            error = runner.run(lease)
            if error and not keep_going:
                raise error
            runs[lease.task] += 1
            if runs[lease.task] > MOST_RUNS_OF_A_TASK:
                raise RuntimeError(f"{lease.task} keeps making itself due")
