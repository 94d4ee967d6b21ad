"""The report job on a stored release, with a clock that the test moves."""

from dataclasses import replace
from datetime import timedelta

import pytest

from gatekeeper.sandbox import Slack
from gatekeeper.service import due, reports
from gatekeeper.service.context import Service
from gatekeeper.service.jobs import report as report_job
from gatekeeper.settings import Settings
from gatekeeper.store import branches, leases, queue, releases, repositories
from gatekeeper.store.branches import BranchRecord
from gatekeeper.store.claims import Claimer
from gatekeeper.store.repositories import RepoRecord
from tests.slack.releases import GITHUB, MONDAY, release

POLICY = '[slack]\nchannel = "#releases"\n'


class Desk:
    def __init__(self, slack, database, home):
        self.slack, self.database, self._home = slack, database, home
        self.channel = slack.channels["releases"]
        self.now, self.due_at, self._release = MONDAY, None, None
        self.configure()
        self.add_repo()

    def configure(self, **changes):
        settings = {
            "home": self._home,
            "url": "https://gate.example",
            "slack_api_url": self.slack.api_url,
            "slack_bot_token": self.slack.bot_token,
            "slack_signing_secret": self.slack.signing_secret,
        }
        self.service = Service(Settings(**settings | changes), self.database)

    def use_webhook(self):
        self.configure(slack_bot_token=None, slack_webhook_url=self.channel.webhook_url)

    def add_repo(self, policy=POLICY, private=False, repo_id=1, name="acme/runtime"):
        with self.database.transaction() as conn:
            repositories.save(conn, RepoRecord(repo_id, name, private, "main", GITHUB, GITHUB, 1))
            repositories.save_policy(conn, repo_id, "0" * 40, policy.encode())

    def store(self, judged, repo_id=1):
        with self.database.transaction() as conn:
            branches.save(conn, BranchRecord(repo_id, judged.branch, judged.verdict.head))
            releases.save(conn, repo_id, replace(judged, judged_at=self.now))
            conn.execute(queue.tasks.delete().filter_by(kind="release"))

    def judge(self, *items, **fields):
        """The release now has these open items, and the job runs."""
        self._release = release(*items, **fields)
        self.store(self._release)
        self.run()

    def lease(self):
        """Takes the task from whoever has it."""
        with self.database.transaction() as conn:
            conn.execute(queue.tasks.delete().filter_by(kind="report"))
            queue.mark_due(conn, due.report(1, "rel-1.0"))
            return leases.start(conn, Claimer(60).claim(conn), 60)

    def run(self):
        for _ in range(5):
            self.due_at = report_job.run(self.service, self.lease())
            if self.due_at is None or self.due_at > self.now:
                return
        raise AssertionError("The job keeps asking to run at once.")

    def wait(self, **span):
        """Time passes, the release stays as it is, and the job runs whenever it has asked to."""
        end = self.now + timedelta(**span)
        while self.due_at and self.due_at <= end:
            self.now = max(self.now, self.due_at)
            self.store(self._release)
            self.run()
        self.now = end

    @property
    def messages(self):
        return self.channel.messages

    @property
    def titles(self):
        return [message.blocks[0]["text"]["text"][2:] for message in self.messages]

    @property
    def delivery(self):
        with self.database.reading() as conn:
            record = repositories.get(conn, 1)
        return reports.delivery(self.service, record, "rel-1.0")


@pytest.fixture
def slack():
    """Without the stand-in for GitHub, which is slower to start."""
    workspace = Slack()
    yield workspace
    workspace.close()


@pytest.fixture
def desk(slack, database, tmp_path, monkeypatch):
    made = Desk(slack, database, tmp_path)
    monkeypatch.setattr(report_job, "utc_now", lambda: made.now)
    return made
