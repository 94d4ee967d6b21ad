"""Stand-in work for real worker processes. Each run leaves a line in a file named by its key."""

import os
import signal
import time

import structlog

from gatekeeper.store.queue import Task, mark_due
from worker.jobs import Handlers


def perform(settings, database, lease):
    key = lease.task.key
    structlog.get_logger().info("chore began")
    with (settings.home / key).open("a") as runs:
        print(os.getpid(), file=runs)
    if lease.task.kind == "freeze in transaction" and not lease.failures:
        with database.transaction() as conn:
            lease.hold(conn)
            os.kill(os.getpid(), signal.SIGSTOP)
    while lease.task.kind == "wait" and not (settings.home / f"{key}.go").exists():
        time.sleep(0.02)


def schedule_upkeep(database):
    with database.transaction() as conn:
        mark_due(conn, Task("quick", 0, "upkeep"))


HANDLERS = Handlers(perform, schedule_upkeep)

if __name__ == "__main__":
    from gatekeeper.cli.serving import wait_for_signal, working
    from gatekeeper.settings import load_settings

    with working(load_settings(), HANDLERS):
        wait_for_signal()
