"""Plain pages, so that the links in checks, the checklist and Slack lead somewhere."""

from werkzeug import Response
from werkzeug.utils import redirect

from gatekeeper.sandbox.github.errors import Refused, found
from gatekeeper.sandbox.github.git import FOLDER, ZERO
from gatekeeper.sandbox.github.jobs import Job
from gatekeeper.sandbox.github.merging import changes, parent_tree, three_dot_changes
from gatekeeper.sandbox.github.routing import Call, web
from gatekeeper.sandbox.html import render

REPO = "/<owner>/<name>"
RECENT_COMMITS = 50


def _viewer(call: Call) -> str:
    """Whoever last signed in with this browser."""
    login = call.request.cookies.get("sandbox_login", "")
    return login if login in call.github.users else "manager"


def _page(call: Call, template: str, status: int = 200, **values: object) -> Response:
    with call.github.change(wait=False):
        return render(template, status, repo=call.target, viewer=_viewer(call), **values)


@web("GET", "/")
@web("GET", "/apps/<slug>")
def home(call: Call, slug: str = "") -> Response:
    return _page(call, "home.html", github=call.github, slug=slug)


@web("GET", "/avatars/<int:number>")
def avatar(call: Call, number: int) -> Response:
    circle = f'<circle cx="1" cy="1" r="1" fill="hsl({number * 67 % 360} 45% 55%)"/>'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2">{circle}</svg>'
    return Response(svg, mimetype="image/svg+xml")


@web("GET", REPO)
@web("GET", f"{REPO}/pulls")
@web("GET", f"{REPO}/issues")
def repository(call: Call) -> Response:
    return _page(call, "repository.html")


@web("GET", f"{REPO}/issues/<int:number>")
@web("GET", f"{REPO}/pull/<int:number>")
@web("GET", f"{REPO}/pull/<int:number>/checks")
@web("GET", f"{REPO}/pull/<int:number>/commits")
@web("GET", f"{REPO}/pull/<int:number>/files")
def conversation(call: Call, number: int, refusal: Refused | None = None) -> Response:
    template = "pull.html" if number in call.repo.pulls else "issue.html"
    issue, status = found(call.repo.issues.get(number)), refusal.status if refusal else 200
    return _page(call, template, status, issue=issue, refusal=refusal)


def _act(call: Call, number: int) -> None:
    form, viewer, repo = call.request.form, _viewer(call), call.repo
    if "comment" in form:
        found(repo.issues.get(number)).comment(form["comment"], viewer)
        return
    pull = found(repo.pulls.get(number))
    if not repo.allows(call.github.add_user(viewer), "write"):
        raise Refused(403, f"{viewer} has no write access to {repo.full_name}.")
    if "button" in form:
        found(pull.gate).click(form["button"], viewer)
    elif "approve" in form:
        pull.approve(viewer)
    else:
        pull.merge(by=viewer)


@web("POST", f"{REPO}/issues/<int:number>")
@web("POST", f"{REPO}/pull/<int:number>")
def act(call: Call, number: int) -> Response:
    try:
        with call.github.change(wait=False):
            _act(call, number)
    except Refused as refusal:
        return conversation(call, number, refusal)
    return redirect(call.request.path, 303)


@web("GET", f"{REPO}/commit/<sha>")
def commit(call: Call, sha: str) -> Response:
    git = call.repo.git
    with call.github.change(wait=False):
        shown = git.commit(call.repo.tip(sha))
        changed = changes(git, parent_tree(git, shown), shown.tree)
        return _page(call, "commit.html", commit=shown, changes=changed)


@web("GET", f"{REPO}/tree/<path:head>")
@web("GET", f"{REPO}/commits/<path:head>")
@web("GET", f"{REPO}/releases/tag/<path:head>")
@web("GET", f"{REPO}/compare/<path:base>...<path:head>")
def history(call: Call, head: str, base: str = "") -> Response:
    repo = call.repo
    with call.github.change(wait=False):
        commits = repo.git.between(repo.tip(base) if base else ZERO, repo.tip(head))
        changed = three_dot_changes(repo.git, repo.tip(base), repo.tip(head)) if base else []
        title, recent = f"{base}...{head}" if base else head, commits[-RECENT_COMMITS:][::-1]
        return _page(call, "history.html", title=title, commits=recent, changes=changed)


@web("GET", f"{REPO}/blob/<ref>/<path:path>")
def file(call: Call, ref: str, path: str) -> Response:
    git = call.repo.git
    with call.github.change(wait=False):
        entry = found(git.entry(git.commit(call.repo.tip(ref)).tree, path))
        text = git.read(entry.sha)[1].decode(errors="replace")
        lines = list(git.tree(entry.sha)) if entry.mode == FOLDER else text.splitlines()
        return _page(call, "file.html", path=path, lines=lines)


@web("GET", f"{REPO}/actions/runs/<int:number>")
@web("GET", f"{REPO}/actions/runs/<int:number>/attempts/<int:attempt>")
def run(call: Call, number: int, attempt: int | None = None) -> Response:
    return _page(call, "run.html", run=found(call.repo.actions.runs.get(number)), only=attempt)


@web("GET", f"{REPO}/runs/<int:number>")
@web("GET", f"{REPO}/actions/runs/<int:run_id>/job/<int:number>")
def check(call: Call, number: int, run_id: int | None = None) -> Response:
    shown = found(call.repo.checks.runs.get(number))
    if not isinstance(shown, Job):
        return _page(call, "check.html", check=shown)
    found(shown if run_id in (None, shown.run.id) else None)
    has_log = shown.status == "completed" and not shown.log_expired
    lines = shown.log.decode("utf-8-sig", "replace").splitlines() if has_log else []
    return _page(call, "job.html", job=shown, lines=lines)
