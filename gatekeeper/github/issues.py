"""Issues, and what PRs share with them: events, labels, milestones and comments."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import StringConstraints

from gatekeeper.github import pages
from gatekeeper.github.errors import Gone
from gatekeeper.github.models import LabelName, MaybeTime, Model, Text, Time, at
from gatekeeper.github.paths import Subject
from gatekeeper.github.pulls import State

Reaction = Literal["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"]

_EDITS = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on IssueComment { id lastEditedAt } } }"


class _PullLink(Model):
    merged_at: MaybeTime = None


class Issue(Model):
    """An issue, or a PR seen as one."""

    number: int
    state: str
    title: Text = ""
    body: Text = ""
    html_url: Text = ""
    author: Text = at("user.login", "")
    assignee_login: Text = at("assignee.login", "")
    labels: tuple[LabelName, ...] = ()
    milestone_title: Text = at("milestone.title", "")
    created_at: Time
    updated_at: Time
    closed_at: MaybeTime = None
    pull_request: _PullLink | None = None

    @property
    def is_pull(self) -> bool:
        return self.pull_request is not None

    @property
    def merged(self) -> bool:
        return bool(self.pull_request and self.pull_request.merged_at)


class IssueEvent(Model):
    event: str
    created_at: Time
    login: Text = at("actor.login", "")
    label_name: Text = at("label.name", "")
    milestone_title: Text = at("milestone.title", "")

    @property
    def is_retarget(self) -> bool:
        return self.event in ("base_ref_changed", "automatic_base_change_succeeded")

    @property
    def is_force_push(self) -> bool:
        return self.event == "head_ref_force_pushed"


class Label(Model):
    name: str
    description: Text = ""


class Milestone(Model):
    number: int
    title: str
    state: str
    html_url: Text = ""


class Comment(Model):
    id: int
    body: Text = ""
    author: Text = at("user.login", "")
    app_id: int | None = at("performed_via_github_app.id", None)
    html_url: Text = ""
    created_at: Time
    updated_at: Time


class ListedComment(Comment):
    """As the list of a whole repository's comments has it."""

    node_id: str
    issue_url: Annotated[str, StringConstraints(pattern=r"/[0-9]{1,9}$")]
    author_type: Text = at("user.type", "")

    @property
    def number(self) -> int:
        return int(self.issue_url.rpartition("/")[2])


class _Edit(Model):
    id: str
    last_edited_at: MaybeTime = at("lastEditedAt")


class _Edits(Model):
    # None for a comment that has been deleted.
    nodes: list[_Edit | None] = at("data.nodes")


class Issues(Subject):
    def get(self, number: int) -> Issue:
        return self._http.get(Issue, f"{self._root}/issues/{number}")

    def each(
        self, state: State = "open", label: str | None = None, milestone: int | None = None
    ) -> Iterator[Issue]:
        """Issues and PRs alike, newest first, read as far as the caller goes."""
        query = {"state": state, "labels": label, "milestone": milestone}
        try:
            yield from pages.each(self._http, Issue, f"{self._root}/issues", query)
        except Gone:
            # The repository has switched its issues off.
            return

    def events(self, number: int) -> list[IssueEvent]:
        """Oldest first."""
        return list(pages.each(self._http, IssueEvent, f"{self._root}/issues/{number}/events"))

    def labels(self) -> list[Label]:
        return list(pages.each(self._http, Label, f"{self._root}/labels"))

    def milestones(self, state: State = "all") -> list[Milestone]:
        return list(pages.each(self._http, Milestone, f"{self._root}/milestones", {"state": state}))

    def comments(self, number: int) -> list[Comment]:
        """Oldest first."""
        return list(pages.each(self._http, Comment, f"{self._root}/issues/{number}/comments"))

    def comments_since(self, since: datetime) -> list[ListedComment]:
        """Those on any issue or PR that were written or edited since then, oldest first."""
        query = {"since": f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"}
        return list(pages.each(self._http, ListedComment, f"{self._root}/issues/comments", query))

    def never_edited(self, comments: Sequence[ListedComment]) -> list[ListedComment]:
        """REST's times are in whole seconds, so only GraphQL shows an edit that came at once."""
        ids = [each.node_id for each in comments]
        untouched: set[str] = set()
        for first in range(0, len(ids), pages.PAGE_SIZE):
            found = self._http.query(_Edits, _EDITS, {"ids": ids[first : first + pages.PAGE_SIZE]})
            untouched |= {each.id for each in found.nodes if each and not each.last_edited_at}
        return [each for each in comments if each.node_id in untouched]

    def get_comment(self, comment_id: int) -> Comment:
        return self._http.get(Comment, f"{self._root}/issues/comments/{comment_id}")

    def create(self, title: str, body: str, labels: Sequence[str] = ()) -> Issue:
        fields = {"title": title, "body": body, "labels": list(labels)}
        return self._http.write_for(Issue, "POST", f"{self._root}/issues", fields)

    def comment(self, number: int, body: str) -> Comment:
        path = f"{self._root}/issues/{number}/comments"
        return self._http.write_for(Comment, "POST", path, {"body": body})

    def react(self, comment_id: int, reaction: Reaction) -> None:
        path = f"{self._root}/issues/comments/{comment_id}/reactions"
        self._http.write("POST", path, {"content": reaction})
