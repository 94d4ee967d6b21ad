import json

import pytest
from click.testing import CliRunner

from gatekeeper.cli.main import gatekeeper
from gatekeeper.service.waive import Decision, clear_on_release
from gatekeeper.store import releases, rounds
from tests.support.world import RELEASE

LABEL = "backport 1.0"


class Desk:
    """What a release manager sees of rel-1.0."""

    def __init__(self, world):
        self.world, self.repo = world, world.repo

    def release(self, branch=RELEASE):
        self.world.settle()
        return self.stored(branch)

    def stored(self, branch=RELEASE):
        with self.world.database.reading() as conn:
            return releases.get(conn, self.repo.id, branch)

    def last_round(self):
        with self.world.database.reading() as conn:
            return rounds.latest(conn, self.repo.id, RELEASE)

    def pass_ci(self, branch=RELEASE):
        self.repo.start_run("CI", branch).finish()

    def open_codes(self, branch=RELEASE):
        return sorted(item.code.value for item in self.release(branch).verdict.open_items)

    def item(self, code):
        return next(item for item in self.release().verdict.items if item.code == code)

    def stages(self, branch=RELEASE):
        return {entry.number: entry.stage.value for entry in self.release(branch).ledger}

    def clear(self, code):
        release = self.release()
        items = [item for item in release.verdict.open_items if item.code == code]
        decision = Decision("manager", "Looked at it")
        clear_on_release(self.world.handle(), RELEASE, release.verdict.head, items, decision)

    def request(self):
        return self.world.land_fix(labels=[LABEL])

    def request_with_prerequisite(self):
        needed = self.repo.land({"src/pool.py": "size = 1\n"}, "Add a pool")
        fix = self.repo.land({"src/pool.py": "size = 2\n"}, "Grow the pool", labels=[LABEL])
        return needed, fix


@pytest.fixture
def desk(world):
    return Desk(world)


@pytest.fixture
def run(github, repo, monkeypatch, tmp_path):
    """Runs a command with a manager's token and no server."""
    monkeypatch.setenv("GITHUB_API_URL", github.api_url)
    monkeypatch.setenv("GITHUB_TOKEN", github.token("manager"))
    monkeypatch.setenv("GATEKEEPER_HOME", str(tmp_path / "local"))
    monkeypatch.delenv("GITHUB_RUN_ID", raising=False)

    def invoke(command, *arguments):
        words = [command, repo.full_name, *arguments]
        result = CliRunner().invoke(gatekeeper, words, catch_exceptions=False)
        result.json = json.loads(result.stdout) if "--json" in arguments else None
        return result

    return invoke
