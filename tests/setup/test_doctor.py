import json
import socket
import threading
from datetime import timedelta

import pytest

from gatekeeper.sandbox.providers import Fault, Jenkins
from gatekeeper.service import due
from gatekeeper.service.setup.doctor import machinery
from gatekeeper.store import queue
from gatekeeper.store.columns import utc_now

URL = "https://gatekeeper.example.com"


@pytest.fixture
def doctor(world, gatekeeper, monkeypatch):
    """What is wrong, by topic. Unless a test says otherwise, a worker runs meanwhile."""
    world.github.webhooks.url = f"{URL}/webhooks/github"
    world.drain()
    monkeypatch.setenv("DATABASE_URL", world.database.url)
    monkeypatch.setenv("GATEKEEPER_SECRET_KEY", "k" * 32)
    monkeypatch.setenv("GATEKEEPER_URL", URL)

    def work(over):
        while not over.wait(0.05):
            world.drain(keep_going=True)

    def run(*arguments, working=True):
        worker = threading.Thread(target=work, args=[over := threading.Event()])
        if not working:
            over.set()
            monkeypatch.setattr(machinery, "PATIENCE_SECONDS", 0.2)
        worker.start()
        try:
            run.done = gatekeeper("doctor", "--json", *arguments)
        finally:
            over.set()
            worker.join()
        run.notes = json.loads(run.done.out.splitlines()[-1])["notes"]
        wrong = {}
        for note in run.notes:
            if note["level"] in ("warning", "problem"):
                said = f"{note['level']}: {note['text']} {note['remedy']} "
                wrong[note["topic"]] = wrong.get(note["topic"], "") + said
        assert run.done.status == int("problem: " in "".join(wrong.values()))
        return wrong

    return run


@pytest.fixture
def unused_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_a_sound_installation_has_nothing_wrong(world, doctor):
    world.repo.set_policy('[slack]\nchannel = "#releases"')
    world.open_pick()

    assert doctor() == {}
    topics = {note["topic"] for note in doctor.notes}
    assert topics >= {"Database", "Workers", "Events", "Webhook", "Policy", "rel-1.0", "Slack"}


def test_with_nothing_set_up_it_says_where_to_begin(gatekeeper, monkeypatch, tmp_path):
    monkeypatch.setenv("GATEKEEPER_HOME", str(tmp_path))

    done = gatekeeper("doctor")

    assert done.status == 1
    assert "✗ Credentials: No App is set up. → Open the link" in done.said
    assert done.said.endswith("2 problems.")
    assert not (tmp_path / "gatekeeper.db").exists()


def test_permissions_and_events(world, doctor):
    app = world.github.app
    del app.permissions["statuses"]
    app.permissions["actions"] = "read"
    app.events.remove("workflow_run")

    wrong = doctor("acme/runtime")

    assert wrong.keys() == {"Permissions", "Events"}
    assert "lacks Commit statuses (read)" in wrong["Permissions"]
    assert "workflow_run" in wrong["Events"]
    assert "Without Actions (write), people rerun" in doctor.done.out


def test_deliveries_that_are_refused_name_the_secret_until_one_gets_through(world, doctor):
    app = world.github.app
    right, app.webhook_secret = app.webhook_secret, "another"
    world.open_pick()
    assert "the same secret" in doctor()["Webhook"]

    app.webhook_secret = right
    world.open_pick()
    assert doctor() == {}


def test_a_webhook_that_goes_elsewhere_or_nowhere(world, doctor):
    world.github.webhooks.url = "https://me:hunter2@old.example.com/hook?key=hunter3"
    assert "not under GATEKEEPER_URL" in doctor()["Webhook"]
    assert "hunter" not in doctor.done.out

    world.github.webhooks.url = ""
    assert f"set the webhook URL to {URL}/webhooks/github" in doctor()["Webhook"]


def test_each_active_branch_must_require_the_check_of_this_app(world, doctor):
    repo, github = world.repo, world.github
    github.advance(days=-200)
    repo.branch("v0.1")
    github.advance(days=200)
    for name in ("v2.0", "v3.0", "v4.0"):
        repo.branch(name)
    repo.require_check("v3.0", classic=True)
    repo.require_check("v4.0", app=github.app_named("another"))
    repo.require_check("main", app=github.app)
    repo.require_check("rel-*", "test")
    repo.require_check("rel-*", "license/cla")
    repo.set_policy('ignore = ["license/cla"]')

    wrong = doctor()

    assert wrong.keys() == {"v2.0", "v3.0", "v4.0", "rel-1.0", "Branches"}
    assert "not required" in wrong["v2.0"]
    assert "not pinned" in wrong["v3.0"]
    assert "ours does not satisfy it" in wrong["v4.0"]
    assert wrong["rel-1.0"].startswith("warning: It also requires test. ")
    assert "main requires the Gatekeeper check but is not gated" in wrong["Branches"]


def test_requiring_the_check_in_observe_mode_is_a_problem(world, doctor):
    world.repo.branch("v2.0")
    world.repo.set_policy('mode = "observe"')

    wrong = doctor()

    assert wrong.keys() == {"rel-1.0"}
    assert "no PR can merge" in wrong["rel-1.0"]


def test_an_invalid_policy_and_a_broken_known_issue(world, doctor):
    world.repo.set_policy("\nbranchs = []")
    body = '```json\n{"ErrorPattern": "(unclosed"}\n```'
    issue = world.repo.open_issue("Flaky", body, labels=["Known Build Error"])

    wrong = doctor()

    assert "line 2" in wrong["Policy"]
    assert f"#{issue.number} matches nothing" in wrong["Known issues"]


def test_no_worker_and_a_failing_task(world, doctor):
    world.github.faults.add("GET */pulls/*", "error", status=403)
    pull = world.open_pick()
    world.drain(keep_going=True)
    with world.database.transaction() as conn:
        queue.mark_due(conn, due.UPKEEP, utc_now() - timedelta(minutes=30))

    wrong = doctor(working=False)

    assert "None takes work" in wrong["Workers"]
    assert "30 minutes" in wrong["Workers"]
    assert f"“pull {pull.number} acme/runtime” has failed" in wrong["Tasks"]
    assert "with 403" in wrong["Tasks"]


def test_failed_probes_stop_no_other_and_print_no_secret(world, doctor, monkeypatch, unused_port):
    world.repo.set_policy('[slack]\nchannel = "#releases"')
    place = f"127.0.0.1:{unused_port}"
    monkeypatch.setenv("DATABASE_URL", f"postgresql://gate:hunter2hunter2@{place}/gate")
    monkeypatch.setenv("REDIS_URL", f"redis://:hunter2hunter2@{place}/0")
    monkeypatch.setenv("SLACK_BOT_TOKEN", "xoxb-hunter2hunter2")
    world.github.faults.add("GET */app/hook/deliveries*", "error", status=403)
    with Jenkins(world.repo) as jenkins:
        for name, value in jenkins.environ.items():
            monkeypatch.setenv(name, value)
        jenkins.fault = Fault.REFUSED_TOKEN

        wrong = doctor()

    assert wrong.keys() == {"Database", "Redis", "CI providers", "Webhook", "Slack"}
    assert "pinned to this App" in doctor.done.out
    assert "hunter2" not in doctor.done.out + doctor.done.err


def test_a_wrong_key_and_a_missing_installation(world, doctor, monkeypatch):
    world.github.create_repo("acme/other", installed=False)
    assert "/installations/new" in doctor("acme/other")["Installation"]

    monkeypatch.setenv("GITHUB_APP_ID", "7")
    assert "private key" in doctor()["Credentials"]


def test_an_installation_that_has_not_accepted_a_permission_or_is_suspended(world, doctor):
    installation = world.repo.installation
    installation.accepted = world.github.app.permissions | {"actions": "read"}
    assert "has not yet granted Actions (write)" in doctor()["Installation"]

    installation.suspended = True
    assert "suspended" in doctor()["Installation"]


def test_postgresql_and_redis(doctor, monkeypatch, postgres_database, redis_server):
    monkeypatch.setenv("DATABASE_URL", postgres_database.url)
    monkeypatch.setenv("REDIS_URL", redis_server.url)
    assert doctor(working=False).keys() == {"Workers"}

    monkeypatch.delenv("GATEKEEPER_SECRET_KEY")
    assert "GATEKEEPER_SECRET_KEY must be set" in doctor(working=False)["Database"]
