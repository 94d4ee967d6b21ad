"""A caller of the API, and a release on which every operation has something to work on."""

from urllib.parse import urlsplit

from requests.utils import parse_header_links

from gatekeeper.sandbox import logs
from tests.support.world import RELEASE

REPO = "/api/repos/acme/runtime"
LINE = f"{REPO}/releases/{RELEASE}"
REASON = "Unrelated to this PR"
POLICY = """
manual_steps = ["Release notes are written"]

[slack]
channel = "#releases"
"""


class Caller:
    def __init__(self, app, token=None):
        self.client = app.test_client()
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def send(self, method, path, body=None, **options):
        return self.client.open(path, method=method, json=body, headers=self.headers, **options)

    def get(self, path):
        return self.send("GET", path)

    def post(self, path, **body):
        return self.send("POST", path, body)

    def read(self, path):
        return _succeeded(self.get(path))

    def do(self, path, method="POST", **body):
        return _succeeded(self.send(method, path, body))

    def pages(self, path):
        """Follow the Link headers to the end."""
        while path:
            reply = self.get(path)
            yield _succeeded(reply)
            links = parse_header_links(reply.headers.get("Link", ""))
            following = next((urlsplit(e["url"]) for e in links if e["rel"] == "next"), None)
            path = following and f"{following.path}?{following.query}"

    def row(self, path, code):
        return next(row for row in self.read(path)["rows"] if row["code"] == code)


def _succeeded(reply):
    assert reply.status_code in (200, 202), reply.text
    return reply.json


def caller(world, login):
    return Caller(world.app, login and world.github.token(login))


def shown(row):
    return {"row": row["id"], "digest": row["digest"]}


def failing_pull(world):
    pr = world.open_pick()
    pr.start_run("CI").finish(failing={"test": logs.pytest_failure()})
    world.drain()
    return pr, f"{REPO}/pulls/{pr.number}"


def busy_release(world):
    """For each operation, a call that a release manager could make now: method, path and body.

    They can be made in this order, so long as no work is drained in between.
    """
    world.slack.add_channel("releases")
    world.repo.set_policy(POLICY)
    wanted, unwanted, declined, unrequested = (world.land_fix() for _ in range(4))
    (pr, pull), (other, _) = failing_pull(world), failing_pull(world)
    world.clear(other, "new_failure")
    world.repo.commit(RELEASE, {"VERSION": "1.0.1\n"}, "Bump the version", "manager")
    world.repo.start_run("CI", RELEASE).finish(failing={"test": logs.compiler_error()})
    world.settle()
    manager = caller(world, "manager")
    for each in (wanted, unwanted, declined):
        manager.do(f"{LINE}/requests", pull=each.number)
    world.settle()
    manager.do(f"{LINE}/declines", key=f"pull-{declined.number}", reason="Too risky")
    world.settle()

    why, failure = {"reason": REASON}, manager.row(pull, "new_failure")
    item, step = failure["items"][0], manager.row(LINE, "manual_step")["items"][0]
    draft = {"fingerprint": item["findings"][0]["fingerprint"], "pull": pr.number}
    waiver = manager.read(f"{REPO}/pulls/{other.number}/waivers")[0]["id"]
    job = "provider={provider}&pipeline={pipeline}&job={name}".format(**item["job"])
    reads = {
        "list_repositories": "/api/repos",
        "list_all_releases": "/api/releases",
        "get_repository": REPO,
        "list_releases": f"{REPO}/releases",
        "get_release": LINE,
        "list_release_rows": f"{LINE}/rows",
        "list_trend": f"{LINE}/trend",
        "list_ledger": f"{LINE}/ledger",
        "get_rounds": f"{LINE}/rounds",
        "get_report": f"{LINE}/report",
        "list_release_waivers": f"{LINE}/waivers",
        "list_pulls": f"{REPO}/pulls",
        "get_pull": pull,
        "list_pull_rows": f"{pull}/rows",
        "list_pull_waivers": f"{pull}/waivers",
        "get_waiver": f"{REPO}/waivers/{waiver}",
        "get_job_history": f"{REPO}/job-history?{job}",
        "list_known_issues": f"{REPO}/known-issues",
        "list_flaky_failures": f"{REPO}/flaky",
        "list_audit_entries": f"{REPO}/audit",
    }
    posts = {
        "clear_pull_row": (f"{pull}/waivers", shown(failure) | why),
        "override_pull": (f"{pull}/override", {"digest": manager.read(pull)["digest"]} | why),
        "revoke_waivers": (f"{REPO}/revocations", {"waivers": [waiver]} | why),
        "rerun_row": (f"{pull}/rerun", shown(failure)),
        "recheck_pull": (f"{pull}/recheck", None),
        "try_known_issue": (f"{REPO}/known-issues/trials", draft),
        "create_known_issue": (f"{REPO}/known-issues", draft),
        "update_branch": (f"{pull}/update-branch", {"head": pr.head}),
        "clear_release_row": (f"{LINE}/waivers", shown(manager.row(LINE, "open_pull")) | why),
        "rerun_release_row": (f"{LINE}/rerun", shown(manager.row(LINE, "new_failure"))),
        "tick_step": (f"{LINE}/ticks", {"key": step["key"]}),
        "recheck_release": (f"{LINE}/recheck", None),
        "request_pick": (f"{LINE}/requests", {"pull": unrequested.number}),
        "decline_pick": (f"{LINE}/declines", {"key": f"pull-{unwanted.number}"} | why),
        "restore_pick": (f"{LINE}/restorations", {"key": f"pull-{declined.number}"} | why),
        "open_round": (
            f"{LINE}/rounds",
            {"digest": manager.read(f"{LINE}/rounds")["next"]["digest"]},
        ),
        "post_report": (f"{LINE}/report", None),
    }
    return (
        {name: ("GET", path, None) for name, path in reads.items()}
        | {name: ("POST", *call) for name, call in posts.items()}
        | {"set_freeze": ("PUT", f"{LINE}/freeze", {"frozen": True} | why)}
    )
