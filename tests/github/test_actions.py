from datetime import UTC, datetime, timedelta

import pytest

from gatekeeper.ci.provider import RerunNotSent, RerunRefused
from gatekeeper.errors import Unavailable
from gatekeeper.gate.findings import Kind
from gatekeeper.gate.runs import Outcome
from gatekeeper.github.parallel import in_parallel
from gatekeeper.sandbox import logs
from tests.support.openapi import assert_valid_traffic

FAILURE = logs.pytest_failure("tests/test_a.py::test_x")
LAST_MONTH = datetime.now(UTC) - timedelta(days=30)


def junit(test):
    case = f'<testcase classname="suite" name="{test}"><failure message="boom"/></testcase>'
    return {"report.xml": f'<testsuite tests="1" failures="1">{case}</testsuite>'}


def latest(run, name):
    return next(job for job in reversed(run.jobs) if job.name == name)


def evidence(results, pr, name="test"):
    (run,) = results.runs_on(pr.head)
    return results.read(run, latest(run, name), ())


def failed_tests(found):
    return [finding.test for finding in found.reading.causes]


def test_a_partial_rerun_adds_only_what_ran_again(github, pr, results):
    pr.start_run("CI").finish(failing={"test": FAILURE}).rerun().finish()

    (run,) = results.runs_on(pr.head)

    assert (run.pipeline, run.title, run.attempt) == (".github/workflows/ci.yml", "CI", 2)
    assert run.pulls == ((pr.number, "rel-1.0"),)
    assert [(job.name, job.attempt, job.outcome) for job in run.jobs] == [
        ("lint", 1, Outcome.PASSED),
        ("test", 1, Outcome.FAILED),
        ("test", 2, Outcome.PASSED),
    ]
    assert not github.journal.matching("GET", "*/check-runs")
    assert_valid_traffic(github)


def test_runs_without_jobs_are_still_seen(pr, results):
    pr.start_run("CI").fail_to_start()
    pr.start_run("CI", needs_approval=True)

    assert [(run.outcome, run.jobs) for run in results.runs_on(pr.head)] == [
        (Outcome.FAILED, ()),
        (Outcome.NEEDS_APPROVAL, ()),
    ]


def test_workflows_that_are_not_asked_for_cost_no_listing_of_jobs(github, repo, pr, results):
    repo.add_workflow("docs.yml", "Docs", jobs=["build"])
    pr.start_run("CI").finish()
    pr.start_run("Docs").finish()
    repo.set_status(pr.head, "outside", "success")

    assert [run.title for run in results.runs_on(pr.head, lambda _: False)] == ["outside"]
    docs = results.runs_on(pr.head, lambda path: path == ".github/workflows/docs.yml")
    assert [run.title for run in docs] == ["Docs", "outside"]
    assert len(github.journal.matching("GET", "*/jobs")) == 1


def test_a_clear_log_needs_no_annotations(github, pr, results):
    pr.start_run("CI").finish(failing={"test": FAILURE})

    assert failed_tests(evidence(results, pr)) == ["tests/test_a.py::test_x"]
    assert not github.journal.matching("GET", "*/annotations")


def test_an_expired_log_leaves_the_annotations(pr, results):
    run = pr.start_run("CI")
    run.job("test").fail(annotations=["The job was not acquired by Runner of type hosted"])
    run.job("test").expire_log()

    found = evidence(results, pr)

    assert (found.reading, found.retry, found.notes.kind) == (None, False, Kind.INFRA)
    assert "expired" in found.problem


@pytest.mark.parametrize(("kind", "status"), [("error", 502), ("error", 404), ("error", 403)])
def test_a_log_that_is_out_of_reach_for_now_is_tried_again(github, pr, results, kind, status):
    pr.start_run("CI").finish(failing={"test": FAILURE})
    github.faults.add("GET */logs", kind, status=status)

    found = evidence(results, pr)

    assert (found.reading, found.retry) == (None, True)


def test_a_hang_is_told_from_a_cancellation_whose_log_is_not_fetched(github, pr, results):
    run = pr.start_run("CI")
    run.job("test").time_out()
    run.cancel(superseded=True)

    hung, cancelled = evidence(results, pr), evidence(results, pr, "lint")

    assert (hung.timed_out, cancelled.timed_out, cancelled.problem) == (True, False, None)
    assert list(github.journal.log_fetches) == [run.job("test").id]


def test_a_cancellation_is_in_doubt_while_its_annotations_are_out_of_reach(github, pr, results):
    pr.start_run("CI").job("test").time_out()
    github.faults.add("GET */annotations")

    found = evidence(results, pr)

    assert (found.reading, found.retry) == (None, True)


def test_only_the_reports_that_a_job_uploaded_are_its_own(github, pr, results):
    run = pr.start_run("CI")
    run.add_artifact("junit-other", junit("of_another_job"))
    own = run.add_artifact("junit-own", junit("only_in_the_report"))
    wheel = run.add_artifact("wheels", junit("in_a_wheel"))
    uploads = "".join(f"Uploaded. Artifact ID is {each.id}\n" for each in (own, wheel))
    run.finish(failing={"test": FAILURE + uploads, "lint": FAILURE})

    logged, reported = failed_tests(evidence(results, pr))
    assert (logged, reported.endswith("only_in_the_report")) == ("tests/test_a.py::test_x", True)
    assert failed_tests(evidence(results, pr, "lint")) == [logged]

    github.faults.add("GET */zip")
    found = evidence(results, pr)
    assert found.reading.partial
    assert found.retry


def test_a_lone_jobs_report_belongs_to_the_attempt_that_was_running(pr, results):
    run = pr.start_run("CI", jobs=["test"])
    run.add_artifact("test-results", junit("first_attempt"))
    run.finish(failing={"test": FAILURE}).rerun().finish(failing={"test": FAILURE})

    (found,) = results.runs_on(pr.head)

    assert [len(failed_tests(results.read(found, job, ()))) for job in found.jobs] == [2, 1]


def test_history_keeps_a_branchs_own_runs_apart_from_those_of_pulls(github, repo, pr, results):
    pushed = repo.start_run("CI", "rel-1.0").finish()
    repo.start_run("CI", "rel-1.0", event="issue_comment").finish()
    repo.start_run("CI", "main").finish()
    pr.start_run("CI")
    (run,) = results.runs_on(pr.head)

    (base,) = results.branch_runs(run, "rel-1.0", LAST_MONTH)

    assert (base.id, base.jobs, len(results.with_jobs(base).jobs)) == (str(pushed.id), (), 2)
    spent = github.journal.quota_spent
    assert results.branch_runs(run, "rel-1.0", github.now() + timedelta(days=1)) == []
    assert github.journal.quota_spent == spent


@pytest.mark.parametrize(
    ("asked", "rerun"),
    [("a", "a"), ("ab", "ab"), ("", "ab"), ("c", "c"), ("ac", "abc")],
)
def test_one_request_reruns_as_little_as_github_allows(pr, results, asked, rerun):
    started = pr.start_run("CI", jobs=list("abc")).finish(failing={"a": FAILURE, "b": FAILURE})
    (run,) = results.runs_on(pr.head)

    results.rerun(run, [latest(run, name) for name in asked])

    assert "".join(sorted(job.name for job in started.jobs if not job.conclusion)) == rerun
    assert started.rerun_requests == 1


def test_a_job_that_was_carried_over_can_be_rerun(pr, results):
    started = pr.start_run("CI").finish(failing={"lint": FAILURE, "test": FAILURE})
    started.rerun(job="lint").finish()
    (run,) = results.runs_on(pr.head)

    results.rerun(run, [latest(run, "test")])

    assert [job.name for job in started.jobs if not job.conclusion] == ["test"]


@pytest.mark.parametrize(
    ("fault", "status", "error", "attempt"),
    [
        ("error", 403, RerunRefused, 1),
        ("secondary_limit", None, RerunNotSent, 1),
        ("lost_reply", None, Unavailable, 2),
    ],
)
def test_a_failed_rerun_says_whether_it_may_have_begun(
    github, pr, results, fault, status, error, attempt
):
    started = pr.start_run("CI").finish(failing={"test": FAILURE})
    (run,) = results.runs_on(pr.head)
    github.faults.add("POST */rerun", fault, status=status)

    with pytest.raises(error):
        results.rerun(run, [latest(run, "test")])
    assert started.attempt == attempt


def test_an_unfinished_run_is_not_rerun(github, pr, results):
    pr.start_run("CI").job("test").fail()
    (run,) = results.runs_on(pr.head)

    with pytest.raises(RerunRefused, match="has not ended"):
        results.rerun(run, [latest(run, "test")])
    assert not github.journal.matching("POST", "*/rerun*")


def test_a_large_run_costs_little_and_nothing_once_it_is_unchanged(github, pr, results):
    names = [f"test ({number})" for number in range(300)]
    pr.start_run("CI", jobs=names).finish(failing=dict.fromkeys(names[:30], FAILURE))

    (run,) = results.runs_on(pr.head)
    found = in_parallel(lambda job: results.read(run, job, ()), run.jobs[:30])

    assert len(run.jobs) == 300
    assert all(each.reading.causes for each in found)
    spent = github.journal.quota_spent
    assert spent <= 6 + 30
    assert results.runs_on(pr.head) == [run]
    assert github.journal.quota_spent == spent
