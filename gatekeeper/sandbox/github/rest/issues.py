"""Issues, labels, milestones, comments, reactions and timelines."""

from collections.abc import Iterable
from typing import TypeVar

from werkzeug import Response

from gatekeeper.sandbox.github import views
from gatekeeper.sandbox.github.errors import Refused, found
from gatekeeper.sandbox.github.issues import MAX_BODY, MAX_TITLE, Comment, Issue
from gatekeeper.sandbox.github.routing import Call, api
from gatekeeper.sandbox.github.views import Json
from gatekeeper.sandbox.github.views.issues import REACTIONS
from gatekeeper.sandbox.traffic import json_reply

EITHER = "issues|pull_requests"
Listed = TypeVar("Listed", bound=Issue)


def in_order(call: Call, issues: Iterable[Listed]) -> list[Listed]:
    """Apply `state`, `sort` and `direction`."""
    chosen = [each for each in issues if call.arg("state", "open") in (each.state, "all")]
    if call.arg("sort") == "updated":
        chosen.sort(key=lambda each: each.updated_at)
    return chosen if call.arg("direction") == "asc" else chosen[::-1]


def limit_text(call: Call) -> None:
    for name, most in (("title", MAX_TITLE), ("body", MAX_BODY)):
        if len(call.body.get(name) or "") > most:
            raise Refused(422, f"{name} is too long (maximum is {most} characters)")


def apply_edits(call: Call, issue: Issue) -> None:
    limit_text(call)
    issue.edit(call.body.get("title"), call.body.get("body"), call.login)
    if call.body.get("state") == "closed":
        issue.close(call.login, call.body.get("state_reason") or "completed")
    elif call.body.get("state") == "open":
        issue.reopen(call.login)


def _issue(call: Call, number: int) -> Issue:
    return found(call.repo.issues.get(number))


def _label_names(call: Call) -> list[str]:
    return [each if isinstance(each, str) else each["name"] for each in call.body.get("labels", [])]


def _milestone_title(call: Call, number: object) -> str:
    numbered = {str(index): title for index, title in enumerate(call.repo.milestones, 1)}
    if str(number) not in numbered:
        raise Refused(422, f"There is no milestone number {number}.")
    return numbered[str(number)]


def _in_milestone(call: Call, issue: Issue) -> bool:
    wanted = call.arg("milestone")
    if wanted in ("*", "none"):
        return (wanted == "*") == bool(issue.milestone)
    return not wanted or issue.milestone == _milestone_title(call, wanted)


@api("GET", "~/issues", "issues")
def list_issues(call: Call) -> Response:
    labels = set(filter(None, call.arg("labels").lower().split(",")))
    issues = [
        each
        for each in in_order(call, call.repo.issues.values())
        if labels <= {name.lower() for name in each.labels}
        and _in_milestone(call, each)
        and call.wants("creator", each.user.login)
        and call.is_since(each.updated_at)
    ]
    return call.page(issues, views.issue)


@api("POST", "~/issues", "issues", role="read")
def create_issue(call: Call) -> Json:
    limit_text(call)
    title, body = call.require("title", str), call.body.get("body") or ""
    return views.issue(call.repo.open_issue(title, body, labels=_label_names(call), by=call.login))


@api("GET", "~/issues/<int:number>", EITHER)
def get_issue(call: Call, number: int) -> Json:
    return views.issue(_issue(call, number))


@api("PATCH", "~/issues/<int:number>", EITHER, role="triage")
def update_issue(call: Call, number: int) -> Json:
    issue = _issue(call, number)
    apply_edits(call, issue)
    if "labels" in call.body:
        for name in [name for name in issue.labels if name not in _label_names(call)]:
            issue.unlabel(name, call.login)
        issue.label(*_label_names(call), by=call.login)
    if "milestone" in call.body:
        wanted = call.body["milestone"]
        issue.set_milestone(wanted and _milestone_title(call, wanted), call.login)
    return views.issue(issue)


@api("GET", "~/labels", EITHER)
def list_labels(call: Call) -> Response:
    return call.page(sorted(call.repo.labels), lambda name: views.label(call.repo, name))


@api("GET", "~/milestones", EITHER)
def list_milestones(call: Call) -> Response:
    titles = [] if call.arg("state") == "closed" else call.repo.milestones
    return call.page(titles, lambda title: views.milestone(call.repo, title))


@api("GET", "~/issues/<int:number>/labels", EITHER)
def list_issue_labels(call: Call, number: int) -> Response:
    return call.page(_issue(call, number).labels, lambda name: views.label(call.repo, name))


@api("POST", "~/issues/<int:number>/labels", EITHER, role="triage")
def add_labels(call: Call, number: int) -> Response:
    _issue(call, number).label(*_label_names(call), by=call.login)
    return list_issue_labels(call, number)


@api("DELETE", "~/issues/<int:number>/labels/<path:label>", EITHER, role="triage")
def remove_label(call: Call, number: int, label: str) -> Response:
    _issue(call, number).unlabel(label, call.login)
    return list_issue_labels(call, number)


@api("GET", "~/issues/<int:number>/events", EITHER)
def list_events(call: Call, number: int) -> Response:
    return call.page(_issue(call, number).events, lambda each: views.event(call.repo, each))


@api("GET", "~/issues/events", EITHER)
def list_repository_events(call: Call) -> Response:
    events = [(event, issue) for issue in call.repo.issues.values() for event in issue.events]
    events.sort(key=lambda pair: -pair[0].id)
    return call.page(events, lambda p: views.event(call.repo, p[0]) | {"issue": views.issue(p[1])})


@api("GET", "~/issues/<int:number>/timeline", EITHER)
def list_timeline(call: Call, number: int) -> Response:
    return call.page(views.timeline(_issue(call, number)), dict)


def _all_comments(call: Call) -> dict[int, Comment]:
    return {each.id: each for issue in call.repo.issues.values() for each in issue.comments}


@api("GET", "~/issues/<int:number>/comments", EITHER)
def list_comments(call: Call, number: int) -> Response:
    comments = [each for each in _issue(call, number).comments if call.is_since(each.updated_at)]
    return call.page(comments, views.comment)


@api("GET", "~/issues/comments", EITHER)
def list_repository_comments(call: Call) -> Response:
    comments = [c for _, c in sorted(_all_comments(call).items()) if call.is_since(c.updated_at)]
    if call.arg("sort") == "updated":
        comments.sort(key=lambda each: each.updated_at)
    is_reversed = call.arg("sort") and call.arg("direction") == "desc"
    return call.page(comments[::-1] if is_reversed else comments, views.comment)


@api("POST", "~/issues/<int:number>/comments", EITHER, role="read")
def create_comment(call: Call, number: int) -> Json:
    limit_text(call)
    return views.comment(_issue(call, number).comment(call.require("body", str), call.login))


@api("GET", "~/issues/comments/<int:number>", EITHER)
def get_comment(call: Call, number: int) -> Json:
    return views.comment(found(_all_comments(call).get(number)))


@api("PATCH", "~/issues/comments/<int:number>", EITHER)
def update_comment(call: Call, number: int) -> Json:
    limit_text(call)
    found(_all_comments(call).get(number)).edit(call.require("body", str), call.login)
    return get_comment(call, number)


@api("DELETE", "~/issues/comments/<int:number>", EITHER)
def delete_comment(call: Call, number: int) -> None:
    found(_all_comments(call).get(number)).delete(call.login)


def _reaction(call: Call, comment: Comment, key: tuple[str, str]) -> Json:
    return {
        **views.identity("Reaction", comment.reaction_ids[key]),
        "user": views.user(call.github, call.github.add_user(key[0])),
        "content": key[1],
        "created_at": views.stamp(comment.updated_at),
    }


@api("GET", "~/issues/comments/<int:number>/reactions", EITHER)
def list_reactions(call: Call, number: int) -> Response:
    comment = found(_all_comments(call).get(number))
    keys = [key for key in comment.reaction_ids if call.wants("content", key[1])]
    return call.page(keys, lambda key: _reaction(call, comment, key))


@api("POST", "~/issues/comments/<int:number>/reactions", EITHER, role="read")
def create_reaction(call: Call, number: int) -> Response:
    comment, key = (
        found(_all_comments(call).get(number)),
        (call.login, call.require("content", str)),
    )
    if key[1] not in REACTIONS:
        raise Refused(422, f"{key[1]} is not a reaction.")
    status = 200 if key in comment.reaction_ids else 201
    comment.reaction_ids.setdefault(key, call.github.next_id())
    return json_reply(_reaction(call, comment, key), status)
