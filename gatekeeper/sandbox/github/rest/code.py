"""Commits, files, refs and tags."""

import base64

from werkzeug import Response

from gatekeeper.sandbox.github import views
from gatekeeper.sandbox.github.errors import Refused, found
from gatekeeper.sandbox.github.git import FOLDER, ZERO
from gatekeeper.sandbox.github.merging import changes, parent_tree, three_dot_changes
from gatekeeper.sandbox.github.routing import Call, api
from gatekeeper.sandbox.github.views import Json

MAX_INLINE_BYTES = 1_000_000
MAX_COMPARED_COMMITS = 250
MAX_COMPARED_FILES = 300


def commit_at(call: Call, ref: str) -> str:
    if sha := call.repo.git.resolve(ref):
        return sha
    raise Refused(422, f"No commit found for SHA: {ref}")


@api("GET", "~/commits", "contents")
def list_commits(call: Call) -> Response:
    repo = call.repo
    history = repo.git.between(ZERO, repo.tip(call.arg("sha", repo.default_branch)))
    path = call.arg("path")
    commits = [
        each
        for each in reversed(history)
        if call.is_since(each.committer.at)
        and not (
            path
            and repo.git.entry(each.tree, path) == repo.git.entry(parent_tree(repo.git, each), path)
        )
    ]
    return call.page(commits, lambda each: views.commit(repo, each))


@api("GET", "~/commits/<path:ref>", "contents")
def get_commit(call: Call, ref: str) -> Json | Response:
    repo = call.repo
    commit = repo.git.commit(commit_at(call, ref))
    if call.request.headers.get("Accept", "").endswith(".sha"):
        return Response(commit.sha, mimetype="application/vnd.github.sha")
    changed = changes(repo.git, parent_tree(repo.git, commit), commit.tree)
    files = [views.changed_file(repo, commit.sha, change) for change in changed]
    return views.commit(repo, commit) | {"files": files}


@api("GET", "~/compare/<path:base>...<path:head>", "contents")
def compare(call: Call, base: str, head: str) -> Json:
    repo, git = call.repo, call.repo.git
    base, head = repo.tip(base), repo.tip(head)
    ahead, behind = git.between(base, head), git.between(head, base)
    fork = found(git.merge_base(base, head), "No common ancestor")
    changed = three_dot_changes(git, base, head)[:MAX_COMPARED_FILES]
    page = f"{repo.html_url}/compare/{base}...{head}"
    return {
        **dict.fromkeys(("html_url", "permalink_url", "diff_url", "patch_url"), page),
        "url": f"{repo.api_url}/compare/{base}...{head}",
        "base_commit": views.commit(repo, git.commit(base)),
        "merge_base_commit": views.commit(repo, git.commit(fork)),
        "status": (("identical", "behind"), ("ahead", "diverged"))[bool(ahead)][bool(behind)],
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "commits": [views.commit(repo, each) for each in ahead[-MAX_COMPARED_COMMITS:]],
        "files": [views.changed_file(repo, head, change) for change in changed],
    }


@api("GET", "~/contents/<path:path>", "contents")
def get_content(call: Call, path: str) -> Json | list[Json] | Response:
    repo, git = call.repo, call.repo.git
    sha = repo.tip(call.arg("ref", repo.default_branch))
    entry = found(git.entry(git.commit(sha).tree, path))
    if entry.mode == FOLDER:
        listing = git.tree(entry.sha).items()
        return [views.content(repo, sha, f"{path}/{name}", each) for name, each in listing]
    data = git.read(entry.sha)[1]
    if ".raw" in call.request.headers.get("Accept", ""):
        return Response(data, mimetype="application/vnd.github.raw")
    shown = views.content(repo, sha, path, entry)
    if len(data) > MAX_INLINE_BYTES:
        return shown | {"encoding": "none", "content": ""}
    return shown | {"encoding": "base64", "content": base64.encodebytes(data).decode()}


@api("GET", "~/git/commits/<sha>", "contents")
def get_git_commit(call: Call, sha: str) -> Json:
    return views.git_commit(call.repo, call.repo.git.commit(call.repo.tip(sha)))


@api("GET", "~/git/trees/<path:ref>", "contents")
def get_tree(call: Call, ref: str) -> Json:
    git = call.repo.git
    tree = git.commit(call.repo.tip(ref)).tree
    entries = git.walk(tree) if call.arg("recursive") else git.tree(tree).items()
    kinds = {FOLDER: "tree", "160000": "commit"}
    rows = [
        {"path": path, "mode": mode.zfill(6), "type": kinds.get(mode, "blob"), "sha": sha}
        for path, (mode, sha) in entries
    ]
    return {"sha": tree, "tree": rows, "truncated": False}


@api("GET", "~/tags", "metadata")
def list_tags(call: Call) -> Response:
    repo = call.repo

    def show(name: str) -> Json:
        sha = repo.tip(f"refs/tags/{name}")
        return {
            "name": name,
            "node_id": f"Ref_refs/tags/{name}",
            "commit": {"sha": sha, "url": f"{repo.api_url}/commits/{sha}"},
            "zipball_url": f"{repo.api_url}/zipball/{sha}",
            "tarball_url": f"{repo.api_url}/tarball/{sha}",
        }

    return call.page(repo.names("tags")[::-1], show)


@api("GET", "~/git/ref/<path:ref>", "contents")
def get_ref(call: Call, ref: str) -> Json:
    found(call.repo.git.refs.get(f"refs/{ref}"))
    return views.ref(call.repo, f"refs/{ref}")


@api("GET", "~/git/matching-refs/<path:ref>", "contents")
def list_matching_refs(call: Call, ref: str) -> list[Json]:
    names = sorted(name for name in call.repo.git.refs if name.startswith(f"refs/{ref}"))
    return [views.ref(call.repo, name) for name in names]


@api("POST", "~/git/refs", "contents")
def create_ref(call: Call) -> Json:
    ref = call.require("ref", str)
    if ref in call.repo.git.refs:
        raise Refused(422, "Reference already exists")
    call.repo.move(ref, commit_at(call, call.require("sha", str)), call.login)
    return views.ref(call.repo, ref)


def _move(call: Call, ref: str, sha: str, force: bool) -> None:
    repo = call.repo
    if ref not in repo.git.refs:
        raise Refused(422, "Reference does not exist")
    if not force and repo.tip(ref) not in repo.git.ancestors(sha):
        raise Refused(422, "Update is not a fast forward")
    if unmet := repo.checks.unmet(ref.removeprefix("refs/heads/"), sha):
        raise Refused(422, unmet)
    repo.move(ref, sha, call.login)


@api("PATCH", "~/git/refs/<path:ref>", "contents")
def update_ref(call: Call, ref: str) -> Json:
    sha = commit_at(call, call.require("sha", str))
    _move(call, f"refs/{ref}", sha, call.body.get("force", False))
    return views.ref(call.repo, f"refs/{ref}")


@api("DELETE", "~/git/refs/<path:ref>", "contents")
def delete_ref(call: Call, ref: str) -> None:
    _move(call, f"refs/{ref}", ZERO, force=True)
