"""How soon due work starts, and what a claim costs in a long queue. Needs Redis and PostgreSQL."""

import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from gatekeeper.settings import Settings
from gatekeeper.store import leases
from gatekeeper.store.claims import Claimer
from gatekeeper.store.migrations import open_database
from gatekeeper.store.queue import Task, mark_due
from tests.support.servers import PostgresServer, RedisServer, wait_until
from worker.dispatcher import dispatching
from worker.jobs import Handlers

BACKLOG = 20_000
REPOSITORIES = 500


def note_start(settings, database, lease):
    (settings.home / lease.task.key).write_text(str(time.time()))


def start_delay(settings, database, key):
    marked, note = time.time(), settings.home / key
    with database.transaction() as conn:
        mark_due(conn, Task("judge", 1, key))
    return float(wait_until(lambda: note.exists() and note.read_text())) - marked


def start_delays(settings, database):
    with dispatching(settings, database, Handlers(note_start, lambda database: None)):
        start_delay(settings, database, "warm-up")
        for number in range(30):
            time.sleep(0.11 + number / 600)
            yield start_delay(settings, database, str(number))


def cycle_times(database):
    with database.transaction() as conn:
        for number in range(BACKLOG):
            mark_due(conn, Task("judge", number % REPOSITORIES, str(number)), routine=True)
    claimer = Claimer(60)
    for _ in range(100):
        began = time.perf_counter()
        with database.transaction() as conn:
            token = claimer.claim(conn)
        with database.transaction() as conn:
            lease = leases.start(conn, token, 60)
        with database.transaction() as conn:
            leases.finish(conn, lease)
        yield time.perf_counter() - began


def measure(name, **servers):
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=Path(home), workers=1, log_level="warning", **servers)
        with closing(open_database(settings.database_address)) as database:
            for what, times in (
                ("mark to start", list(start_delays(settings, database))),
                (f"claim, start and finish, {BACKLOG:,} due", list(cycle_times(database))),
            ):
                median, worst = 1000 * statistics.median(times), 1000 * max(times)
                print(f"{name}, {what}: median {median:.0f} ms, worst {worst:.0f} ms", flush=True)


if __name__ == "__main__":
    measure("SQLite and pipes")
    with closing(PostgresServer()) as postgres, closing(RedisServer()) as redis:
        measure("PostgreSQL and rq", database_url=postgres.start().url, redis_url=redis.start().url)
