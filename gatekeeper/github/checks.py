"""Check runs, their suites and annotations, and commit statuses."""

from dataclasses import asdict, dataclass
from itertools import islice
from typing import Literal

from gatekeeper.gate.runs import Outcome
from gatekeeper.github import pages
from gatekeeper.github.models import MaybeTime, Model, Sha, Text, at
from gatekeeper.github.outcomes import Concluding, outcome_of_state
from gatekeeper.github.paths import Subject, full_sha

CHECK_NAME = "Gatekeeper"
# GitHub counts a check's summary and text in bytes.
MAX_TEXT_BYTES = 65_535
_MAX_TITLE_BYTES = 1_000


class CheckRun(Concluding):
    id: int
    name: str
    head_sha: Sha
    started_at: MaybeTime = None
    completed_at: MaybeTime = None
    html_url: Text = ""
    details_url: Text = ""
    external_id: Text = ""
    app_id: int | None = at("app.id", None)
    app_slug: Text = at("app.slug", "")
    title: Text = at("output.title", "")
    summary: Text = at("output.summary", "")
    text: Text = at("output.text", "")
    annotation_count: int = at("output.annotations_count", 0)


class CheckSuite(Concluding):
    id: int
    app_id: int | None = at("app.id", None)
    created_at: MaybeTime = None
    updated_at: MaybeTime = None
    run_count: int | None = at("latest_check_runs_count", None)


class Annotation(Model):
    # notice, warning or failure.
    level: Text = at("annotation_level", "")
    title: Text = ""
    message: Text = ""


class Status(Model):
    id: int
    context: str
    state: str
    description: Text = ""
    target_url: Text = ""
    created_at: MaybeTime = None

    @property
    def outcome(self) -> Outcome:
        return outcome_of_state(self.state)


@dataclass(frozen=True, slots=True)
class Button:
    """GitHub allows three, with at most 20, 40 and 20 characters in these fields."""

    label: str
    description: str
    identifier: str


@dataclass(frozen=True, slots=True)
class CheckContent:
    """What our check says. `neutral` and `skipped` are not offered: GitHub lets both merge."""

    # None while it is in progress.
    conclusion: Literal["success", "failure", "action_required", "cancelled"] | None
    title: str
    summary: str
    text: str = ""
    details_url: str = ""
    external_id: str = ""
    buttons: tuple[Button, ...] = ()

    def fields(self) -> dict[str, object]:
        optional = {
            "conclusion": self.conclusion,
            "details_url": self.details_url,
            "external_id": self.external_id,
        }
        return {name: value for name, value in optional.items() if value} | {
            "status": "completed" if self.conclusion else "in_progress",
            "actions": [asdict(button) for button in self.buttons],
            "output": {
                "title": _clip(self.title, _MAX_TITLE_BYTES),
                "summary": _clip(self.summary, MAX_TEXT_BYTES),
                "text": _clip(self.text, MAX_TEXT_BYTES),
            },
        }


def _clip(text: str, limit: int) -> str:
    return text.encode(errors="replace")[:limit].decode(errors="ignore")


class Checks(Subject):
    def create(self, sha: str, content: CheckContent, name: str = CHECK_NAME) -> CheckRun:
        fields = {"name": name, "head_sha": full_sha(sha)} | content.fields()
        return self._http.write_for(CheckRun, "POST", f"{self._root}/check-runs", fields)

    def update(self, check_id: int, content: CheckContent) -> CheckRun:
        """A completed check cannot be reopened: create another instead."""
        path = f"{self._root}/check-runs/{check_id}"
        return self._http.write_for(CheckRun, "PATCH", path, content.fields())

    def named(self, sha: str, app_id: int | None, name: str = CHECK_NAME) -> list[CheckRun]:
        """One App's checks of one name on a commit (any App's, for None), oldest first."""
        path = f"{self._root}/commits/{full_sha(sha)}/check-runs"
        query = {"check_name": name, "app_id": app_id, "filter": "all"}
        checks = pages.counted(self._http, CheckRun, path, "check_runs", query)
        return _oldest_first([check for check in checks if app_id in (None, check.app_id)])

    def suites(self, sha: str) -> list[CheckSuite]:
        path = f"{self._root}/commits/{full_sha(sha)}/check-suites"
        return pages.counted(self._http, CheckSuite, path, "check_suites")

    def in_suite(self, suite_id: int) -> list[CheckRun]:
        """With those that a later run of the same name has replaced, oldest first."""
        path = f"{self._root}/check-suites/{suite_id}/check-runs"
        query = {"filter": "all"}
        return _oldest_first(pages.counted(self._http, CheckRun, path, "check_runs", query))

    def annotations(self, check_id: int, limit: int = pages.PAGE_SIZE) -> list[Annotation]:
        path = f"{self._root}/check-runs/{check_id}/annotations"
        return list(islice(pages.each(self._http, Annotation, path), limit))

    def statuses(self, sha: str) -> list[Status]:
        """Every status that was ever set on a commit, oldest first."""
        path = f"{self._root}/commits/{full_sha(sha)}/statuses"
        listed = {status.id: status for status in pages.each(self._http, Status, path)}
        return [listed[status_id] for status_id in sorted(listed)]


def _oldest_first(checks: list[CheckRun]) -> list[CheckRun]:
    return sorted(checks, key=lambda check: check.id)
