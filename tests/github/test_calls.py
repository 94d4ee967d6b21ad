import pytest

from gatekeeper.errors import GatekeeperError
from gatekeeper.github import events, webhooks
from gatekeeper.github.checks import MAX_TEXT_BYTES, Button, CheckContent
from gatekeeper.github.errors import Forbidden, NotFound, Refused, Uncertain
from gatekeeper.github.repos import Role
from tests.github.scripted import SHA, Answer
from tests.support.openapi import assert_valid_traffic


def test_a_renamed_repository_is_found_by_its_old_name(repo, api):
    repo.rename("acme/renamed")

    assert api.get().full_name == "acme/renamed"


def test_files_branches_and_tags(github, repo, api):
    sha = repo.commit("rel-1.0", {"a b/\xe9.toml": "x = 1\n"}, "Add", by="manager")
    repo.branch("release/2.0", start="rel-1.0")
    repo.tag("v1.0", "rel-1.0")

    assert api.file("a b/\xe9.toml", "release/2.0") == b"x = 1\n"
    assert api.file("a b/\xe9.toml", "main") is None
    assert api.branches.tip("release/2.0") == sha
    assert {branch.name for branch in api.branches.all()} == {"main", "rel-1.0", "release/2.0"}
    assert [(tag.name, tag.sha) for tag in api.branches.tags()] == [("v1.0", sha)]
    push = api.branches.activity("rel-1.0")[0]
    assert (push.kind, push.after, push.login) == ("push", sha, "manager")
    assert_valid_traffic(github)


@pytest.mark.parametrize(
    "answer",
    [
        {"type": "file", "encoding": "none", "content": ""},
        {"type": "symlink"},
        [],
        Answer({"message": "No commit found for the ref main"}, 404),
    ],
    ids=["too large", "link", "folder", "no such ref"],
)
def test_what_is_not_a_plain_file_is_neither_empty_nor_missing(server, client, answer):
    server.on("/repos/o/r/contents/policy", answer)

    with pytest.raises(GatekeeperError):
        client.repo("o/r").file("policy", "main")


def test_required_checks_come_from_rulesets_and_classic_protection(github, repo, api):
    repo.require_check("rel-1.0", "lint", app=None, classic=True)

    required = api.branches.required_checks("rel-1.0")

    assert [(each.name, each.app_id) for each in required] == [
        ("Gatekeeper", github.app.id),
        ("lint", None),
    ]
    assert api.branches.get("rel-1.0").protected
    assert api.branches.required_checks("main") == []
    assert_valid_traffic(github)


def test_a_plan_without_rulesets_has_none_but_a_missing_permission_is_an_error(server, client):
    rules = "/repos/o/r/rules/branches/main"
    server.on("/repos/o/r/branches/main", {"name": "main", "commit": {"sha": SHA}})

    server.on(rules, Answer({"message": "Upgrade to GitHub Pro to enable this feature."}, 403))
    assert client.repo("o/r").branches.required_checks("main") == []
    server.on(rules, Answer({"message": "Resource not accessible by integration"}, 403))
    with pytest.raises(Forbidden):
        client.repo("o/r").branches.required_checks("main")


def test_roles(api):
    roles = [api.role(login) for login in ("admin", "manager", "developer", "reader", "nobody")]

    assert roles == [Role.ADMIN, Role.MAINTAIN, Role.WRITE, Role.READ, Role.NONE]


def test_a_custom_role_counts_as_the_role_that_it_builds_on(server, client):
    answer = {"permission": "write", "role_name": "release-captain"}
    server.on("/repos/o/r/collaborators/developer/permission", answer)

    assert client.repo("o/r").role("developer") is Role.WRITE


def test_pulls_with_their_reviews_and_events(github, repo, api):
    fix = repo.land({"a.py": "x = 3\n"}, "Fix x", labels=["release:1.0"])
    pr = repo.open_pr("rel-1.0", "Pick", picks=[fix], fork=True, by="visitor")
    pr.approve(by="manager")
    pr.retarget("main")

    pull = api.pulls.get(pr.number)

    assert (pull.head_sha, pull.base_ref, pull.author) == (pr.head, "main", "visitor")
    assert (pull.from_fork, pull.landed_sha, pull.commit_count) == (True, None, 1)
    assert [each.number for each in api.pulls.each(base="main")] == [pr.number]
    assert [each.landed_sha for each in api.pulls.of_commit(fix.merge_commit)] == [fix.merge_commit]
    closed = api.issues.each("closed", "release:1.0")
    assert [each.number for each in closed if each.merged] == [fix.number]
    assert [(r.author, r.commit_id) for r in api.pulls.reviews(pr.number)] == [("manager", pr.head)]
    assert any(event.is_retarget for event in api.issues.events(pr.number))
    with pytest.raises(NotFound, match="acme/runtime#999"):
        api.pulls.get(999)
    assert_valid_traffic(github)


def test_a_pull_is_opened_once_and_updated_only_at_the_expected_head(github, repo, api):
    repo.branch("round", start="rel-1.0")
    head = repo.commit("round", {"new.py": "y = 1\n"}, "Add y")
    repo.commit("rel-1.0", {"other.py": "z = 1\n"}, "Add z")

    pull = api.pulls.create(title="Round", body="", head="round", base="rel-1.0")
    with pytest.raises(Refused, match="already exists"):
        api.pulls.create(title="Round", body="", head="round", base="rel-1.0")
    with pytest.raises(Refused):
        api.pulls.update_branch(pull.number, expected_head=SHA)
    api.pulls.update_branch(pull.number, expected_head=head)

    (found,) = api.pulls.each(head="round")
    assert (found.number, found.head_sha != head) == (pull.number, True)
    assert_valid_traffic(github)


def test_issues_comments_labels_and_milestones(github, repo, api):
    issue = api.issues.create("Flaky", "Body", ["Known Build Error"])
    repo.issues[issue.number].set_milestone("1.0")
    comment = api.issues.comment(issue.number, "Seen again")
    api.issues.react(comment.id, "+1")

    (milestone,) = api.issues.milestones()
    assert [each.title for each in api.issues.each(label="Known Build Error")] == ["Flaky"]
    assert [each.number for each in api.issues.each(milestone=milestone.number)] == [issue.number]
    assert api.issues.comments(issue.number) == [api.issues.get_comment(comment.id)]
    assert "Known Build Error" in [label.name for label in api.issues.labels()]
    assert not api.issues.get(issue.number).is_pull
    assert_valid_traffic(github)


def test_our_check_is_created_completed_and_clipped_to_githubs_limit(github, repo, api):
    pr = repo.open_pr("rel-1.0", "Title")
    repo.add_check(pr.head, "Gatekeeper", app="other", conclusion="success")
    button = Button("Rerun", "Rerun the failed jobs", "rerun")

    check = api.checks.create(pr.head, CheckContent(None, "Waiting", "Soon"))
    assert pr.gate.state == "waiting"
    api.checks.update(check.id, CheckContent("failure", "No", "\u2717" * 30_000, buttons=(button,)))

    (ours,) = api.checks.named(pr.head, github.app.id)
    assert (ours.id, ours.conclusion, ours.title) == (check.id, "failure", "No")
    assert len(ours.summary.encode()) == MAX_TEXT_BYTES
    assert [action["identifier"] for action in pr.gate.actions] == ["rerun"]
    assert_valid_traffic(github)


def test_a_check_whose_reply_was_lost_is_made_once_and_can_be_looked_up(github, repo, api):
    pr = repo.open_pr("rel-1.0", "Title")
    github.faults.add("POST */check-runs", "lost_reply", times=1)

    with pytest.raises(Uncertain):
        api.checks.create(pr.head, CheckContent("success", "Ready", "Yes"))

    assert len(api.checks.named(pr.head, github.app.id)) == 1


def test_the_events_of_a_pull_requests_life_are_verified_and_read(github, repo):
    seen = []

    def receive(headers, body):
        webhooks.verify(github.app.webhook_secret, body, headers["X-Hub-Signature-256"])
        seen.append(webhooks.parse(headers["X-GitHub-Event"], body))
        return 202

    repo.add_workflow("ci.yml", "CI", jobs=["test"])
    github.webhooks.connect(receive)
    pr = repo.open_pr("rel-1.0", "Title")
    pr.start_run("CI").finish()
    repo.set_status(pr.head, "outside", "failure")
    pr.comment("/gatekeeper rerun", by="manager")

    assert {each.sha for each in seen if isinstance(each, events.ResultEvent)} == {pr.head}
    assert any(isinstance(each, events.PullEvent) for each in seen)
    assert (seen[-1].on_pull, seen[-1].author, seen[-1].body) == (
        True,
        "manager",
        "/gatekeeper rerun",
    )
