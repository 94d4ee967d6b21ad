"""Issues, with the labels, comments and timeline that pull requests share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from gatekeeper.sandbox.github import views
from gatekeeper.sandbox.github.accounts import User
from gatekeeper.sandbox.github.changing import atomic
from gatekeeper.sandbox.github.errors import Refused

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.repository import Repository

MAX_BODY = 65_536
MAX_TITLE = 256


@dataclass(eq=False)
class Comment:
    id: int
    issue: Issue = field(repr=False)
    user: User
    body: str
    created_at: datetime
    updated_at: datetime
    edited_at: datetime | None = None
    # The id of each reaction, by who left it and what it shows.
    reaction_ids: dict[tuple[str, str], int] = field(default_factory=dict)

    @property
    def reactions(self) -> list[str]:
        return [content for _, content in self.reaction_ids]

    def edit(self, body: str, by: str | None = None) -> None:
        with self.issue.github.change():
            changes = {"body": {"from": self.body}}
            self.body = body
            self.edited_at = self.updated_at = self.issue.touch()
            self.announce("edited", by or self.user.login, changes=changes)

    def delete(self, by: str | None = None) -> None:
        with self.issue.github.change():
            self.issue.comments.remove(self)
            self.announce("deleted", by or self.user.login)

    def announce(self, action: str, by: str, **extra: object) -> None:
        def details() -> views.Json:
            return {"issue": views.issue(self.issue), "comment": views.comment(self), **extra}

        self.issue.repo.emit("issue_comment", action, by, details)


@dataclass(frozen=True)
class Event:
    id: int
    kind: str
    actor: User
    at: datetime
    details: views.Json


class Issue:
    def __init__(self, repo: Repository, title: str, body: str, by: str) -> None:
        self.repo = repo
        self.github = repo.github
        self.id = self.github.next_id()
        self.number = len(repo.issues) + 1
        self.title = title
        self.body = body
        self.user = self.github.add_user(by)
        self.state = "open"
        self.state_reason: str | None = None
        self.labels: list[str] = []
        self.milestone: str | None = None
        self.comments: list[Comment] = []
        self.events: list[Event] = []
        self.created_at = self.updated_at = repo.now()
        self.closed_at: datetime | None = None

    @property
    def html_url(self) -> str:
        return f"{self.repo.html_url}/issues/{self.number}"

    def open(self, labels: Iterable[str]) -> None:
        self.repo.issues[self.number] = self
        self.announce("opened", self.user.login)
        self.label(*labels, by=self.user.login)

    @atomic
    def comment(self, body: str, by: str = "developer") -> Comment:
        now, user = self.touch(), self.github.add_user(by)
        comment = Comment(self.github.next_id(), self, user, body, now, now)
        self.comments.append(comment)
        comment.announce("created", by)
        for listener in self.repo.on_comment:
            listener(self, comment)
        return comment

    @atomic
    def label(self, *names: str, by: str = "manager") -> None:
        for name in names:
            if name not in self.labels:
                self.repo.labels.setdefault(name, self.github.next_id())
                self.labels.append(name)
                self._note_label("labeled", name, by)

    @atomic
    def unlabel(self, name: str, by: str = "manager") -> None:
        if name not in self.labels:
            raise Refused(404, "Label does not exist")
        self.labels.remove(name)
        self._note_label("unlabeled", name, by)

    @atomic
    def set_milestone(self, title: str | None, by: str = "manager") -> None:
        if title and title not in self.repo.milestones:
            self.repo.milestones.append(title)
        former, self.milestone = self.milestone, title
        for action, name in (("demilestoned", former), ("milestoned", title)):
            if name and former != title:
                self.record(action, by, milestone={"title": name})
                self.announce(action, by, milestone=views.milestone(self.repo, name))

    @atomic
    def edit(
        self, title: str | None = None, body: str | None = None, by: str = "developer"
    ) -> None:
        changes = {}
        if title is not None and title != self.title:
            self.record("renamed", by, rename={"from": self.title, "to": title})
            changes["title"], self.title = {"from": self.title}, title
        if body is not None and body != self.body:
            changes["body"], self.body = {"from": self.body}, body
        if changes:
            self.touch()
            self.announce("edited", by, changes=changes)

    @atomic
    def close(self, by: str = "manager", reason: str = "completed") -> None:
        if self.state == "open":
            self.state, self.state_reason = "closed", reason
            self.closed_at = self.record("closed", by).at
            self.announce("closed", by)

    @atomic
    def reopen(self, by: str = "manager") -> None:
        if self.state == "closed":
            self.state, self.state_reason, self.closed_at = "open", "reopened", None
            self.record("reopened", by)
            self.announce("reopened", by)

    def touch(self) -> datetime:
        self.updated_at = self.repo.tick()
        return self.updated_at

    def record(self, kind: str, by: str, **details: object) -> Event:
        event = Event(self.github.next_id(), kind, self.github.add_user(by), self.touch(), details)
        self.events.append(event)
        return event

    def announce(self, action: str, by: str, **extra: object) -> None:
        self.repo.emit("issues", action, by, lambda: {"issue": views.issue(self), **extra})

    def _note_label(self, action: str, name: str, by: str) -> None:
        label = views.label(self.repo, name)
        self.record(action, by, label={"name": name, "color": label["color"]})
        self.announce(action, by, label=label)
