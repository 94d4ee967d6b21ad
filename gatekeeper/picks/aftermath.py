"""What later commits did to a change: reverts, reverts of reverts, and fixes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property

from gatekeeper.picks import conventions
from gatekeeper.picks.log import Log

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
BLAME = re.compile(r"(?: \(.{0,200}?\))?,? (?:\w+ ){0,2}(?:introduced|broke|caused|regressed)\b")
NUMBERS = [re.compile(rf"{start}(\d{{1,9}})") for start in ("#", "/pull/", "GH-")]
HEXADECIMAL = bytes.maketrans(b"123456789abcdef", b"0" * 15)
ZEROS = re.compile(b"0000000+")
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
            for fix in self._naming(self._fixed_by, fixed, numbers):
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
        claimed = self._naming(self._reverted_by, sha, aliases)
        # Saying so undoes nothing: it must at least change one of the same files.
        found = [one for one in claimed if self.log.names(one) & self.log.names(sha)]
        found += self._undoing(sha)
        # Newest first, so that the recursion finds its answers already made.
        newest_first = reversed(self.log.in_order(found))
        return [one for one in newest_first if not self._standing(one, ())][::-1]

    def _naming(
        self, claims: Callable[[str], set[Target]], sha: str, aliases: Iterable[Target]
    ) -> list[str]:
        """Later commits whose claims are about this commit, its PR or an alias."""
        targets = {alias if isinstance(alias, int) else alias[:7] for alias in aliases}
        for relative in self.log.family(sha):
            targets.add(relative[:7])
            if commit := self.log.commits.get(relative):
                targets.add(_quoted(commit.subject))
        targets.update(filter(None, [self.log.number(sha)]))
        mentions = self._later(sha, (one for t in targets for one in self._mentions.get(t, ())))
        return [one for one in mentions if targets & claims(one)]

    def _undoing(self, sha: str) -> list[str]:
        """Later commits that are its exact inverse, whatever their messages say."""
        log = self.log
        same_names = self._later(sha, log.by_names.get(log.names(sha), ()))
        if not same_names or not log.changes(sha):
            return []
        paths, growth = [change.path for change in log.changes(sha)], log.growth(log.changes(sha))
        return [
            one
            for one in log.with_growth(growth and -growth, same_names)
            if [change.path for change in log.changes(one)] == paths
            and log.patch(one).undoes(log.patch(sha))
        ]

    def _later(self, sha: str, others: Iterable[str]) -> list[str]:
        position, own_merge = self.log.position, self.log.landed_by.get(sha)
        later = (one for one in others if position[one] > position.get(sha, -1))
        return [one for one in dict.fromkeys(later) if one != own_merge]

    def _is_revert(self, sha: str) -> bool:
        return bool(REVERT_SUBJECT.match(self.log.commits[sha].subject))

    @cached_property
    def _mentions(self) -> dict[Target, list[str]]:
        """Who mentions what. It is quicker to build than an index of what is said about it."""
        index: dict[Target, list[str]] = defaultdict(list)
        for sha, _, _, subject, message in self.log.commits.values():
            numbers = (int(number) for form in NUMBERS for number in form.findall(message))
            quoted = REVERT_SUBJECT.match(subject) or AUTOSQUASH.match(subject)
            subjects = [_quoted(quoted[1])] if quoted else []
            targets: set[Target] = {*numbers, *_digits(message), *subjects}
            for target in targets:
                index[target].append(sha)
        return dict(index)

    def _reverted_by(self, sha: str) -> set[Target]:
        commit = self.log.commits[sha]
        named = set(_targets(REVERTS, commit.message))
        subject = REVERT_SUBJECT.match(commit.subject)
        shas = (self.log.history.expand(target) for target in named if isinstance(target, str))
        # Subjects repeat, so one counts only where no id names a commit of these branches.
        if subject and not any(one and self.log.reaches(one) for one in shas):
            named.add(_quoted(subject[1]))
        return named

    def _fixed_by(self, sha: str) -> set[Target]:
        commit = self.log.commits[sha]
        fixup = AUTOSQUASH.match(commit.subject)
        blamed = conventions.REFERENCE.finditer(commit.message, 0, conventions.LONGEST_TEXT)
        return {
            *_targets(FIXES, commit.message),
            *(_target(match) for match in blamed if BLAME.match(commit.message, match.end())),
            *([_quoted(fixup[1])] if fixup else []),
        }


def _digits(message: str) -> list[str]:
    """The first seven of each run of hexadecimal digits. A literal is far quicker to look for."""
    raw = message.encode()
    starts = (run.start() for run in ZEROS.finditer(raw.translate(HEXADECIMAL)))
    return [raw[start : start + 7].decode() for start in starts]


def _quoted(subject: str) -> str:
    return '"' + conventions.plain_subject(subject)


def _targets(phrases: re.Pattern[str], message: str) -> Iterator[Target]:
    message = message[: conventions.LONGEST_TEXT]
    for phrase in phrases.finditer(message):
        for match in conventions.listed_at(message, phrase.end()):
            # "Quick fix (#12)" ends in its own number.
            if not (match["number"] and message[match.start() - 1] == "("):
                yield _target(match)


def _target(reference: re.Match[str]) -> Target:
    digits: str | None = reference["digits"] or reference["linked_digits"]
    return digits[:7].lower() if digits else int(reference["number"])
