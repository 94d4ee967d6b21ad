"""Works out, in git, where each change that is meant for a release stands."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from gatekeeper.gate.commits import Commit, Pick
from gatekeeper.gate.ledger import Decline, Entry, Request, Stage, Via, entry_key
from gatekeeper.gate.words import name_commit, pick_command
from gatekeeper.picks.aftermath import Aftermath
from gatekeeper.picks.conventions import own_number
from gatekeeper.picks.replay import changes_nothing
from gatekeeper.picks.reports import covered, shas_of
from gatekeeper.service.gather.older_lines import older_fixes
from gatekeeper.service.gather.snapshot import Checkout


class Offered(NamedTuple):
    """An open PR into the branch."""

    number: int
    head: str
    picks: Sequence[Pick]


class Ledger:
    """Until the next round is planned, whatever could be picked counts as applying."""

    def __init__(self, checkout: Checkout, in_pulls: Sequence[Offered]) -> None:
        self.checkout, self.git, self.in_pulls = checkout, checkout.history, in_pulls
        self.range = checkout.line()
        self.landed = self.range.audit(progress=checkout.snapshot.progress)
        self.holder_of = cache(self._holder_of)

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
        if sha in self.range.main.commits:
            return self.range.main.number(sha)
        return own_number(self.git.commit(sha).subject, self.git.message(sha))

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
        for fix in older_fixes(self.range, self.checkout.mains[0], self._older_lines()):
            origin = f"{fix.line} has it" if fix.is_on_main else f"Made on {fix.line}"
            if self.lacking(fix.commits):
                for entry in self._of_commits(fix.commits, Via.OLDER_LINE, origin):
                    yield replace(entry, stage=Stage.DIFFERS) if fix.differs else entry
        for pull in self.in_pulls:
            for pick in pull.picks:
                sources = [each for each in pick.sources if each.sha not in pick.unlanded]
                yield from self._of_commits(sources, Via.PULL, "Picked without a request")

    def _older_lines(self) -> list[str]:
        """The one before this, which its users come from, and those that moved since the cut."""
        git, checkout, cut = self.git, self.checkout, self.checkout.cut_at
        lines = checkout.snapshot.older_lines(checkout.branch)
        return [
            line
            for line in lines
            if (tip := git.tip(line))
            and (line == lines[0] or git.committed_at(tip) >= cut)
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
        lacking = self.lacking(entry.commits)
        # Of a change that landed on main more than once, only what stands there is wanted.
        standing = [each for each in lacking if not self._on_main.reverts(each.sha)]
        if not standing and len(lacking) < len(entry.commits):
            landed_as = tuple(p.commit for p in self._picks(entry.commits) if not p.undone_by)
            return replace(entry, stage=Stage.LANDED, landed_as=landed_as)
        if decline:
            return replace(entry, stage=Stage.DECLINED, decline=decline)
        if not entry.commits:
            return entry
        holders = [self.holder_of(each.sha) for each in standing or lacking]
        if all(holders):
            return replace(entry, stage=Stage.IN_PULL, pull=holders[0])
        picks = self._picks(standing or lacking)
        undone = [(pick.commit, each) for pick in picks for each in pick.undone_by]
        if undone:
            landed_as, reverts = (tuple(dict.fromkeys(side)) for side in zip(*undone, strict=True))
            return replace(entry, stage=Stage.REVERTED, landed_as=landed_as, reverted_by=reverts)
        if not standing:
            shas = dict.fromkeys(sha for each in lacking for sha in self._on_main.reverts(each.sha))
            return replace(entry, stage=Stage.REVERTED, reverted_by=self.git.commits(list(shas)))
        is_on_main = any(self.range.main.reaches(each.sha) for each in standing)
        if entry.via is Via.OLDER_LINE and not is_on_main:
            # No round takes it: it may only mend that line's own picks, and do harm here.
            return replace(entry, command=pick_command(standing))
        return replace(entry, stage=Stage.APPLIES)

    def to_pick(self, entry: Entry) -> list[str]:
        """Its commits that neither the branch nor an open PR has, and that main still has."""
        shas = (each.sha for each in self.lacking(entry.commits))
        return [sha for sha in shas if not (self.holder_of(sha) or self._on_main.reverts(sha))]

    def _holder_of(self, sha: str) -> int | None:
        """The open PR that picks a commit, or else that makes the same change."""
        by_content = (pull.number for pull in self.in_pulls if self._makes_change(pull, sha))
        return self._pull_picking.get(sha) or next(by_content, None)

    def _makes_change(self, pull: Offered, sha: str) -> bool:
        git, names = self.git, self.range.main.names
        if not any(names(sha) & names(pick.commit.sha) for pick in pull.picks):
            return False
        fork_point = git.merge_base(self.checkout.tip, pull.head) or self.checkout.tip
        had, has = (changes_nothing(git, git.tree(each), sha) for each in (fork_point, pull.head))
        return has and not had

    def _picks(self, commits: Sequence[Commit]) -> list[Pick]:
        shas = {sha for each in commits for sha in self._with_parts(each.sha)}
        return list(dict.fromkeys(p for sha in sorted(shas) for p in self._picks_of.get(sha, ())))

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
    def _pull_picking(self) -> dict[str, int]:
        """Of several PRs with a commit, the one that was listed first."""
        pulls = reversed(self.in_pulls)
        return {sha: pull.number for pull in pulls for sha in covered(self.range.main, pull.picks)}

    @cached_property
    def _on_main(self) -> Aftermath:
        return Aftermath(self.range.main)

    def _url(self, number: int | None, sha: str) -> str:
        root = self.checkout.repo.record.html_url
        return f"{root}/pull/{number}" if number else f"{root}/commit/{sha}"
