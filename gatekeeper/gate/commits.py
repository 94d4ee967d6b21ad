"""What git says about the commits of a PR or a release branch."""

from dataclasses import dataclass
from enum import StrEnum

from gatekeeper.gate.codes import Code


@dataclass(frozen=True, slots=True)
class Commit:
    sha: str
    subject: str
    author: str = ""
    is_merge: bool = False

    @property
    def short(self) -> str:
        return self.sha[:10]


@dataclass(frozen=True, slots=True)
class Conflict:
    path: str
    # Such as "both changed" or "deleted on the branch".
    reason: str = ""
    # Each is the colliding lines of both sides, between conflict markers.
    hunks: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class SourcePull:
    """What GitHub says about a PR that a pick names by its number."""

    number: int
    title: str
    base: str
    head_sha: str
    commit_count: int
    # The merge, squash or last rebased commit. None until it is merged.
    landed_sha: str | None


@dataclass(frozen=True, slots=True)
class Prerequisites:
    """Commits from main, oldest first, that were proved by replay to make a pick apply."""

    commits: tuple[Commit, ...] | None = None
    cut_short: bool = False
    # Picks them and the commits that need them, in the order that was proved.
    command: str = ""
    # Where none were found: what last changed the colliding lines on main, to resolve them by.
    blamed: tuple[Commit, ...] = ()


@dataclass(frozen=True, slots=True)
class Pick:
    """One commit, compared with the change that it claims to carry."""

    commit: Commit
    codes: tuple[Code, ...]
    sources: tuple[Commit, ...] = ()
    files: tuple[str, ...] = ()
    # A unified diff from the replay of the sources to this commit; a `release_only` one's own.
    difference: str = ""
    # The same for the same change, so that a sign-off survives a rebase but not an edit.
    change_id: str = ""
    replay_conflicts: tuple[Conflict, ...] = ()
    reverted_by: tuple[Commit, ...] = ()
    missing_follow_ups: tuple[Commit, ...] = ()
    marker_files: tuple[str, ...] = ()
    # For an `adapted` pick: what would have made its sources apply.
    prerequisites: Prerequisites = Prerequisites()
    # The commit ids that it names and that are not on main, whether or not they can be read.
    unlanded: tuple[str, ...] = ()
    # Later commits of the release branch or PR that revert it, and were not reverted in turn.
    undone_by: tuple[Commit, ...] = ()
    # How many of main's own commits it stands for, where main was merged in instead of picked.
    merged_from_main: int = 0


@dataclass(frozen=True, slots=True)
class IncompleteSource:
    """A PR that is named as a source, and what it landed that is not here."""

    number: int
    missing: tuple[Commit, ...]


@dataclass(frozen=True, slots=True)
class PickReport:
    """A PR's commits, and its merge into the branch's present tip."""

    merge_base: str
    picks: tuple[Pick, ...] = ()
    # The three-dot diff, with both names of a renamed file.
    changed_files: tuple[str, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    prerequisites: Prerequisites = Prerequisites()
    incomplete: tuple[IncompleteSource, ...] = ()
    # The tree of the merge; None if it conflicts.
    merged_tree: str | None = None


class Outcome(StrEnum):
    CLEAN = "clean"
    CONFLICT = "conflict"
    EMPTY = "empty"


@dataclass(frozen=True, slots=True)
class Trial:
    """One commit of main, replayed after those before it that applied."""

    commit: Commit
    outcome: Outcome
    conflicts: tuple[Conflict, ...] = ()
    prerequisites: Prerequisites = Prerequisites()
    # The tree after it; None if it conflicts.
    tree: str | None = None


@dataclass(frozen=True, slots=True)
class Round:
    """Picks that were committed on top of a release branch."""

    # The last new commit; None if nothing applied.
    head: str | None
    trials: tuple[Trial, ...]


@dataclass(frozen=True, slots=True)
class PullConflict:
    """Two open PRs that each merge into their branch, but not both."""

    first: int
    second: int
    files: tuple[str, ...]
