"""Works out, in git, where each change that is meant for a release stands."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from gatekeeper.gate.commits import Commit, Pick
from gatekeeper.gate.ledger import Decline, Entry, Request, Stage, Via, entry_key
from gatekeeper.gate.words import name_commit
from gatekeeper.picks import Range, missing_from
from gatekeeper.picks.aftermath import Aftermath
from gatekeeper.picks.reports import covered, shas_of
from gatekeeper.service.gather.snapshot import Checkout


class Ledger:
    """Until the next round is planned, whatever could be picked counts as applying."""

    def __init__(self, checkout: Checkout, in_pulls: Mapping[int, Sequence[Pick]]) -> None:
        self.checkout, self.git, self.in_pulls = checkout, checkout.history, in_pulls
        self.range = Range(self.git, checkout.mains[0], checkout.tip, checkout.mains)
        self.landed = self.range.audit(progress=checkout.snapshot.progress)

    def entries(self, requests: Sequence[Request], declines: Mapping[str, Decline]) -> list[Entry]:
        wanted: dict[str, Entry] = {}
        listed: set[str] = set()
        for entry in [*map(self._requested, requests), *self._unrequested()]:
            fresh = tuple(each for each in entry.commits if each.sha not in listed)
            listed.update(sha for each in fresh for sha in self._with_parts(each.sha))
            if (known := wanted.get(entry.key)) and known.via is entry.via:
                # Several commits of one PR are one change.
                wanted[entry.key] = replace(known, commits=known.commits + fresh)
            elif fresh or not entry.commits:
                key = entry_key(None, fresh[0].sha) if known else entry.key
                wanted[key] = replace(entry, key=key, commits=fresh)
        placed = [self._placed(entry, declines.get(key)) for key, entry in wanted.items()]
        return placed + list(self._release_only())

    def lacking(self, commits: Sequence[Commit]) -> list[Commit]:
        here = self.range.carried([each.sha for each in commits], self.landed)
        return [each for each in commits if each.sha not in here]

    def number_of(self, sha: str) -> int | None:
        return self.range.main.number(sha)

    def _requested(self, request: Request) -> Entry:
        return Entry(
            key=entry_key(request.number),
            title=request.title,
            via=request.via,
            origin=request.origin,
            number=request.number,
            url=self._url(request.number, ""),
            owner=request.author,
            commits=request.commits,
        )

    def _unrequested(self) -> Iterator[Entry]:
        """What was picked without a request, and what should be picked without one."""
        for pick in self.landed:
            yield from self._of_commits(pick.sources, Via.PUSH, "Picked without a request")
        for pick in self.landed:
            origin = f"On main, it fixes {name_commit(pick.commit)}"
            yield from self._of_commits(pick.missing_follow_ups, Via.FOLLOW_UP, origin)
        for line in self._older_lines():
            for pick in missing_from(self.git, line, self.checkout.tip, self.checkout.mains):
                yield from self._of_commits(pick.sources, Via.OLDER_LINE, f"{line} has it")
        for picks in self.in_pulls.values():
            for pick in picks:
                sources = [each for each in pick.sources if each.sha not in pick.unlanded]
                yield from self._of_commits(sources, Via.PULL, "Picked without a request")

    def _older_lines(self) -> list[str]:
        """A line that has not moved since this one was cut has nothing newer than the cut."""
        git, checkout, cut = self.git, self.checkout, self.checkout.cut_at
        lines = checkout.snapshot.older_lines(checkout.branch)
        return [
            line
            for line in lines
            if (tip := git.tip(line))
            and git.committed_at(tip) >= cut
            and git.merge_base(tip, checkout.tip)
        ]

    def _of_commits(self, commits: Sequence[Commit], via: Via, origin: str) -> Iterator[Entry]:
        for commit in commits:
            number = self.number_of(commit.sha)
            yield Entry(
                key=entry_key(number, commit.sha),
                title=commit.subject.removesuffix(f" (#{number})"),
                via=via,
                origin=origin,
                number=number,
                url=self._url(number, commit.sha),
                commits=(commit,),
            )

    def _release_only(self) -> Iterator[Entry]:
        for pick in self.landed:
            if not pick.sources:
                yield Entry(
                    key=entry_key(None, pick.commit.sha),
                    title=pick.commit.subject,
                    via=Via.PUSH,
                    origin="Made on the branch",
                    stage=Stage.REVERTED if pick.undone_by else Stage.LANDED,
                    url=self._url(None, pick.commit.sha),
                    landed_as=(pick.commit,),
                    reverted_by=pick.undone_by,
                )

    def _placed(self, entry: Entry, decline: Decline | None) -> Entry:
        shas = {sha for each in entry.commits for sha in self._with_parts(each.sha)}
        picks = list(dict.fromkeys(p for sha in sorted(shas) for p in self._picks_of.get(sha, ())))
        lacking = self.lacking(entry.commits)
        if entry.commits and not lacking:
            landed_as = tuple(pick.commit for pick in picks if not pick.undone_by)
            return replace(entry, stage=Stage.LANDED, landed_as=landed_as)
        if decline:
            return replace(entry, stage=Stage.DECLINED, decline=decline)
        if not entry.commits:
            return entry
        holders = [self._pull_holding.get(each.sha) for each in lacking]
        if all(holders):
            return replace(entry, stage=Stage.IN_PULL, pull=holders[0])
        undone = [(pick.commit, each) for pick in picks for each in pick.undone_by]
        if undone:
            landed_as, reverts = (tuple(dict.fromkeys(side)) for side in zip(*undone, strict=True))
            return replace(entry, stage=Stage.REVERTED, landed_as=landed_as, reverted_by=reverts)
        on_main = [self._on_main.reverts(each.sha) for each in lacking]
        if all(on_main):
            reverts = self.git.commits(list(dict.fromkeys(s for each in on_main for s in each)))
            return replace(entry, stage=Stage.REVERTED, reverted_by=reverts)
        return replace(entry, stage=Stage.APPLIES)

    def to_pick(self, entry: Entry) -> list[str]:
        """Its commits that neither the branch nor an open PR has, and that main still has."""
        shas = (each.sha for each in self.lacking(entry.commits))
        return [s for s in shas if s not in self._pull_holding and not self._on_main.reverts(s)]

    def is_in_pull(self, sha: str) -> bool:
        return sha in self._pull_holding

    def _with_parts(self, sha: str) -> list[str]:
        return [sha, *self.range.main.brought_in.get(sha, ())]

    @cached_property
    def _picks_of(self) -> dict[str, list[Pick]]:
        found: dict[str, list[Pick]] = {}
        for pick in self.landed:
            for sha in shas_of(pick):
                found.setdefault(sha, []).append(pick)
        return found

    @cached_property
    def _pull_holding(self) -> dict[str, int]:
        """Of several PRs with a commit, the one that was listed first."""
        pulls = reversed(list(self.in_pulls.items()))
        return {sha: number for number, picks in pulls for sha in covered(self.range.main, picks)}

    @cached_property
    def _on_main(self) -> Aftermath:
        return Aftermath(self.range.main)

    def _url(self, number: int | None, sha: str) -> str:
        root = self.checkout.repo.record.html_url
        return f"{root}/pull/{number}" if number else f"{root}/commit/{sha}"
