"""The whole service in this process, wired to the sandbox. Work runs only when it is drained."""

from datetime import timedelta

import pytest

import worker
from gatekeeper.gate.rows import rows
from gatekeeper.service import tasks
from gatekeeper.service.context import Service
from gatekeeper.service.waive import Decision, clear_on_pull, open_pull
from gatekeeper.settings import load_settings
from gatekeeper.store import pulls
from gatekeeper.web import create_app

RELEASE = "rel-1.0"


class World:
    """acme/runtime has a workflow CI with one job, `test`, on main and on rel-1.0."""

    def __init__(self, sandbox, database, monkeypatch, home):
        self.sandbox, self.github, self.slack = sandbox, sandbox.github, sandbox.slack
        self.database, self._monkeypatch = database, monkeypatch
        self.configure(sandbox.environment() | {"GATEKEEPER_HOME": str(home)})
        self.repo = self.github.create_repo("acme/runtime")
        self.repo.add_workflow("ci.yml", "CI", ["test"])
        self.repo.branch(RELEASE)
        self.repo.require_check("rel-*", app=self.github.app)
        self.github.webhooks.connect(self._deliver)
        tasks.schedule_upkeep(database)
        self._fixes = 0

    def configure(self, environment):
        """Restart the service with more settings, such as a CI provider's."""
        for name, value in environment.items():
            self._monkeypatch.setenv(name, value)
        self.settings = load_settings()
        self.service = Service(self.settings, self.database)
        self.app = create_app(self.settings, self.database)

    def _deliver(self, headers, body):
        client = self.app.test_client()
        return client.post("/webhooks/github", headers=headers, data=body).status_code

    def drain(self, **options):
        """Run what is due now, and whatever that leads to."""
        self.github.webhooks.flush()
        while worker.drain(self.settings, self.database, **options):
            options.pop("ahead", None)
            self.github.webhooks.flush()

    def settle(self, **options):
        """Also run what was put off for a few minutes, but no sweep."""
        self.drain(ahead=timedelta(seconds=self.settings.batch_seconds + 1), **options)

    def sweep(self, **options):
        self.drain(ahead=timedelta(seconds=self.settings.sweep_seconds + 1), **options)

    def land_fix(self, **options):
        self._fixes += 1
        files = {f"src/fix_{self._fixes}.py": f"fixed = {self._fixes}\n"}
        return self.repo.land(files, f"Fix bug {self._fixes}", **options)

    def open_pick(self, base=RELEASE, **options):
        """An open PR that faithfully picks a new fix from main. No CI has started."""
        return self.repo.open_pr(base, "Cherry-pick a fix", picks=[self.land_fix()], **options)

    def queue_pick(self):
        """A green PR, its merge group, and the group's run, which has just begun."""
        on = ["pull_request", "merge_group"]
        self.repo.add_workflow("ci.yml", "CI", ["test"], on=on, branch=RELEASE)
        pr = self.open_pick()
        pr.start_run("CI").finish()
        self.drain()
        group = pr.enqueue()
        run = self.repo.start_run("CI", group.branch, event="merge_group", sha=group.head)
        return pr, group, run

    def handle(self):
        """The repository as the service's use cases take it."""
        return self.service.repo(self.repo.id)

    def verdict(self, pr):
        """The stored verdict, once the work that is due has run."""
        self.drain()
        with self.database.reading() as conn:
            return pulls.verdict_of(conn, self.repo.id, pr.number)

    def codes(self, pr):
        return {item.code.value for item in self.verdict(pr).items}

    def item(self, pr, code):
        return next(item for item in self.verdict(pr).items if item.code == code)

    def gate(self, pr):
        """The check on GitHub, once the work that is due has run."""
        self.drain()
        return pr.gate

    def clear(self, pr, code, login="manager", reason="Unrelated to this PR", **options):
        """Waive or sign off the first open row with this code."""
        self.drain()
        record, verdict = open_pull(self.handle(), pr.number)
        row = next(row for row in rows(verdict.open_items) if row.lead.code == code)
        clear_on_pull(self.handle(), record, row.items, Decision(login, reason, **options))


@pytest.fixture
def world(sandbox, database, monkeypatch, tmp_path):
    return World(sandbox, database, monkeypatch, tmp_path / "home")
