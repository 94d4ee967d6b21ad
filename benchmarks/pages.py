"""Times each page on demo-sized data and on 50 releases, 5,000 PRs and a million job results.

A page is read as a release manager reads it, with every form. The time is the process's CPU time.
"""

import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.population import DEMO, LARGE, REPO, REPO_ID, Size, branch_name, populate
from gatekeeper.sandbox import Sandbox
from gatekeeper.settings import Settings
from gatekeeper.store import repositories
from gatekeeper.store.migrations import open_database
from gatekeeper.web import create_app
from tests.support.visitors import Visitor

ROUNDS = 40
PAGES = {
    "dashboard": "/",
    "release": f"/repos/{REPO}/releases/{branch_name(0)}",
    "pull request": f"/repos/{REPO}/pulls/1",
    "known issues": f"/repos/{REPO}/known-issues",
    "flaky failures": f"/repos/{REPO}/flaky",
    "audit trail": f"/repos/{REPO}/audit",
    "audit, filtered": f"/repos/{REPO}/audit?actor=manager&branch={branch_name(0)}",
}


def _manager(sandbox: Sandbox, home: Path, size: Size) -> Visitor:
    github = sandbox.github
    settings = Settings(
        home=home,
        github_api_url=github.api_url,
        github_client_id=github.app.client_id,
        github_client_secret=github.app.client_secret,
    )
    database = open_database(settings.database_address)
    populate(database, size)
    with database.transaction() as conn:
        repositories.save_policy(conn, REPO_ID, "0" * 40, b'managers = ["manager"]')
    return Visitor(create_app(settings, database), "manager")


def _milliseconds(visitor: Visitor, path: str) -> float:
    start = time.process_time()
    status = visitor.get(path).status_code
    assert status == 200, f"{path} answered {status}"
    return (time.process_time() - start) * 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Sandbox() as sandbox:
        visitors = [
            _manager(sandbox, Path(folder, str(n)), size) for n, size in enumerate((DEMO, LARGE))
        ]
        print(f"{'page':18}{'demo':>10}{'large':>10}{'ratio':>8}")
        for name, path in PAGES.items():
            # In turns, so that a busy machine slows both alike.
            rounds = [[_milliseconds(each, path) for each in visitors] for _ in range(ROUNDS)]
            small, large = map(statistics.median, zip(*rounds, strict=True))
            print(f"{name:18}{small:7.1f} ms{large:7.1f} ms{large / small:8.2f}")


if __name__ == "__main__":
    main()
