"""The git side of a repository: branches, commits, picks and what protects them."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from gatekeeper.sandbox.github.accounts import App, User
from gatekeeper.sandbox.github.changing import atomic
from gatekeeper.sandbox.github.errors import Refused, found
from gatekeeper.sandbox.github.git import ZERO, Commit, Files, Git, Signature
from gatekeeper.sandbox.github.merging import merge_commits, merge_trees, parent_tree
from gatekeeper.sandbox.github.pulls import PullRequest

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.hub import GitHub

GATE = "Gatekeeper"


@dataclass(frozen=True)
class Activity:
    id: int
    ref: str
    before: str
    after: str
    kind: str
    actor: User
    at: datetime


@dataclass(frozen=True)
class Requirement:
    """A required check, set by a ruleset or by classic branch protection."""

    id: int
    pattern: str
    context: str
    app_id: int | None
    classic: bool
    strict: bool

    def covers(self, branch: str) -> bool:
        stars = re.escape(self.pattern).replace(r"\*\*", ".*").replace(r"\*", "[^/]*")
        return re.fullmatch(stars.replace(r"\[0\-9\]", "[0-9]"), branch) is not None


class Branches(ABC):
    def __init__(self, github: GitHub, default_branch: str) -> None:
        self.github = github
        self.id = github.next_id()
        self.default_branch = default_branch
        self.path = github.directory / f"{self.id}.git"
        self.git = Git(self.path, default_branch)
        self.activity: list[Activity] = []
        self.requirements: list[Requirement] = []
        self.created_at = self.last_tick = github.now()

    @abstractmethod
    def after_move(self, activity: Activity) -> None: ...

    def now(self) -> datetime:
        return max(self.github.now(), self.last_tick)

    def tick(self) -> datetime:
        """A later second than any so far. GitHub's times have no fractions to tell order by."""
        self.last_tick = max(self.github.now(), self.last_tick + timedelta(seconds=1))
        return self.last_tick

    def names(self, kind: str = "heads") -> list[str]:
        prefix = f"refs/{kind}/"
        return sorted(ref.removeprefix(prefix) for ref in self.git.refs if ref.startswith(prefix))

    def has_branch(self, name: str) -> bool:
        return f"refs/heads/{name}" in self.git.refs

    def tip(self, ref: str) -> str:
        return found(self.git.resolve(ref), f"No commit found for the ref {ref}")

    def read(self, path: str, ref: str | None = None) -> str:
        tree = self.git.commit(self.tip(ref or self.default_branch)).tree
        entry = found(self.git.entry(tree, path), f"{path} does not exist")
        return self.git.read(entry.sha)[1].decode()

    @atomic
    def move(self, ref: str, sha: str, by: str, kind: str | None = None) -> None:
        """Point a ref at a commit, or at ZERO to delete it, as a push would."""
        if re.search(r"\.\.|//|/\.|[\x00- ~^:?*\[\\]|(/|\.lock)$", ref) or ref[:5] != "refs/":
            raise Refused(422, f"{ref} is not a valid ref name.")
        before = self.git.refs.get(ref, ZERO)
        if before == sha:
            return
        self.git.set_ref(ref, sha)
        kind = kind or self._kind_of_move(before, sha)
        actor = self.github.add_user(by)
        activity = Activity(self.github.next_id(), ref, before, sha, kind, actor, self.tick())
        self.activity.append(activity)
        self.after_move(activity)

    def branch(self, name: str, start: str | None = None, by: str = "manager") -> str:
        sha = self.tip(start or self.default_branch)
        self.move(f"refs/heads/{name}", sha, by)
        return sha

    def delete_branch(self, name: str, by: str = "manager") -> None:
        self.move(f"refs/heads/{name}", ZERO, by)

    def tag(self, name: str, ref: str, by: str = "manager") -> None:
        self.move(f"refs/tags/{name}", self.tip(ref), by)

    @atomic
    def commit(
        self, branch: str, files: Files, message: str = "Change files", by: str = "developer"
    ) -> str:
        parent = self.tip(branch) if self.git.refs else None
        return self._advance(branch, self.write_change(parent, files, message, by), by)

    @atomic
    def pick(
        self,
        branch: str,
        source: PullRequest | str,
        *,
        trailer: bool = True,
        files: Files | None = None,
        by: str = "manager",
    ) -> str:
        sha = self.write_pick(self.tip(branch), source, by, trailer=trailer, files=files)
        return self._advance(branch, sha, by)

    @atomic
    def revert(self, branch: str, source: PullRequest | str, by: str = "developer") -> str:
        for commit in reversed(self._commits_of(source)):
            tip = self.git.commit(self.tip(branch))
            tree = merge_trees(self.git, commit.tree, tip.tree, parent_tree(self.git, commit))
            message = f'Revert "{commit.subject}"\n\nThis reverts commit {commit.sha}.'
            self._advance(branch, self.write_commit(tree, [tip.sha], message, by), by)
        return self.tip(branch)

    @atomic
    def require_check(
        self,
        pattern: str,
        context: str = GATE,
        *,
        app: App | None = None,
        classic: bool = False,
        strict: bool = False,
    ) -> None:
        app_id = app.id if app else None
        self.requirements.append(
            Requirement(self.github.next_id(), pattern, context, app_id, classic, strict)
        )

    def requirements_of(self, branch: str) -> list[Requirement]:
        return [each for each in self.requirements if each.covers(branch)]

    def signature(self, login: str) -> Signature:
        return Signature(login, self.github.add_user(login).email, self.now())

    def write_commit(
        self, tree: str, parents: list[str], message: str, by: str, author: Signature | None = None
    ) -> str:
        committer = self.signature(by)
        return self.git.write_commit(tree, parents, message, author or committer, committer)

    def write_change(self, parent: str | None, files: Files, message: str, by: str) -> str:
        tree = self.git.commit(parent).tree if parent else self.git.empty_tree
        parents = [parent] if parent else []
        return self.write_commit(self.git.with_files(tree, files), parents, message, by)

    def write_merge(self, ours: str, theirs: str, message: str, by: str) -> str:
        return self.write_commit(merge_commits(self.git, ours, theirs), [ours, theirs], message, by)

    def write_pick(
        self,
        onto: str,
        source: PullRequest | str,
        by: str,
        *,
        trailer: bool = True,
        files: Files | None = None,
    ) -> str:
        """`files` are written over the result, to resolve a conflict or to alter the pick."""
        files = files or {}
        for commit in self._commits_of(source):
            base, ours = parent_tree(self.git, commit), self.git.commit(onto).tree
            tree = merge_trees(self.git, base, ours, commit.tree, frozenset(files))
            message = commit.message + trailer * f"\n\n(cherry picked from commit {commit.sha})"
            tree = self.git.with_files(tree, files)
            onto = self.write_commit(tree, [onto], message, by, commit.author)
        return onto

    def _advance(self, branch: str, sha: str, by: str) -> str:
        self.move(f"refs/heads/{branch}", sha, by)
        return sha

    def _commits_of(self, source: PullRequest | str) -> list[Commit]:
        if isinstance(source, PullRequest):
            return [self.git.commit(sha) for sha in source.landed] or source.commits
        return [self.git.commit(self.tip(source))]

    def _kind_of_move(self, before: str, after: str) -> str:
        if before == ZERO:
            return "branch_creation"
        if after == ZERO:
            return "branch_deletion"
        old, new = self.tip(before), self.tip(after)
        is_ahead = old in self.git.commit(new).parents or old in self.git.ancestors(new)
        return "push" if is_ahead else "force_push"
