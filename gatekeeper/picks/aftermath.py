"""What later commits did to a change: reverts, reverts of reverts, and fixes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from gatekeeper.picks import conventions
from gatekeeper.picks.log import Log, Logged, inverted

REVERTS = re.compile(
    r"(?:^|\bthis (?:\w+ ){0,2})(?:partial(?:ly)? )?(?:reverts?|reverting|backs? out|rolls? back)\b"
    r"(?: (?:part of|most of|the changes? (?:from|in|of)|changes (?:from|in|of)|of))?"
    r"|^original commit changeset:",
    re.IGNORECASE | re.MULTILINE,
)
REVERT_SUBJECT = re.compile(r'(?:\[[^\]]*\] ?)*(?:revert|back out):? "(.*)"', re.IGNORECASE)
FIXES = re.compile(
    r"\b(?:fix(?:es|ed|ing)?(?:[- ]?ups?)?(?: (?:for|to|of|after|up))?|amends?|corrects?"
    r"|follow[- ]?ups?(?: fix(?:es)?)?(?: (?:to|for|of|on|from))?|follows? up on"
    r"|(?:regress(?:ion|ions|ed)|introduced|broken?|breakage|caused|bugs?|typos?|oversight|missed"
    r"|mistake|fallout|failures?|errors?|crash|leak) (?:in|by|from|since|with|after|of))\b",
    re.IGNORECASE,
)
AUTOSQUASH = re.compile(r"(?:fixup|squash|amend)! (.*)")

# A PR's number, the first seven digits of a commit, or a subject after a quotation mark.
Target = int | str


class Aftermath:
    def __init__(self, log: Log) -> None:
        self.log = log
        self._standing = cache(self._standing_reverts)

    def reverts(self, sha: str, aliases: tuple[Target, ...] = ()) -> list[str]:
        """Reverts of a commit that were not reverted in turn. They may name it by an alias."""
        found = self._standing(sha, aliases)
        return [one for one in found if not set(self.log.brought_in.get(one, ())) & set(found)]

    def follow_ups(self, sha: str, numbers: Iterable[int] = ()) -> list[str]:
        """Later commits that say they fix it, or fix such a fix, and that still stand."""
        found: dict[str, None] = {}
        pending = [(sha, tuple(numbers))]
        while pending:
            fixed, numbers = pending.pop()
            for fix in self._naming(self._fixes, fixed, numbers):
                # Those of the same PR are the business of `incomplete`.
                elsewhere = self.log.landed_by[fix] != self.log.landed_by.get(fixed)
                if (
                    elsewhere
                    and fix not in found
                    and not self._is_revert(fix)
                    and not self.reverts(fix)
                ):
                    found[fix] = None
                    pending.append((fix, ()))
        merged_in = {inner for fix in found for inner in self.log.brought_in.get(fix, ())}
        return self.log.in_order(fix for fix in found if fix not in merged_in)

    def _standing_reverts(self, sha: str, aliases: tuple[Target, ...]) -> list[str]:
        found = {*self._naming(self._reverts, sha, aliases), *self._undoing(sha)}
        # Newest first, so that the recursion finds its answers already made.
        newest_first = reversed(self.log.in_order(found))
        return [one for one in newest_first if not self._standing(one, ())][::-1]

    def _naming(
        self, index: dict[Target, list[str]], sha: str, aliases: Iterable[Target]
    ) -> list[str]:
        targets = [alias if isinstance(alias, int) else alias[:7] for alias in aliases]
        for relative in self.log.family(sha):
            targets.append(relative[:7])
            if commit := self.log.commits.get(relative):
                targets.append('"' + conventions.plain_subject(commit.subject))
        targets += filter(None, [self.log.number(sha)])
        return self._later(sha, (one for target in targets for one in index.get(target, ())))

    def _undoing(self, sha: str) -> list[str]:
        """Later commits that are its exact inverse, whatever their messages say."""
        paths = self.log.paths(sha)
        same_names = self._later(sha, self.log.by_names.get(self.log.names(sha), ()))
        same_files = [one for one in same_names if self.log.paths(one) == paths]
        if not paths or not same_files:
            return []
        lines = self.log.lines(sha)
        return self.log.with_lines(inverted(lines), same_files) if inverted(lines) != lines else []

    def _later(self, sha: str, others: Iterable[str]) -> list[str]:
        position, own_merge = self.log.position, self.log.landed_by.get(sha)
        later = (one for one in others if position[one] > position.get(sha, -1))
        return [one for one in dict.fromkeys(later) if one != own_merge]

    def _is_revert(self, sha: str) -> bool:
        return bool(REVERT_SUBJECT.match(self.log.commits[sha].subject))

    @cached_property
    def _reverts(self) -> dict[Target, list[str]]:
        index = defaultdict(list)
        for commit in self.log.commits.values():
            lower = commit.message.lower()
            if "revert" in lower or "back out" in lower or "backs out" in lower or "roll" in lower:
                for target in self._reverted_by(commit):
                    index[target].append(commit.sha)
        return dict(index)

    def _reverted_by(self, commit: Logged) -> list[Target]:
        named = list(_targets(REVERTS, commit.message))
        subject = REVERT_SUBJECT.match(commit.subject)
        shas = (self.log.history.expand(target) for target in named if isinstance(target, str))
        # Subjects repeat, so one counts only where no id names a commit of these branches.
        if subject and not any(sha and self.log.reaches(sha) for sha in shas):
            named.append('"' + conventions.plain_subject(subject[1]))
        return named

    @cached_property
    def _fixes(self) -> dict[Target, list[str]]:
        index: dict[Target, list[str]] = defaultdict(list)
        for commit in self.log.commits.values():
            for target in _targets(FIXES, commit.message):
                index[target].append(commit.sha)
            if fixup := AUTOSQUASH.match(commit.subject):
                index['"' + conventions.plain_subject(fixup[1])].append(commit.sha)
        return dict(index)


def _targets(phrases: re.Pattern[str], message: str) -> Iterator[Target]:
    message = message[: conventions.LONGEST_TEXT]
    for phrase in phrases.finditer(message):
        for match in conventions.listed_at(message, phrase.end()):
            # "Fix typo (#12)" ends in its own number.
            if match["number"] and message[match.start() - 1] != "(":
                yield int(match["number"])
            elif digits := match["digits"] or match["linked_digits"]:
                yield digits[:7].lower()
