"""A repository, read without changing it."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import pygit2
from pygit2.enums import ObjectType

from gatekeeper.gate.commits import Commit
from gatekeeper.picks import listings, trees
from gatekeeper.picks.cache import Cache
from gatekeeper.picks.command import GitFailed, run_git
from gatekeeper.picks.errors import HistoryError, MissingObject
from gatekeeper.picks.objects import EMPTY_TREE, Id, Objects
from gatekeeper.picks.text import to_text

Progress = Callable[[str], None]
SHA = re.compile(r"[0-9a-f]{40}")
LONGEST_SUBJECT = 500
# The order in which git tries them.
REF_SPELLINGS = ("refs/tags/{}", "refs/heads/{}", "refs/remotes/{}")


class Origin(Protocol):
    """The mirror that a history belongs to."""

    def fetch(self, pulls: Sequence[int], commits: Sequence[str]) -> None: ...

    def damaged(self, cause: str) -> Exception:
        """Arrange for it to be rebuilt, and return the error to raise."""


class History:
    def __init__(
        self,
        repository: pygit2.Repository,
        tips: Mapping[str, str] | None = None,
        origin: Origin | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.repository = repository
        self.folder = Path(repository.path)
        self.objects = Objects(repository, self._missing)
        self.cache = cache or Cache()
        self.changes = lru_cache(1024)(self._changes)
        # Filled by each log that has git list its commits.
        self.listings: dict[str, listings.Listing] = {}
        self._tips = tips
        self._origin = origin
        self._asked_for: set[int | str] = set()

    @classmethod
    def open(cls, path: Path | str) -> "History":
        """A local repository, bare or not, from any folder in it."""
        try:
            repository = pygit2.Repository(str(path))
        except (pygit2.GitError, KeyError, OSError, ValueError) as error:
            if re.search("extension|format", str(error)):
                raise HistoryError(
                    f"{path} can't be read ({error}). Use a SHA-1 clone with `--ref-format=files`."
                ) from None
            raise HistoryError(f"{path} is not a usable git repository ({error}).") from None
        if repository.is_shallow:
            raise HistoryError(f"{path} is a shallow clone. Run `git fetch --unshallow` in it.")
        return cls(repository)

    def tip(self, branch: str) -> str | None:
        if self._tips is not None:
            return self._tips.get(branch)
        return ref_target(self.repository, f"refs/heads/{branch}")

    def as_of(self, moment: datetime) -> "History":
        """With each branch wound back to its last commit by then."""
        last = ("--first-parent", "--max-count=1", f"--min-age={int(moment.timestamp())}")
        tips = {name: self.resolve(name) for name in self.branches()}
        then = {name: next(iter(self.rev_list(*last, tip)), tip) for name, tip in tips.items()}
        return History(self.repository, then, self._origin, self.cache)

    def branches(self) -> list[str]:
        return sorted(self.repository.branches.local if self._tips is None else self._tips)

    def resolve(self, ref: str) -> str:
        """The commit that a sha, a branch, a tag or an expression such as `main~2` names."""
        if SHA.fullmatch(ref) and self.has(ref):
            return ref
        if self._tips and ref in self._tips:
            return self._tips[ref]
        stem = re.split(r"[~^]", ref)[0]
        names = (spelling.format(stem) for spelling in REF_SPELLINGS)
        targets = {name: sha for name in names if (sha := ref_target(self.repository, name))}
        if len(set(targets.values())) > 1:
            raise HistoryError(f"{stem!r} is ambiguous. Write {' or '.join(targets)}.")
        try:
            return str(self.repository.revparse_single(ref).peel(pygit2.Commit).id)
        except (KeyError, ValueError, OSError, pygit2.GitError) as error:
            if "ambiguous" in str(error):
                raise HistoryError(f"{ref!r} is ambiguous. Give more of its digits.") from None
            raise HistoryError(
                f"{ref[:100]!r} is no known commit, branch or tag. {self._remedy_for(ref)}"
            ) from None

    def _remedy_for(self, ref: str) -> str:
        """A fresh clone has a release branch only under its remote's name."""
        for remote in self.repository.remotes.names():
            if ref_target(self.repository, f"refs/remotes/{remote}/{ref}"):
                return f"Did you mean {remote}/{ref}?"
        return "Check its spelling, or fetch it."

    def expand(self, digits: str) -> str | None:
        """The one commit whose id starts so."""
        try:
            sha = str(self.repository.expand_id(digits))
        except (KeyError, ValueError):
            return None
        return sha if self.has(sha) else None

    def has(self, sha: str) -> bool:
        try:
            return bool(SHA.fullmatch(sha) and self.objects.revision(sha))
        except HistoryError:
            return False

    def commit(self, sha: str) -> Commit:
        revision = self.objects.revision(sha)
        author = to_text(revision.author.partition(b"<")[0].strip())
        is_merge = len(revision.parents) > 1
        return Commit(sha, subject_of(revision.message), author[:LONGEST_SUBJECT], is_merge)

    def commits(self, shas: Sequence[str]) -> tuple[Commit, ...]:
        return tuple(map(self.commit, shas))

    def message(self, sha: str) -> str:
        return self.objects.revision(sha).message

    def tree(self, sha: str) -> Id:
        return self.objects.revision(sha).tree

    def tree_before(self, sha: str) -> Id:
        """The tree of its first parent."""
        parents = self.objects.revision(sha).parents
        return self.tree(parents[0]) if parents else EMPTY_TREE

    def tree_id(self, sha: str) -> str:
        return self.tree(sha).hex()

    def parents(self, sha: str) -> list[str]:
        return list(self.objects.revision(sha).parents)

    def committed_at(self, sha: str) -> datetime:
        return datetime.fromtimestamp(self.objects.revision(sha).committed, UTC)

    def is_ancestor(self, a: str, b: str) -> bool:
        """Whether `b` is `a` or descends from it. Never so for a commit that is absent."""
        return self.has(a) and self.has(b) and self.merge_base(a, b) == a

    def merge_base(self, a: str, b: str) -> str | None:
        try:
            base = self.repository.merge_base(self.resolve(a), self.resolve(b))
        except (KeyError, OSError, pygit2.GitError) as error:
            raise self._damaged(str(error)) from None
        return str(base) if base else None

    def first_parents(
        self, tip: str, *, stop: str | None = None, since: datetime | None = None, limit: int
    ) -> list[Commit]:
        """Newest first, without `stop`, its ancestors, or what was committed before `since`."""
        arguments = ["--first-parent", f"--max-count={limit}", self.resolve(tip)]
        arguments += [f"^{self.resolve(stop)}"] if stop else []
        arguments += [f"--max-age={max(0, int(since.timestamp()))}"] if since else []
        return list(self.commits(self.rev_list(*arguments)))

    def commits_between(self, base: str, head: str) -> list[str]:
        """All of `base..head`, newest first."""
        return self.rev_list("--topo-order", self.resolve(head), f"^{self.resolve(base)}")

    def changed_files(self, sha: str) -> list[str]:
        return [to_text(change.path) for change in self.changes(sha)]

    def read_file(self, commit_or_tree: str, path: str) -> bytes | None:
        entry = trees.find(self.objects, self._root(commit_or_tree), path.strip("/").encode())
        return self.objects.read(entry.id) if entry and entry.is_regular else None

    def read_folder(self, commit_or_tree: str, path: str) -> dict[str, bytes]:
        """The files directly in a folder, by name."""
        folder = trees.find(self.objects, self._root(commit_or_tree), path.strip("/").encode())
        if folder is None or folder.mode != trees.FOLDER:
            return {}
        files = trees.entries(self.objects, folder.id).items()
        return {
            to_text(name): self.objects.read(file.id) for name, file in files if file.is_regular
        }

    def fetch(self, *, pulls: Sequence[int] = (), commits: Sequence[str] = ()) -> None:
        """Ask the mirror's origin for more. A local repository stays as it is."""
        pulls = [number for number in pulls if number not in self._asked_for]
        commits = [sha for sha in commits if sha not in self._asked_for and SHA.fullmatch(sha)]
        if self._origin and (pulls or commits):
            self._origin.fetch(pulls, commits)
            self._asked_for.update(pulls, commits)

    def git(self, *arguments: str | bytes, stdin: bytes = b"") -> bytes:
        try:
            return run_git(self.folder, *arguments, stdin=stdin)
        except GitFailed as error:
            raise self._damaged(error.cause) from None

    def rev_list(self, *arguments: str | bytes) -> list[str]:
        return self.git("rev-list", *arguments).decode().split()

    def _changes(self, sha: str) -> list[trees.Change]:
        if sha in self.listings:
            return listings.changes_in(self.listings[sha])
        return trees.compare(self.objects, self.tree_before(sha), self.tree(sha))

    def _root(self, name: str) -> Id:
        if SHA.fullmatch(name) and self.objects.kind(_id(name)) == ObjectType.TREE:
            return _id(name)
        return self.tree(self.resolve(name))

    def _missing(self, sha: str) -> Exception:
        return self._damaged(f"object {sha} is missing or corrupt")

    def _damaged(self, cause: str) -> Exception:
        if self._origin:
            return self._origin.damaged(cause)
        if any(entry.name.endswith(".partialclonefilter") for entry in self.repository.config):
            return HistoryError(
                f"{self.folder} is a blobless or partial clone, so {cause}. "
                "Clone it again without `--filter`."
            )
        return MissingObject(
            f"In {self.folder}, {cause}. Check it with `git fsck`, or clone again."
        )


def subject_of(message: str) -> str:
    return " ".join(message.lstrip()[:LONGEST_SUBJECT].partition("\n")[0].split())


def ref_target(repository: pygit2.Repository, name: str) -> str | None:
    try:
        return str(repository.lookup_reference(name).peel(pygit2.Commit).id)
    except (KeyError, ValueError, OSError, pygit2.GitError):
        return None


def _id(sha: str) -> Id:
    return bytes.fromhex(sha)
