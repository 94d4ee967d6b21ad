from dataclasses import replace

import pytest

from gatekeeper.ci.provider import RerunRefused
from gatekeeper.ci.reported import ReportedProvider
from gatekeeper.ci.results import Results
from gatekeeper.errors import Unavailable
from gatekeeper.gate.findings import Kind
from gatekeeper.gate.runs import Outcome
from gatekeeper.github.checks import CheckContent
from tests.support.openapi import assert_valid_traffic

FETCH_FAILED = "Git fetch failed with exit code: 128"


class Broken:
    """An outside provider that claims the App `outside`, and can do nothing else."""

    name = "outside"

    def __init__(self, error):
        self.error = error

    def claims(self, report):
        return report.app == "outside"

    def runs(self, *arguments):
        raise self.error

    read = runs

    def copies(self, reports):
        return ReportedProvider(None, None).runs(reports[0].sha, reports)


def outcomes(run):
    return [job.outcome.value for job in run.jobs]


def test_our_own_check_and_idle_suites_are_left_out(github, repo, pr, api, results):
    api.checks.create(pr.head, CheckContent(None, "Waiting", "Soon"))
    repo.checks.suite_of(pr.head, github.app_named("idle"))

    assert results.runs_on(pr.head) == Results(api).runs_on(pr.head) == []

    repo.add_check(pr.head, "Gatekeeper", app="other", conclusion="failure")
    assert [run.outcome for run in results.runs_on(pr.head)] == [Outcome.FAILED]


def test_a_check_a_status_and_another_apps_check_of_one_name_stay_apart(github, repo, pr, results):
    repo.add_check(pr.head, "build", app="one", conclusion="failure")
    repo.add_check(pr.head, "build", app="two", conclusion="success")
    repo.set_status(pr.head, "build", "success")

    runs = results.runs_on(pr.head)

    assert [outcomes(run) for run in runs] == [["failed"], ["passed"], ["passed"]]
    assert len({run.key(run.jobs[0]) for run in runs}) == len({run.id for run in runs}) == 3
    assert_valid_traffic(github)


@pytest.mark.parametrize(
    ("states", "attempts"),
    [
        ("pending pending", "running"),
        ("pending error failure", "failed"),
        ("pending failure pending", "failed running"),
        ("pending failure pending failure pending success", "failed failed passed"),
        ("success failure", "passed failed"),
    ],
)
def test_a_statuses_history_is_its_attempts(repo, pr, results, states, attempts):
    for state in states.split():
        repo.set_status(pr.head, "outside/build", state)

    (run,) = results.runs_on(pr.head)

    assert outcomes(run) == attempts.split()
    assert (run.outcome, run.attempt) == (run.jobs[-1].outcome, len(run.jobs))


def test_a_check_that_was_replaced_unfinished_is_no_attempt(repo, pr, results):
    repo.add_check(pr.head, "build", app="one", conclusion="failure")
    repo.add_check(pr.head, "build", app="one")
    repo.add_check(pr.head, "build", app="one", conclusion="success")

    assert [outcomes(run) for run in results.runs_on(pr.head)] == [["failed", "passed"]]


def test_a_check_that_a_workflow_adds_to_its_own_suite_is_seen(pr, results):
    started = pr.start_run("CI").finish()
    started.add("Test report", conclusion="failure")

    _, report = results.runs_on(pr.head)

    assert (report.title, report.outcome, report.can_rerun) == ("Test report", "failed", False)


def test_annotations_diagnose_but_give_no_reading(repo, pr, results):
    warning = {"message": "Node 16 is deprecated", "annotation_level": "warning"}
    repo.add_check(pr.head, "gpu", app="one").complete(
        "failure", annotations=[warning, FETCH_FAILED]
    )
    (run,) = results.runs_on(pr.head)

    found = results.read(run, run.jobs[0], ())

    assert (found.reading, found.retry, found.notes.kind) == (None, False, Kind.INFRA)
    assert [finding.text for finding in found.notes.findings] == [FETCH_FAILED]


def test_a_statuses_link_is_shown_but_never_fetched(repo, pr, api, results, elsewhere):
    repo.set_status(pr.head, "gpu", "error", target_url=elsewhere.url, description=FETCH_FAILED)
    (run,) = results.runs_on(pr.head)

    found = Results(api).read(run, run.jobs[0], ())

    assert (run.url, found.notes.kind, elsewhere.asked) == (elsewhere.url, Kind.INFRA, [])
    with pytest.raises(RerunRefused, match="its own CI"):
        results.rerun(run, run.jobs)


def test_another_apps_check_is_not_offered_a_rerun_that_github_forbids(github, repo, pr, results):
    repo.add_check(pr.head, "gpu", app="one", conclusion="failure")
    (run,) = results.runs_on(pr.head)

    with pytest.raises(RerunRefused, match="its own CI"):
        results.rerun(run, run.jobs)
    assert (run.can_rerun, github.journal.writes) == (False, 0)


@pytest.mark.parametrize("error", [Unavailable("Outside is down."), KeyError("secret")], ids=repr)
def test_a_failing_provider_falls_back_to_githubs_copy(repo, pr, api, error):
    pr.start_run("CI").finish()
    repo.add_check(pr.head, "cpu", app="outside", conclusion="success")
    repo.add_check(pr.head, "gpu", app="outside", conclusion="failure", annotations=[FETCH_FAILED])
    results = Results(api, [Broken(error)])

    actions, cpu, gpu = results.runs_on(pr.head)

    assert (actions.outcome, cpu.outcome, cpu.problem) == (Outcome.PASSED, Outcome.PASSED, None)
    assert "secret" not in gpu.problem
    its_own = replace(gpu, provider="outside"), replace(gpu.jobs[0], id="its-own-id")
    for run, job in [(gpu, gpu.jobs[0]), its_own]:
        found = results.read(run, job, ())
        assert (found.problem, found.retry, found.notes.kind) == (gpu.problem, True, Kind.INFRA)


@pytest.mark.parametrize("status", [502, 403, 404])
@pytest.mark.parametrize("path", ["*/jobs", "*/check-suites", "*/check-runs", "*/statuses"])
def test_results_that_cannot_be_listed_are_an_outage(github, repo, pr, results, path, status):
    pr.start_run("CI").finish()
    repo.add_check(pr.head, "gpu", app="one", conclusion="failure")
    github.faults.add(f"GET {path}", status=status)

    with pytest.raises(Unavailable):
        results.runs_on(pr.head)


def test_jobs_are_seen_as_checks_where_actions_cannot_be_asked(github, pr, results):
    pr.start_run("CI").finish(failing={"test": "boom"})
    github.faults.add("GET */actions/runs", status=404)

    found = {run.title: run.outcome for run in results.runs_on(pr.head)}

    assert found == {"lint": Outcome.PASSED, "test": Outcome.FAILED}
