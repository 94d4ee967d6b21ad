"""Issues, pull requests and what hangs on them."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import quote

from gatekeeper.sandbox.github.views.accounts import Json, app, identity, repository, stamp, user
from gatekeeper.sandbox.github.views.code import git_commit, simple_commit

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.accounts import User
    from gatekeeper.sandbox.github.issues import Comment, Event, Issue
    from gatekeeper.sandbox.github.merge_queue import MergeGroup
    from gatekeeper.sandbox.github.pulls import PullRequest, Review
    from gatekeeper.sandbox.github.repository import Repository

REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "eyes", "rocket")


def _author(repo: Repository, who: User) -> Json:
    association = "NONE" if repo.roles.get(who.login, "none") == "none" else "MEMBER"
    return {"user": user(repo.github, who), "author_association": association}


def _through_app(repo: Repository, who: User) -> Json:
    github = repo.github
    return {"performed_via_github_app": app(github, github.app) if who == github.app.bot else None}


def _reactions(url: str, left: list[str]) -> Json:
    counts = {content: left.count(content) for content in REACTIONS}
    return {"url": f"{url}/reactions", "total_count": len(left), **counts}


def label(repo: Repository, name: str) -> Json:
    return {
        **identity("Label", repo.labels[name]),
        "name": name,
        "url": f"{repo.api_url}/labels/{quote(name)}",
        "color": "ededed",
        "description": "",
        "default": False,
        "archived_at": None,
        "archived_by": None,
    }


def milestone(repo: Repository, title: str) -> Json:
    number = repo.milestones.index(title) + 1
    states = [each.state for each in repo.issues.values() if each.milestone == title]
    return {
        **identity("Milestone", repo.id + number),
        **dict.fromkeys(("description", "creator", "due_on", "closed_at")),
        **dict.fromkeys(("created_at", "updated_at"), stamp(repo.created_at)),
        "number": number,
        "title": title,
        "state": "open",
        "open_issues": states.count("open"),
        "closed_issues": states.count("closed"),
        "url": f"{repo.api_url}/milestones/{number}",
        "labels_url": f"{repo.api_url}/milestones/{number}/labels",
        "html_url": f"{repo.html_url}/milestone/{number}",
    }


def _conversation(which: Issue) -> Json:
    repo = which.repo
    return {
        **identity("Issue", which.id),
        **_author(repo, which.user),
        "number": which.number,
        "title": which.title,
        "body": which.body or None,
        "state": which.state,
        "labels": [label(repo, name) for name in which.labels],
        "milestone": milestone(repo, which.milestone) if which.milestone else None,
        "assignee": None,
        "assignees": [],
        "locked": False,
        "active_lock_reason": None,
        "html_url": which.html_url,
        "comments_url": f"{repo.api_url}/issues/{which.number}/comments",
        "created_at": stamp(which.created_at),
        "updated_at": stamp(which.updated_at),
        "closed_at": stamp(which.closed_at),
    }


def issue(which: Issue) -> Json:
    url = f"{which.repo.api_url}/issues/{which.number}"
    shown = _conversation(which) | {
        "url": url,
        "repository_url": which.repo.api_url,
        "events_url": f"{url}/events",
        "labels_url": f"{url}/labels{{/name}}",
        "comments": len(which.comments),
        "state_reason": which.state_reason,
        "reactions": _reactions(url, []),
    }
    if as_pull := which.repo.pulls.get(which.number):
        shown |= {"pull_request": _pull_links(as_pull), "draft": as_pull.draft}
    return shown


def _pull_links(which: PullRequest) -> Json:
    return {
        "url": f"{which.repo.api_url}/pulls/{which.number}",
        "html_url": which.html_url,
        "diff_url": f"{which.html_url}.diff",
        "patch_url": f"{which.html_url}.patch",
        "merged_at": stamp(which.closed_at) if which.merged else None,
    }


def _side(repo: Repository, ref: str, sha: str, forked_by: User | None) -> Json:
    shown = repository(repo, forked_by)
    owner = shown["owner"]
    return {
        "ref": ref,
        "sha": sha,
        "label": f"{owner['login']}:{ref}",
        "user": owner,
        "repo": shown,
    }


def simple_pull(which: PullRequest) -> Json:
    repo, shown = which.repo, _conversation(which) | _pull_links(which)
    links = {
        "issue": f"{repo.api_url}/issues/{which.number}",
        "comments": shown["comments_url"],
        "commits": f"{shown['url']}/commits",
        "review_comments": f"{shown['url']}/comments",
        "review_comment": f"{repo.api_url}/pulls/comments{{/number}}",
        "statuses": f"{repo.api_url}/statuses/{which.head}",
    }
    every_link = links | {"self": shown["url"], "html": which.html_url}
    return shown | {
        **{f"{name}_url": url for name, url in links.items()},
        "_links": {name: {"href": url} for name, url in every_link.items()},
        "base": _side(repo, which.base, which.base_sha, None),
        "head": _side(repo, which.branch, which.head, which.user if which.fork else None),
        "merge_commit_sha": which.merge_commit if which.merged else which.test_merge(),
        "draft": which.draft,
        "auto_merge": None,
        "requested_reviewers": [],
        "requested_teams": [],
    }


def pull(which: PullRequest) -> Json:
    changes, mergeable = which.changes, which.test_merge() is not None
    state = "dirty" if not mergeable else "clean" if which.can_merge else "blocked"
    return simple_pull(which) | {
        "merged": which.merged,
        "merged_by": user(which.github, which.merged_by) if which.merged_by else None,
        "mergeable": mergeable if which.state == "open" else None,
        "mergeable_state": state if which.state == "open" else "unknown",
        "maintainer_can_modify": False,
        "comments": len(which.comments),
        "review_comments": 0,
        "commits": len(which.commits),
        "changed_files": len(changes),
        "additions": sum(change.additions for change in changes),
        "deletions": sum(change.deletions for change in changes),
    }


def comment(which: Comment) -> Json:
    repo = which.issue.repo
    url = f"{repo.api_url}/issues/comments/{which.id}"
    return {
        **identity("IssueComment", which.id),
        **_author(repo, which.user),
        **_through_app(repo, which.user),
        "body": which.body,
        "url": url,
        "html_url": f"{which.issue.html_url}#issuecomment-{which.id}",
        "issue_url": f"{repo.api_url}/issues/{which.issue.number}",
        "created_at": stamp(which.created_at),
        "updated_at": stamp(which.updated_at),
        "reactions": _reactions(url, which.reactions),
    }


def review(of: PullRequest, which: Review) -> Json:
    html_url, pull_url = f"{of.html_url}#pullrequestreview-{which.id}", _pull_links(of)["url"]
    return {
        **identity("Review", which.id),
        **_author(of.repo, which.user),
        "state": which.state,
        "body": which.body,
        "commit_id": which.commit,
        "submitted_at": stamp(which.at),
        "html_url": html_url,
        "pull_request_url": pull_url,
        "_links": {"html": {"href": html_url}, "pull_request": {"href": pull_url}},
    }


def event(repo: Repository, which: Event) -> Json:
    return {
        **identity("IssueEvent", which.id),
        **_through_app(repo, which.actor),
        "event": which.kind,
        "actor": user(repo.github, which.actor),
        "url": f"{repo.api_url}/issues/events/{which.id}",
        "created_at": stamp(which.at),
        "commit_id": None,
        "commit_url": None,
        **which.details,
    }


def timeline(which: Issue) -> list[Json]:
    repo = which.repo
    entries = [(each.at, event(repo, each)) for each in which.events]
    for said in which.comments:
        extra = {"event": "commented", "actor": user(repo.github, said.user)}
        entries.append((said.created_at, comment(said) | extra))
    if as_pull := repo.pulls.get(which.number):
        for made in as_pull.commits:
            entries.append((made.committer.at, git_commit(repo, made) | {"event": "committed"}))
        for given in as_pull.reviews:
            extra = {"event": "reviewed", "state": given.state.lower()}
            entries.append((given.at, review(as_pull, given) | extra))
    return [shown for _, shown in sorted(entries, key=lambda entry: entry[0])]


def merge_group(which: MergeGroup) -> Json:
    return {
        "head_sha": which.head,
        "head_ref": f"refs/heads/{which.branch}",
        "base_sha": which.base_sha,
        "base_ref": f"refs/heads/{which.pull.base}",
        "head_commit": simple_commit(which.pull.repo.git.commit(which.head)),
    }
