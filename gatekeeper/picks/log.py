"""The commits that some branches have and another lacks, indexed to be searched."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple, TypeVar

from gatekeeper.picks import conventions, listings
from gatekeeper.picks.errors import MissingObject
from gatekeeper.picks.history import History, subject_of
from gatekeeper.picks.patches import Patch
from gatekeeper.picks.trees import Change, name_of

Key = TypeVar("Key", bound=Hashable)
LONGEST_SIDE_BRANCH = 200
FORMAT = "--format=%H%x00%P%x00%ae %at%x00%B%x00"


class Logged(NamedTuple):
    sha: str
    parents: list[str]
    # The author's address and time, which picking and rebasing keep.
    authored: str
    subject: str
    message: str

    @property
    def authored_at(self) -> int:
        return int(self.authored.rpartition(" ")[2] or 0)


class Log:
    def __init__(self, history: History, tips: Sequence[str], without: Sequence[str]) -> None:
        self.history, self.tips, self._without = history, list(tips), list(without)
        excluded = (f"^{sha}" for sha in without)
        options = "--topo-order", "--reverse", "--no-commit-header", "--encoding=none", FORMAT
        output = history.git("rev-list", *options, *tips, *excluded)
        fields = output.decode(errors="backslashreplace").split("\0")
        self.commits: dict[str, Logged] = {}
        for at in range(0, len(fields) - 1, 4):
            sha, parents, authored, message = fields[at].strip(), *fields[at + 1 : at + 4]
            self.commits[sha] = Logged(sha, parents.split(), authored, subject_of(message), message)
        self.position = {sha: n for n, sha in enumerate(self.commits)}
        self._listings: dict[str, listings.Listing] = {}
        self._names: dict[str, frozenset[bytes]] = {}
        self.reaches = cache(self._reaches)
        self.changes = cache(self._changes)
        self.patch = lru_cache(4096)(lambda sha: Patch(history.objects, self.changes(sha)))
        self._growths = cache(lambda sha: self.growth(self.changes(sha)))

    def _reaches(self, sha: str) -> bool:
        """Whether the commit is on one of the branches, however long ago."""
        if sha in self.commits:
            return True
        # Searching from the tips is slow, and their other commits are all among those left out.
        descends = partial(self.history.is_ancestor, sha)
        return (
            not self._builds_on_them(sha)
            and any(map(descends, self._without))
            and any(map(descends, self.tips))
        )

    def _builds_on_them(self, sha: str) -> bool:
        """Whether one of the commits is among its nearest first parents, as with a PR's own."""
        for _ in range(LONGEST_SIDE_BRANCH):
            if not (self.history.has(sha) and (parents := self.history.parents(sha))):
                break
            if (sha := parents[0]) in self.commits:
                return True
        return False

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
        if not self.tips[1:] or sha not in self.commits or sha in self._on_first_branch:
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
        """What each PR landed. A pick on an older release line may still bear the number."""
        own = {sha for sha, by in self.landed_by.items() if sha == by and not self.copied_from(sha)}
        return self._index(lambda commit: [self.number(commit.sha)] if commit.sha in own else [])

    @cached_property
    def by_mark(self) -> dict[str, list[str]]:
        return self._index(marks)

    @cached_property
    def by_names(self) -> dict[frozenset[bytes], list[str]]:
        """By the names of the files they change. A file keeps its name when its folder moves."""
        # A merge of main into a topic branch would list all that main did, and nobody picks one.
        shas = [s for s, c in self.commits.items() if not c.parents[1:] or self.landed_by[s] == s]
        known = self.history.cache.get("changes", shas)
        parents = {sha: self.commits[sha].parents for sha in shas if sha not in known}
        fresh = listings.list_changes(self.history.git, parents)
        self.history.cache.put("changes", fresh)
        self._listings = known | fresh
        # Replays go by these, so those that a damaged cache could have given stay here.
        self.history.listings |= fresh
        index = defaultdict(list)
        for sha in shas:
            names = frozenset(map(name_of, listings.paths_in(self._listings[sha])))
            index[self._names.setdefault(sha, names)].append(sha)
        return dict(index)

    def _index(self, keys: Callable[[Logged], Iterable[Key]]) -> dict[Key, list[str]]:
        index = defaultdict(list)
        for commit in self.commits.values():
            for key in keys(commit):
                index[key].append(commit.sha)
        return dict(index)

    def names(self, sha: str) -> frozenset[bytes]:
        if sha not in self._names:
            self._names[sha] = names_in(self.changes(sha))
        return self._names[sha]

    def within(self, names: frozenset[bytes]) -> list[str]:
        """The commits that change files of these names and no others."""
        keys = sorted(key for name in names for key in self._by_first_name.get(name, ()))
        return [sha for _, key in keys if key <= names for sha in self.by_names[key]]

    @cached_property
    def _by_first_name(self) -> dict[bytes, list[tuple[int, frozenset[bytes]]]]:
        """The keys of `by_names`, each with its place among them."""
        index = defaultdict(list)
        for n, names in enumerate(filter(None, self.by_names)):
            index[min(names)].append((n, names))
        return dict(index)

    def _changes(self, sha: str) -> list[Change]:
        if sha in self._listings and sha not in self.history.listings:
            return listings.changes_in(self._listings[sha])
        return self.history.changes(sha)

    def growth(self, changes: Iterable[Change]) -> int | None:
        """How many bytes longer the files became."""
        size = self.history.objects.size
        sides = ((sign, side) for _, old, new in changes for sign, side in ((-1, old), (1, new)))
        try:
            return sum(sign * size(side.id) for sign, side in sides if side and side.is_regular)
        except MissingObject:
            return None

    def with_growth(self, growth: int | None, among: Iterable[str]) -> list[str]:
        """Equal patches add equally many bytes, and sizes are far cheaper to get than diffs."""
        return [sha for sha in among if self._growths(sha) == growth]


def marks(commit: Logged) -> set[str]:
    """What a commit and its picks tend to share."""
    found = {f"by {commit.authored}", *conventions.REVIEW_ID.findall(commit.message)}
    for subject in commit.subject, conventions.merge_title(commit.subject, commit.message):
        if plain := subject and conventions.plain_subject(subject):
            found.add(f"subject {plain}")
    return found


def names_in(changes: Iterable[Change]) -> frozenset[bytes]:
    return frozenset(name_of(change.path) for change in changes)
