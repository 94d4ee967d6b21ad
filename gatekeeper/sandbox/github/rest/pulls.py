"""Pull requests."""

from werkzeug import Response

from gatekeeper.sandbox.github import views
from gatekeeper.sandbox.github.errors import Refused, found
from gatekeeper.sandbox.github.pulls import PullRequest
from gatekeeper.sandbox.github.rest.code import commit_at
from gatekeeper.sandbox.github.rest.issues import apply_edits, in_order, limit_text
from gatekeeper.sandbox.github.routing import Call, api
from gatekeeper.sandbox.github.views import Json
from gatekeeper.sandbox.traffic import json_reply

MAX_COMMITS = 250
MAX_FILES = 3000
REVIEW_STATES = {
    "APPROVE": "APPROVED",
    "REQUEST_CHANGES": "CHANGES_REQUESTED",
    "COMMENT": "COMMENTED",
}


def _pull(call: Call, number: int) -> PullRequest:
    return found(call.repo.pulls.get(number))


def _head_label(pull: PullRequest) -> str:
    return f"{(pull.user if pull.fork else pull.repo.owner).login}:{pull.branch}"


@api("GET", "~/pulls", "pull_requests")
def list_pulls(call: Call) -> Response:
    pulls = [
        each
        for each in in_order(call, call.repo.pulls.values())
        # GitHub ignores a `head` that names no owner.
        if call.wants("base", each.base)
        and (":" not in call.arg("head") or call.wants("head", _head_label(each)))
    ]
    return call.page(pulls, views.simple_pull)


@api("POST", "~/pulls", "pull_requests", role="read")
def create_pull(call: Call) -> Json:
    limit_text(call)
    repo, base = call.repo, call.require("base", str)
    branch = call.require("head", str).removeprefix(f"{repo.owner.login}:")
    if missing := [name for name in (base, branch) if not repo.has_branch(name)]:
        raise Refused(422, f"Validation Failed: there is no branch {missing[0]}")
    if any((p.base, p.branch, p.fork) == (base, branch, False) for p in repo.open_pulls()):
        raise Refused(422, f"A pull request already exists for {repo.owner.login}:{branch}.")
    if not repo.git.between(repo.tip(base), repo.tip(branch)):
        raise Refused(422, f"No commits between {base} and {branch}")
    title, body = call.require("title", str), call.body.get("body") or ""
    draft = call.body.get("draft", False)
    return views.pull(
        repo.open_pr(base, title, body=body, by=call.login, branch=branch, draft=draft)
    )


@api("GET", "~/pulls/<int:number>", "pull_requests|contents")
def get_pull(call: Call, number: int) -> Json:
    return views.pull(_pull(call, number))


@api("PATCH", "~/pulls/<int:number>", "pull_requests")
def update_pull(call: Call, number: int) -> Json:
    pull = _pull(call, number)
    apply_edits(call, pull)
    if call.body.get("base", pull.base) != pull.base:
        pull.retarget(call.require("base", str), call.login)
    return views.pull(pull)


@api("GET", "~/pulls/<int:number>/commits", "pull_requests")
def list_pull_commits(call: Call, number: int) -> Response:
    commits = _pull(call, number).commits[:MAX_COMMITS]
    return call.page(commits, lambda each: views.commit(call.repo, each))


@api("GET", "~/pulls/<int:number>/files", "pull_requests")
def list_pull_files(call: Call, number: int) -> Response:
    pull = _pull(call, number)
    return call.page(
        pull.changes[:MAX_FILES], lambda c: views.changed_file(call.repo, pull.head, c)
    )


@api("GET", "~/pulls/<int:number>/reviews", "pull_requests")
def list_reviews(call: Call, number: int) -> Response:
    pull = _pull(call, number)
    return call.page(pull.reviews, lambda each: views.review(pull, each))


@api("POST", "~/pulls/<int:number>/reviews", "pull_requests", role="read")
def create_review(call: Call, number: int) -> Response:
    pull, state = _pull(call, number), REVIEW_STATES.get(call.require("event", str))
    if not state or (state != "COMMENTED" and call.login == pull.user.login):
        raise Refused(422, "Unprocessable Entity")
    return json_reply(views.review(pull, pull.review(state, call.login, call.body.get("body", ""))))


@api("PUT", "~/pulls/<int:number>/update-branch", "pull_requests")
def update_branch(call: Call, number: int) -> Response:
    pull = _pull(call, number)
    if call.caller.installation and (
        pull.fork or call.github.app.permissions.get("contents") != "write"
    ):
        raise Refused(403, "user doesn't have permission to update head repository")
    if call.body.get("expected_head_sha", pull.head) != pull.head:
        raise Refused(422, "expected head sha didn't match current head ref.")
    pull.update_branch(call.login)
    return json_reply({"message": "Updating pull request branch.", "url": pull.html_url}, 202)


@api("PUT", "~/pulls/<int:number>/merge", "contents")
def merge(call: Call, number: int) -> Json:
    pull = _pull(call, number)
    if call.body.get("sha", pull.head) != pull.head:
        raise Refused(409, "Head branch was modified. Review and try the merge again.")
    sha = pull.merge(call.body.get("merge_method", "merge"), call.login)
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


@api("GET", "~/commits/<sha>/pulls", "pull_requests")
def list_pulls_of_commit(call: Call, sha: str) -> Response:
    sha = commit_at(call, sha)
    pulls = [each for each in call.repo.pulls.values() if sha in each.landed] or [
        each
        for each in call.repo.pulls.values()
        if (each.merged or each.state == "open") and any(c.sha == sha for c in each.commits)
    ]
    return call.page(pulls, views.simple_pull)
