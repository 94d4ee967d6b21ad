import io
import zipfile

import pytest

from gatekeeper.sandbox import logs


@pytest.fixture
def pr(repo):
    repo.add_workflow(
        "ci.yml", "CI", {"lint": [], "build": [], "test": ["build"]}, branch="rel-1.0"
    )
    return repo.open_pr("rel-1.0")


def results(run):
    return {job.name: job.conclusion for job in run.jobs}


def test_a_job_appears_when_its_needs_end_and_is_skipped_if_they_fail(pr):
    run = pr.start_run("CI")
    assert results(run) == {"lint": None, "build": None}

    run.job("build").fail(logs.compiler_error(), step="Build")
    assert (run.status, results(run)["test"]) == ("in_progress", "skipped")
    assert ("Run tests", "completed", "skipped") in run.job("build").step_results

    run.job("lint").succeed()
    assert (run.status, run.conclusion) == ("completed", "failure")


def test_a_partial_rerun_copies_untouched_jobs_with_new_ids_and_old_times(app, pr):
    run = pr.start_run("CI").finish(failing={"build": logs.runner_lost()})
    run.on_rerun = lambda run: run.finish()

    assert app.post(f"~/actions/runs/{run.id}/rerun-failed-jobs").status_code == 201

    listed = app.get(f"~/actions/runs/{run.id}/jobs?filter=all").json()["jobs"]
    jobs = {(job["name"], job["run_attempt"]): job for job in listed}
    assert jobs["lint", 1]["id"] != jobs["lint", 2]["id"]
    assert jobs["lint", 1]["started_at"] == jobs["lint", 2]["started_at"]
    assert jobs["build", 1]["started_at"] < jobs["build", 2]["started_at"]
    assert (jobs["test", 2]["conclusion"], run.conclusion) == ("success", "success")
    assert app.get(f"~/actions/runs/{run.id}/attempts/1").json()["conclusion"] == "failure"


def test_reruns_that_github_refuses(github, app, pr):
    def refusal(path):
        reply = app.post(f"~/actions/{path}")
        assert reply.status_code == 403
        return reply.json()["message"]

    run = pr.start_run("CI")
    assert "already running" in refusal(f"runs/{run.id}/rerun")
    old_job = run.finish().job("lint")
    assert "cannot be retried" in refusal(f"runs/{run.id}/rerun-failed-jobs")
    run.rerun(failed_only=False).finish()
    assert "current attempt" in refusal(f"jobs/{old_job.id}/rerun")
    github.advance(days=31)
    assert "over a month ago" in refusal(f"runs/{run.id}/rerun")


def test_a_log_comes_from_another_origin_that_rejects_the_token(github, app, pr):
    job = pr.start_run("CI").job("lint")
    path = f"~/actions/jobs/{job.id}/logs"
    assert app.get(path).status_code == 404
    job.fail(logs.pytest_failure("tests/test_a.py::test_x"))

    log = app.get(path).content
    location = app.get(path, allow_redirects=False).headers["Location"]

    assert log.startswith(b"\xef\xbb\xbf20")
    assert b"Z FAILED tests/test_a.py::test_x - " in log
    assert f"Merge {pr.head} into {pr.base_sha}".encode() in log
    assert app.get(location).status_code == 403
    assert github.journal.log_fetches == {job.id: 2}
    github.advance(days=91)
    assert app.get(path).status_code == 410


def test_an_artifact_is_named_in_its_jobs_log(app, pr):
    run = pr.start_run("CI").finish()
    artifact = run.add_artifact("junit", {"report.xml": "<testsuite/>"}, job="test")

    archive = app.get(f"~/actions/artifacts/{artifact.id}/zip").content

    assert zipfile.ZipFile(io.BytesIO(archive)).read("report.xml") == b"<testsuite/>"
    assert f"Artifact ID is {artifact.id}\n".encode() in run.job("test").log


def test_run_filters(github, repo, app, pr):
    github.advance(days=-3)
    old = repo.start_run("CI", "rel-1.0").finish()
    github.advance(days=3)
    new = pr.start_run("CI")

    def matching(**query):
        return [
            run["id"] for run in app.get("~/actions/runs", params=query).json()["workflow_runs"]
        ]

    assert matching(head_sha="") == [new.id, old.id]
    assert matching(head_sha=pr.head[:10]) == []
    assert matching(head_sha=pr.head) == matching(created=f">{old.created_at:%F}") == [new.id]
    assert matching(branch="rel-1.0") == matching(event="push") == [old.id]
    assert matching(status="success") == matching(created=f"*..{old.created_at:%FT%TZ}") == [old.id]


def test_a_fork_run_waits_for_approval_and_names_no_pr(repo, app):
    run = repo.open_pr("rel-1.0", by="visitor", fork=True).start_run("CI", needs_approval=True)

    shown = app.get(f"~/actions/runs/{run.id}").json()
    assert (shown["conclusion"], shown["pull_requests"], run.jobs) == ("action_required", [], [])
    app.post(f"~/actions/runs/{run.id}/approve")
    assert results(run) == {"test": None}


def test_a_broken_workflow_leaves_no_check_run(app, pr):
    pr.start_run("CI").fail_to_start()

    assert app.get(f"~/commits/{pr.head}/check-runs?filter=all").json()["total_count"] == 0
