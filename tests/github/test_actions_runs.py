import random
from datetime import UTC, datetime, timedelta

import pytest

from gatekeeper.ci.actions_reports import note_uploads
from gatekeeper.ci.actions_runs import add_jobs, to_run
from gatekeeper.gate.runs import Outcome
from gatekeeper.github.actions import WorkflowJob, WorkflowRun
from tests.github.scripted import SHA

NOW = datetime.now(UTC)
STEP = {"name": "Test", "status": "completed", "conclusion": "failure"}


def run(*jobs, conclusion="failure", **fields):
    known = {"id": 1, "workflow_id": 2, "head_sha": SHA, "created_at": NOW, "status": "completed"}
    listed = WorkflowRun.model_validate(known | {"conclusion": conclusion} | fields)
    return add_jobs(to_run(listed), jobs)


def job(number, name="test", conclusion="failure", attempt=1, minute=0, **fields):
    started = NOW + timedelta(minutes=minute)
    known = {"id": number, "name": name, "run_attempt": attempt, "conclusion": conclusion}
    known |= {
        "status": "completed",
        "started_at": started,
        "completed_at": started,
        "steps": [STEP],
    }
    return WorkflowJob.model_validate(known | fields)


def linked(number, head=SHA, repo=7):
    base = {"ref": "rel-1.0", "sha": "b" * 40, "repo": {"id": repo}}
    return {"number": number, "head": {"sha": head}, "base": base}


@pytest.mark.parametrize(
    ("status", "conclusion", "outcome"),
    [
        ("completed", "something_new", Outcome.FAILED),
        ("completed", None, Outcome.FAILED),
        ("completed", "startup_failure", Outcome.FAILED),
        ("completed", "stale", Outcome.CANCELLED),
        ("completed", "action_required", Outcome.NEEDS_APPROVAL),
        ("waiting", None, Outcome.NEEDS_APPROVAL),
        ("something_new", "success", Outcome.RUNNING),
        (None, "success", Outcome.RUNNING),
    ],
)
def test_nothing_unusual_passes(status, conclusion, outcome):
    assert run(status=status, conclusion=conclusion).outcome is outcome


def test_a_namesakes_pass_is_not_a_rerun_of_the_failure():
    first = [job(1, minute=1), job(2, minute=2)]
    second = [job(3, conclusion="success", attempt=2, minute=9), job(4, attempt=2, minute=1)]

    jobs = run(*first, *second, run_attempt=2).jobs

    assert [(each.name, each.id) for each in jobs] == [
        ("test", "1"),
        ("test (#2)", "2"),
        ("test (#2)", "3"),
    ]
    assert jobs[1].check_name == "test"


@pytest.mark.parametrize("seed", range(20))
def test_each_real_execution_counts_once_whatever_is_rerun(seed):
    dice = random.Random(seed)
    names = [dice.choice("abcd") for _ in range(6)]
    latest, listed, real = {}, [], set()
    for attempt in range(1, 6):
        for slot, name in enumerate(names):
            if attempt == 1 or dice.random() < 0.4:
                latest[slot] = {
                    "conclusion": dice.choice(["success", "failure"]),
                    "minute": attempt,
                }
                real.add(len(listed))
            listed.append(job(len(listed), name, attempt=attempt, **latest[slot]))
    dice.shuffle(listed)

    jobs = run(*listed, run_attempt=5).jobs

    assert sorted(each.id for each in jobs) == sorted(map(str, real))
    deciding = {each.name: each.outcome.failed for each in jobs}
    assert sum(deciding.values()) == sum(e["conclusion"] == "failure" for e in latest.values())


def test_a_rerun_that_began_between_the_two_reads_leaves_the_run_unfinished():
    found = run(job(1, conclusion="success"), job(2, attempt=2, minute=5), conclusion="success")

    assert (found.outcome, found.attempt) == (Outcome.RUNNING, 2)
    assert not found.jobs[1].tolerated


def test_only_a_real_job_that_its_passing_attempt_holds_is_tolerated():
    replaced = [job(1, "flaky"), job(4, "flaky", "success", attempt=2, minute=5)]
    carried = [job(2, "experimental"), job(5, "experimental", attempt=2)]
    report = job(6, "Test report", attempt=2, steps=[])

    jobs = run(*replaced, *carried, report, conclusion="success", run_attempt=2).jobs

    assert [each.name for each in jobs if each.tolerated] == ["experimental"]


def test_a_job_left_queued_by_a_cancelled_run_is_cancelled():
    stuck = job(1, conclusion=None, status="queued", steps=None)

    assert run(stuck, conclusion="cancelled").jobs[0].outcome is Outcome.CANCELLED
    assert run(stuck, conclusion="success").jobs[0].outcome is Outcome.RUNNING


def test_the_base_is_known_only_while_the_pull_still_has_this_head():
    ours = {"event": "pull_request", "repository": {"id": 7}}

    current = run(pull_requests=[linked(1), linked(2, repo=8)], **ours)
    outdated = run(pull_requests=[linked(1, head="c" * 40)], **ours)

    assert (current.pulls, current.base_sha) == (((1, "rel-1.0"),), "b" * 40)
    assert outdated.base_sha is None


def test_githubs_limits_on_reruns():
    assert run(status="in_progress").can_rerun
    assert not run(created_at=NOW - timedelta(days=31)).can_rerun
    assert not run(run_attempt=50).can_rerun
    assert not run(conclusion="startup_failure").can_rerun


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_uploads_are_noticed_however_the_log_is_cut(size):
    log = b"Artifact ID is 123456\r\nmore\nArtifact ID is 78\n"
    uploads = set()

    chunks = [log[at : at + size] for at in range(0, len(log), size)]

    assert b"".join(note_uploads(chunks, uploads)) == log
    assert uploads == {123456, 78}
