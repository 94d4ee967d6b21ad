"""The commit that a merge queue tests before it lets a pull request in."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gatekeeper.sandbox.github import views
from gatekeeper.sandbox.github.errors import Refused

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.actions import JobPlan
    from gatekeeper.sandbox.github.checks import CheckRun
    from gatekeeper.sandbox.github.pulls import PullRequest
    from gatekeeper.sandbox.github.runs import Run


@dataclass
class MergeGroup:
    pull: PullRequest
    branch: str
    base_sha: str
    head: str

    @property
    def gate(self) -> CheckRun | None:
        return self.pull.repo.checks.gate(self.head)

    def start_run(self, workflow: str = "CI", jobs: JobPlan | None = None) -> Run:
        return self.pull.repo.start_run(workflow, self.branch, jobs, event="merge_group")

    def merge(self, by: str = "manager") -> str:
        with self.pull.github.change():
            if unmet := self.pull.repo.checks.unmet(self.pull.base, self.head):
                raise Refused(405, unmet)
            if self.pull.repo.tip(self.pull.base) != self.base_sha:
                raise Refused(405, "Base branch was modified.")
            self.pull.land([self.head], by, "merge_queue_merge")
            self.destroy("merged", by)
            return self.head

    def destroy(self, reason: str = "dequeued", by: str = "manager") -> None:
        with self.pull.github.change():
            self.announce("destroyed", by, reason=reason)
            self.pull.repo.delete_branch(self.branch, by)

    def announce(self, action: str, by: str, **extra: object) -> None:
        self.pull.repo.emit(
            "merge_group", action, by, lambda: {"merge_group": views.merge_group(self), **extra}
        )
