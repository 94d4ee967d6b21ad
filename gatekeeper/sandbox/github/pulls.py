"""Pull requests: their commits, reviews, and the merge that required checks hold back."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from gatekeeper.sandbox.github import views
from gatekeeper.sandbox.github.accounts import User
from gatekeeper.sandbox.github.changing import atomic
from gatekeeper.sandbox.github.errors import Refused
from gatekeeper.sandbox.github.git import Commit, Files
from gatekeeper.sandbox.github.issues import Issue
from gatekeeper.sandbox.github.merge_queue import MergeGroup
from gatekeeper.sandbox.github.merging import Change, Conflict, three_dot_changes

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.actions import JobPlan
    from gatekeeper.sandbox.github.checks import CheckRun
    from gatekeeper.sandbox.github.repository import Repository
    from gatekeeper.sandbox.github.runs import Run

# The account that GitHub commits as, when it makes a commit on someone's behalf.
WEB_FLOW = "web-flow"


@dataclass(eq=False)
class Review:
    id: int
    user: User
    state: str
    body: str
    commit: str
    at: datetime


class PullRequest(Issue):
    def __init__(
        self,
        repo: Repository,
        title: str,
        body: str,
        by: str,
        base: str,
        branch: str,
        head: str,
        *,
        fork: bool = False,
        draft: bool = False,
    ) -> None:
        super().__init__(repo, title, body, by)
        self.base = base
        self.branch = branch
        self.head = head
        self.fork = fork
        self.draft = draft
        # As on GitHub, this lags behind the branch until the PR is next pushed to.
        self.base_sha = repo.tip(base)
        self.reviews: list[Review] = []
        self.landed: list[str] = []
        self.merged_by: User | None = None
        self._test_merges: dict[tuple[str, str], str | None] = {}

    @property
    def html_url(self) -> str:
        return f"{self.repo.html_url}/pull/{self.number}"

    @property
    def merged(self) -> bool:
        return self.merged_by is not None

    @property
    def merge_commit(self) -> str:
        if not self.merged:
            raise ValueError(f"#{self.number} has not been merged.")
        return self.landed[-1]

    @property
    def commits(self) -> list[Commit]:
        return self.repo.git.between(self.base_sha, self.head)

    @property
    def changes(self) -> list[Change]:
        return three_dot_changes(self.repo.git, self.base_sha, self.head)

    @property
    def gate(self) -> CheckRun | None:
        """The App's newest check on the present head."""
        return self.repo.checks.gate(self.head)

    @property
    def can_merge(self) -> bool:
        return self.obstacle() is None

    def open(self, labels: Iterable[str]) -> None:
        self.repo.pulls[self.number] = self
        self._publish_head()
        super().open(labels)

    @atomic
    def push(self, files: Files, message: str = "Change files", by: str | None = None) -> str:
        by = by or self.user.login
        return self.force_push(self.repo.write_change(self.head, files, message, by), by)

    @atomic
    def pick(
        self,
        source: PullRequest | str,
        *,
        trailer: bool = True,
        files: Files | None = None,
        by: str | None = None,
    ) -> str:
        by = by or self.user.login
        sha = self.repo.write_pick(self.head, source, by, trailer=trailer, files=files)
        return self.force_push(sha, by)

    @atomic
    def force_push(self, ref: str, by: str | None = None) -> str:
        sha, by = self.repo.tip(ref), by or self.user.login
        if self.fork:
            self.follow(sha, by)
        else:
            self.repo.move(f"refs/heads/{self.branch}", sha, by)
        return sha

    @atomic
    def update_branch(self, by: str | None = None) -> str:
        tip, by = self.repo.tip(self.base), by or self.user.login
        if tip in self.repo.git.ancestors(self.head):
            raise Refused(422, "There are no new commits on the base branch.")
        if not self.test_merge():
            raise Refused(422, "merge conflict between base and head")
        message = f"Merge branch '{self.base}' into {self.branch}"
        return self.force_push(self.repo.write_merge(self.head, tip, message, by), by)

    def follow(self, sha: str, by: str) -> None:
        """Take note that the head branch has moved."""
        before, self.head, self.base_sha = self.head, sha, self.repo.tip(self.base)
        if before not in self.repo.git.ancestors(sha):
            self.record("head_ref_force_pushed", by, commit_id=sha)
        self.touch()
        self._publish_head()
        self.announce("synchronize", by, before=before, after=sha)

    @atomic
    def retarget(self, base: str, by: str = "developer") -> None:
        changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}}
        self.base_sha, self.base = self.repo.tip(base), base
        self.record("base_ref_changed", by)
        self.announce("edited", by, changes=changes)

    @atomic
    def mark_ready(self, by: str = "developer") -> None:
        self.draft = False
        self.record("ready_for_review", by)
        self.announce("ready_for_review", by)

    def approve(self, by: str = "manager") -> Review:
        return self.review("APPROVED", by)

    @atomic
    def review(self, state: str, by: str = "manager", body: str = "") -> Review:
        user = self.github.add_user(by)
        review = Review(self.github.next_id(), user, state, body, self.head, self.touch())
        self.reviews.append(review)
        self._announce_review("submitted", review, by)
        return review

    @atomic
    def dismiss(self, review: Review, by: str = "manager") -> None:
        review.state = "DISMISSED"
        self.touch()
        self._announce_review("dismissed", review, by)

    @atomic
    def start_run(
        self,
        workflow: str = "CI",
        jobs: JobPlan | None = None,
        *,
        event: str = "pull_request",
        needs_approval: bool = False,
    ) -> Run:
        by = self.user.login
        return self.repo.actions.start(
            workflow, self.head, self.branch, jobs, event, by, self, needs_approval
        )

    def test_merge(self) -> str | None:
        """The commit at refs/pull/N/merge, or None if the PR conflicts or is closed."""
        if self.state != "open":
            return None
        base, head = sides = self.repo.tip(self.base), self.head
        if sides not in self._test_merges:
            try:
                sha = self.repo.write_merge(base, head, f"Merge {head} into {base}", WEB_FLOW)
                self.repo.git.set_ref(f"refs/pull/{self.number}/merge", sha)
                self._test_merges = {sides: sha}
            except Conflict:
                self._test_merges = {sides: None}
        return self._test_merges[sides]

    def obstacle(self) -> str | None:
        """Why GitHub would refuse to merge this now."""
        with self.github.change(wait=False):
            if not self.test_merge():
                return "Pull Request is not mergeable"
            if self.draft:
                return "Pull Request is still a draft"
            is_strict = any(each.strict for each in self.repo.requirements_of(self.base))
            if is_strict and self.repo.tip(self.base) not in self.repo.git.ancestors(self.head):
                return "Head branch is not up to date with the base branch."
            return self.repo.checks.unmet(self.base, self.head)

    @atomic
    def merge(self, method: str = "squash", by: str = "manager", *, bypass: bool = False) -> str:
        if (obstacle := self.obstacle()) and not (bypass and self.test_merge()):
            raise Refused(405, obstacle)
        return self.land(self.write_landing(method, by), by, "pr_merge")

    @atomic
    def enqueue(self, by: str = "manager") -> MergeGroup:
        """Put the PR at the front of the merge queue."""
        if obstacle := self.obstacle():
            raise Refused(405, obstacle)
        base = self.repo.tip(self.base)
        branch = f"gh-readonly-queue/{self.base}/pr-{self.number}-{base}"
        group = MergeGroup(self, branch, base, self.write_landing("merge", by)[-1])
        self.repo.move(f"refs/heads/{branch}", group.head, by)
        self.record("added_to_merge_queue", by)
        self.announce("enqueued", by)
        group.announce("checks_requested", by)
        return group

    def write_landing(self, method: str, by: str) -> list[str]:
        """The commits that merging would add to the base's first-parent line."""
        repo, tip = self.repo, self.repo.tip(self.base)
        tree = repo.git.commit(self.test_merge() or self.head).tree
        if method == "merge":
            source = f"{self.user.login if self.fork else repo.owner.login}/{self.branch}"
            message = f"Merge pull request #{self.number} from {source}\n\n{self.title}"
            return [
                repo.write_commit(tree, [tip, self.head], message, WEB_FLOW, repo.signature(by))
            ]
        if method == "squash":
            author = repo.signature(self.user.login)
            return [repo.write_commit(tree, [tip], self._squash_message(), WEB_FLOW, author)]
        if method != "rebase":
            raise Refused(422, f"{method} is not a merge method.")
        landed = [tip]
        for commit in self.commits:
            if len(commit.parents) == 1:
                landed.append(repo.write_pick(landed[-1], commit.sha, by, trailer=False))
        return landed[1:]

    def land(self, commits: list[str], by: str, kind: str) -> str:
        self.base_sha = self.repo.tip(self.base)
        self.landed, self.merged_by = commits, self.github.add_user(by)
        self.record("merged", by, commit_id=self.merge_commit)
        self.close(by)
        self.repo.move(f"refs/heads/{self.base}", self.merge_commit, by, kind)
        return self.merge_commit

    def announce(self, action: str, by: str, **extra: object) -> None:
        def details() -> views.Json:
            return {"number": self.number, "pull_request": views.pull(self), **extra}

        self.repo.emit("pull_request", action, by, details)

    def _announce_review(self, action: str, review: Review, by: str) -> None:
        def details() -> views.Json:
            shown = views.review(self, review) | {"state": review.state.lower()}
            return {"review": shown, "pull_request": views.simple_pull(self)}

        self.repo.emit("pull_request_review", action, by, details)

    def _publish_head(self) -> None:
        self.repo.git.set_ref(f"refs/pull/{self.number}/head", self.head)

    def _squash_message(self) -> str:
        messages = [commit.message for commit in self.commits]
        details = [f"* {message}" for message in messages]
        if len(messages) == 1:
            details = [messages[0].partition("\n")[2].strip()]
        return "\n\n".join(filter(None, [f"{self.title} (#{self.number})", self.body, *details]))
