"""How projects and their tools write down where a pick came from. Text in, claims out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

LONGEST_TEXT = 262_144
LONGEST_LINE = 4000

DIGITS = r"(?<![\w-])[0-9a-f]{7,40}(?![\w-])"
PULL = (
    r"(?:(?<![\w/.-])(?P<repository>[\w.-]{1,100}/[\w.-]{1,100})#|(?<![\w/&])(?:#|(?-i:GH-))"
    r"|https?://[\w.:-]{1,200}/(?P<linked>[\w.-]{1,100}/[\w.-]{1,100})/pull/)(?P<number>\d{1,9})\b"
)
COMMIT_LINK = r"https?://\S{1,300}/commits?/(?P<linked_digits>[0-9a-f]{7,40})\b"
REFERENCE = re.compile(rf"{COMMIT_LINK}|{PULL}|(?P<digits>{DIGITS})", re.IGNORECASE)
# What may stand between the references of one list.
FILLER = re.compile(
    r"(?:[\s,:`*&+\[\]()<>]|(?:and|PRs?|pull requests?|commits?)\b){0,20}", re.IGNORECASE
)
PICK_WORD = r"\b(?:cherry[- ]?pick|back[- ]?port|pick)(?:s|ed|ing)?\b"
PICK_PHRASE = re.compile(
    rf"{PICK_WORD}(?: (?:of|from|for|up)\b)?(?: the (?:fix|change|commit)e?s? (?:from|in|of)\b)?"
    r"|\b(?:original|source|upstream|trunk|main|master) (?:PR|pull request|commit)s?"
    r"(?: \(if applicable\))?:",
    re.IGNORECASE,
)
INCLUDES = re.compile(r"\b(?:includes|contains|carries|brings(?: in)?)\b", re.IGNORECASE)
LEFT_OUT = re.compile(r"no|skipped|excluded|dropped|deferred|left out|not \w+", re.IGNORECASE)
NEGATION = re.compile(
    r"\b(?:not?|never|without|except|instead|unlike|skip\w*|exclud\w*|omit\w*|drop\w*|left out"
    r"|leaves? out|later|next|todo|pending|after|before|depends?|requires?|needs?|should|could"
    r"|revert\w*|supersed\w*|replac\w*|see|related|similar|follow[- ]?ups?|already|stack)\b|n't\b",
    re.IGNORECASE,
)
LIST_LEAD = re.compile(rf"{PICK_WORD}|\b(?:includ\w+|contain\w+|PRs|commits)\b", re.IGNORECASE)
LIST_ITEM = re.compile(r"\s{0,3}(?:[-*+]|\d{1,3}[.)])\s+(?:\[[xX]\]\s*)?")
ISSUE_LEAD = re.compile(r"\b(?:fix\w*|clos\w+|resolv\w+|issue|refs?|see)\W{0,3}$", re.IGNORECASE)
TRAILER = re.compile(
    r"^[ \t>*]{0,9}(?:\(?cherry[- ]?picked from(?: commit)?:? (?P<a>[0-9a-f]{7,40})\b"
    r"|\(?back-?port(?:ed)?(?: of| from|:)(?: commit)? (?P<b>[0-9a-f]{7,40})\b"
    r"|commit (?P<c>[0-9a-f]{7,40}) upstream|\[ ?upstream commit (?P<d>[0-9a-f]{7,40}))",
    re.IGNORECASE | re.MULTILINE,
)
LANDED_AS = re.compile(r"\n(?:PR-URL|Pull Request resolved|Pull-Request): *\S*[/#](\d{1,9})\b")
SUBJECT_NUMBER = re.compile(r"\((?:backport )?(?:#|GH-)(\d{1,9})\)")
MERGE_SUBJECT = re.compile(r"Merge pull request #(\d{1,9})\b")
REVIEW_ID = re.compile(r"\n(?:Change-Id|Differential Revision): *(\S+)")
SUBJECT_PREFIXES = re.compile(
    r"(?:\[[^\]]{0,60}\]:? ?|(?:release|rel|stable)[/-]\S{1,30}: |(?:cherry.?pick|backport):? )+"
)
NUMBER_SUFFIX = r"\((?:backport )?(?:#|gh-)\d+\)"
SUBJECT_SUFFIXES = re.compile(rf"{NUMBER_SUFFIX}(?: ?{NUMBER_SUFFIX})*$")
BRANCH_NUMBERS = re.compile(
    r"(?:cherry-pick|backport)(?:-of)?((?:-#?\d{1,9})+)-(?:by|to|upstream)-"
    r"|^(?:mergify/bp|backport)/.*/(pr-\d{1,9}(?:_pr-\d{1,9})*)$"
)
BRANCH_COMMIT = re.compile(r"(?:^backport-|[/_]commit-)([0-9a-f]{7,40})(?:$|[-_](?!to-))")
BARE_NUMBER = re.compile(r"cherry[- ]?pick of (\d{2,6})\b(?![.-]\w)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Claims:
    """PR numbers, and commit ids that may be abbreviated."""

    numbers: tuple[int, ...] = ()
    digits: tuple[str, ...] = ()


def trailers(message: str) -> list[str]:
    """The commits that a commit message says it was picked from."""
    found = (match[match.lastgroup or 0].lower() for match in TRAILER.finditer(message))
    return list(dict.fromkeys(found))


def own_number(subject: str, message: str) -> int | None:
    """The PR that landed a commit, as GitHub and merge bots record it."""
    if merge := MERGE_SUBJECT.match(subject):
        return int(merge[1])
    if subject.endswith(")") and (last := SUBJECT_NUMBER.fullmatch(subject, subject.rfind("("))):
        return int(last[1])
    landed = LANDED_AS.findall(message)
    return int(landed[-1]) if landed else None


def plain_subject(subject: str) -> str:
    """Without the branch's name and the PR numbers that picking adds."""
    prefixes = SUBJECT_PREFIXES.match(subject := subject.lower())
    return SUBJECT_SUFFIXES.sub("", subject[prefixes.end() if prefixes else 0 :]).strip(" .")


def merge_title(subject: str, message: str) -> str:
    """The PR's title, which GitHub puts under the subject of a merge commit."""
    return message.partition("\n\n")[2].partition("\n")[0] if MERGE_SUBJECT.match(subject) else ""


def references(text: str, repository: str = "") -> Claims:
    """Everything in a text that looks like a PR or a commit, whatever is said about it."""
    return _claims(list(REFERENCE.finditer(text[:LONGEST_TEXT])), repository)


def listed_at(line: str, position: int) -> list[re.Match[str]]:
    """The run of references that starts here, as in `#1, #2 and 89abcde`."""
    found = []
    while filler := FILLER.match(line, position):
        if not (reference := REFERENCE.match(line, filler.end())):
            break
        found.append(reference)
        position = reference.end()
    return found


def named_by_pull(title: str, body: str, head_branch: str, repository: str = "") -> Claims:
    """What a PR says that it carries. A number that is merely mentioned is left out."""
    title = title[:LONGEST_LINE]
    lines = [line[:LONGEST_LINE] for line in _visible(body[:LONGEST_TEXT]).splitlines()]
    phrases = [PICK_PHRASE, INCLUDES] if PICK_PHRASE.search(title) else [PICK_PHRASE]
    found = [m for line in (title, *lines) for phrase in phrases for m in _after(phrase, line)]
    claims = _claims(found + list(_in_lists(title, lines)), repository)
    numbers = BARE_NUMBER.findall(title)
    if not NEGATION.match(plain_subject(title)):
        numbers += SUBJECT_NUMBER.findall(title)[-1:]
    for groups in BRANCH_NUMBERS.findall(head_branch):
        numbers += re.findall(r"\d+", "".join(groups))
    return Claims(
        tuple(dict.fromkeys([*claims.numbers, *map(int, numbers)])),
        tuple(dict.fromkeys([*claims.digits, *BRANCH_COMMIT.findall(head_branch)])),
    )


def _visible(body: str) -> str:
    """Without comments, in which templates give examples."""
    first, *rest = body.split("<!--")
    return first + "".join(part.partition("-->")[2] for part in rest)


def _after(phrases: re.Pattern[str], line: str) -> Iterator[re.Match[str]]:
    for phrase in phrases.finditer(line):
        clause = re.split(r"[.;!?>] ", line[max(0, phrase.start() - 60) : phrase.start()])[-1]
        if not NEGATION.search(clause):
            yield from listed_at(line, phrase.end())


def _in_lists(title: str, lines: list[str]) -> Iterator[re.Match[str]]:
    """The rows of tables and lists, where what leads up to them says that they are picks."""
    about_picks = is_picks = bool(PICK_PHRASE.search(title))
    for line in filter(str.strip, lines):
        if line.count("|") > 1 or (line.count("|") == 1 and REFERENCE.search(line)):
            cells = [cell.strip() for cell in line.split("|")]
            if is_picks and not any(map(LEFT_OUT.fullmatch, cells)):
                yield from (match for cell in cells for match in _whole_cell(cell))
        elif item := LIST_ITEM.match(line):
            if is_picks:
                yield from _in_item(line, item.end())
        elif alone := _whole_cell(line.strip()):
            if is_picks:
                yield from alone
        else:
            about_picks |= bool(PICK_PHRASE.search(line))
            heading = re.match(r"#+ *(description|summary)\b", line, re.IGNORECASE)
            leads = about_picks and bool(heading or LIST_LEAD.search(line))
            is_picks = leads and not NEGATION.search(line)


def _whole_cell(cell: str) -> list[re.Match[str]]:
    found = listed_at(cell, 0)
    return found if found and FILLER.fullmatch(cell, found[-1].end()) else []


def _in_item(line: str, start: int) -> list[re.Match[str]]:
    if line.startswith(("~~", "[ ]"), start):
        return []
    if leading := listed_at(line, start):
        return leading
    found = [match for match in REFERENCE.finditer(line) if not match["digits"]]
    if found and re.fullmatch(r"\W*", line[found[-1].end() :]):
        before = line[: found[-1].start()]
        if not ISSUE_LEAD.search(before) or before.endswith("("):
            return found[-1:]
    return []


def _claims(found: list[re.Match[str]], repository: str) -> Claims:
    numbers = (
        int(match["number"])
        for match in found
        if match["number"]
        and repository.lower()
        in ("", (match["repository"] or match["linked"] or repository).lower())
    )
    digits = filter(None, (match["digits"] or match["linked_digits"] for match in found))
    return Claims(tuple(dict.fromkeys(numbers)), tuple(dict.fromkeys(map(str.lower, digits))))
