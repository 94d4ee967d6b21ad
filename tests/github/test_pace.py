"""ETags that outlive a token, and the counting of GitHub's secondary limits."""

from datetime import timedelta

import pytest
import time_machine

from gatekeeper.github.limits import Priority
from gatekeeper.github.pace import Pace


@pytest.mark.parametrize(("salt", "cost"), [("", 0), ("unknown", 1)])
def test_a_new_token_pays_again_only_where_etags_cannot_be_worked_out(github, api, salt, cost):
    github.quota.etag_salt = salt
    api.get()
    github.expire_tokens()
    github.journal.clear()
    api.get()
    api.get()
    assert github.journal.quota_spent == cost


def test_a_change_is_seen_under_a_new_token(github, repo, api):
    assert api.branches.tip("main") == repo.tip("main")
    github.expire_tokens()
    repo.commit("main", {"new.py": ""})
    assert api.branches.tip("main") == repo.tip("main")


def test_processes_count_points_together_and_forget_them_after_a_minute(tmp_path):
    with time_machine.travel(1_800_000_000, tick=False) as clock:
        for _ in range(450):
            Pace(tmp_path, 1).note(is_write=False)
        pace = Pace(tmp_path, 1)
        assert pace.wait(Priority.ROUTINE.value) == 0
        assert Pace(tmp_path, 2).wait(Priority.BACKGROUND.value) == 0
        wait = pace.wait(Priority.BACKGROUND.value)
        assert 60 <= wait <= 65
        clock.shift(timedelta(seconds=wait))
        assert pace.wait(Priority.BACKGROUND.value) == 0
        pace.note(is_write=False)
        assert len(list((tmp_path / "points").iterdir())) == 1


def test_writes_are_counted_by_the_minute_and_by_the_hour(tmp_path):
    pace = Pace(tmp_path, 1)
    with time_machine.travel(1_800_000_000, tick=False) as clock:
        for _ in range(6):
            assert pace.wait(Priority.EVENT.value) == 0
            for _ in range(75):
                pace.note(is_write=True)
            assert pace.wait(Priority.EVENT.value) >= 60
            clock.shift(timedelta(minutes=2))
        assert pace.wait(Priority.EVENT.value) > 45 * 60
