"""Commits, refs, files and pushes."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import quote

from gatekeeper.sandbox.github.git import FOLDER, ZERO, Commit, Entry, Signature
from gatekeeper.sandbox.github.views.accounts import Json, identity, stamp, user

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.branches import Activity
    from gatekeeper.sandbox.github.merging import Change
    from gatekeeper.sandbox.github.repository import Repository

UNSIGNED = {
    "verified": False,
    "reason": "unsigned",
    "signature": None,
    "payload": None,
    "verified_at": None,
}
MAX_PUSHED_COMMITS = 2048


def _person(who: Signature) -> Json:
    return {"name": who.name, "email": who.email, "date": stamp(who.at)}


def _link(repo: Repository, sha: str) -> Json:
    url, html_url = f"{repo.api_url}/commits/{sha}", f"{repo.html_url}/commit/{sha}"
    return {"sha": sha, "url": url, "html_url": html_url}


def git_commit(repo: Repository, which: Commit) -> Json:
    return {
        **_link(repo, which.sha),
        "node_id": f"Commit_{which.sha}",
        "author": _person(which.author),
        "committer": _person(which.committer),
        "message": which.message,
        "tree": {"sha": which.tree, "url": f"{repo.api_url}/git/trees/{which.tree}"},
        "parents": [_link(repo, parent) for parent in which.parents],
        "verification": UNSIGNED,
    }


def commit(repo: Repository, which: Commit) -> Json:
    def account(who: Signature) -> Json | None:
        # GitHub goes by the address alone, which anyone can write into a commit.
        known = (each for each in repo.github.users.values() if each.email == who.email)
        return next((user(repo.github, each) for each in known), None)

    inner = git_commit(repo, which)
    outer = {key: inner.pop(key) for key in ("sha", "node_id", "html_url", "parents")}
    return outer | {
        "url": inner["url"],
        "comments_url": f"{inner['url']}/comments",
        "commit": inner | {"comment_count": 0},
        "author": account(which.author),
        "committer": account(which.committer),
    }


def simple_commit(which: Commit) -> Json:
    return {
        "id": which.sha,
        "tree_id": which.tree,
        "message": which.message,
        "timestamp": stamp(which.committer.at),
        "author": {"name": which.author.name, "email": which.author.email},
        "committer": {"name": which.committer.name, "email": which.committer.email},
    }


def changed_file(repo: Repository, sha: str, change: Change) -> Json:
    path = quote(change.path)
    return {
        "filename": change.path,
        "sha": change.sha,
        "status": change.status,
        "additions": change.additions,
        "deletions": change.deletions,
        "changes": change.additions + change.deletions,
        "patch": change.patch,
        "blob_url": f"{repo.html_url}/blob/{sha}/{path}",
        "raw_url": f"{repo.html_url}/raw/{sha}/{path}",
        "contents_url": f"{repo.api_url}/contents/{path}?ref={sha}",
    }


def content(repo: Repository, sha: str, path: str, entry: Entry) -> Json:
    kind = {FOLDER: "dir", "120000": "symlink", "160000": "submodule"}.get(entry.mode, "file")
    url = f"{repo.api_url}/contents/{quote(path)}?ref={sha}"
    html_url = f"{repo.html_url}/blob/{sha}/{quote(path)}"
    return {
        "type": kind,
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": entry.sha,
        "size": len(repo.git.read(entry.sha)[1]) if kind == "file" else 0,
        "url": url,
        "html_url": html_url,
        "git_url": None,
        "download_url": None,
        "_links": {"self": url, "html": html_url, "git": None},
    }


def branch(repo: Repository, name: str) -> Json:
    tip = _link(repo, repo.tip(f"refs/heads/{name}"))
    return {
        "name": name,
        "commit": {"sha": tip["sha"], "url": tip["url"]},
        "protected": bool(repo.requirements_of(name)),
    }


def ref(repo: Repository, name: str) -> Json:
    sha = repo.git.refs[name]
    kind = repo.git.read(sha)[0]
    return {
        "ref": name,
        "node_id": f"Ref_{name}",
        "url": f"{repo.api_url}/git/{quote(name)}",
        "object": {"type": kind, "sha": sha, "url": f"{repo.api_url}/git/{kind}s/{sha}"},
    }


def activity(repo: Repository, which: Activity) -> Json:
    return {
        **identity("Push", which.id),
        "ref": which.ref,
        "before": which.before,
        "after": which.after,
        "timestamp": stamp(which.at),
        "activity_type": which.kind,
        "actor": user(repo.github, which.actor),
    }


def push(repo: Repository, which: Activity) -> Json:
    def pushed(each: Commit) -> Json:
        return simple_commit(each) | {"distinct": True, "url": _link(repo, each.sha)["html_url"]}

    head = None if which.after == ZERO else repo.git.commit(repo.tip(which.after))
    base = repo.tip(repo.default_branch if which.before == ZERO else which.before)
    commits = repo.git.between(base, head.sha) if head else []
    return {
        "ref": which.ref,
        "before": which.before,
        "after": which.after,
        "created": which.before == ZERO,
        "deleted": which.after == ZERO,
        "forced": which.kind == "force_push",
        "base_ref": None,
        "compare": f"{repo.html_url}/compare/{which.before[:12]}...{which.after[:12]}",
        "commits": [pushed(each) for each in commits[:MAX_PUSHED_COMMITS]],
        "head_commit": pushed(head) if head else None,
        "pusher": {"name": which.actor.login, "email": which.actor.email},
    }


def ref_event(repo: Repository, kind: str, name: str) -> Json:
    return {
        "ref": name,
        "ref_type": "tag" if kind == "tags" else "branch",
        "master_branch": repo.default_branch,
        "description": None,
        "pusher_type": "user",
    }
