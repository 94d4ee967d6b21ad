"""The commits that some branches have and another lacks, indexed to be searched."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple, TypeVar

from gatekeeper.picks import conventions, diffs
from gatekeeper.picks.errors import MissingObject
from gatekeeper.picks.history import History, subject_of
from gatekeeper.picks.text import to_text
from gatekeeper.picks.trees import Change, name_of

Key = TypeVar("Key", bound=Hashable)
# Lines, each after its file's name and its sign.
Lines = frozenset[tuple[bytes, bytes]]
FORMAT = "--format=%H%x00%P%x00%ae %at%x00%B%x00"


class Logged(NamedTuple):
    sha: str
    parents: list[str]
    # The author's address and time, which picking and rebasing keep.
    authored: str
    subject: str
    message: str


class Log:
    def __init__(self, history: History, tips: Sequence[str], without: Sequence[str]) -> None:
        self.history, self.tips = history, list(tips)
        excluded = (f"^{sha}" for sha in without)
        options = "--topo-order", "--reverse", "--no-commit-header", "--encoding=none", FORMAT
        fields = history.git("rev-list", *options, *tips, *excluded).split(b"\0")
        self.commits: dict[str, Logged] = {}
        for at in range(0, len(fields) - 1, 4):
            sha, parents, authored, message = map(to_text, fields[at : at + 4])
            sha = sha.strip()
            self.commits[sha] = Logged(sha, parents.split(), authored, subject_of(message), message)
        self.position = {sha: n for n, sha in enumerate(self.commits)}
        self.reaches = cache(self._reaches)
        self.lines = cache(self._lines)
        self.file_lines = cache(self._file_lines)
        self._patch_ids: dict[str, bytes] = {}

    def _reaches(self, sha: str) -> bool:
        """Whether the commit is on one of the branches, however long ago."""
        return sha in self.commits or any(self.history.is_ancestor(sha, tip) for tip in self.tips)

    def in_order(self, shas: Iterable[str]) -> list[str]:
        return sorted(dict.fromkeys(shas), key=lambda sha: self.position.get(sha, -1))

    @cached_property
    def landed_by(self) -> dict[str, str]:
        """For each commit, the one of a branch's first-parent line that brought it there."""
        landed: dict[str, str] = {}
        for tip in self.tips:
            line, sha = [], tip
            while sha in self.commits and sha not in landed:
                line.append(sha)
                sha = next(iter(self.commits[sha].parents), "")
            for merge in reversed(line):
                pending = [merge]
                while pending:
                    if (sha := pending.pop()) in self.commits and sha not in landed:
                        landed[sha] = merge
                        pending += self.commits[sha].parents
        return landed

    @cached_property
    def brought_in(self) -> dict[str, list[str]]:
        """The ordinary commits that each merge of the first-parent line brought."""
        inner = defaultdict(list)
        for sha, commit in self.commits.items():
            if len(commit.parents) < 2 and (merge := self.landed_by[sha]) != sha:
                inner[merge].append(sha)
        return dict(inner)

    def family(self, sha: str) -> list[str]:
        """The commit, with the merge that landed it or the commits that it landed."""
        return list(
            dict.fromkeys([sha, self.landed_by.get(sha, sha), *self.brought_in.get(sha, ())])
        )

    def copied_from(self, sha: str) -> list[str]:
        """For a commit that only a later branch has, its originals on the first branch."""
        if sha not in self.commits or sha in self._on_first_branch:
            return []
        commit = self.commits[sha]
        named = map(self.history.expand, conventions.trailers(commit.message))
        twins = set.intersection(*(set(self.by_mark[mark]) for mark in marks(commit)))
        return self.in_order(self._on_first_branch.intersection([*named, *twins]))

    @cached_property
    def _on_first_branch(self) -> set[str]:
        reached = {self.tips[0]}
        for sha in reversed(self.commits):
            if sha in reached:
                reached.update(self.commits[sha].parents)
        return reached & self.commits.keys()

    def number(self, sha: str) -> int | None:
        commit = self.commits.get(self.landed_by.get(sha, sha))
        return conventions.own_number(commit.subject, commit.message) if commit else None

    @cached_property
    def by_number(self) -> dict[int | None, list[str]]:
        return self._index(lambda c: [self.number(c.sha)] if self.landed_by[c.sha] == c.sha else [])

    @cached_property
    def by_mark(self) -> dict[str, list[str]]:
        return self._index(marks)

    @cached_property
    def by_names(self) -> dict[frozenset[bytes], list[str]]:
        """By the names of the files they change. A file keeps its name when its folder moves."""
        return self._index(lambda commit: [self.names(commit.sha)])

    def _index(self, keys: Callable[[Logged], Iterable[Key]]) -> dict[Key, list[str]]:
        index = defaultdict(list)
        for commit in self.commits.values():
            for key in keys(commit):
                index[key].append(commit.sha)
        return dict(index)

    def names(self, sha: str) -> frozenset[bytes]:
        return frozenset(map(name_of, self.paths(sha)))

    def paths(self, sha: str) -> list[bytes]:
        if sha in self.commits:
            return self._paths[sha].split(b"\0")[:-1]
        return [change.path for change in self.history.changes(sha)]

    @cached_property
    def _paths(self) -> dict[str, bytes]:
        # A merge of main into a topic branch would list all that main did, and nobody picks one.
        listed = [s for s, c in self.commits.items() if not c.parents[1:] or self.landed_by[s] == s]
        known = self.history.cache.get("paths", listed)
        fresh = self._list_paths([sha for sha in listed if sha not in known])
        self.history.cache.put("paths", fresh)
        return dict.fromkeys(self.commits, b"") | known | fresh

    def _list_paths(self, shas: list[str]) -> dict[str, bytes]:
        if not shas:
            return {}
        pairs = "".join(" ".join([sha, *self.commits[sha].parents[:1]]) + "\n" for sha in shas)
        options = "--stdin", "-r", "-z", "--name-status", "--no-renames", "--root"
        output = self.history.git(
            "diff-tree", *options, "--ignore-submodules=none", stdin=pairs.encode()
        )
        paths: dict[str, list[bytes]] = {sha: [] for sha in shas}
        fields, current = iter(output.split(b"\0")[:-1]), []
        for field in fields:
            if len(field) == 1:
                current.append(next(fields) + b"\0")
            else:
                current = paths[field.decode()]
        return {sha: b"".join(names) for sha, names in paths.items()}

    def _file_lines(self, change: Change) -> Lines:
        name = name_of(change.path)
        try:
            lines = diffs.edited_lines(self.history.objects, change.old, change.new)
        except MissingObject:
            # These lines only suggest sources. The replay that proves one reads all it needs.
            lines = [
                sign + side.id for sign, side in ((b"-", change.old), (b"+", change.new)) if side
            ]
        return frozenset((name, line) for line in lines)

    def lines_of(self, changes: Iterable[Change]) -> Lines:
        return frozenset().union(*map(self.file_lines, changes))

    def _lines(self, sha: str) -> Lines:
        return self.lines_of(self.history.changes(sha))

    def with_lines(self, lines: Lines, among: Sequence[str]) -> list[str]:
        """The commits that add and remove just these lines."""
        known = self._patch_ids
        known |= self.history.cache.get("patch-id", [sha for sha in among if sha not in known])
        fresh = {sha: _patch_id(self.lines(sha)) for sha in among if sha not in known}
        self.history.cache.put("patch-id", fresh)
        known |= fresh
        wanted = _patch_id(lines)
        return [sha for sha in among if known[sha] == wanted]


def marks(commit: Logged) -> set[str]:
    """What a commit and its picks tend to share."""
    subjects = commit.subject, conventions.merge_title(commit.subject, commit.message)
    plain = map(conventions.plain_subject, filter(None, subjects))
    reviews = conventions.REVIEW_ID.findall(commit.message)
    return {f"by {commit.authored}", *(f"subject {s}" for s in plain if s), *reviews}


def inverted(lines: Lines) -> Lines:
    return frozenset(
        (name, (b"-" if line[:1] == b"+" else b"+") + line[1:]) for name, line in lines
    )


def _patch_id(lines: Lines) -> bytes:
    return hashlib.sha256(b"\n".join(sorted(map(b"\0".join, lines)))).digest()
