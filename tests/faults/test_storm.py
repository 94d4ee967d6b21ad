"""A short storm over the real service. `python -m benchmarks.faults` is the long one."""

from contextlib import closing

import pytest

from tests.faults import harness, stories
from tests.faults.guards import GUARDS, ROOT
from tests.support.servers import PostgresServer

EVERY_STORY_ONCE = len(set(stories.OF_A_PULL))


@pytest.fixture(params=["serve", "procfile"])
def servers(request):
    if request.param == "serve":
        yield None
        return
    # Its own, since it is made to crash.
    with closing(PostgresServer()) as postgres:
        yield request.getfixturevalue("redis_server"), postgres.start()


# It waits for what happens and not for the clock, so a busy machine only makes it slow.
@pytest.mark.timeout(1200)
def test_every_promise_holds_through_one_fault_of_each_kind(servers, tmp_path):
    outcome = harness.run(tmp_path, 1, EVERY_STORY_ONCE, servers, most_decks=1)

    assert outcome.breaches == {}
    assert outcome.faults["machine frozen"] == 1
    assert outcome.faults["workers killed in mid-write"] > 0
    assert outcome.faults.total() > 15
    assert outcome.figures["greens published"] > 5


def test_harness_catches_a_service_that_publishes_stale_greens(tmp_path):
    only = GUARDS["stale-green"].stories
    outcome = harness.run(tmp_path, 1, 1, without="stale-green", only=only, most_decks=0)

    assert list(outcome.breaches) == ["greens"]


@pytest.mark.parametrize("name", GUARDS)
def test_guard_is_where_the_harness_takes_it_out(name):
    assert (ROOT / GUARDS[name].module).read_text().count(GUARDS[name].text) == 1
