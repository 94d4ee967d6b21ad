"""The harness's few reaches into the service's database: its timers, and a fresh judgement."""

import os
import re
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from unittest import mock

import sqlalchemy as sa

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
# Past a freeze, and a write that is stored late.
DOUBT = timedelta(seconds=10)
LOOK_UPS, SENDERS = ("lost_rerun", "lost_reply"), ("pull", "command", "report")
TASKS, POSTS = queue.tasks, slack_posts.slack_posts


class Inside:
    def __init__(self, service):
        with mock.patch.dict(os.environ, service.environment):
            self._settings = load_settings()
        self._doubt_seen = {}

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
                now = utc_now()
                soon = TASKS.c.due_at.between(now, now + HORIZON) & TASKS.c.kind.not_in(LOOK_UPS)
                conn.execute(TASKS.update().where(soon).values(due_at=now))
                self._end_old_doubts(conn, now)
                for repo_id in sorted(repo_ids):
                    queue.mark_due(conn, due.sweep(repo_id), routine=True)
            return
        to_sweep |= repo_ids

    def _end_old_doubts(self, conn, now):
        """Such a wait is there to outlast the write's sender, so it is only made shorter."""
        sending = TASKS.c.lease_token.is_not(None) & TASKS.c.kind.in_(SENDERS)
        busy = set(conn.scalars(sa.select(TASKS.c.repo_id).where(sending)))
        for until, waiting in _doubts(now):
            for repo_id, time in conn.execute(waiting).all():
                seen = self._doubt_seen.setdefault((repo_id, time), now)
                if now - seen > DOUBT and repo_id not in busy:
                    this = (until.table.c.repo_id == repo_id) & (until == time)
                    conn.execute(until.table.update().where(this).values({until: now}))

    def has_doubts(self):
        with self._database() as database, database.reading() as conn:
            return any(conn.execute(waiting).first() for _, waiting in _doubts(utc_now()))

    def show_progress(self, repos):
        """Mere progress is written once in a quarter of an hour, by a time that the check holds."""
        for pr in (pr for repo in repos for pr in repo.open_pulls() if pr.gate):
            pr.gate.external_id = re.sub(r"@\d+$", "@0", pr.gate.external_id)
        postponed = (TASKS.c.kind == "check") & (TASKS.c.due_at > utc_now())
        with self._database() as database, database.transaction() as conn:
            conn.execute(TASKS.update().where(postponed).values(due_at=utc_now()))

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


def _doubts(now):
    """Each column that holds the end of such a wait, with a query for those that go on."""
    for until, where in (
        (TASKS.c.due_at, [TASKS.c.kind.in_(LOOK_UPS)]),
        (POSTS.c.doubtful_until, []),
    ):
        yield until, sa.select(until.table.c.repo_id, until).where(until > now, *where)
