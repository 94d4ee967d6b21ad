import pytest

from gatekeeper.sandbox import Refused

BUTTON = {"label": "Rerun", "description": "Rerun the failed jobs", "identifier": "rerun"}
NOTE = {"path": "a", "start_line": 1, "end_line": 1, "annotation_level": "notice", "message": "m"}


@pytest.fixture
def pr(repo):
    return repo.open_pr("rel-1.0", "Fix x", files={"a.py": "x = 1\n"})


@pytest.fixture
def publish(app, pr):
    def publish(**fields):
        return app.post("~/check-runs", json={"name": "Gatekeeper", "head_sha": pr.head} | fields)

    return publish


def test_only_a_green_check_on_the_present_head_lets_a_pr_merge(repo, app, pr, publish):
    def refusal():
        return app.put("~/pulls/1/merge").json()["message"]

    assert refusal() == 'Required status check "Gatekeeper" is expected.'
    publish(status="in_progress")
    assert refusal() == 'Required status check "Gatekeeper" is in progress.'
    publish(conclusion="failure")
    assert refusal() == 'Required status check "Gatekeeper" is failing.'
    publish(conclusion="success")
    assert pr.can_merge
    pr.push({"a.py": "x = 2\n"})
    assert (pr.gate, pr.can_merge) == (None, False)
    publish(conclusion="success")
    assert app.put("~/pulls/1/merge").json()["sha"] == repo.tip("rel-1.0")
    assert [each.state for each in repo.published] == ["waiting", "blocked", "ready", "ready"]


@pytest.mark.parametrize("conclusion", ["neutral", "skipped"])
def test_neutral_and_skipped_count_as_passing(pr, publish, conclusion):
    publish(conclusion=conclusion)
    assert pr.can_merge


def test_namesakes_cannot_stand_in_for_a_pinned_check_but_can_fail_it(repo, pr, publish):
    repo.add_check(pr.head, "Gatekeeper", conclusion="success")
    repo.set_status(pr.head, "Gatekeeper", "success")
    assert not pr.can_merge
    publish(conclusion="success")
    repo.set_status(pr.head, "Gatekeeper", "failure")
    assert not pr.can_merge


def test_a_completed_check_is_not_reopened(app, pr, publish):
    number = publish(conclusion="success").json()["id"]

    app.patch(f"~/check-runs/{number}", json={"status": "in_progress"})

    assert pr.gate.state == "ready"


@pytest.mark.parametrize(
    "fields",
    [
        {"status": "completed"},
        {"status": "waiting"},
        {"conclusion": "stale"},
        {"details_url": None},
        {"head_sha": "f" * 40},
        {"output": {"title": "No summary"}},
        {"output": {"title": "Bytes, not characters", "summary": "é" * 40_000}},
        {"output": {"title": "t", "summary": "s", "annotations": [NOTE] * 51}},
        {"actions": [BUTTON] * 4},
        {"actions": [BUTTON | {"label": "x" * 21}]},
        {"actions": [BUTTON | {"description": "x" * 41}]},
    ],
)
def test_what_github_refuses_is_refused(pr, publish, fields):
    assert publish(**fields).status_code == 422
    assert pr.gate is None


def test_only_its_own_app_changes_a_check(github, repo, app, connect, pr):
    theirs = repo.add_check(pr.head, "Outside")
    body = {"name": "Gatekeeper", "head_sha": pr.head}

    assert app.patch(f"~/check-runs/{theirs.id}", json={"conclusion": "success"}).status_code == 403
    assert connect(github.token("admin")).post("~/check-runs", json=body).status_code == 403


def test_buttons_are_for_writers(github, pr, publish, received):
    publish(conclusion="failure", actions=[BUTTON])

    pr.gate.click("rerun", by="developer")
    with pytest.raises(Refused, match="write access"):
        pr.gate.click("rerun", by="visitor")

    assert github.webhooks.deliveries[-1].payload["requested_action"] == {"identifier": "rerun"}


def test_no_statuses_combine_to_pending(repo, app, pr):
    def combined():
        return app.get(f"~/commits/{pr.head}/status").json()["state"]

    assert combined() == "pending"
    repo.set_status(pr.head, "jenkins", "error")
    assert combined() == "failure"
    repo.set_status(pr.head, "jenkins", "success")
    assert combined() == "success"


@pytest.mark.parametrize(
    ("method", "subjects"),
    [
        ("squash", ["Fix x (#1)"]),
        ("rebase", ["Fix x", "Fix y"]),
        ("merge", ["Fix x", "Fix y", "Merge pull request #1 from acme/developer/change-1"]),
    ],
)
def test_merge_methods(repo, app, pr, method, subjects):
    pr.push({"b.py": "y = 1\n"}, "Fix y")
    before = repo.commit("rel-1.0", {"c.py": "z = 1\n"})

    sha = pr.merge(method, bypass=True)

    assert [commit.subject for commit in repo.git.between(before, sha)] == subjects
    assert [repo.read(f"{name}.py", "rel-1.0")[0] for name in "abc"] == ["x", "y", "z"]
    assert [pull["merge_commit_sha"] for pull in app.get(f"~/commits/{sha}/pulls").json()] == [sha]


def test_a_conflicting_pr_neither_merges_nor_updates(repo, app, pr, publish):
    publish(conclusion="success")
    repo.commit("rel-1.0", {"a.py": "x = 9\n"})

    assert app.get("~/pulls/1").json()["mergeable_state"] == "dirty"
    assert app.put("~/pulls/1/merge").status_code == 405
    assert app.put("~/pulls/1/update-branch").status_code == 422


def test_a_merge_group_needs_the_check_on_its_own_commit(repo, pr, publish):
    publish(conclusion="success")
    group = pr.enqueue()

    with pytest.raises(Refused, match="is expected"):
        group.merge()
    publish(conclusion="success", head_sha=group.head)

    assert group.merge() == repo.tip("rel-1.0") == pr.merge_commit
