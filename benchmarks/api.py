"""Times API calls on demo-sized data and on 50 releases, 5,000 PRs and a million job results.

A release manager makes them. The time is the CPU time of the thread that answers, which leaves out
the stand-in for GitHub. Lists are timed twice: with a default page, which the demo's data often
can't fill, and with as many entries on both sides.
"""

import statistics
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.population import DEMO, JOBS, LARGE, REPO, REPO_ID, Size, branch_name, populate
from gatekeeper.sandbox import Sandbox
from gatekeeper.settings import Settings
from gatekeeper.store import repositories
from gatekeeper.store.migrations import open_database
from gatekeeper.web import create_app
from gatekeeper.web.throttle import Throttle
from tests.api.support import Caller, shown

ROUNDS = 25
Call = tuple[str, str, dict[str, object] | None]

_ROOT = f"/api/repos/{REPO}"
_RELEASE, _PULL = f"{_ROOT}/releases/{branch_name(0)}", f"{_ROOT}/pulls/1"
_JOB = urlencode({"provider": JOBS[0].provider, "pipeline": JOBS[0].pipeline, "job": JOBS[0].name})
READS = {
    "list_repositories": "/api/repos",
    "get_repository": _ROOT,
    "list_all_releases": "/api/releases",
    "list_releases": f"{_ROOT}/releases",
    "get_release": _RELEASE,
    "list_release_rows": f"{_RELEASE}/rows",
    "list_trend": f"{_RELEASE}/trend",
    "list_ledger": f"{_RELEASE}/ledger",
    "get_rounds": f"{_RELEASE}/rounds",
    "get_report": f"{_RELEASE}/report",
    "list_release_waivers": f"{_RELEASE}/waivers",
    "list_pulls": f"{_ROOT}/pulls",
    "get_pull": _PULL,
    "list_pull_rows": f"{_PULL}/rows",
    "list_pull_waivers": f"{_PULL}/waivers",
    "get_waiver": f"{_ROOT}/waivers/1",
    "get_job_history": f"{_ROOT}/job-history?{_JOB}",
    "list_known_issues": f"{_ROOT}/known-issues",
    "list_flaky_failures": f"{_ROOT}/flaky",
    "list_audit_entries": f"{_ROOT}/audit",
}


def _manager(sandbox: Sandbox, installation: int, home: Path, size: Size) -> Caller:
    given = {name.lower(): value for name, value in sandbox.environment().items()}
    settings = Settings(home=home, **{k: v for k, v in given.items() if k.startswith("github_")})
    database = open_database(settings.database_address)
    populate(database, size)
    with database.transaction() as conn:
        record = repositories.get(conn, REPO_ID)
        repositories.save(conn, replace(record, installation_id=installation))
    return Caller(create_app(settings, database), sandbox.github.token("manager"))


def _calls(manager: Caller) -> dict[str, Call]:
    """Only the actions that need no PR on GitHub, no Slack, no request and no manual step."""
    why, pull = {"reason": "To time it"}, manager.read(_PULL)
    failure, open_pull = pull["rows"][0], manager.read(_RELEASE)["rows"][0]
    plan = manager.read(f"{_RELEASE}/rounds")["next"]
    flake = manager.read(f"{_ROOT}/flaky")[0]["finding"]
    posts = {
        "clear_pull_row": (f"{_PULL}/waivers", shown(failure) | why),
        "clear_release_row": (f"{_RELEASE}/waivers", shown(open_pull) | why),
        "override_pull": (f"{_PULL}/override", {"digest": pull["digest"]} | why),
        "revoke_waivers": (f"{_ROOT}/revocations", {"waivers": [1]} | why),
        "recheck_pull": (f"{_PULL}/recheck", None),
        "recheck_release": (f"{_RELEASE}/recheck", None),
        "open_round": (f"{_RELEASE}/rounds", {"digest": plan["digest"]}),
        "try_known_issue": (f"{_ROOT}/known-issues/trials", {"fingerprint": flake["fingerprint"]}),
    }
    return (
        {name: ("POST", *call) for name, call in posts.items()}
        | {"set_freeze": ("PUT", f"{_RELEASE}/freeze", {"frozen": True} | why)}
        | {name: ("GET", path, None) for name, path in READS.items()}
    )


def _milliseconds(manager: Caller, call: Call) -> float:
    manager.client.application.extensions["gatekeeper"].throttle = Throttle()
    start = time.thread_time()
    reply = manager.send(*call)
    elapsed = time.thread_time() - start
    assert reply.status_code < 300, f"{call[1]}: {reply.text}"
    return elapsed * 1000


def _compare(name: str, managers: list[Caller], calls: list[Call]) -> str:
    # In turns, so that a busy machine slows both alike.
    rounds = [list(map(_milliseconds, managers, calls)) for _ in range(ROUNDS)]
    small, large = map(statistics.median, zip(*rounds, strict=True))
    return f"{name:36}{small:7.1f} ms{large:7.1f} ms{large / small:8.2f}"


def _table(managers: list[Caller]) -> Iterator[str]:
    yield f"{'call':36}{'demo':>10}{'large':>10}{'ratio':>8}"
    calls = list(map(_calls, managers))
    for name in calls[0]:
        yield _compare(name, managers, [each[name] for each in calls])
        if name.startswith("list_"):
            few, many = (len(each.read(READS[name])) for each in managers)
            if 0 < few < many:
                same = ("GET", f"{READS[name]}?per_page={few}", None)
                yield _compare(f"  {few} on both, not {few} and {many}", managers, [same, same])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Sandbox() as sandbox:
        repo = sandbox.github.create_repo(REPO)
        repo.id = REPO_ID
        managers = [
            _manager(sandbox, repo.installation.id, Path(folder, str(index)), size)
            for index, size in enumerate((DEMO, LARGE))
        ]
        for line in _table(managers):
            print(line, flush=True)


if __name__ == "__main__":
    main()
