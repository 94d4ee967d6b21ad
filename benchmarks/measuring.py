"""What the benchmarks of the whole service share. Not a benchmark. It reads Linux's /proc."""

import argparse
import os
import statistics
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from pathlib import Path

import structlog

from gatekeeper.store.database import Database
from gatekeeper.store.queue import figures
from tests.support.live import LiveService
from tests.support.servers import PostgresServer, RedisServer, wait_until

SQLITE, RQ = "SQLite and pipes", "PostgreSQL and rq"


def options(description, **sizes):
    """Parses the command line, in which each size is an option. Logs only errors from now on."""
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("error"))
    parser = argparse.ArgumentParser(description=description)
    for name, default in sizes.items():
        if default is False:
            parser.add_argument(f"--{name}", action="store_true")
            continue
        nargs = "*" if isinstance(default, list) else None
        parser.add_argument(f"--{name}", type=int, default=default, nargs=nargs, help=str(default))
    return parser.parse_args()


def report(line):
    print(f"{line} [load {os.getloadavg()[0]:.1f}]", flush=True)


@contextmanager
def running(sandbox, way, **settings):
    """The service in its own processes, with `database` open on its database."""
    environment = {f"GATEKEEPER_{name.upper()}": str(value) for name, value in settings.items()}
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        environment["DATABASE_URL"] = f"sqlite:///{home / 'gatekeeper.db'}"
        if way == RQ:
            environment["REDIS_URL"] = stack.enter_context(closing(RedisServer())).start().url
            environment["DATABASE_URL"] = stack.enter_context(closing(PostgresServer())).start().url
        service = stack.enter_context(LiveService(sandbox, home, environment))
        stack.callback(sandbox.github.webhooks.disconnect)
        service.database = stack.enter_context(closing(Database(environment["DATABASE_URL"])))
        # The routine tasks show that the workers have started.
        wait_until(lambda: queue_of(service).scheduled, 120)
        yield service


def queue_of(service):
    with service.database.reading() as conn:
        return figures(conn)


def wait_for_quiet(service, longest=timedelta(minutes=10)):
    deadline = time.monotonic() + longest.total_seconds()
    while (queue := queue_of(service)).due or queue.running:
        if time.monotonic() > deadline:
            raise TimeoutError(f"The queue never emptied: {queue}")
        time.sleep(0.1)


def spread(seconds):
    p95 = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    median = statistics.median(seconds)
    return f"median {median:.2f} s, 95th percentile {p95:.2f} s of {len(seconds)}"


def _fields(stat):
    """Those of a /proc/PID/stat, from the third on."""
    return stat.read_text().rpartition(")")[2].split()


def _seconds(ticks):
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def web_cpu_seconds(service):
    pid = service.processes[service.commands[0]].pid
    return _seconds(_fields(Path(f"/proc/{pid}/stat"))[11:13])


def _statuses(service):
    groups = {str(process.pid) for process in service.processes.values()}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = _fields(path)
        except OSError:
            continue
        if fields[2] in groups:
            yield fields


def cpu_seconds(service):
    """With the git commands that have ended, and without the database server."""
    return sum(_seconds(fields[11:15]) for fields in _statuses(service))


def megabytes(service):
    pages = sum(int(fields[21]) for fields in _statuses(service))
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20
