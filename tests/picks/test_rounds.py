"""The next round."""

from gatekeeper.picks import build_round
from tests.picks.repos import RELEASE, edit


def test_round_goes_in_mains_order_and_leaves_out_what_conflicts(repo):
    repo.commit(RELEASE, "Own", edit("net", line1="own") | {"NEWS": "x"})
    first = repo.commit("main", b"Caf\xe9", edit("ops", line7="a"), author="visitor")
    clash = repo.commit("main", "Clash", edit("net", line1="main"))
    present = repo.commit("main", "Present", {"NEWS": "x"})
    second = repo.commit("main", "Second\n\nAcked-by: manager", edit("ops", line7="b"))
    built = build_round(repo.history(), RELEASE, [second, present, clash, first, second])
    assert [(trial.commit.sha, trial.outcome) for trial in built.trials] == [
        (first, "clean"),
        (clash, "conflict"),
        (present, "empty"),
        (second, "clean"),
    ]
    assert repo.history().tree_id(built.head) == repo.cherry_pick(RELEASE, first, second)
    newer, older = repo.repository[built.head], repo.repository[built.head].parents[0]
    assert newer.message == f"Second\n\nAcked-by: manager\n(cherry picked from commit {second})\n"
    assert older.raw_message.startswith(b"Caf\xe9\n\n(cherry picked from commit ")
    assert older.author == repo.repository[first].author
    assert build_round(repo.history(), RELEASE, [first, second]).head == built.head


def test_round_writes_every_object_that_it_made(repo):
    repo.commit(RELEASE, "Own", edit("ops", line1="own"))
    fixes = [repo.commit("main", "Fix", edit("ops", line7="a", line20=str(n))) for n in range(3)]
    repo.branch("round", build_round(repo.history(), RELEASE, fixes).head)
    assert repo.git("fsck", "--strict", check=False).returncode == 0


def test_round_of_nothing_has_no_head(repo):
    assert build_round(repo.history(), RELEASE, []).head is None
