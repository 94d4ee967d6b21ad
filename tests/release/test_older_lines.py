"""Fixes that were made on an older line, and never on main."""

import pytest

from gatekeeper.gate.chores import is_of_product, is_upkeep
from gatekeeper.gate.ledger import entry_key
from gatekeeper.service import ledger
from tests.support.world import RELEASE

OLD = "rel-0.9"
FIX = {"src/pool.py": "size = 2\n"}


@pytest.fixture
def desk(desk):
    """Both lines and main have a pool, and notes."""
    desk.repo.land({"src/pool.py": "size = 1\n", "NEWS": "0.8\n", "setup.py": "v = '0.8'\n"})
    for branch in (OLD, RELEASE):
        desk.repo.branch(branch)
    return desk


def standing(desk):
    desk.pass_ci()
    entries = [each for each in desk.release().ledger if each.via == "older_line"]
    return [each.stage.value for each in entries], desk.open_codes()


def test_it_is_wanted_but_goes_into_no_round_until_main_has_it(desk):
    desk.repo.commit(OLD, {"NEWS": "0.9\n"}, "Write the news")
    fix = desk.repo.commit(OLD, FIX | {"NEWS": "0.9.1\n"}, "Grow the pool")
    assert standing(desk) == (["requested"], ["on_older_line"])
    assert fix[:10] in desk.item("on_older_line").command
    assert not desk.stored().next_round.plan.picks

    on_main = desk.repo.land(FIX, "Grow the pool")
    assert [pick.number for pick in desk.release().next_round.plan.picks] == [on_main.number]
    assert standing(desk) == (["applies"], ["on_older_line"])


def test_it_can_be_declined(desk):
    fix = desk.repo.commit(OLD, FIX, "Grow the pool")
    desk.release()
    ledger.decline(desk.world.handle(), RELEASE, entry_key(None, fix), "manager", "Not needed")
    assert standing(desk) == (["declined"], [])


def test_one_from_before_the_cut_counts_for_the_next_line(desk):
    desk.repo.commit(RELEASE, FIX, "Grow the pool")
    desk.world.github.advance(days=3)
    desk.world.land_fix()
    desk.repo.branch("rel-2.0")
    desk.pass_ci("rel-2.0")
    assert desk.open_codes("rel-2.0") == ["on_older_line"]


@pytest.mark.parametrize("trailer", [False, True])
@pytest.mark.parametrize("files", [None, {"src/pool.py": "size = 2\nspare = 1\n"}])
@pytest.mark.parametrize(("first", "second"), [(OLD, RELEASE), (RELEASE, OLD)])
def test_it_is_not_wanted_where_either_line_picked_it_from_the_other(
    desk, first, second, files, trailer
):
    fix = desk.repo.commit(first, FIX, "Grow the pool")
    desk.repo.pick(second, fix, files=files, trailer=trailer)
    assert standing(desk)[0] == []


def test_two_lines_with_one_fix_ask_once(desk):
    desk.repo.branch("rel-0.8")
    desk.repo.pick("rel-0.8", desk.repo.commit(OLD, FIX, "Grow the pool"))
    assert standing(desk)[0] == ["requested"]


def test_one_to_code_that_differs_is_listed_and_holds_nothing_up(desk):
    desk.repo.pick(RELEASE, desk.repo.land({"src/pool.py": "pools = []\n"}, "Rework pools"))
    desk.repo.commit(OLD, FIX, "Grow the pool")
    assert standing(desk) == (["differs"], [])


def test_upkeep_and_what_was_undone_or_has_no_code_here_are_not_listed(desk):
    desk.repo.commit(OLD, {"setup.py": "v = '0.9'\n"}, "Release 0.9")
    desk.repo.commit(OLD, {"NEWS": "0.9\n", "tests/test_pool.py": "skip\n"}, "Tidy up")
    desk.repo.revert(OLD, desk.repo.commit(OLD, {"src/pool.py": "size = 3\n"}, "Try more"))
    desk.repo.pick(RELEASE, desk.repo.land({"src/pool.py": None}, "Drop the pool"))
    desk.repo.commit(OLD, FIX, "Grow the pool")
    assert standing(desk) == ([], [])


def test_a_fix_is_not_taken_for_upkeep():
    fixes = [
        "Release the lock early",
        "Fix the version check",
        "Release the GIL on Python 3.13",
        "Prepare statements once",
        "Fix a bump allocator's leak",
        "Set version header on replies",
    ]
    chores = [
        "REL: 2.2.1",
        "[1.7] Add release notes for v1.7.3",
        "Cut v3.9.1 (#17804)",
        "Bump version",
        "MAINT: Prepare 2.2.x for further development",
        "Increment version to 3.11.2.dev0",
        "Bump yarl from 1.9 to 1.10",
    ]
    assert list(filter(is_upkeep, fixes + chores)) == chores
    product = ["numpy/testing/utils.py", "CMakeLists.txt", "src/contest.py", "server/news/feed.go"]
    beside = [
        "VERSION",
        ".github/workflows/ci.yml",
        "api/go.mod",
        "server/raft_test.go",
        "doc/conf.py",
    ]
    assert list(filter(is_of_product, product + beside)) == product
