"""Looks at what a repository really does on its release branches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from gatekeeper.ci.copies import COPY
from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.pipeline_items import OTHER_GATES
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.release_names import version_of
from gatekeeper.gate.runs import ACTIONS, REPORTED, Run
from gatekeeper.gate.workflows import Workflow
from gatekeeper.github.parallel import in_parallel
from gatekeeper.github.pulls import Pull
from gatekeeper.github.repos import RepoApi
from gatekeeper.service.gather.pull import gaps_in_coverage
from gatekeeper.service.gather.snapshot import Snapshot
from gatekeeper.service.setup.recent import has_policy, merged_pulls, newest_releases
from gatekeeper.service.setup.spellings import policy_pattern

MOST_PULLS = 10
# With fewer merged PRs than this, open ones are looked at too.
ENOUGH_PULLS = 3
MOST_PUSH_HISTORIES = 3


@dataclass(frozen=True, slots=True)
class Seen:
    """One pipeline, over the PRs that were looked at."""

    name: str
    pulls: int
    is_workflow: bool
    has_logs: bool
    # Whether it also reports on the newest release branch's own tip.
    on_branch: bool


@dataclass(frozen=True, slots=True)
class Survey:
    repository: str
    url: str
    default_branch: str
    # The newest first.
    releases: tuple[str, ...]
    # The policy's `branches`. Empty where the usual spellings will do.
    patterns: tuple[str, ...]
    has_policy: bool = False
    # Spelled like releases, yet not gated.
    lookalikes: tuple[str, ...] = ()
    pulls: int = 0
    pipelines: tuple[Seen, ...] = ()
    gaps: tuple[Workflow, ...] = ()
    labels: tuple[str, ...] = ()
    # Who has pushed to a release branch with no PR.
    pushers: tuple[str, ...] = ()


def survey(snapshot: Snapshot, patterns: Sequence[str] = ()) -> Survey:
    repo, api = snapshot.repo, snapshot.repo.api
    patterns = tuple(patterns) or snapshot.policy.branches or _unusual_spellings(snapshot)
    snapshot = replace(snapshot, policy=Policy(branches=patterns))
    releases = newest_releases(snapshot)
    if not releases:
        raise GatekeeperError(
            f"{repo.record.full_name} has no branch that looks like a release's. "
            "Cut one, or say how yours are named, as in --branch 'ship/*'."
        )
    pulls = _sample(api, releases)
    checkout = snapshot.checkout(releases[0])
    *on_pulls, on_tip = in_parallel(
        repo.results.runs_on, [*(pull.head_sha for pull in pulls), checkout.tip]
    )
    newer = (name for name in snapshot.tips if version_of(name) > version_of(releases[-1]))
    return Survey(
        repository=repo.record.full_name,
        url=repo.record.html_url,
        default_branch=snapshot.default_branch,
        releases=tuple(releases),
        patterns=patterns,
        has_policy=has_policy(snapshot),
        lookalikes=tuple(n for n in newer if snapshot.policy.gates(n) and n not in releases),
        pulls=len(pulls),
        pipelines=_pipelines(on_pulls, on_tip),
        gaps=gaps_in_coverage(checkout, checkout.workflows(checkout.tip)),
        labels=tuple(label.name for label in api.issues.labels()),
        pushers=_pushers(api, releases),
    )


def _unusual_spellings(snapshot: Snapshot) -> tuple[str, ...]:
    """A protected branch with a version in its name is taken for a release."""
    protected = (each.name for each in snapshot.repo.api.branches.all(protected=True))
    unusual = [
        name
        for name in protected
        if version_of(name) and name != snapshot.default_branch and not snapshot.policy.gates(name)
    ]
    names = [*unusual, *newest_releases(snapshot)] if unusual else []
    return tuple(sorted(set(map(policy_pattern, names))))


def _sample(api: RepoApi, releases: Sequence[str]) -> list[Pull]:
    merged = merged_pulls(api, releases, MOST_PULLS)
    if len(merged) >= ENOUGH_PULLS:
        return merged
    ready = (pull for pull in api.pulls.each(base=releases[0]) if not pull.draft)
    return [*merged, *islice(ready, MOST_PULLS - len(merged))]


def _pipelines(on_pulls: Sequence[Sequence[Run]], on_tip: Sequence[Run]) -> tuple[Seen, ...]:
    by_pull = [{_name(run): run for run in runs} for runs in on_pulls]
    every = {name: run for runs in by_pull for name, run in runs.items()}
    seen = (
        Seen(
            name,
            pulls=sum(name in runs for runs in by_pull),
            is_workflow=run.provider == ACTIONS,
            has_logs=run.provider != REPORTED and not run.id.startswith(COPY),
            on_branch=name in map(_name, on_tip),
        )
        for name, run in every.items()
        if name not in OTHER_GATES
    )
    return tuple(sorted(seen, key=lambda each: (-each.pulls, each.name)))


def _name(run: Run) -> str:
    """Its name on GitHub, which stays the same whether or not its provider is set up."""
    return run.check_names[0] if run.check_names else run.title


def _pushers(api: RepoApi, releases: Sequence[str]) -> tuple[str, ...]:
    histories = in_parallel(api.branches.activity, releases[:MOST_PUSH_HISTORIES])
    pushes = (each for history in histories for each in history if each.kind.endswith("push"))
    return tuple(sorted({push.login or "a deploy key" for push in pushes}))
