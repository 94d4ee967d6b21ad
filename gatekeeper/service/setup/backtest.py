"""What the gate would have said on merged PRs, each at the moment of its merge."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.codes import EXCUSES, Code, State
from gatekeeper.gate.decide import decide
from gatekeeper.gate.facts import Facts
from gatekeeper.gate.reruns import RERUN_CODES
from gatekeeper.gate.rows import Row, rows
from gatekeeper.gate.runs import JobKey
from gatekeeper.gate.verdict import Item, Remedy, Verdict
from gatekeeper.gate.words import listing
from gatekeeper.github.pulls import Pull
from gatekeeper.service.gather.snapshot import Snapshot
from gatekeeper.service.setup.past import facts_at_merge
from gatekeeper.service.setup.recent import merged_at, merged_pulls, newest_releases
from gatekeeper.store import repositories
from gatekeeper.store.migrations import open_database


class Result(StrEnum):
    READY = "ready"
    SIGN_OFF = "sign_off"
    WAITING = "waiting"
    # The gate would have rerun it, and nobody knows how that would have ended.
    RERUN = "rerun"
    BLOCKED = "blocked"
    # Nothing else stands against it, and what would decide can no longer be read.
    EXPIRED = "expired"
    UNREADABLE = "unreadable"


@dataclass(frozen=True, slots=True)
class Replay:
    pull: Pull
    verdict: Verdict | None = None
    obstacles: tuple[Row, ...] = ()
    # Failures that the logs might have excused.
    expired: tuple[Row, ...] = ()
    # Why something could not be read, though it may be later.
    problem: str = ""

    @property
    def result(self) -> Result:
        leads = [row.lead for row in self.obstacles if row.lead.remedy is not Remedy.SIGN_OFF]
        blockers = [lead for lead in leads if lead.state is State.BLOCKED]
        if blockers:
            return Result.RERUN if all(map(_earns_a_rerun, blockers)) else Result.BLOCKED
        if self.problem:
            return Result.UNREADABLE
        if self.expired:
            return Result.EXPIRED
        if any(row.lead.state is State.WAITING for row in self.obstacles):
            return Result.WAITING
        return Result.SIGN_OFF if self.obstacles else Result.READY

    @property
    def excused(self) -> list[Item]:
        return self._coded(EXCUSES)

    @property
    def gaps(self) -> list[Item]:
        """A manager signs these off once for the whole release, so they count against no PR."""
        return self._coded([Code.COVERAGE_GAP])

    def _coded(self, codes: Collection[Code]) -> list[Item]:
        return [item for item in self.verdict.items if item.code in codes] if self.verdict else []


@dataclass(frozen=True, slots=True)
class Reason:
    """One kind of obstacle over all the PRs."""

    code: Code
    pulls: tuple[int, ...]
    subjects: tuple[str, ...]


def pulls_to_replay(snapshot: Snapshot, branches: Sequence[str], limit: int) -> list[Pull]:
    """At least one. With no `branches`, those of the newest releases."""
    name = snapshot.repo.record.full_name
    if snapshot.policy_problem:
        raise GatekeeperError(f"{snapshot.policy_problem} Correct it, or give --policy FILE.")
    for branch in branches:
        if branch not in snapshot.tips:
            raise GatekeeperError(f"{name} has no branch {branch!r}. Check its spelling.")
        if branch == snapshot.default_branch and not snapshot.gates(branch):
            raise GatekeeperError(f"{branch} is what picks come from. Give a release branch.")
    branches = list(dict.fromkeys(branches)) or newest_releases(snapshot)
    if not branches:
        raise GatekeeperError(f"{name} has no branch that the policy gates. Give --branch.")
    if pulls := merged_pulls(snapshot.repo.api, branches, limit):
        return pulls
    raise GatekeeperError(
        f"No PR has been merged into {listing(branches)}. "
        "`gatekeeper audit` checks commits that were pushed directly."
    )


def replay(snapshot: Snapshot, pulls: Sequence[Pull]) -> Iterator[Replay]:
    """Oldest first and on an empty database, so that each PR meets only what came before it."""
    with (
        TemporaryDirectory(prefix="gatekeeper-") as folder,
        closing(open_database(f"sqlite:///{Path(folder) / 'backtest.db'}")) as database,
    ):
        with database.transaction() as conn:
            repositories.save(conn, snapshot.repo.record)
        repo = replace(snapshot.repo, service=replace(snapshot.repo.service, database=database))
        # A freeze is of today, and so are requests, whose labels are often taken off on merging.
        policy = replace(snapshot.policy, frozen=(), require_request=False)
        snapshot = replace(snapshot, repo=repo, policy=policy)
        for pull in sorted(pulls, key=merged_at):
            try:
                yield _replay(snapshot, pull)
            except GatekeeperError as error:
                yield Replay(pull, problem=str(error))
            except Exception as error:
                yield Replay(pull, problem=f"Gatekeeper ran into a fault: {type(error).__name__}.")


def reasons(replays: Sequence[Replay]) -> list[Reason]:
    """The most frequent first."""
    found: dict[Code, list[tuple[int, str]]] = {}
    for each in replays:
        for row in each.obstacles:
            found.setdefault(row.lead.code, []).append((each.pull.number, row.lead.subject))
    ranked = (
        Reason(code, tuple(dict(hits)), tuple(dict.fromkeys(subject for _, subject in hits)))
        for code, hits in found.items()
    )
    return sorted(ranked, key=lambda reason: -len(reason.pulls))


def _replay(snapshot: Snapshot, pull: Pull) -> Replay:
    facts, gone = facts_at_merge(snapshot, pull)
    verdict = decide(facts, snapshot.policy)
    standing = rows(item for item in verdict.open_items if item.code is not Code.COVERAGE_GAP)
    expired = [row for row in standing if _lacks_a_log(row.lead, facts, gone)]
    unread = [row for row in standing if row.lead.retry and row not in expired]
    return Replay(
        pull,
        verdict,
        obstacles=tuple(row for row in standing if row not in (*expired, *unread)),
        expired=tuple(expired),
        problem=f"{unread[0].subject}: {unread[0].lead.summary}" if unread else "",
    )


def _earns_a_rerun(item: Item) -> bool:
    return item.code in RERUN_CODES and not item.rerun_is_futile


def _lacks_a_log(item: Item, facts: Facts, gone: Collection[JobKey]) -> bool:
    if item.job is None or item.job not in gone:
        return False
    baseline = facts.ci.baselines.get(item.job)
    might_excuse = bool(baseline and baseline.failed and not baseline.findings)
    return item.code is Code.UNREADABLE or might_excuse
