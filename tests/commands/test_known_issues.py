import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from gatekeeper.errors import GatekeeperError
from gatekeeper.service import due
from gatekeeper.service.known_issues import Draft, create_issue, try_draft
from gatekeeper.store import flakes, known_issues
from gatekeeper.store.queue import mark_due
from tests.commands.support import MEMORY, audited, fail, failing_pr, finding, store_job

LABEL = "Known Build Error"


def block(message):
    return f"```json\n{json.dumps({'ErrorMessage': message})}\n```"


def tracked(world):
    world.drain()
    with world.database.transaction() as conn:
        mark_due(conn, due.known_issues(world.repo.id))
    world.drain()
    with world.database.reading() as conn:
        return known_issues.of_repo(conn, world.repo.id)


def store(world, *arguments, **options):
    store_job(world.database, world.repo.id, *arguments, **options)


def opened(world):
    return [each for each in world.repo.issues.values() if LABEL in each.labels]


def test_hits_count_each_job_once_across_prs_and_branches(world):
    store(world, 1, [finding("a"), finding("b")], days=3)
    world.repo.open_issue("Memory", block("illegal memory"), labels=[LABEL])
    tracked(world)
    store(world, 2, [finding("c")], days=1, pull=7, branch="rel-1.0")
    store(world, 2, [finding("c")], days=1, pull=7, branch="rel-1.0")
    store(world, 3, [finding("d", "KeyError: 'shape'")])
    store_job(world.database, world.repo.id + 1, 4, [finding("a")])

    tally = tracked(world)[0].tally
    assert (tally.hits, tally.pulls, tally.minutes) == (2, 1, 20)
    assert tally.branches == ("main", "rel-1.0")
    assert (tally.last_seen - tally.first_seen).days == 2
    assert [hit.pull for hit in tally.recent] == [7, None]


def test_editing_counts_anew_in_batches_and_closing_removes_it(world, monkeypatch):
    monkeypatch.setattr("gatekeeper.service.jobs.known_issues.MOST_FINDINGS", 2)
    for number in range(5):
        store(world, number, [finding(f"f{number}", "KeyError: 'the shape'")])
    issue = world.repo.open_issue("Memory", block("illegal memory"), labels=[LABEL])
    assert tracked(world)[0].tally.hits == 0
    issue.edit(body=block("KeyError: 'the shape'"))
    assert tracked(world)[0].tally.hits == 5
    issue.edit(body='```json\n{"ErrorMessage": "oops\n```')
    (broken,) = tracked(world)
    assert ("broken" in broken.issue.problem, broken.tally.hits) == (True, 0)
    issue.close()
    assert tracked(world) == []


def test_only_runs_that_could_have_shown_it_make_it_quiet(world):
    world.repo.open_issue("Memory", block("illegal memory"), labels=[LABEL])
    store(world, "hit", [finding("a")], days=1)
    store(world, "before", days=2)
    for number in range(14):
        store(world, number)
    store(world, "lint", name="lint")
    store(world, "unread", outcome="failed")
    store(world, "cancelled", outcome="cancelled")
    store(world, "pull", pull=3)
    store(world, "release", branch="rel-1.0")
    assert tracked(world)[0].quiet_runs == 14
    store(world, "other", [finding("b", "KeyError: 'shape'")])
    assert tracked(world)[0].gone_quiet
    store(world, "again", [finding("a")], pull=9)
    assert tracked(world)[0].quiet_runs == 0


def test_flakes_are_ranked_by_cost(world):
    store(world, 1, [finding("cheap")], flaky=True, seconds=60)
    store(world, 2, [finding("dear")], flaky=True)
    store(world, 3, [finding("dear")])
    store(world, 4, [finding("real")], seconds=9000)
    tracked(world)
    with world.database.reading() as conn:
        ranked = flakes.dearest(conn, world.repo.id, show_private=False)
    assert [(f.fingerprint, f.tally.minutes, f.tally.passed_on_retry) for f in ranked] == [
        ("dear", 20, 1),
        ("cheap", 1, 1),
    ]


def test_opening_changing_and_closing_an_issue_rejudges_the_prs(world):
    pr = world.open_pick()
    world.repo.set_policy("[reruns]\nper_job = 0")
    fail(world, pr)
    mark = world.item(pr, "new_failure").findings[0].fingerprint

    made = create_issue(world.handle(), "developer", Draft(mark, pr.number))
    world.settle()
    assert "suspected_flaky" in world.codes(pr)
    assert tracked(world)[0].tally.recent[0].pull == pr.number
    issue = world.repo.issues[made.number]
    for change, code in [
        (lambda: issue.edit(body=block("something else entirely")), "new_failure"),
        (lambda: issue.edit(body=block("illegal memory")), "suspected_flaky"),
        (issue.close, "new_failure"),
    ]:
        change()
        assert code in world.codes(pr)


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"pattern": ".*"}, "most logs hold"),
        ({"pattern": "(oops"}, "ErrorPattern"),
        ({"message": "a thing that never happened"}, "does not match the failure"),
        ({"message": "was encountered"}, "different recent failures"),
        ({"fingerprint": "gone"}, "no longer stored"),
    ],
)
def test_a_bad_draft_opens_nothing(world, fields, problem):
    world.drain()
    many = [
        finding(letter, f"Fault {letter} was encountered") for letter in "bcdefghijklmnopqrstuvw"
    ]
    store(world, 1, [finding("a"), *many])
    with pytest.raises(GatekeeperError, match=problem):
        create_issue(world.handle(), "developer", Draft(**{"fingerprint": "a"} | fields))
    assert not opened(world)


def test_a_trial_shows_what_it_would_match_to_writers_only(world):
    world.repo.set_policy('managers = ["reader"]')
    world.drain()
    store(world, 1, [finding("a"), finding("b"), finding("c", "KeyError: 'shape'")])
    trial = try_draft(world.handle(), "developer", Draft("a"))
    assert (trial.problem, trial.matched, trial.tried) == (None, 2, 3)
    with pytest.raises(GatekeeperError, match="write access"):
        try_draft(world.handle(), "reader", Draft("a"))


def test_a_private_ci_is_not_quoted_in_a_public_issue(world):
    world.drain()
    store(world, 1, [finding("a", f"{MEMORY} on secret-host")], private=True)
    with pytest.raises(GatekeeperError, match="Give a message"):
        create_issue(world.handle(), "developer", Draft("a"))
    create_issue(world.handle(), "developer", Draft("a", message="illegal memory access"))
    (issue,) = opened(world)
    assert "secret" not in issue.title + issue.body
    assert "RuntimeError" not in issue.title + issue.body


def test_many_clicks_open_one_issue(world):
    world.drain()
    store(world, 1, [finding("a")])

    def click(_):
        with suppress(GatekeeperError):
            return create_issue(world.handle(), "developer", Draft("a")).number

    with ThreadPoolExecutor() as pool:
        numbers = {*pool.map(click, range(4)), click(0)} - {None}
    assert numbers == {each.number for each in opened(world)}
    assert (len(numbers), len(audited(world, "known_issue"))) == (1, 1)


def test_a_lost_answer_is_looked_up_and_a_refusal_can_be_retried(world):
    world.drain()
    store(world, 1, [finding("a")])
    world.github.faults.add("POST */issues", "error", times=1, status=403)
    with pytest.raises(GatekeeperError, match="403"):
        create_issue(world.handle(), "developer", Draft("a"))
    world.github.faults.add("POST */issues", "lost_reply", times=1)
    assert create_issue(world.handle(), "developer", Draft("a")).number == opened(world)[0].number
    assert len(opened(world)) == len(audited(world, "known_issue")) == 1


def test_observing_opens_no_issue(world):
    world.repo.set_policy('mode = "observe"')
    pr = failing_pr(world)
    mark = world.item(pr, "new_failure").findings[0].fingerprint
    with pytest.raises(GatekeeperError, match="observe"):
        create_issue(world.handle(), "developer", Draft(mark))
