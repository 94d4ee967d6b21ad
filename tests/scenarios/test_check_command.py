"""`gatekeeper check`, run as people and scripts run it."""

import json
import os
import socket
import subprocess
import sys

import pytest

from gatekeeper.sandbox import logs
from tests.support.world import RELEASE


@pytest.fixture
def check(github, tmp_path):
    def run(*arguments, **environment):
        settings = {
            "GITHUB_API_URL": github.api_url,
            "GITHUB_TOKEN": github.token("reader"),
            "GATEKEEPER_HOME": str(tmp_path / "home"),
        }
        command = [sys.executable, "-m", "gatekeeper", "check", *arguments]
        env = os.environ | settings | environment
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return run


@pytest.fixture
def pr(repo):
    repo.add_workflow("ci.yml", "CI", branch=RELEASE)
    return repo.open_pr(RELEASE, "Round \x1b[2J1", picks=[repo.land({"a.py": "a = 2\n"})])


def test_exit_status_follows_the_verdict_and_nothing_is_written(check, github, pr):
    run = pr.start_run("CI")
    waiting = check(f"acme/runtime#{pr.number}", "--json")
    assert (waiting.returncode, json.loads(waiting.stdout)["state"]) == (8, "waiting")

    run.job("test").fail(logs.checkout_failure(), step="Checkout")
    blocked = check(f"{pr.html_url}/files")
    assert blocked.returncode == 1
    assert "✗ CI infrastructure failed: CI / test" in blocked.stdout
    assert "\x1b" not in blocked.stdout

    run.rerun().finish()
    ready = check(pr.html_url, "--json")
    assert ready.returncode == 0
    assert [item["code"] for item in json.loads(ready.stdout)["items"]] == ["flaky", "faithful"]
    assert github.journal.writes == 0


def refusal(done):
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    return done.stderr


def test_bad_input_gets_one_line_that_names_the_cause(check, repo, pr):
    into_main = repo.open_pr("main")
    with socket.create_server(("127.0.0.1", 0)) as server:
        nobody = f"http://127.0.0.1:{server.getsockname()[1]}"

    assert "OWNER/REPO#NUMBER" in refusal(check("runtime"))
    assert "no pull request acme/runtime#999" in refusal(check("acme/runtime#999"))
    assert "not a release branch" in refusal(check(into_main.html_url))
    assert "GITHUB_TOKEN" in refusal(check(pr.html_url, GITHUB_TOKEN="stale"))
    assert "127.0.0.1" in refusal(check(pr.html_url, GITHUB_API_URL=nobody))


def items_of(done):
    return {item["code"]: item for item in json.loads(done.stdout)["items"]}


def test_retry_elsewhere_is_found_with_no_history_but_the_prs_own_is_not(check, repo, pr):
    failing = {"test": logs.pytest_failure()}
    pr.start_run("CI").finish(failing=failing).rerun().finish()
    pr.pick(repo.land({"b.py": "b = 1\n"}))
    pr.start_run("CI").finish(failing=failing)
    assert "new_failure" in items_of(check(pr.html_url, "--json"))

    other = repo.open_pr(RELEASE, picks=[repo.land({"c.py": "c = 1\n"})])
    other.start_run("CI").finish(failing=failing).rerun().finish()
    assert "suspected_flaky" in items_of(check(pr.html_url, "--json"))


def test_token_that_may_not_read_roles_is_named_as_the_cause(check, github, pr):
    pr.push({"VERSION": "1.0.1\n"}, "Set the version")
    pr.approve(by="manager")
    github.faults.add("GET */collaborators/*", "error", status=403)

    item = items_of(check(pr.html_url, "--json"))["release_only"]
    assert item["state"] == "blocked"
    assert "approval by manager does not count" in item["next_step"]


def test_rate_limit_with_no_token_says_to_set_one(check, github, pr):
    github.faults.add("GET */pulls/*", "rate_limit")
    done = check(f"acme/runtime#{pr.number}", GITHUB_TOKEN="")
    assert (done.returncode, done.stderr.endswith("Set GITHUB_TOKEN.\n")) == (2, True)
