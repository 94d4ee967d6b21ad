"""Logs, metrics and backups, on the real tables and from end to end."""

import json
import logging

import pytest
import structlog
from prometheus_client.parser import text_string_to_metric_families

from gatekeeper import telemetry
from gatekeeper.sandbox import logs
from gatekeeper.service import due
from gatekeeper.service.restoring import restore
from gatekeeper.store import leases, pulls, queue
from gatekeeper.store.backup import back_up
from gatekeeper.store.columns import utc_now
from tests.api.support import REPO, caller
from tests.commands.support import failing_pr, row_ids, say


@pytest.fixture
def log_lines(world, monkeypatch, capsys):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.root, "level", logging.root.level)

    def lines_of(work):
        telemetry.configure_logging(world.settings)
        capsys.readouterr()
        work()
        return [json.loads(line) for line in capsys.readouterr().err.splitlines()]

    yield lines_of
    structlog.reset_defaults()


def story_of(lines, kind):
    """What one search finds, for the first webhook of this kind."""
    delivery = next(line["delivery"] for line in lines if line.get("kind") == kind)
    return {line["event"] for line in lines if line.get("delivery") == delivery}


def test_one_search_follows_a_push_or_a_comment_to_its_check(world, log_lines):
    pr = failing_pr(world)
    whole = {"webhook accepted", "judged", "check published", "task done"}

    lines = log_lines(lambda: say(world, pr, f"/gatekeeper waive {row_ids(world, pr)[0]} Known"))
    assert story_of(lines, "issue_comment") == whole

    lines = log_lines(lambda: (pr.push({"more.py": "x = 1\n"}), world.drain()))
    assert story_of(lines, "pull_request") == whole


def test_metrics_count_both_kinds_of_rerun_and_show_the_lag(world):
    def scrape():
        reply = world.app.test_client().get("/metrics", headers={"Authorization": "Bearer scraper"})
        samples = (s for each in text_string_to_metric_families(reply.text) for s in each.samples)
        return {(s.name.removeprefix("gatekeeper_"), *s.labels.values()): s.value for s in samples}

    world.configure({"GATEKEEPER_METRICS_TOKEN": "scraper"})
    say(world, failing_pr(world), "/gatekeeper rerun")
    world.open_pick().start_run("CI").finish(failing={"test": logs.runner_lost()})
    assert scrape()["queue_lag_seconds",] > 0

    world.drain()
    figures = scrape()
    assert figures["queue_lag_seconds",] == 0
    assert figures["reruns_total", "person"] == figures["reruns_total", "gatekeeper"] == 1
    assert figures["open_pulls", "waiting"] == 2


def test_service_goes_on_from_a_backup_taken_while_it_worked(world, any_database, tmp_path):
    file, waived, pr = tmp_path / "backup.gz", failing_pr(world), world.open_pick()
    world.clear(waived, "new_failure")
    world.drain()
    # Its green is stored and about to be published, by a task whose lease the backup holds.
    pr.start_run("CI").finish()

    def meanwhile():
        with world.database.reading() as conn:
            running = queue.status(conn, due.check(world.repo.id, pr.head))
            record = pulls.get(conn, world.repo.id, pr.number)
        if running and running.running and record.fresh and not file.exists():
            back_up(world.database, file)

    world.github.faults.add(f"GET */{pr.head}/check-runs", "hang", seconds=0, meanwhile=meanwhile)
    assert world.gate(pr).state == "ready"
    world.github.faults.clear()
    pr.start_run("CI").finish(failing={"test": logs.pytest_failure()})
    assert world.gate(pr).state == "blocked"
    shown = len(world.repo.published)

    restore(any_database, file, replace=True)
    world.database = any_database
    world.configure({})
    with any_database.transaction() as conn:
        conn.execute(queue.tasks.update().filter_by(started=True).values(lease_until=utc_now()))
        assert leases.reclaim_expired(conn) == 1
    world.settle()

    assert "ready" not in {e.state for e in world.repo.published[shown:] if e.sha == pr.head}
    assert (waived.gate.state, pr.gate.state) == ("ready", "blocked")
    world.clear(pr, "new_failure")
    assert world.gate(pr).state == "ready"
    entries = caller(world, None).read(f"{REPO}/audit")
    assert [e["pull"] for e in entries if e["action"] == "waiver"] == [pr.number, waived.number]
