"""What a webhook says happened.

Deliveries are late, doubled and reordered, so an event only tells what to read again, and when.
"""

from gatekeeper.gate.runs import ACTIONS, Outcome
from gatekeeper.github.models import Id, LabelName, Model, Sha, Text, at
from gatekeeper.github.outcomes import outcome_of, outcome_of_state


class Event(Model):
    action: Text = ""
    installation_id: Id | None = at("installation.id", None)
    sender_login: Text = at("sender.login", "")
    sender_type: Text = at("sender.type", "")


class Ping(Event):
    hook_id: int


class InstallationEvent(Event):
    """The App was installed, removed or suspended, or its repositories changed."""

    installation_id: Id = at("installation.id")


class RepoEvent(Event):
    repo_id: Id = at("repository.id")
    repo_name: str = at("repository.full_name")
    default_branch: Text = at("repository.default_branch", "")
    private: bool = at("repository.private", True)


class RepositoryEvent(RepoEvent):
    """It was renamed, transferred, archived or deleted, or its visibility changed."""


class PullEvent(RepoEvent):
    """A PR, or a review of it, changed."""

    number: Id = at("pull_request.number")
    head_sha: Sha = at("pull_request.head.sha")
    base_ref: str = at("pull_request.base.ref")
    merged: bool | None = at("pull_request.merged", None)
    label_name: Text = at("label.name", "")
    review_state: Text = at("review.state", "")

    @property
    def can_change_verdict(self) -> bool:
        if self.review_state:
            return self.review_state.lower() != "commented"
        return not self.action.startswith(
            ("assigned", "unassigned", "review_request", "locked", "unlocked", "auto_merge")
        )


class PushEvent(RepoEvent):
    ref: str

    @property
    def branch(self) -> str | None:
        """None for a tag."""
        return self.ref.removeprefix("refs/heads/") if self.ref.startswith("refs/heads/") else None


class IssueEvent(RepoEvent):
    number: Id = at("issue.number")
    labels: tuple[LabelName, ...] = at("issue.labels", ())
    # The label that was added or removed.
    label_name: Text = at("label.name", "")


class CommentEvent(RepoEvent):
    """Carries the text, since a command counts as it was written and not as it was edited."""

    number: Id = at("issue.number")
    pull_url: Text = at("issue.pull_request.url", "")
    comment_id: Id = at("comment.id")
    author: Text = at("comment.user.login", "")
    body: Text = at("comment.body", "")

    @property
    def on_pull(self) -> bool:
        return bool(self.pull_url)


class MergeGroupEvent(RepoEvent):
    head_sha: Sha = at("merge_group.head_sha")
    # Such as refs/heads/gh-readonly-queue/BRANCH/pr-NUMBER-SHA.
    head_ref: str = at("merge_group.head_ref")


class ButtonEvent(RepoEvent):
    """Someone pressed a button of a check. GitHub tells only the App that owns the check."""

    sha: Sha = at("check_run.head_sha")
    app_id: Id | None = at("check_run.app.id", None)
    # Empty for GitHub's own "Re-run".
    identifier: Text = at("requested_action.identifier", "")


class SuiteButtonEvent(ButtonEvent):
    """GitHub's "Re-run all checks"."""

    sha: Sha = at("check_suite.head_sha")
    app_id: Id | None = at("check_suite.app.id", None)


class ResultEvent(RepoEvent):
    """A workflow run, job, check, suite or status started or ended."""

    sha: Sha
    status: Text = ""
    conclusion: Text = ""
    # A status names no branch, and a fork's branch may be named like one of ours.
    branch: Text = ""
    name: Text = ""
    app_id: int | None = None
    attempt: int = 1

    @property
    def outcome(self) -> Outcome:
        return outcome_of(self.status, self.conclusion)

    @property
    def part_of_run(self) -> bool:
        """Whether an event for its whole workflow run will follow."""
        return False

    def can_change(self, state: str) -> bool:
        """Whether a check that is `ready`, `waiting` or `blocked` may now be wrong.

        If not, this is mere progress, or one more failure under a red check.
        """
        good = self.outcome in (Outcome.PASSED, Outcome.SKIPPED)
        if state == "ready":
            return not (good and self.part_of_run)
        if self.part_of_run:
            return state == "waiting" and self.outcome.failed
        rerun_began = state == "blocked" and self.attempt > 1
        return self.outcome.ended or rerun_began


class WorkflowRunEvent(ResultEvent):
    sha: Sha = at("workflow_run.head_sha")
    status: Text = at("workflow_run.status")
    conclusion: Text = at("workflow_run.conclusion", "")
    branch: Text = at("workflow_run.head_branch", "")
    name: Text = at("workflow_run.name", "")
    attempt: int = at("workflow_run.run_attempt", 1)


class WorkflowJobEvent(ResultEvent):
    sha: Sha = at("workflow_job.head_sha")
    status: Text = at("workflow_job.status")
    conclusion: Text = at("workflow_job.conclusion", "")
    branch: Text = at("workflow_job.head_branch", "")
    name: Text = at("workflow_job.name", "")

    @property
    def part_of_run(self) -> bool:
        return True


class CheckEvent(ResultEvent):
    app_slug: Text = ""

    @property
    def part_of_run(self) -> bool:
        return self.app_slug == ACTIONS


class CheckRunEvent(CheckEvent):
    sha: Sha = at("check_run.head_sha")
    status: Text = at("check_run.status")
    conclusion: Text = at("check_run.conclusion", "")
    branch: Text = at("check_run.check_suite.head_branch", "")
    name: Text = at("check_run.name", "")
    app_id: Id | None = at("check_run.app.id", None)
    app_slug: Text = at("check_run.app.slug", "")


class CheckSuiteEvent(CheckEvent):
    sha: Sha = at("check_suite.head_sha")
    status: Text = at("check_suite.status")
    conclusion: Text = at("check_suite.conclusion", "")
    branch: Text = at("check_suite.head_branch", "")
    app_id: Id | None = at("check_suite.app.id", None)
    app_slug: Text = at("check_suite.app.slug", "")


class StatusEvent(ResultEvent):
    status: Text = at("state")
    name: Text = at("context")

    @property
    def outcome(self) -> Outcome:
        return outcome_of_state(self.status)
