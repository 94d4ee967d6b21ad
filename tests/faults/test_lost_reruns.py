"""A rerun whose sender died, or got no clear answer, starts exactly once."""

from datetime import timedelta

import pytest

from gatekeeper.ci.results import Results
from gatekeeper.sandbox import logs
from gatekeeper.sandbox.providers import Azure, Buildkite, CircleCI, Fault, Jenkins
from gatekeeper.service import doubts
from gatekeeper.service.rerun import Place, request_rerun, rerun_items
from gatekeeper.store import releases
from gatekeeper.store.columns import utc_now
from gatekeeper.store.reruns import reruns
from tests.commands.support import audited
from tests.scenarios.test_providers import LOST_FETCH, pick_with_build
from tests.support.world import RELEASE
from tests.web.test_release_page import failed_run

SOON, LATER = timedelta(minutes=1), doubts.AFTER_SILENCE


class Died(Exception):
    """Nothing on the way up cleans up after it."""


def die_at_the_next_rerun(monkeypatch, sent=False):
    real = Results.rerun

    def die(*arguments):
        monkeypatch.setattr(Results, "rerun", real)
        if sent:
            real(*arguments)
        raise Died

    monkeypatch.setattr(Results, "rerun", die)


def infra_failure(world):
    pr = world.open_pick()
    run = pr.start_run("CI")
    run.job("test").fail(logs.checkout_failure(), step="Checkout")
    return pr, run


def die_in_drain(world):
    with pytest.raises(Died):
        world.drain()
    world.drain(ahead=SOON)


@pytest.mark.parametrize("fault", ["error", "lost_reply"])
def test_one_that_got_no_clear_answer_starts_within_minutes(world, fault):
    world.github.faults.add("POST */rerun*", fault, times=1)
    _, run = infra_failure(world)
    world.drain()
    assert run.rerun_requests == (fault == "lost_reply")

    world.drain(ahead=doubts.AFTER_ERROR)

    assert (run.rerun_requests, run.attempt) == (1, 2)
    assert len(audited(world, "rerun")) == 1


@pytest.mark.parametrize("sent", [False, True])
def test_one_whose_worker_died_starts_within_minutes(world, monkeypatch, sent):
    die_at_the_next_rerun(monkeypatch, sent)
    _, run = infra_failure(world)
    die_in_drain(world)
    assert run.rerun_requests == sent

    world.drain(ahead=LATER)

    assert (run.rerun_requests, run.attempt) == (1, 2)
    assert len(audited(world, "rerun")) == 1


def test_the_audit_trail_tells_of_one_that_was_refused(world):
    world.github.faults.add("POST */rerun*", status=403)
    infra_failure(world)
    world.drain()

    assert len(audited(world, "rerun")) == len(audited(world, "rerun_failed")) == 1


def test_one_that_a_person_asked_for_is_sent_again_too(world, monkeypatch):
    pr = world.open_pick()
    run = pr.start_run("CI").finish(failing={"test": logs.pytest_failure()})
    items = world.verdict(pr).open_items
    die_at_the_next_rerun(monkeypatch)
    with pytest.raises(Died):
        request_rerun(world.handle(), pr.number, pr.head, items, "developer")

    world.drain(ahead=LATER)

    assert run.rerun_requests == 1


@pytest.mark.parametrize("in_pull", [False, True], ids=["on the tip", "in the last PR"])
def test_one_that_a_release_needs_is_sent_again_too(world, monkeypatch, in_pull):
    run = failed_run(world, in_pull)
    world.settle()
    with world.database.reading() as conn:
        verdict = releases.get(conn, world.repo.id, RELEASE).verdict
    die_at_the_next_rerun(monkeypatch)
    with pytest.raises(Died):
        rerun_items(world.handle(), Place(RELEASE, None, run.sha), verdict.open_items, "developer")

    world.drain(ahead=LATER)

    assert run.rerun_requests == 1


def test_a_second_try_that_gets_no_answer_is_given_its_time_too(world):
    fault = world.github.faults.add("POST */rerun*", times=2)
    _, run = infra_failure(world)
    world.drain()
    world.drain(ahead=LATER, keep_going=True)
    world.drain(ahead=SOON)
    assert (fault.times, run.rerun_requests) == (0, 0)

    world.drain(ahead=LATER)

    assert run.rerun_requests == 1


def test_one_that_was_confirmed_is_never_sent_again_however_late_it_shows(world, monkeypatch):
    sent = []
    monkeypatch.setattr(Results, "rerun", lambda *arguments: sent.append(arguments))
    infra_failure(world)
    world.drain()
    world.drain(ahead=LATER)

    assert len(sent) == 1


def give_up_waiting(world, pr):
    with world.database.transaction() as conn:
        conn.execute(reruns.update().values(requested_at=utc_now() - timedelta(hours=1)))


@pytest.mark.parametrize(
    "change",
    [
        lambda world, pr: pr.close(),
        lambda world, pr: pr.pick(world.land_fix()),
        lambda world, pr: pr.comment("/gatekeeper override It is urgent", by="manager"),
        lambda world, pr: world.repo.set_policy('mode = "observe"'),
        give_up_waiting,
    ],
)
def test_one_that_is_no_longer_wanted_stays_unsent(world, monkeypatch, change):
    die_at_the_next_rerun(monkeypatch)
    pr, run = infra_failure(world)
    die_in_drain(world)
    change(world, pr)
    world.drain()
    world.drain(ahead=LATER)

    assert run.rerun_requests == 0


@pytest.mark.parametrize("sent", [False, True])
@pytest.mark.parametrize("provider", [Azure, Jenkins, CircleCI, Buildkite])
def test_an_outside_providers_is_looked_up_once_it_answers(world, monkeypatch, provider, sent):
    with provider(world.repo) as ci:
        world.configure(ci.environ)
        _, build = pick_with_build(world, ci)
        die_at_the_next_rerun(monkeypatch, sent)
        build.fail("train", LOST_FETCH, step="Checkout")
        die_in_drain(world)
        ci.fault = Fault.SIGN_IN_PAGE
        world.drain(ahead=LATER)
        assert len(ci.reruns) == sent

        ci.fault = None
        world.drain(ahead=LATER)
        world.drain(ahead=LATER)

        assert len(ci.reruns) == 1
        assert sum(each.method != "GET" for each in ci.journal) == 1


@pytest.mark.parametrize("sent", [False, True])
def test_a_rebuild_on_buildkite_is_looked_up_too(world, monkeypatch, sent):
    with Buildkite(world.repo) as ci:
        world.configure(ci.environ)
        _, build = pick_with_build(world, ci)
        die_at_the_next_rerun(monkeypatch, sent)
        build.cancel("train")
        # A build that waits for an agent has told GitHub nothing.
        monkeypatch.setattr(ci, "report", lambda *arguments: None)
        die_in_drain(world)
        world.drain(ahead=LATER)
        world.drain(ahead=LATER)

        assert [each.rerun_of for each in ci.reruns] == [build]
