"""Examines what the service runs on: the database, Redis, the workers and the CI providers."""

import os
import time
from collections.abc import Iterator
from contextlib import closing

from redis import Redis, RedisError

from gatekeeper.ci.outside import check_providers
from gatekeeper.gate.words import count, shorten
from gatekeeper.service import due
from gatekeeper.service.setup.doctor.notes import Level, Note, probe
from gatekeeper.settings import Settings
from gatekeeper.store import migrations, queue, repositories, troubles
from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Database

SECTION = "Service"
PATIENCE_SECONDS = 10
LONGEST_LAG_SECONDS = 300
MOST_FAILURES = 5
_START = "Start `gatekeeper serve`, or `gatekeeper worker`, with these settings."


def examine(settings: Settings) -> Iterator[Note]:
    yield from probe(SECTION, "Database", _database(settings))
    yield from probe(SECTION, "Redis", _redis(settings))
    yield from probe(SECTION, "CI providers", _providers())


def _database(settings: Settings) -> Iterator[Note]:
    """It neither creates nor migrates one: a running service of another version may need it."""
    path = settings.sqlite_file
    if path and not path.exists():
        yield Note(Level.PROBLEM, f"There is none at {path}: the service never ran here.", _START)
        return
    with closing(Database(settings.database_address)) as database:
        with database.reading() as conn:
            revision = migrations.revision_of(conn)
        if revision:
            migrations.require_known(revision, "The database")
        if revision != migrations.revisions()[-1]:
            yield Note(Level.PROBLEM, "This version has not set up its tables yet.", _START)
            return
        yield Note(Level.OK, f"SQLite, at {path}." if path else "PostgreSQL answers.")
        yield from probe(SECTION, "Workers", _workers(database))
        yield from probe(SECTION, "Tasks", _failing_tasks(database))
    settings.session_key()


def _redis(settings: Settings) -> Iterator[Note]:
    if settings.redis_url is None:
        return
    url = settings.redis_url.get_secret_value()
    try:
        with Redis.from_url(url, socket_timeout=5, socket_connect_timeout=5) as redis:
            redis.ping()
    except (RedisError, ValueError) as error:
        cause = str(error) if isinstance(error, RedisError) else "Its address is invalid."
        yield Note(Level.PROBLEM, f"No job can reach a worker. {cause}", "Check REDIS_URL.")
    else:
        yield Note(Level.OK, "It answers.")


def _workers(database: Database) -> Iterator[Note]:
    answered = _a_worker_answers(database)
    with database.reading() as conn:
        figures, running = queue.figures(conn), troubles.running(conn)
    lag = figures.lag_seconds
    waited = count(round(lag / 60), "minute") if lag > 90 else count(round(lag), "second")
    backlog = f"{count(figures.due, 'task')} due, the oldest for {waited}"
    if not (answered or running):
        yield Note(Level.PROBLEM, f"None takes work, so no PR is judged: {backlog}.", _START)
    elif lag > LONGEST_LAG_SECONDS:
        remedy = "Raise GATEKEEPER_WORKERS, or start another `gatekeeper worker`."
        yield Note(Level.WARNING, f"They are falling behind: {backlog}.", remedy)
    else:
        yield Note(Level.OK, f"Alive, with {backlog if figures.due else 'no backlog'}.")


def _a_worker_answers(database: Database) -> bool:
    """An empty queue says nothing, so it is given a routine task a little early."""
    asked, deadline = utc_now(), time.monotonic() + PATIENCE_SECONDS
    with database.transaction() as conn:
        queue.mark_due(conn, due.INSTALLATIONS, asked)
    while time.monotonic() < deadline:
        with database.reading() as conn:
            status = queue.status(conn, due.INSTALLATIONS)
            if troubles.running(conn) or (status and status.due_at and status.due_at > asked):
                return True
        time.sleep(0.1)
    return False


def _failing_tasks(database: Database) -> Iterator[Note]:
    with database.reading() as conn:
        failing, total = troubles.failing(conn, MOST_FAILURES), queue.figures(conn).failing
        names = {each.id: each.full_name for each in repositories.installed(conn)}
    for each in failing:
        what = " ".join(filter(None, [each.task.kind, each.task.key, names.get(each.task.repo_id)]))
        yield Note(
            Level.WARNING,
            f"“{what}” has failed {count(each.failures, 'time')}: {shorten(each.error, 400)}",
            "It is retried by itself once the cause is mended.",
        )
    if total > len(failing):
        yield Note(Level.WARNING, f"{total - len(failing)} more are failing.", "See the log.")
    elif not failing:
        yield Note(Level.OK, "None is failing.")


def _providers() -> Iterator[Note]:
    checks = check_providers(os.environ)
    for each in checks:
        if each.problem:
            yield Note(Level.PROBLEM, each.problem, "See docs/providers.md.")
        else:
            yield Note(Level.OK, f"{each.provider} at {each.url} answers.")
    if not checks:
        remedy = "For Azure Pipelines, Jenkins, CircleCI or Buildkite, see docs/providers.md."
        yield Note(Level.INFO, "Only the logs of GitHub Actions are read.", remedy)
