"""Plans a release's next round, by replaying what is outstanding."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gatekeeper.gate.commits import Outcome, Trial
from gatekeeper.gate.ledger import Entry, NextRound, Plan, RoundPick, Stage
from gatekeeper.gate.ledger_text import MOST_PICKS
from gatekeeper.gate.words import pick_command
from gatekeeper.picks import try_picks
from gatekeeper.service.gather.ledger import Ledger

# Each search for prerequisites can take seconds.
MOST_SEARCHED = 20


def plan_round(ledger: Ledger, entries: Sequence[Entry]) -> tuple[list[Entry], NextRound]:
    """Also returns the entries, with what the replay showed of each."""
    wanted = {each.key: each for each in entries if each.stage is Stage.APPLIES}
    planner = _Planner(ledger, wanted, {key: ledger.to_pick(each) for key, each in wanted.items()})
    plan = planner.plan([], search=True)
    unwanted = (each for each in entries if each.stage in (Stage.DECLINED, Stage.REVERTED))
    refused = {commit.sha for each in unwanted for commit in each.commits}
    free = (each.prerequisites.commits or () for each in plan.left_out if not each.waits_for)
    needs = [[commit.sha for commit in commits] for commits in free]
    offered = [sha for shas in needs if refused.isdisjoint(shas) for sha in shas]
    explained = {each.key: each for each in plan.left_out}
    fuller = planner.plan(offered, search=False) if offered else None
    if fuller and len(fuller.left_out) < len(plan.left_out):
        fuller = replace(fuller, left_out=tuple(explained.get(e.key, e) for e in fuller.left_out))
    else:
        fuller = None
    tried = {key: planner.with_command(each) for key, each in wanted.items()} | explained
    return [tried.get(each.key, each) for each in entries], NextRound(plan, fuller)


class _Planner:
    def __init__(
        self, ledger: Ledger, entries: Mapping[str, Entry], commits: Mapping[str, list[str]]
    ) -> None:
        self.ledger, self.entries, self.commits = ledger, entries, commits
        self.git, self.onto = ledger.git, ledger.checkout.tip
        self.owner = {sha: key for key, shas in commits.items() for sha in shas}

    def plan(self, prerequisites: Sequence[str], search: bool) -> Plan:
        """A change goes in whole or not at all, so the rest is tried again without it."""
        shas, left_out = {*self.owner, *prerequisites}, dict[str, Entry]()
        while True:
            trials = try_picks(self.git, self.onto, shas, with_prerequisites=False)
            clashes = [each for each in trials if each.outcome is Outcome.CONFLICT]
            if not clashes:
                picks = [self._pick(each) for each in trials if each.outcome is Outcome.CLEAN]
                return Plan(self.onto, self._at_most(picks), tuple(left_out.values()))
            applied = [each.commit.sha for each in trials if each.outcome is Outcome.CLEAN]
            for trial in clashes:
                key = self.owner.get(trial.commit.sha)
                shas -= {trial.commit.sha, *self.commits.get(key or "", ())}
                if key and key not in left_out:
                    if search and len(left_out) < MOST_SEARCHED:
                        trial = self._searched(trial, applied)
                    left_out[key] = self._conflicting(self.entries[key], trial)

    def with_command(self, entry: Entry) -> Entry:
        needed = [each.sha for each in entry.prerequisites.commits or ()]
        if holders := tuple(dict.fromkeys(filter(None, map(self.ledger.holder_of, needed)))):
            return replace(entry, waits_for=holders)
        shas = self.ledger.range.main.in_order([*needed, *self.commits[entry.key]])
        return replace(entry, command=pick_command(self.git.commits(shas)))

    def _searched(self, trial: Trial, applied: Sequence[str]) -> Trial:
        trials = try_picks(self.git, self.onto, [*applied, trial.commit.sha])
        return next(each for each in trials if each.commit == trial.commit)

    def _conflicting(self, entry: Entry, trial: Trial) -> Entry:
        entry = replace(entry, conflicts=trial.conflicts, prerequisites=trial.prerequisites)
        return self.with_command(replace(entry, stage=Stage.CONFLICTS))

    def _pick(self, trial: Trial) -> RoundPick:
        commit = trial.commit
        entry = self.entries.get(self.owner.get(commit.sha, ""))
        number = entry.number if entry else self.ledger.number_of(commit.sha)
        is_whole = entry is not None and len(entry.commits) == 1
        title = entry.title if entry and is_whole else commit.subject.removesuffix(f" (#{number})")
        return RoundPick(commit, number, title, is_prerequisite=entry is None)

    def _at_most(self, picks: Sequence[RoundPick]) -> tuple[RoundPick, ...]:
        """The oldest ones, without cutting a PR in two. The rest waits for the round after."""
        later = {pick.number for pick in picks[MOST_PICKS:] if pick.number}
        cut = next((at for at, pick in enumerate(picks) if pick.number in later), MOST_PICKS)
        return tuple(picks[: min(cut, MOST_PICKS) or MOST_PICKS])
