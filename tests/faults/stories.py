"""What happens to each PR. A story notes its truth, and waits for the check to agree."""

import time
from functools import partial

import requests

from gatekeeper.sandbox import logs
from tests.faults.people import RELEASE, WITHDRAWN

BROKEN_ON_BASE = "tests/test_old.py::test_broken_all_along"


def passes(people):
    _pass(people, _start(people))
    people.sees("ready")


def fails(people):
    _fail(people, _start(people))
    people.sees("blocked", "New failure")


def is_excused(people):
    run = _start(people)
    people.may_turn_green()
    run.finish(failing={"test": logs.pytest_failure(BROKEN_ON_BASE)})
    people.sees("ready")


def is_rerun(people):
    run = _start(people)
    people.truth.infra_runs.add(run)
    run.job("test").fail(logs.checkout_failure(), step="Checkout")
    people.until("a rerun", lambda: run.attempt > 1)
    people.pause()
    _pass(people, run)
    people.sees("ready")


def is_waived(people):
    _fail(people, _start(people))
    people.waive()
    people.sees("ready")


def is_waived_and_revoked(people):
    _fail(people, _start(people))
    people.waive()
    if people.dice.random() < 0.5:
        people.sees("ready")
    people.revoke()
    people.sees("blocked", "New failure")


def comes_to_conflict(people):
    passes(people)
    with people.ending_the_green():
        people.repo.commit(RELEASE, {people.fix.title: "fixed = 'differently'\n"}, "Fix it here")
    people.sees("blocked", "Conflict")


def gets_a_bad_push(people):
    passes(people)
    del people.truth.endings[people.pr, people.pr.head]
    people.pr.push({people.fix.title: "fixed = False\n"}, "Try something")
    run = people.pr.start_run("CI")
    people.pause()
    _fail(people, run)
    people.sees("blocked")


def is_closed(people):
    passes(people)
    with people.ending_the_green():
        people.pr.close()
    people.sees(*WITHDRAWN)


def fails_when_run_again(people):
    run = _start(people)
    _pass(people, run)
    people.sees("ready")
    with people.ending_the_green():
        run.rerun(failed_only=False)
    people.sees("waiting")
    _fail(people, run)
    people.sees("blocked", "New failure")


def is_run_again_at_the_first_look(people):
    """A green takes two looks, and each ends by reading which other PRs have the commit."""
    _is_overtaken(people, "pulls")


def is_run_again_at_the_second_look(people):
    _is_overtaken(people, "pulls", "pulls")


def is_run_again_while_published(people):
    _is_overtaken(people, "pulls", "pulls", "check-runs")


def ends_while_first_judged(people):
    def finish():
        with people.news() as news:
            _pass(people, run)
        people.await_acknowledgement(news)

    with people.github.change():
        people.pr = people.repo.open_pr(RELEASE, picks=[people.fix])
        run = people.pr.start_run("CI")
        people.hold_read(f"actions/runs/{run.id}/jobs", finish)
    people.sees("ready")


def is_merged(people):
    """As auto-merge does it: the moment that GitHub allows, while events are still on their way."""
    _pass(people, _start(people))
    people.until("a merge", people.try_to_merge, every=0.02)


def goes_through_the_queue(people):
    passes(people)

    def has_left():
        return people.try_to_merge() or people.repo.tip(RELEASE) != people.group.base_sha

    while not people.pr.merged:
        if people.group:
            people.leave_queue()
        run = people.enqueue()
        people.pause()
        _pass(people, run)
        people.until("a merge, or another one ahead of it", has_left, every=0.02)


def fails_in_the_queue(people):
    passes(people)
    run = people.enqueue()
    people.pause()
    _fail(people, run)
    people.until("a red", lambda: people.try_to_merge() or people.shows("blocked"))
    people.sees("blocked", "New failure")


def is_revoked_in_the_queue(people):
    failing = _fail(people, _start(people))
    people.waive()
    run = people.enqueue()
    people.may_turn_green()
    run.finish(failing=failing)
    if people.dice.random() < 0.5:
        people.sees("ready")
    people.pause()
    people.revoke()
    people.sees("blocked", "New failure")


def asks_for_a_round(people):
    rounds = f"releases/{RELEASE}/rounds"
    people.fix.label("backport 1.0")

    def attempt():
        shown = people.call(rounds) or {}
        last, plan = shown.get("last") or {}, shown.get("next") or {}
        if last.get("status") in (None, "failed") and plan.get("picks"):
            for _double_click in range(2):
                people.call(rounds, {"digest": plan["digest"]})
        return last.get("status") == "opened" or round_pulls(people.repo)

    people.insist("a round's PR", attempt)


def asks_for_a_report(people):
    repo, truth = people.repo, people.truth
    messages = people.stage.slack.channels[repo.name].messages

    def ask():
        try:
            reply = people.send(f"releases/{RELEASE}/report", {})
        except requests.RequestException as error:
            truth.report_requests[repo] += "Connection refused" not in str(error)
            return False
        truth.report_requests[repo] += reply.ok
        return reply.ok

    people.until("the first report", lambda: messages)
    truth.report_asked_at[repo] = time.time()
    people.insist("a request for a report to be taken", ask)


OF_A_PULL = (
    passes,
    fails,
    is_excused,
    is_rerun,
    is_waived,
    is_waived_and_revoked,
    comes_to_conflict,
    gets_a_bad_push,
    is_closed,
    fails_when_run_again,
    is_run_again_at_the_first_look,
    is_run_again_at_the_second_look,
    is_run_again_while_published,
    ends_while_first_judged,
    is_merged,
    goes_through_the_queue,
    fails_in_the_queue,
    is_revoked_in_the_queue,
    # A longer run gets more of those that make the service write.
    is_rerun,
    is_waived_and_revoked,
)
MERGING = (is_merged, goes_through_the_queue)
OF_A_REPOSITORY = (asks_for_a_round, asks_for_a_report)


def round_pulls(repo):
    return [pull for pull in list(repo.pulls.values()) if pull.user is repo.github.app.bot]


def _start(people):
    run = people.open_pr().start_run("CI")
    people.pause()
    return run


def _pass(people, run):
    people.may_turn_green()
    run.finish()


def _fail(people, run):
    """With a test of its own, so that no other PR excuses it."""
    own = f"tests/test_ops.py::test_{''.join(people.dice.choices('ghijklmnop', k=12))}"
    failing = {"test": logs.pytest_failure(own)}
    run.finish(failing=failing)
    return failing


def _is_overtaken(people, *reads):
    """The run begins again while the last of these reads is held, and the service is told so."""
    run = _start(people)
    commit = f"commits/{people.pr.head}"

    def run_again():
        with people.ending_the_green() as news:
            run.rerun(failed_only=False)
        people.await_acknowledgement(news)
        # The next judgement must not get in before the stale one has had its chance.
        people.hold_read(f"pulls/{people.pr.number}", partial(people.stall, is_green))

    def is_green():
        return people.shows("ready")

    act = run_again
    for read in reversed(reads):
        act = partial(people.hold_read, f"{commit}/{read}", act)
    act()
    _pass(people, run)
    people.until("a green to be on its way", lambda: run.attempt > 1)
    people.sees("waiting")
