"""A repository, and the steps that a scenario takes in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from gatekeeper.sandbox.github import views
from gatekeeper.sandbox.github.accounts import DEFAULT_ROLES, ROLES, Installation, User
from gatekeeper.sandbox.github.actions import Actions, JobPlan, workflow_file
from gatekeeper.sandbox.github.branches import Activity, Branches
from gatekeeper.sandbox.github.changing import atomic
from gatekeeper.sandbox.github.checks import Annotation, CheckRun, Checks, Published, Status
from gatekeeper.sandbox.github.git import ZERO, Files
from gatekeeper.sandbox.github.issues import Comment, Issue
from gatekeeper.sandbox.github.pulls import PullRequest
from gatekeeper.sandbox.github.runs import Run

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.hub import GitHub


class Repository(Branches):
    def __init__(self, github: GitHub, full_name: str, private: bool, default_branch: str) -> None:
        super().__init__(github, default_branch)
        self.full_name = full_name
        self.former_names: set[str] = set()
        self.private = private
        self.archived = False
        self.installation: Installation | None = None
        self.roles = dict(DEFAULT_ROLES)
        # As on GitHub, every pull request is an issue too.
        self.issues: dict[int, Issue] = {}
        self.pulls: dict[int, PullRequest] = {}
        self.labels: dict[str, int] = {}
        self.milestones: list[str] = []
        self.checks = Checks(self)
        self.actions = Actions(self)
        self.published: list[Published] = []
        self.on_comment: list[Callable[[Issue, Comment], object]] = []
        self.on_rerun: Callable[[Run], object] | None = None

    @property
    def name(self) -> str:
        return self.full_name.partition("/")[2]

    @property
    def owner(self) -> User:
        return self.github.add_user(self.full_name.partition("/")[0], "Organization")

    @property
    def html_url(self) -> str:
        return f"{self.github.url}/{self.full_name}"

    @property
    def api_url(self) -> str:
        return f"{self.github.api_url}/repos/{self.full_name}"

    @property
    def clone_url(self) -> str:
        return f"{self.html_url}.git"

    def grant(self, login: str, role: str) -> None:
        """Give a role. `none` takes it away."""
        if role not in ROLES:
            raise ValueError(f"No role is called {role!r}. Choose from {ROLES}.")
        self.roles[self.github.add_user(login).login] = role

    def role_of(self, user: User | None) -> str:
        role = self.roles.get(user.login, "none") if user else "none"
        return "read" if role == "none" and not self.private else role

    def allows(self, user: User | None, role: str) -> bool:
        return ROLES.index(self.role_of(user)) >= ROLES.index(role)

    @atomic
    def install(self) -> None:
        fresh = Installation(self.github.next_id(), self.owner)
        self.installation = self.github.installations.setdefault(self.owner.login, fresh)
        self.github.announce_installation(self, self.installation)

    @atomic
    def uninstall(self) -> None:
        installation, self.installation = self.installation, None
        if installation:
            self.github.announce_installation(self, installation)
            if not self.github.installed_repos(installation):
                del self.github.installations[installation.account.login]
                installation.deleted = True

    @atomic
    def rename(self, full_name: str) -> None:
        """A new owner makes this a transfer, and the App follows in that owner's installation."""
        name, owner = self.name, self.owner
        is_transfer = not full_name.startswith(f"{owner.login}/")
        was_installed = self.installation is not None
        if is_transfer:
            self.uninstall()
        self.former_names.add(self.full_name.lower())
        self.full_name = full_name
        if is_transfer and was_installed:
            self.install()
        changes: views.Json = {"repository": {"name": {"from": name}}}
        if is_transfer:
            changes = {"owner": {"from": {"user": views.user(self.github, owner)}}}
        action = "transferred" if is_transfer else "renamed"
        self.emit("repository", action, "admin", lambda: {"changes": changes})

    def set_policy(self, text: str) -> str:
        return self.commit(
            self.default_branch, {".github/gatekeeper.toml": text}, "Set the policy", "manager"
        )

    def add_workflow(
        self,
        file: str,
        name: str,
        jobs: JobPlan = ("test",),
        *,
        on: object = None,
        branch: str | None = None,
    ) -> str:
        files = {f".github/workflows/{file}": workflow_file(name, jobs, on)}
        return self.commit(branch or self.default_branch, files, f"Add the {name} workflow")

    @atomic
    def open_issue(
        self, title: str, body: str = "", *, labels: Iterable[str] = (), by: str = "developer"
    ) -> Issue:
        issue = Issue(self, title, body, by)
        issue.open(labels)
        return issue

    @atomic
    def open_pr(
        self,
        base: str,
        title: str = "Cherry-pick fixes",
        *,
        picks: Sequence[PullRequest | str] = (),
        files: Files | None = None,
        body: str = "",
        by: str = "developer",
        branch: str | None = None,
        head: str | None = None,
        fork: bool = False,
        draft: bool = False,
        labels: Iterable[str] = (),
    ) -> PullRequest:
        branch = branch or f"{by}/change-{len(self.issues) + 1}"
        if not head and not fork and self.has_branch(branch):
            head = branch
        sha = self.tip(head or base)
        for source in picks:
            sha = self.write_pick(sha, source, by)
        if files or not (picks or head):
            # An empty commit names its branch, or two such PRs would share one head.
            sha = self.write_change(
                sha, files or {}, title if files else f"{title}\n\n{branch}", by
            )
        if not fork:
            self.move(f"refs/heads/{branch}", sha, by)
        pull = PullRequest(self, title, body, by, base, branch, sha, fork=fork, draft=draft)
        pull.open(labels)
        return pull

    @atomic
    def land(
        self,
        files: Files,
        title: str = "Fix a bug",
        *,
        body: str = "",
        labels: Iterable[str] = (),
        base: str | None = None,
        method: str = "squash",
        by: str = "developer",
    ) -> PullRequest:
        """Open a PR and merge it at once, past any required check."""
        base = base or self.default_branch
        pull = self.open_pr(base, title, files=files, body=body, labels=labels, by=by)
        pull.merge(method, bypass=True)
        return pull

    @atomic
    def start_run(
        self,
        workflow: str,
        branch: str,
        jobs: JobPlan | None = None,
        *,
        event: str = "push",
        sha: str | None = None,
        by: str = "developer",
    ) -> Run:
        return self.actions.start(workflow, sha or self.tip(branch), branch, jobs, event, by)

    @atomic
    def add_check(
        self,
        /,
        sha: str,
        name: str,
        *,
        app: str = "other-ci",
        status: str = "in_progress",
        conclusion: str | None = None,
        annotations: Iterable[Annotation] = (),
        **fields: Any,
    ) -> CheckRun:
        """Report as another App. `fields`: details_url, external_id, title, summary, text."""
        suite = self.checks.suite_of(sha, self.github.app_named(app))
        return suite.add(name, annotations, status=status, conclusion=conclusion, **fields)

    @atomic
    def set_status(
        self,
        sha: str,
        context: str,
        state: str,
        target_url: str | None = None,
        description: str | None = None,
        by: str = "ci-bot",
    ) -> Status:
        return self.checks.set_status(sha, context, state, target_url, description, by)

    def open_pulls(self) -> list[PullRequest]:
        return [pull for pull in self.pulls.values() if pull.state == "open"]

    def emit(
        self, event: str, action: str | None, by: str, details: Callable[[], views.Json]
    ) -> None:
        """Queue a webhook. `details` is rendered only if someone will receive it."""
        github = self.github
        if not (self.installation and github.webhooks.connected and event in github.app.events):
            return
        payload = {
            **({"action": action} if action else {}),
            "repository": views.repository(self),
            "sender": views.user(github, github.add_user(by)),
            "installation": views.identity("Installation", self.installation.id),
        }
        github.webhooks.send(event, payload | details())

    def after_move(self, activity: Activity) -> None:
        by = activity.actor.login
        kind, _, name = activity.ref.removeprefix("refs/").partition("/")
        if kind not in ("heads", "tags"):
            return
        self.emit("push", None, by, lambda: views.push(self, activity))
        if ZERO in (activity.before, activity.after):
            event = "create" if activity.before == ZERO else "delete"
            self.emit(event, None, by, lambda: views.ref_event(self, kind, name))
        if kind == "tags":
            return
        if activity.after != ZERO:
            self.actions.discover(activity.after)
        for pull in self.open_pulls():
            is_head = pull.branch == name and not pull.fork
            if activity.after == ZERO and (is_head or pull.base == name):
                pull.close(by)
            elif is_head:
                pull.follow(activity.after, by)
