"""Pull requests and their reviews."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal

from gatekeeper.github import pages
from gatekeeper.github.actions import SETTLED_AFTER
from gatekeeper.github.errors import NotFound
from gatekeeper.github.models import LabelName, MaybeTime, Model, Sha, Text, Time, at
from gatekeeper.github.paths import Subject, full_sha

State = Literal["open", "closed", "all"]


class Pull(Model):
    number: int
    state: str
    title: Text = ""
    body: Text = ""
    draft: bool = False
    html_url: Text = ""
    author: Text = at("user.login", "")
    labels: tuple[LabelName, ...] = ()
    milestone_title: Text = at("milestone.title", "")
    base_ref: str = at("base.ref")
    base_sha: Sha = at("base.sha")
    base_repo_id: int | None = at("base.repo.id", None)
    head_ref: str = at("head.ref")
    head_sha: Sha = at("head.sha")
    # None once a fork has been deleted.
    head_repo_id: int | None = at("head.repo.id", None)
    head_owner: Text = at("head.repo.owner.login", "")
    created_at: Time
    updated_at: Time
    closed_at: MaybeTime = None
    merged_at: MaybeTime = None
    # Until the PR is merged, this is only a test merge.
    merge_commit_sha: str | None = None
    # Lists leave this out.
    commit_count: int | None = at("commits", None)

    @property
    def is_open(self) -> bool:
        return self.state == "open"

    @property
    def merged(self) -> bool:
        return self.merged_at is not None

    @property
    def from_fork(self) -> bool:
        return self.head_repo_id is None or self.head_repo_id != self.base_repo_id

    @property
    def landed_sha(self) -> str | None:
        """The merge, squash or last rebased commit."""
        return self.merge_commit_sha if self.merged else None

    def is_beside(self, other: "Pull", since: datetime) -> bool:
        """Whether it goes into another base, and was not closed before this moment."""
        return self.base_ref != other.base_ref and (self.closed_at or since) >= since


class Review(Model):
    id: int
    # APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED or PENDING.
    state: str
    author: Text = at("user.login", "")
    commit_id: Text = ""
    submitted_at: MaybeTime = None
    html_url: Text = ""


class Pulls(Subject):
    def get(self, number: int) -> Pull:
        try:
            return self._http.get(Pull, f"{self._root}/pulls/{number}")
        except NotFound as error:
            name = self._root.removeprefix("/repos/")
            raise NotFound(
                f"GitHub has no pull request {name}#{number}. "
                "Check the number, and that the token or App may see the repository.",
                error.status,
                error.reason,
            ) from None

    def each(
        self,
        state: State = "open",
        base: str | None = None,
        head: str | None = None,
        sort: Literal["created", "updated"] = "created",
    ) -> Iterator[Pull]:
        """Newest first, read as far as the caller goes. `head` is a branch of this repository."""
        owner = self._root.split("/")[2]
        query = {
            "state": state,
            "base": base,
            # GitHub ignores a head that names no owner.
            "head": f"{owner}:{head}" if head else None,
            "sort": sort,
            "direction": "desc",
        }
        for pull in pages.each(self._http, Pull, f"{self._root}/pulls", query):
            if not head or (pull.head_ref == head and not pull.from_fork):
                yield pull

    def into_other_bases(self, pull: Pull, first: datetime, last: datetime) -> list[Pull]:
        """The PRs from the same branch or fork's branch, but for those closed before `first`.

        Where none was open up to `last`, none ever will have been, so that is asked only once.
        """
        key = f"{self._root} alone {pull.number} {pull.base_ref} {first} {last}"
        if not pull.head_owner or self._http.recall(key):
            return []
        is_settled = last < datetime.now(UTC) - SETTLED_AFTER
        query = {"state": "all", "head": f"{pull.head_owner}:{pull.head_ref}"}
        listed = pages.each(self._http, Pull, f"{self._root}/pulls", query)
        branch = pull.head_repo_id, pull.head_ref
        found = [
            each
            for each in listed
            if (each.head_repo_id, each.head_ref) == branch and each.is_beside(pull, first)
        ]
        if is_settled and not found:
            self._http.remember(key, value=True)
        return found

    def of_commit(self, sha: str) -> list[Pull]:
        """The PR that landed a commit, or the open ones that hold it."""
        return list(pages.each(self._http, Pull, f"{self._root}/commits/{full_sha(sha)}/pulls"))

    def reviews(self, number: int) -> list[Review]:
        """Oldest first."""
        return list(pages.each(self._http, Review, f"{self._root}/pulls/{number}/reviews"))

    def create(self, *, title: str, body: str, head: str, base: str, draft: bool = False) -> Pull:
        fields = {"title": title, "body": body, "head": head, "base": base, "draft": draft}
        return self._http.write_for(Pull, "POST", f"{self._root}/pulls", fields)

    def update_branch(self, number: int, expected_head: str) -> None:
        """Merge the base into the PR's branch. Refused if its head has moved."""
        path = f"{self._root}/pulls/{number}/update-branch"
        self._http.write("PUT", path, {"expected_head_sha": full_sha(expected_head)})
