"""Check suites, check runs and commit statuses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from gatekeeper.sandbox.github import views
from gatekeeper.sandbox.github.accounts import App, User
from gatekeeper.sandbox.github.changing import atomic
from gatekeeper.sandbox.github.errors import Refused

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.branches import Requirement
    from gatekeeper.sandbox.github.hub import GitHub
    from gatekeeper.sandbox.github.repository import Repository

# A message alone, or the fields that GitHub's API takes.
Annotation = str | Mapping[str, Any]
PASSING = ("success", "neutral", "skipped")
WORST_FIRST = ("action_required", "failure", "timed_out", "cancelled", *PASSING)
MAX_SAME_NAME = 1000


@dataclass(frozen=True)
class Published:
    """One state that the App gave a check."""

    check_id: int
    sha: str
    name: str
    state: str
    title: str | None
    summary: str | None
    at: float


@dataclass(frozen=True)
class Status:
    id: int
    sha: str
    context: str
    state: str
    target_url: str | None
    description: str | None
    creator: User
    at: datetime


@dataclass(eq=False, slots=True)
class CheckRun:
    id: int
    suite: Suite = field(repr=False)
    name: str
    started_at: datetime
    status: str = "queued"
    conclusion: str | None = None
    completed_at: datetime | None = None
    details_url: str | None = None
    external_id: str = ""
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    annotations: tuple[Annotation, ...] = ()
    actions: Iterable[Mapping[str, str]] = ()
    on_rerequest: Callable[[CheckRun], object] | None = None

    @property
    def github(self) -> GitHub:
        return self.suite.repo.github

    @property
    def sha(self) -> str:
        return self.suite.sha

    @property
    def html_url(self) -> str:
        return f"{self.suite.repo.html_url}/runs/{self.id}"

    @property
    def state(self) -> str:
        """What the check means for a merge."""
        if self.status != "completed":
            return "waiting"
        return "ready" if self.conclusion in PASSING else "blocked"

    def complete(
        self, conclusion: str = "success", annotations: Iterable[Annotation] = (), **fields: Any
    ) -> None:
        self.update(annotations, conclusion=conclusion, **fields)

    @atomic
    def update(self, /, annotations: Iterable[Annotation] = (), **fields: Any) -> None:
        """A conclusion completes the run, and nothing reopens it. Annotations accumulate."""
        for name, value in fields.items():
            if value is not None:
                setattr(self, name, value)
        self.annotations += tuple(annotations)
        if self.conclusion:
            self.status = "completed"
            self.completed_at = self.completed_at or self.suite.repo.now()
        if fields.get("conclusion"):
            self.announce("completed")
            self.suite.settle()

    @atomic
    def click(self, identifier: str, by: str = "manager") -> None:
        """Press one of the check's buttons."""
        offered = [action["identifier"] for action in self.actions]
        if self.status != "completed" or identifier not in offered:
            raise Refused(404, f"The check shows no button {identifier!r}.")
        if not self.suite.repo.allows(self.github.add_user(by), "write"):
            raise Refused(403, "Only people with write access see a check's buttons.")
        self.announce("requested_action", by, requested_action={"identifier": identifier})

    @atomic
    def rerequest(self, by: str = "manager") -> None:
        if self.suite.app is self.github.app:
            self.announce("rerequested", by)
        if self.on_rerequest:
            self.on_rerequest(self)

    def announce(self, action: str, by: str | None = None, **extra: object) -> None:
        self.suite.repo.emit(
            "check_run",
            action,
            by or self.suite.app.bot.login,
            lambda: {"check_run": views.check_run(self), **extra},
        )


class Suite:
    def __init__(self, repo: Repository, sha: str, app: App, branch: str | None = None) -> None:
        self.id = repo.github.next_id()
        self.repo = repo
        self.sha = sha
        self.app = app
        self.branch = branch
        self.runs: list[CheckRun] = []
        self.created_at = self.updated_at = repo.now()
        repo.checks.suites.setdefault(sha, []).append(self)

    @property
    def latest(self) -> list[CheckRun]:
        return list({run.name: run for run in self.runs}.values())

    @property
    def status(self) -> str:
        statuses = {run.status for run in self.latest} or {"queued"}
        return statuses.pop() if len(statuses) == 1 else "in_progress"

    @property
    def conclusion(self) -> str | None:
        if self.status != "completed":
            return None
        seen = {run.conclusion for run in self.latest}
        return next((conclusion for conclusion in WORST_FIRST if conclusion in seen), "stale")

    def add(self, name: str, annotations: Iterable[Annotation] = (), **fields: Any) -> CheckRun:
        conclusion = fields.pop("conclusion", None)
        run = CheckRun(self.repo.github.next_id(), self, name, self.repo.now())
        run.update(annotations, **fields)
        self.adopt(run)
        run.update(conclusion=conclusion)
        namesakes = [each for each in self.runs if each.name == name]
        for oldest in namesakes[:-MAX_SAME_NAME]:
            self.runs.remove(oldest)
            del self.repo.checks.runs[oldest.id]
        return run

    def adopt(self, run: CheckRun) -> None:
        self.runs.append(run)
        self.repo.checks.runs[run.id] = run
        run.announce("created")

    def settle(self) -> None:
        """Called when one of the suite's runs has completed."""
        self.updated_at = self.repo.now()
        if self.status == "completed":
            self.announce("completed", self.app.bot.login)

    def announce(self, action: str, by: str) -> None:
        self.repo.emit("check_suite", action, by, lambda: {"check_suite": views.check_suite(self)})


class Checks:
    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self.suites: dict[str, list[Suite]] = {}
        self.runs: dict[int, CheckRun] = {}
        self.statuses: dict[str, list[Status]] = {}

    def suite_of(self, sha: str, app: App) -> Suite:
        if self.repo.git.resolve(sha) != sha:
            raise Refused(422, f"No commit found for SHA: {sha}")
        suite = next((each for each in self.suites.get(sha, []) if each.app is app), None)
        return suite or Suite(self.repo, sha, app)

    def latest(self, sha: str) -> list[CheckRun]:
        runs = (run for suite in self.suites.get(sha, []) for run in suite.latest)
        return sorted(runs, key=lambda run: run.id)

    def gate(self, sha: str) -> CheckRun | None:
        with self.repo.github.change(wait=False):
            ours = [run for run in self.latest(sha) if run.suite.app is self.repo.github.app]
            return ours[-1] if ours else None

    def latest_statuses(self, sha: str) -> list[Status]:
        return list({each.context.lower(): each for each in self.statuses.get(sha, [])}.values())

    def set_status(
        self, sha: str, context: str, state: str, url: str | None, description: str | None, by: str
    ) -> Status:
        github, repo = self.repo.github, self.repo
        if state not in ("error", "failure", "pending", "success"):
            raise Refused(422, f"{state} is not a state that a status can have.")
        earlier = self.statuses.setdefault(repo.tip(sha), [])
        if sum(each.context == context for each in earlier) >= MAX_SAME_NAME:
            raise Refused(422, "This SHA and context has reached the maximum number of statuses.")
        creator = github.add_user(by)
        status = Status(
            github.next_id(), sha, context, state, url, description, creator, repo.now()
        )
        earlier.append(status)
        repo.emit("status", None, by, lambda: views.status_event(repo, status))
        return status

    def unmet(self, branch: str, sha: str) -> str | None:
        """The first required check that keeps this commit out of the branch."""
        for required in self.repo.requirements_of(branch):
            if problem := self._problem(required, sha):
                return f'Required status check "{required.context}" is {problem}.'
        return None

    def _problem(self, required: Requirement, sha: str) -> str | None:
        runs = [
            run
            for run in self.latest(sha)
            if run.name == required.context and required.app_id in (None, run.suite.app.id)
        ]
        statuses = [each for each in self.latest_statuses(sha) if each.context == required.context]
        # A status can't stand in for a check that is pinned to an App, but it can fail beside it.
        if not runs and (required.app_id or not statuses):
            return "expected"
        states = {run.state for run in runs[-1:]} | {status.state for status in statuses}
        if states & {"blocked", "failure", "error"}:
            return "failing"
        return "in progress" if states & {"waiting", "pending"} else None
