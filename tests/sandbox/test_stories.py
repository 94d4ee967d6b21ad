import pytest
import requests

from gatekeeper.sandbox import Refused
from gatekeeper.sandbox.stories import Demo
from gatekeeper.sandbox.stories.aftermath import GPUS_BUSY_FOR_LOOKS
from tests.support.openapi import assert_valid_traffic


@pytest.fixture
def demo(sandbox, received):
    with Demo(sandbox) as demo:
        demo.narration = []
        demo.play(demo.narration.append, pace=0)
        yield demo


def results(pull):
    return [(run.name, run.conclusion) for run in pull.repo.checks.latest(pull.head)]


def test_each_story_ends_as_it_is_told(demo):
    pulls = demo.pulls

    assert len(pulls["round 2"].commits) == 6
    assert ("amd-gpu-training (Train on MI300)", "failure") in results(pulls["round 2"])
    assert [result for _, result in results(pulls["cuda"])].count("cancelled") == 10
    assert ("test (h100)", "skipped") in results(pulls["cuda"])
    x64 = [result for name, result in results(pulls["skip twin"]) if name == "build (x64)"]
    assert x64 == ["success", "cancelled", "success"]
    assert demo.repo.checks.latest_statuses(pulls["memory access"].head)[0].state == "error"
    assert ("test (3.12)", "failure") in results(pulls["old failure"])
    assert [name for name, pull in pulls.items() if not pull.test_merge()] == [
        "round 1",
        "conflict",
    ]
    told = " ".join(demo.narration)
    assert all(f"#{pull.number} " in told for pull in pulls.values() if not pull.merged)


def test_afterwards_ci_passes_on_new_prs_and_tips_and_the_gpus_come_free(demo):
    aftermath, cuda = demo.aftermath(), demo.pulls["cuda"]
    max(demo.repo.actions.runs.values(), key=lambda run: run.workflow.name == "CUDA").rerun()
    pull = demo.repo.open_pr(demo.release, picks=[demo.repo.land({"new.py": ""})])
    tip = demo.pulls["skip twin"].merge(bypass=True)

    aftermath.look()
    assert {result for _, result in results(pull)} == {"success"}
    assert {run.conclusion for run in demo.repo.checks.latest(tip)} == {"success"}
    assert None in dict(results(cuda)).values()

    for _ in range(GPUS_BUSY_FOR_LOOKS):
        aftermath.look()
    assert {result for _, result in results(cuda)} == {"success"}
    assert not results(demo.pulls["conflict"])


def test_one_outstanding_request_applies_and_one_needs_a_prerequisite(demo):
    by_title = {pull.title: pull for pull in demo.repo.pulls.values()}
    fix = by_title["Stop reusing kernels across element types"]

    demo.repo.pick(demo.release, by_title["Handle empty rows in Softmax"])
    with pytest.raises(Refused, match=r"kernel_cache\.cc"):
        demo.repo.pick(demo.release, fix)
    demo.repo.pick(demo.release, by_title["Key the kernel cache by a struct"])
    demo.repo.pick(demo.release, fix)


def test_a_rerun_does_not_cure_a_real_failure(demo):
    runs = demo.repo.actions.runs.values()
    run = next(r for r in runs if r.pull is demo.pulls["own failure"] and r.conclusion == "failure")

    run.rerun()

    assert (run.attempt, run.conclusion) == (2, "failure")


def test_every_link_leads_to_a_page(demo, github):
    repo, pull = demo.repo, demo.pulls["own failure"]
    checks = repo.checks.latest(pull.head) + repo.checks.latest(demo.pulls["round 2"].head)
    links = [each.html_url for each in (repo, *repo.issues.values(), *checks, checks[0].suite)]
    paths = (
        f"commit/{pull.head}",
        "tree/rel-1.19.0",
        "compare/v1.18.0...main",
        "blob/main/VERSION",
    )
    links += [github.url, demo.sandbox.slack.url, *(f"{repo.html_url}/{path}" for path in paths)]

    with requests.Session() as browser:
        browser.trust_env = False
        assert [link for link in links if browser.get(link).status_code != 200] == []


def test_the_stories_send_only_valid_webhooks(demo, github):
    assert len(github.webhooks.deliveries) > 100
    assert_valid_traffic(github)
