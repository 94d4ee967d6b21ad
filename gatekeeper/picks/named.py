"""The PRs and commits that a PR says it carries, looked up in git and, failing that, on GitHub."""

from collections.abc import Callable
from dataclasses import dataclass, field

from gatekeeper.gate.commits import Commit, SourcePull
from gatekeeper.picks.conventions import Claims, own_number
from gatekeeper.picks.history import History
from gatekeeper.picks.log import Log
from gatekeeper.picks.sources import Tracer

FindPull = Callable[[int], SourcePull | None]
MOST_LOOKED_UP = 200


@dataclass
class Named:
    # What each named PR landed on main. Commits named by id, of no known PR, are under zero.
    landed: dict[int, list[str]] = field(default_factory=dict)
    # The commits of named PRs that main does not have.
    unlanded: list[str] = field(default_factory=list)

    @property
    def commits(self) -> list[str]:
        return list(dict.fromkeys(sha for shas in self.landed.values() for sha in shas))

    @property
    def numbers(self) -> dict[str, int]:
        return {sha: number for number, shas in self.landed.items() if number for sha in shas}


def look_up(claims: Claims, main: Log, base: str, find_pull: FindPull | None) -> Named:
    named, history = Named(), main.history
    for number in claims.numbers:
        if number in main.by_number:
            named.landed[number] = list(main.by_number[number])
    unsettled = [number for number in claims.numbers if number not in named.landed]
    for pull in map(find_pull, unsettled[:MOST_LOOKED_UP]) if find_pull else ():
        if pull:
            _add_pull(named, pull, main, base)
    for sha in map(history.expand, claims.digits):
        if sha in main.commits and sha not in named.commits:
            named.landed.setdefault(main.number(sha) or 0, []).append(sha)
    return named


def _add_pull(named: Named, pull: SourcePull, main: Log, base: str) -> None:
    history = main.history
    if pull.landed_sha:
        shas = [commit.sha for commit in landed_commits(history, pull)]
        if main.reaches(pull.landed_sha):
            named.landed[pull.number] = shas
            return
        # It landed on another release line, so it is most likely a pick itself.
        limit = [parent for sha in shas[:1] for parent in history.parents(sha)[:1]]
        others = Log(history, shas[-1:], limit) if shas else None
    else:
        _fetch_head(history, pull)
        # A PR into another release line would otherwise bring that whole line.
        others = (
            Log(history, [pull.head_sha], [base, *main.tips])
            if history.has(pull.head_sha)
            else None
        )
    commits = [c for c in others.commits.values() if not c.parents[1:]] if others else []
    for commit in commits[-max(1, pull.commit_count) :]:
        trace = Tracer(main, [commit]).trace()
        if trace.sources and not trace.unlanded and (pull.landed_sha or trace.is_proved):
            named.landed.setdefault(pull.number, []).extend(trace.sources)
        else:
            named.unlanded.append(commit.sha)


def landed_commits(history: History, pull: SourcePull) -> list[Commit]:
    """What merging a PR put on its branch, oldest first: a merge, a squash, or rebased commits."""
    if pull.landed_sha and not history.has(pull.landed_sha):
        history.fetch(commits=[pull.landed_sha])
    if not pull.landed_sha or not history.has(pull.landed_sha):
        return []
    last = history.commit(pull.landed_sha)
    is_squash = last.subject.endswith(f"(#{pull.number})")
    if pull.commit_count <= 1 or is_squash or history.parents(last.sha)[1:]:
        return [last]
    line = history.first_parents(last.sha, limit=pull.commit_count)
    _fetch_head(history, pull)
    if history.has(pull.head_sha):
        # A rebase keeps each commit's author, time and subject, or at the least its subject.
        own = history.first_parents(pull.head_sha, limit=pull.commit_count)
        subjects = [commit.subject for commit in own]
    else:
        subjects = [c.subject for c in line if _may_belong(history, c, last, pull.number)]
    rebased = []
    for commit in line:
        if commit.subject not in subjects or history.parents(commit.sha)[1:]:
            break
        subjects.remove(commit.subject)
        rebased.append(commit)
    return rebased[::-1] or [last]


def _may_belong(history: History, commit: Commit, last: Commit, number: int) -> bool:
    """GitHub commits all of a rebased PR at once."""
    apart = history.committed_at(last.sha) - history.committed_at(commit.sha)
    landed_as = own_number(commit.subject, history.message(commit.sha))
    return landed_as == number or (landed_as is None and apart.total_seconds() < 600)


def _fetch_head(history: History, pull: SourcePull) -> None:
    if not history.has(pull.head_sha):
        history.fetch(pulls=[pull.number])
