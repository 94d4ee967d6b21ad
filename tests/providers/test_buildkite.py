import pytest

from gatekeeper.ci.buildkite import Build
from gatekeeper.sandbox.providers import Buildkite
from tests.providers.viewer import FAILURE, failed_jobs


@pytest.fixture
def kind():
    return Buildkite


def test_only_the_chosen_job_is_retried_and_each_retry_is_a_new_attempt(ci, pull, view):
    build = ci.start("gpu", [":pytest: CUDA 12", ":pytest: ROCm"], pull=pull)
    for name in build.jobs:
        build.fail(name, FAILURE)
    ci.on_rerun = lambda build: build.finish()

    attempts = []
    for remaining in (["pytest-cuda-12", "pytest-rocm"], ["pytest-rocm"]):
        run = view.run()
        assert sorted(job.name for job in failed_jobs(run)) == remaining
        view.results.rerun(run, sorted(failed_jobs(run), key=lambda job: job.name)[:1])
        attempts.append(view.run().attempt)
    assert attempts == [2, 3]
    assert view.codes() == {"flaky"}


def test_parallel_jobs_and_namesakes_have_names_of_their_own():
    jobs = [
        {"id": "a", "type": "script", "name": "Test", "parallel_group_index": 0},
        {"id": "b", "type": "script", "name": "Test", "parallel_group_index": 1},
        {"id": "c", "type": "waiter"},
        {"id": "d", "type": "script", "name": "Lint"},
        {"id": "e", "type": "script", "name": "lint!"},
    ]
    reply = {"number": 1, "state": "passed", "commit": "abc", "pipeline": {"repository": "a/b"}}
    build = Build.model_validate(reply | {"created_at": "2026-01-01T00:00:00Z", "jobs": jobs})
    assert [name for name, _, _ in build.attempts()] == ["test-1", "test-2", "lint", "lint #2"]


def test_a_scripts_failure_that_links_to_a_passing_job_stands(ci, repo, pull, view):
    build = ci.start("gpu", ["test"], pull=pull)
    build.finish()
    repo.set_status(pull.head, "coverage", "failure", f"{ci.link(build)}#{build.jobs['test'].id}")
    assert view.jobs() == [("test", "passed"), ("coverage", "failed")]
