"""How commits came to be on a release branch: by which PR, or by whose push."""

from collections.abc import Collection, Iterator
from functools import cache, partial

from gatekeeper.gate.codes import State
from gatekeeper.gate.release_facts import Arrival
from gatekeeper.gate.verdict import Clearance, Section
from gatekeeper.github.parallel import in_parallel
from gatekeeper.github.pulls import Pull
from gatekeeper.service.gather.people import manager_approvals, may_tick
from gatekeeper.service.gather.snapshot import Checkout
from gatekeeper.store import pulls

# Past this many, the older commits count as direct pushes, which asks more of them and never less.
MOST_LOOKED_UP = 300


def gather_arrivals(checkout: Checkout, commits: list[str]) -> dict[str, Arrival]:
    """`commits` are oldest first."""
    if not commits:
        return {}
    found = dict.fromkeys(commits, Arrival()) | dict(_pushed(checkout, commits))
    asked = commits[-MOST_LOOKED_UP:]
    by_pull: dict[int, Arrival] = {}
    for sha, listed in zip(
        asked, in_parallel(checkout.repo.api.pulls.of_commit, asked), strict=True
    ):
        for pull in listed:
            if pull.merged and pull.base_ref == checkout.branch and _landed(checkout, pull, sha):
                if pull.number not in by_pull:
                    by_pull[pull.number] = _through(checkout, pull)
                found[sha] = by_pull[pull.number]
    return found


def _landed(checkout: Checkout, pull: Pull, sha: str) -> bool:
    git = checkout.history
    return git.is_ancestor(sha, pull.landed_sha or "") and not git.is_ancestor(sha, pull.base_sha)


def _through(checkout: Checkout, pull: Pull) -> Arrival:
    repo = checkout.repo
    with repo.database.reading() as conn:
        record = pulls.get(conn, repo.id, pull.number)
        verdict = pulls.verdict_of(conn, repo.id, pull.number)
    # An old PR's verdict is deleted, but its state is kept.
    if record and (record.head, record.state) == (pull.head_sha, State.READY):
        return Arrival(pull.author, pull.number, passed_gate=True)
    judged = verdict.items if verdict and verdict.head == pull.head_sha else ()
    picks = [item for item in judged if item.section is Section.PICKS]
    if picks:
        return Arrival(pull.author, pull.number, passed_gate=not any(each.open for each in picks))
    approvals = manager_approvals(repo, checkout.policy, pull)
    clearances = (Clearance(each.login, f"Approved #{pull.number}.") for each in approvals)
    return Arrival(pull.author, pull.number, approval=next(clearances, None))


def _pushed(checkout: Checkout, commits: Collection[str]) -> Iterator[tuple[str, Arrival]]:
    """By GitHub's record of pushes, since an author line is whatever its maker typed."""
    git = checkout.history
    manages = cache(partial(may_tick, checkout.repo, checkout.policy))

    # Newest first, so that whoever pushed a commit first has the last word.
    for push in checkout.repo.api.branches.activity(checkout.branch):
        if push.kind == "push" and git.has(push.before) and git.has(push.after):
            for sha in set(git.commits_between(push.before, push.after)).intersection(commits):
                yield sha, Arrival(push.login, pushed_by_manager=manages(push.login))
