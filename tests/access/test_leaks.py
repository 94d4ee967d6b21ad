"""After a whole story, what must not get out is looked for wherever anything was written."""

import gzip
import logging
import sys

import pytest
import structlog

from gatekeeper import telemetry
from gatekeeper.cli.main import main
from gatekeeper.sandbox import logs
from gatekeeper.sandbox.providers import Azure, Buildkite, CircleCI, Fault, Jenkins
from gatekeeper.service import tasks
from gatekeeper.settings import Settings, save_app_credentials
from gatekeeper.store.backup import back_up
from gatekeeper.store.database import Database
from gatekeeper.store.migrations import open_database
from tests.api.support import LINE, REPO, caller
from tests.commands.support import read_for_a_while, replies, say
from tests.support.visitors import Visitor
from tests.support.world import RELEASE

PAGES = ("", "/releases/rel-1.0", "/known-issues", "/flaky", "/audit", "/audit.csv")
CALLS = ("/pulls", "/releases", "/known-issues", "/flaky", "/audit")
HIDDEN = ("github_webhook_secret", "github_client_secret", "slack_bot_token")


def failure(word):
    return logs.pytest_output({f"tests/test_gpu.py::test_{word}": f"ValueError: {word}"})


def public_words(world, prs):
    """All that Gatekeeper has written to GitHub and Slack, or shows to a mere reader."""
    yield from (f"{each.title} {each.summary}" for each in world.repo.published)
    yield from (reply for pr in prs for reply in replies(pr))
    yield from (f"{issue.title} {issue.body}" for issue in world.repo.issues.values())
    yield from (str(message.as_json()) for message in world.slack.find_channel("releases").messages)
    pulls = [f"/pulls/{pr.number}" for pr in prs]
    for login in (None, "reader"):
        browser, client = Visitor(world.app, login), caller(world, login)
        for path in (*PAGES, *pulls):
            page = browser.get(f"/repos/acme/runtime{path}")
            assert page.status_code == 200, path
            yield page.text
        calls = [REPO + path for path in (*CALLS, *pulls)]
        calls += [f"{REPO}{pull}/{part}" for pull in pulls for part in ("rows", "waivers")]
        calls += [LINE + part for part in ("", "/rows", "/report", "/waivers")]
        yield from (str(client.read(path)) for path in calls)


@pytest.mark.parametrize("provider", [Azure, Jenkins, CircleCI, Buildkite])
def test_log_of_a_private_ci_reaches_writers_alone(world, provider):
    world.repo.set_policy('[slack]\nchannel = "#releases"')
    with provider(world.repo, public=False) as ci:
        world.configure(ci.environ)

        def build(word, **where):
            ci.start("gpu", ["train"], **where).fail("train", failure(f"secret_{word}"))

        build("base", branch=RELEASE)
        excused = world.open_pick()
        ci.start("gpu", ["train"], branch="main").finish()
        blocked = world.open_pick()
        build("main", branch="main")
        build("base", pull=excused)
        build("main", pull=blocked)
        world.settle()
        assert "broken_on_base" in world.codes(excused)
        assert "began on main" in world.item(blocked, "new_failure").summary
        assert "secret_" in caller(world, "developer").get(f"{LINE}/rows").text
        caller(world, "manager").do(f"{LINE}/report")
        before = list(public_words(world, [excused, blocked]))

        read_for_a_while(world, blocked)
        assert "Waived" in say(world, blocked, "/gatekeeper waive all Tracked elsewhere")
        ci.fault = Fault.DOWN
        say(world, blocked, "/gatekeeper recheck")
        say(world, blocked, "/gatekeeper revoke")
        after = list(public_words(world, [excused, blocked]))
    assert [text for text in before + after if "secret_" in text] == []


def test_refusal_from_slack_is_told_only_to_writers(world):
    world.repo.set_policy('[slack]\nchannel = "#absent"')
    world.drain()
    caller(world, "manager").do(f"{LINE}/report")
    world.drain()
    for login in (None, "reader", "developer"):
        problem = caller(world, login).read(f"{LINE}/report")["delivery"]["problem"]
        assert bool(problem) == (login == "developer")


def test_words_of_the_database_driver_stay_off_the_check(world, tmp_path):
    pr = world.open_pick()
    world.drain()

    def gather(*_, **__):
        Database(f"sqlite:///{tmp_path}/absent/gatekeeper.db").ping()

    pr.start_run("CI").finish()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gatekeeper.service.jobs.pull.gather_pull", gather)
        world.drain(keep_going=True)
    assert "database does not answer" in pr.gate.summary
    assert "unable to open" not in pr.gate.summary


@pytest.fixture
def _restore_logging(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.root, "level", logging.root.level)
    yield
    structlog.reset_defaults()


@pytest.mark.usefixtures("_restore_logging")
def test_secrets_that_came_later_or_from_a_ci_s_variables_are_hidden(
    world, tmp_path, monkeypatch, capsys
):
    key = world.github.app.private_key
    for name in ("APP_ID", "PRIVATE_KEY", "WEBHOOK_SECRET", "CLIENT_ID", "CLIENT_SECRET"):
        monkeypatch.delenv(f"GITHUB_{name}", raising=False)
    monkeypatch.setenv("JENKINS_TOKEN_GPU", "hunter2-jenkins\n")
    settings = Settings(home=tmp_path / "new")
    telemetry.configure_logging(settings)
    structlog.get_logger().info("started")
    secrets = {"webhook_secret": "hunter2-hook", "client_secret": "hunter2-client"}
    save_app_credentials(settings, app_id=1, private_key=key, client_id="id", **secrets)

    header = f"Basic {'hunter2' * 4}"
    text = " ".join([*secrets.values(), "hunter2-jenkins", header, key])
    structlog.get_logger().error("failed", exc_info=ValueError(text))
    logged = capsys.readouterr().err
    assert logged.count("[hidden]") == 5
    assert "hunter2" not in logged


@pytest.mark.usefixtures("_restore_logging")
def test_home_is_private_and_no_secret_is_in_a_log_a_backup_or_a_mirror(world, tmp_path, capsys):
    home = tmp_path / "volume"
    home.mkdir()
    home.chmod(0o755)
    world.configure({"GATEKEEPER_HOME": str(home), "GATEKEEPER_LOG_LEVEL": "debug"})
    world.database = open_database(world.settings.database_address)
    world.configure({})
    tasks.schedule_upkeep(world.database)
    telemetry.configure_logging(world.settings)
    with Jenkins(world.repo, public=False) as ci:
        world.configure(ci.environ)
        pr = world.open_pick()
        ci.start("gpu", ["train"], pull=pr).fail("train", failure("conv"))
        world.clear(pr, "new_failure")
        Visitor(world.app, "manager").get("/")
        world.github.faults.add("GET */pulls/*", "error")
        world.sweep(keep_going=True)
    back_up(world.database, tmp_path / "backup.gz")

    assert [each.name for each in home.iterdir() if is_open_to_others(each)] == []
    written = [
        capsys.readouterr().err.encode(),
        gzip.decompress((tmp_path / "backup.gz").read_bytes()),
        *(each.read_bytes() for each in home.glob("cache/*/mirrors/*.git/config")),
    ]
    world.database.close()
    assert all(written)
    assert len(written) == 3
    secrets = [getattr(world.settings, name).get_secret_value() for name in HIDDEN]
    # Nothing even had to be hidden.
    secrets += ["ghs_", "ghu_", "PRIVATE KEY", "[hidden]"]
    secrets += [value for name, value in ci.environ.items() if "TOKEN" in name]
    assert [each for each in secrets for text in written if each.encode() in text] == []


def is_open_to_others(path):
    # Lock files are empty.
    return path.stat().st_mode & 0o077 and path.suffix != ".lock"


def test_error_can_t_steer_the_terminal(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["gatekeeper", "backup", "/absent/\x9b2J\u202e/backup"])
    with pytest.raises(SystemExit):
        main()
    assert "/absent/\ufffd2J\ufffd/backup" in capsys.readouterr().err
