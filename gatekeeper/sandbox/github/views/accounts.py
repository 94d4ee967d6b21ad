"""Users, Apps, installations and repositories."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.accounts import App, Installation, User
    from gatekeeper.sandbox.github.hub import GitHub
    from gatekeeper.sandbox.github.repository import Repository

Json = dict[str, Any]

# The schemas require all these links. Few of them lead anywhere in the stand-in.
USER_LINKS = (
    "events followers following gists organizations received_events repos starred subscriptions"
)
REPOSITORY_LINKS = """
    archive assignees blobs branches collaborators comments commits compare contents contributors
    deployments downloads events forks git_commits git_refs git_tags hooks issue_comment
    issue_events issues keys labels languages merges milestones notifications pulls releases
    stargazers statuses subscribers subscription tags teams trees
"""
COUNTS = """
    forks forks_count network_count open_issues open_issues_count size stargazers_count
    subscribers_count watchers watchers_count
"""
SWITCHED_OFF = "disabled has_discussions has_downloads has_pages has_projects has_wiki"


def stamp(moment: datetime | None) -> str | None:
    return moment.isoformat()[:19] + "Z" if moment else None


def identity(kind: str, number: int) -> Json:
    return {"id": number, "node_id": f"{kind}_{number}"}


def user(github: GitHub, who: User) -> Json:
    url = f"{github.api_url}/users/{who.login.replace('[bot]', '%5Bbot%5D')}"
    return {
        **identity("User", who.id),
        **{f"{link}_url": f"{url}/{link}" for link in USER_LINKS.split()},
        "login": who.login,
        "type": who.type,
        "site_admin": False,
        "url": url,
        "html_url": f"{github.url}/{who.login.removesuffix('[bot]')}",
        "avatar_url": f"{github.url}/avatars/{who.id}",
        "gravatar_id": "",
    }


def app(github: GitHub, which: App) -> Json:
    return {
        **identity("App", which.id),
        "slug": which.slug,
        "name": which.name,
        "client_id": which.client_id,
        "owner": user(github, github.add_user("admin")),
        "description": "",
        "external_url": github.url,
        "html_url": f"{github.url}/apps/{which.slug}",
        "created_at": stamp(github.started),
        "updated_at": stamp(github.started),
        "permissions": which.permissions,
        "events": which.events,
    }


def installation(github: GitHub, which: Installation) -> Json:
    return {
        "id": which.id,
        "app_id": github.app.id,
        "app_slug": github.app.slug,
        "account": user(github, which.account),
        "target_id": which.account.id,
        "target_type": which.account.type,
        "repository_selection": "selected",
        "access_tokens_url": f"{github.api_url}/app/installations/{which.id}/access_tokens",
        "repositories_url": f"{github.api_url}/installation/repositories",
        "html_url": f"{github.url}/apps/{github.app.slug}/installations/new",
        "permissions": which.accepted or github.app.permissions,
        "events": github.app.events,
        "single_file_name": None,
        "created_at": stamp(github.started),
        "updated_at": stamp(github.started),
        "suspended_by": None,
        "suspended_at": stamp(github.started) if which.suspended else None,
    }


def repository_name(repo: Repository) -> Json:
    return {
        **identity("Repository", repo.id),
        "name": repo.name,
        "full_name": repo.full_name,
        "private": repo.private,
    }


def repository(repo: Repository, forked_by: User | None = None) -> Json:
    url = repo.api_url
    shown = {
        **repository_name(repo),
        **{f"{link}_url": f"{url}/{link}" for link in REPOSITORY_LINKS.split()},
        **dict.fromkeys(COUNTS.split(), 0),
        **dict.fromkeys(SWITCHED_OFF.split(), False),
        **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
        **dict.fromkeys(("clone_url", "git_url", "ssh_url", "svn_url"), repo.clone_url),
        **dict.fromkeys(("created_at", "updated_at"), stamp(repo.created_at)),
        "pushed_at": stamp(repo.activity[-1].at if repo.activity else repo.created_at),
        "owner": user(repo.github, forked_by or repo.owner),
        "url": url,
        "html_url": repo.html_url,
        "default_branch": repo.default_branch,
        "visibility": "private" if repo.private else "public",
        "fork": forked_by is not None,
        "archived": repo.archived,
        "has_issues": True,
        "topics": [],
    }
    if forked_by:
        shown |= identity("Repository", repo.id + forked_by.id)
        shown["full_name"] = f"{forked_by.login}/{repo.name}"
    return shown
