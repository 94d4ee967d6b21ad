"""The harness's few reaches into the service's database: its timers, and a fresh judgement."""

import os
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from unittest import mock

from gatekeeper.errors import Unavailable
from gatekeeper.gate.decide import decide
from gatekeeper.service import due
from gatekeeper.service.context import Service
from gatekeeper.service.gather.pull import gather_pull
from gatekeeper.service.gather.snapshot import take_snapshot
from gatekeeper.settings import load_settings
from gatekeeper.store import evidence, inbox, queue, slack_posts
from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Database

# Past every back-off, and short of any deadline or sweep.
HORIZON = timedelta(minutes=11)


class Inside:
    def __init__(self, service):
        with mock.patch.dict(os.environ, service.environment):
            self._settings = load_settings()

    @contextmanager
    def _database(self):
        # Never kept open, or SQLite would be spared its recovery after a crash.
        with closing(Database(self._settings.database_address)) as database:
            yield database

    def skip_waits(self, to_sweep):
        """Run now what would run in the next minutes, and sweep these repositories."""
        repo_ids = set(to_sweep)
        to_sweep -= repo_ids
        with suppress(Unavailable):
            with self._database() as database, database.transaction() as conn:
                queue.bring_forward(conn, utc_now() + HORIZON)
                for repo_id in sorted(repo_ids):
                    queue.mark_due(conn, due.sweep(repo_id), routine=True)
            return
        to_sweep |= repo_ids

    def skip_doubts(self):
        """A Slack post in doubt waits for a sender that may yet wake up. By now none can."""
        posts = slack_posts.slack_posts
        doubtful = posts.update().where(posts.c.doubtful_until > utc_now())
        with self._database() as database, database.transaction() as conn:
            conn.execute(doubtful.values(doubtful_until=utc_now()))

    def is_idle(self):
        with suppress(Unavailable), self._database() as database, database.reading() as conn:
            figures = queue.figures(conn)
            return not (figures.due or figures.running or figures.failing)
        return False

    def stored_deliveries(self):
        with self._database() as database, database.reading() as conn:
            return {row.id for row in conn.execute(inbox.deliveries.select())}

    @contextmanager
    def fresh_judge(self, home):
        """With new mirrors and caches, and every log read again."""
        with self._database() as database:
            with database.transaction() as conn:
                conn.execute(evidence.evidence.delete())
            service = Service(self._settings.model_copy(update={"home": home}), database)

            def judge(pr):
                snapshot = take_snapshot(repo := service.repo(pr.repo.id))
                pull = repo.api.pulls.get(pr.number)
                facts = gather_pull(snapshot, pull, utc_now(), may_rerun=True)
                return decide(facts, snapshot.policy)

            yield judge
