"""A repository's branches and policy at one moment, and its mirror brought up to them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.gate.commits import Commit, PickReport, SourcePull
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.release_names import version_of
from gatekeeper.gate.workflows import Workflow, parse_workflow
from gatekeeper.github.errors import NotFound
from gatekeeper.github.pulls import Pull
from gatekeeper.picks import History, Line, audit_pull, cut_of, landed_commits, source_branches
from gatekeeper.picks.lines import Overtaken
from gatekeeper.service.context import Repo
from gatekeeper.service.gather.fast_forward import former_main
from gatekeeper.service.policies import rules_at

WORKFLOWS = ".github/workflows"
MOST_OLDER_LINES = 4

Progress = Callable[[str], None]
_parse_workflow = lru_cache(maxsize=2048)(parse_workflow)


@dataclass(frozen=True)
class Snapshot:
    repo: Repo
    tips: Mapping[str, str]
    policy: Policy
    policy_problem: str | None
    progress: Progress | None = None
    _proposals: dict[str, bool] = field(default_factory=dict, init=False, compare=False)

    @property
    def default_branch(self) -> str:
        return self.repo.record.default_branch

    def gates(self, branch: str) -> bool:
        """Whether PRs into the branch are gated."""
        if not self.policy.gates(branch):
            return False
        if self.policy.branches:
            return True
        if branch == self.default_branch:
            return False
        if branch not in self._proposals:
            self._proposals[branch] = self._is_proposal(branch)
        return not self._proposals[branch]

    def older_lines(self, branch: str) -> list[str]:
        """The release branches before this one, the nearest first."""
        older = [
            name
            for name in self.tips
            if self.policy.gates(name) and () < version_of(name) < version_of(branch)
        ]
        return sorted(older, key=version_of, reverse=True)[:MOST_OLDER_LINES]

    def checkout(
        self, branch: str, heads: Mapping[int, str] | None = None, commits: Sequence[str] = ()
    ) -> "Checkout":
        """Fetch a branch, the branches that it may pick from, and the heads of these PRs."""
        if branch not in self.tips:
            raise GatekeeperError(f"{self.repo.record.full_name} has no branch {branch}.")
        named = [name for name in self.policy.sources if name in self.tips and name != branch]
        older = self.older_lines(branch)
        names = list(dict.fromkeys([self.default_branch, branch, *named, *older]))
        history = self.repo.mirror.sync(
            self.repo.record.clone_url,
            self.repo.github.token,
            branches=names,
            pulls=list(heads or ()),
            commits=[*commits, *(heads or {}).values()],
            have={name: self.tips[name] for name in names},
            progress=self.progress,
        )
        tip = history.tip(branch)
        if tip is None:
            raise Unavailable(f"The branch {branch} vanished while it was being fetched.")
        mains = named or self._sources(history, branch, older)
        if self.repo.as_of:
            # A later revert or landing on main was not known at the time.
            history = history.as_of(self.repo.as_of)
        return Checkout(self, history, branch, tip, tuple(mains))

    def _sources(self, history: History, branch: str, older: list[str]) -> list[str]:
        """Whoever can push to a source can make a pick faithful, so it must be as well guarded."""
        found = source_branches(history, branch, self.default_branch, older)
        branches = self.repo.api.branches
        if found[1:] and not branches.get(found[1]).protected and branches.get(branch).protected:
            return self._sources(history, branch, [name for name in older if name != found[1]])
        return found

    def _is_proposal(self, branch: str) -> bool:
        """A branch such as release-9.1.1 that is only the head of a PR into 9.1.x."""
        api = self.repo.api
        into = (pull.base_ref for pull in api.pulls.each(head=branch))
        if not any(base != self.default_branch and self.policy.gates(base) for base in into):
            return False
        return not api.branches.get(branch).protected


@dataclass(frozen=True)
class Checkout:
    """One release branch in the mirror. Its `history` is for one thread only."""

    snapshot: Snapshot
    history: History
    branch: str
    tip: str
    # The branches that count as main for it.
    mains: tuple[str, ...]

    @property
    def repo(self) -> Repo:
        return self.snapshot.repo

    @property
    def policy(self) -> Policy:
        return self.snapshot.policy

    @cached_property
    def cut(self) -> str:
        """Where it left main. Merging it back into main moves their merge base, but not this."""
        return cut_of(self.history, self._former_main or self.mains[0], self.tip)

    @cached_property
    def _former_main(self) -> str | None:
        api = self.repo.api.branches
        return former_main(self.history, api, self.mains[0], self.branch, self.tip)

    def line(self) -> Line:
        """The branch's own commits."""
        if self._former_main:
            return Overtaken(self.history, self.tip, self.mains, self._former_main)
        return Line(self.history, self.tip, self.mains)

    @property
    def cut_at(self) -> datetime:
        return self.history.committed_at(self.cut)

    def workflows(self, commit_or_tree: str) -> list[Workflow]:
        files = self.history.read_folder(commit_or_tree, WORKFLOWS)
        return [
            _parse_workflow(f"{WORKFLOWS}/{name}", content)
            for name, content in sorted(files.items())
            if name.endswith((".yml", ".yaml"))
        ]

    def default_workflows(self) -> list[Workflow]:
        return self.workflows(self.history.resolve(self.snapshot.default_branch))

    def audit(self, pull: Pull) -> PickReport:
        if not self.history.has(pull.head_sha):
            raise Unavailable(f"The head of #{pull.number} could not be fetched yet.")
        return audit_pull(
            self.history,
            base=self.tip,
            head=pull.head_sha,
            mains=self.mains,
            title=pull.title,
            body=pull.body,
            head_branch=pull.head_ref,
            find_pull=self.source_pull,
            repository=self.repo.record.full_name,
        )

    def landed_by(self, pull: Pull) -> tuple[Commit, ...]:
        """What merging it put on its base, oldest first."""
        source = self.source_pull(pull.number) if pull.merged else None
        return tuple(landed_commits(self.history, source)) if source else ()

    def source_pull(self, number: int) -> SourcePull | None:
        try:
            pull = self.repo.api.pulls.get(number)
        except NotFound:
            return None
        return SourcePull(
            number,
            pull.title,
            pull.base_ref,
            pull.head_sha,
            pull.commit_count or 1,
            pull.landed_sha,
        )


def take_snapshot(repo: Repo, progress: Progress | None = None) -> Snapshot:
    record = repo.record
    # Asking git costs none of the API's quota.
    tips = repo.mirror.remote_tips(record.clone_url, repo.github.token)
    if record.default_branch not in tips:
        raise Unavailable(f"{record.full_name} has no branch {record.default_branch}.")
    rules = rules_at(repo, tips[record.default_branch])
    return Snapshot(repo, tips, rules.policy, rules.problem, progress)
