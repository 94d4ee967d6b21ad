from datetime import timedelta

from gatekeeper.gate.known_issues import KnownIssue
from gatekeeper.picks import Mirror
from gatekeeper.service import due
from gatekeeper.service.context import mirror_folder
from gatekeeper.store import findings, flakes, history, known_issues, pulls, retention
from gatekeeper.store.columns import metadata, utc_now
from gatekeeper.store.queue import mark_due
from tests.commands.support import count, fail, failing_pr, finding, row_ids, say, store_job

EXPIRING = [
    "evidence",
    "job_results",
    "sightings",
    "findings",
    "deliveries",
    "commands",
    "reruns",
    "verdicts",
    "shown_heads",
]


def upkeep(world, monkeypatch, days):
    later = timedelta(days=days)
    monkeypatch.setattr("gatekeeper.service.jobs.upkeep.utc_now", lambda: utc_now() + later)
    with world.database.transaction() as conn:
        mark_due(conn, due.UPKEEP)
    world.drain()


def counts(world, names):
    return {name: count(world.database, metadata.tables[name]) for name in names}


def test_old_details_go_while_waivers_and_the_audit_trail_stay(world, monkeypatch):
    pr = world.open_pick()
    run = fail(world, pr)
    say(world, pr, f"/gatekeeper waive {row_ids(world, pr)[0]} Known\n/gatekeeper revoke")
    say(world, pr, "/gatekeeper rerun")
    run.finish()
    world.drain()
    pr.merge()
    world.settle()
    forever = counts(world, ["waivers", "audit_entries", "pulls"])
    before = counts(world, EXPIRING)
    assert all(before.values())

    upkeep(world, monkeypatch, days=89)
    assert counts(world, EXPIRING) == before
    upkeep(world, monkeypatch, days=98)
    assert counts(world, EXPIRING) == dict.fromkeys(EXPIRING, 0)
    assert counts(world, forever) == forever
    assert not mirror_folder(world.settings, world.repo.id).exists()
    assert "faithful" in world.codes(world.open_pick())


def test_an_open_pr_keeps_its_verdict_evidence_and_mirror(world, monkeypatch):
    pr = failing_pr(world)
    upkeep(world, monkeypatch, days=400)
    assert mirror_folder(world.settings, world.repo.id).exists()
    with world.database.reading() as conn:
        assert pulls.verdict_of(conn, world.repo.id, pr.number)
    say(world, pr, "/gatekeeper recheck")
    assert set(world.github.journal.log_fetches.values()) == {1}


def test_an_uninstalled_repository_s_mirror_goes_unless_it_is_in_use(world, monkeypatch):
    failing_pr(world)
    folder = mirror_folder(world.settings, world.repo.id)
    world.repo.uninstall()
    world.drain()
    with Mirror(folder).locked():
        upkeep(world, monkeypatch, days=0)
    assert folder.exists()
    upkeep(world, monkeypatch, days=0)
    assert {each.suffix for each in folder.parent.iterdir()} <= {".lock"}


def test_counting_and_removing_in_batches_on_either_database(any_database, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    for number in range(5):
        store_job(any_database, 1, number, [finding("old"), finding("both")], True, days=100)
    store_job(any_database, 1, "new", [finding("both")], flaky=True)
    with any_database.transaction() as conn:
        known_issues.add(conn, 1, KnownIssue(7, "Memory", "", ("illegal",)))
        known_issues.add_matches(conn, 1, [(7, "old"), (7, "both")])
        known_issues.save_tally(conn, 1, 7, known_issues.count_hits(conn, 1, 7), 0)
        flakes.save(conn, 1, [], flakes.count(conn, 1, ["old", "both"]))
        findings.mark_counted(conn, 1, findings.changed(conn, 1, 10))
        assert (known_issues.get(conn, 1, 7).tally.hits, findings.changed(conn, 1, 10)) == (6, [])

        for remove in retention.removals(utc_now() - timedelta(days=90)):
            while removed := remove(conn):
                assert removed <= 2

        assert [each.finding.fingerprint for each in findings.changed(conn, 1, 10)] == ["both"]
        assert [each.fingerprint for each in flakes.dearest(conn, 1, True)] == ["both"]
        assert known_issues.get(conn, 1, 7).outdated
        assert known_issues.count_hits(conn, 1, 7).hits == 1
        since = utc_now() - timedelta(days=200)
        assert history.runs_since(conn, 1, "main", ("gpu.yml", ["test"]), since, 15) == 1
