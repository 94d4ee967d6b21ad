"""The real service in processes of its own, as `serve` runs it and as the Procfile does."""

import os
import re
import signal
import subprocess
import sys
from urllib.parse import urljoin

import pytest
import requests

from gatekeeper.sandbox import Refused, logs
from tests.support.live import LiveService
from tests.support.openapi import assert_valid_traffic
from tests.support.servers import wait_until
from tests.support.visitors import authorize, forms, words
from tests.support.world import RELEASE


@pytest.fixture(params=["sqlite and local workers", "postgresql and rq"])
def service(request, sandbox, repo, tmp_path):
    environment = {"GATEKEEPER_BATCH_SECONDS": "0.2"}
    if "rq" in request.param:
        environment["DATABASE_URL"] = request.getfixturevalue("postgres_url")
        environment["REDIS_URL"] = request.getfixturevalue("redis_server").url
    repo.set_policy('[slack]\nchannel = "#releases"\n')
    repo.add_workflow("ci.yml", "CI", on=["pull_request"], branch=RELEASE)
    with LiveService(sandbox, tmp_path, environment) as live:
        yield live


def signed_in(service, login):
    browser = requests.Session()
    at_github = browser.get(f"{service.url}/login", allow_redirects=False).headers["Location"]
    browser.get(authorize(at_github, login)).raise_for_status()
    return browser


def test_from_a_webhook_through_a_waiver_to_the_merge_and_slack(service, github, slack, repo):
    def slack_says(text):
        return wait_until(lambda: any(text in m.plain for m in slack.channels["releases"].messages))

    pr = repo.open_pr(RELEASE, "Round 1", picks=[repo.land({"ops.py": "axis = -1\n"})])
    pr.start_run("CI").finish(failing={"test": logs.pytest_failure()})
    wait_until(lambda: pr.gate and pr.gate.title == "New failure: CI / test")
    with pytest.raises(Refused):
        pr.merge()
    slack_says("Round 1")

    manager = signed_in(service, "manager")
    page = manager.get(pr.gate.details_url)
    [(address, fields)] = forms(page, "clear")
    answer = manager.post(urljoin(page.url, address), fields | {"reason": "Bad disk on runner 7"})
    assert "Waived: CI / test" in words(answer)

    wait_until(lambda: pr.gate.state == "ready")
    pr.merge()
    slack_says("Bad disk on runner 7")
    assert "Traceback" not in service.log.read_text()
    assert_valid_traffic(github)


def test_demo_plays_its_stories_to_the_verdicts_that_they_teach(tmp_path):
    command = [sys.executable, "-m", "gatekeeper", "demo", "--port", "0", "--pace", "0"]
    own = {"DATABASE_URL": "postgresql://127.0.0.1:1/never-touched"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | own, **pipes) as demo:
        try:
            last = next(line for line in demo.stdout if line.startswith("Your turn"))
            api = re.search(r"http://[\d.:]+", last)[0] + "/api/repos/acme/runtime/pulls"

            def headlines():
                reply = requests.get(api, {"base": "rel-1.19.0"}, timeout=30)
                return sorted(pull["headline"].split(":")[0] for pull in reply.json())

            blocked = ["Conflict", "New failure", "Ready", "Ready", "Ready", "Release-only change"]
            wait_until(lambda: headlines() == [*blocked, "Waiting"], 120)

            source = next(demo.stdout).partition("terminal: ")[2].strip()
            script = f"{source} && {next(demo.stdout)}"
            tried = subprocess.run(["sh", "-c", script], env=os.environ | own, **pipes)
            assert "BLOCKED  Release blocker" in tried.stdout
        finally:
            demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
        assert "Traceback" not in demo.stdout.read()
