"""A release branch's own commits, which stay its own when it is merged into main."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from gatekeeper.gate.commits import Pick
from gatekeeper.picks.history import History, Progress
from gatekeeper.picks.log import Log
from gatekeeper.picks.ranges import Range

_MERGED_BRANCH = re.compile(r"Merge (?:remote-tracking )?branch '(?:origin/|upstream/)?([^']+)'")


def cut_of(git: History, main: str, tip: str) -> str:
    """The newest commit of main's own that the branch has. Main's tip if they are unrelated."""
    main_tip = git.resolve(main)
    since = git.rev_list("--first-parent", main_tip, f"^{tip}")
    cut = next(iter(git.parents(since[-1])), main_tip) if since else main_tip
    # A careless `git pull` pushes main's own commits off its first-parent line.
    for sha in since if cut != git.merge_base(main_tip, tip) else ():
        merged, parents = _MERGED_BRANCH.match(git.message(sha)), git.parents(sha)
        if merged and merged[1] == main and parents[1:]:
            other = cut_of(git, parents[1], tip)
            cut = other if git.is_ancestor(cut, other) else cut
    return cut


class Line(Range):
    """The commits of a release branch since its cut."""

    def __init__(self, git: History, tip: str, mains: Sequence[str]) -> None:
        super().__init__(git, cut_of(git, mains[0], tip), tip, mains)

    @cached_property
    def main(self) -> Log:
        """Without the branch's own commits, or each would be a faithful pick of itself."""
        base = self.history.merge_base(self.mains[0], self.head)
        if base in self.own.commits:
            return Log(self.history, self.mains, [base])
        return super().main


class Overtaken(Line):
    """A release branch that main was fast-forwarded to. Its commits are still its own."""

    def __init__(self, git: History, tip: str, mains: Sequence[str], former_main: str) -> None:
        then = [former_main, *mains[1:]]
        super().__init__(git, tip, then)
        self.mains = [git.resolve(main) for main in mains]
        self._taken = Line(git, git.merge_base(mains[0], tip) or tip, then)

    def traced(
        self, known: Iterable[Pick] = (), *, details: bool = True, progress: Progress | None = None
    ) -> list[Pick]:
        """Main as it is now can't be searched from before the commits that it took."""
        earlier = self._taken.traced(details=details, progress=progress)
        return super().traced([*earlier, *known], details=details, progress=progress)


def carried(git: History, branch: str, commits: Iterable[str], mains: Sequence[str]) -> set[str]:
    """The commits of main that a branch has, by ancestry, pick or content, and has not reverted."""
    line = Line(git, git.resolve(branch), mains)
    return line.carried(commits, line.traced())
