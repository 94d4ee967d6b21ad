import json
import logging
import sys
from datetime import timedelta

import pytest
import structlog

from gatekeeper import telemetry
from gatekeeper.settings import Settings
from gatekeeper.store.columns import utc_now
from gatekeeper.store.queue import Task, mark_due


@pytest.fixture(autouse=True)
def _restore_logging(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.root, "level", logging.root.level)
    yield
    structlog.reset_defaults()


def test_our_lines_and_libraries_are_json_and_name_the_delivery(capsys):
    telemetry.configure_logging()
    with telemetry.following("delivery-1"):
        structlog.get_logger().info("ours")
        logging.getLogger("library").warning("theirs")
    lines = map(json.loads, capsys.readouterr().err.splitlines())
    assert {line["event"]: line["delivery"] for line in lines} == {
        "ours": "delivery-1",
        "theirs": "delivery-1",
    }


def test_the_level_can_be_raised(capsys):
    telemetry.configure_logging(Settings(log_level="WARNING"))
    structlog.get_logger().info("quiet")
    structlog.get_logger().warning("loud")
    assert json.loads(capsys.readouterr().err)["event"] == "loud"


@pytest.mark.parametrize("is_terminal", [False, True])
def test_secrets_and_terminal_codes_stay_out(capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    telemetry.configure_logging(Settings(github_webhook_secret='hunter2"é-secret'))
    text = f'hunter2"é-secret https://x:hunter2@host/ ghs_{"hunter2" * 5} \x1b[2J'
    structlog.get_logger().error("failed", title=text, exc_info=ValueError(text))
    logged = capsys.readouterr().err
    assert "[hidden]@host" in logged
    assert "hunter2" not in logged
    assert "\x1b" not in logged


def test_queue_figures_come_from_sql(any_database):
    with any_database.transaction() as conn:
        for hours in (-1, -2, 1):
            mark_due(conn, Task("judge", 1, str(hours)), utc_now() + timedelta(hours=hours))
    families = telemetry.queue_metrics(any_database).collect()
    found = {f.name.removeprefix("gatekeeper_queue_"): f.samples[0].value for f in families}
    assert found.pop("lag_seconds") >= 7200
    assert found == {"due": 2, "running": 0, "failing": 0, "scheduled": 1}
