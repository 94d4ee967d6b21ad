"""What is still on its way into a release, and what people must do before it is tagged."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.deadlines import waiting_until
from gatekeeper.gate.ledger import OUTSTANDING, Entry, Stage, Via
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.release import OpenPull
from gatekeeper.gate.release_facts import ReleaseFacts
from gatekeeper.gate.verdict import Item, Link, Reach, Remedy, Section
from gatekeeper.gate.words import listing, name_commits, shorten

Owned = tuple[Item, str]

_AFTER = "release_after:"
_WITHOUT = "sign off on shipping without it"
_UNASKED = {Via.FOLLOW_UP: Code.MISSING_FOLLOW_UP, Via.OLDER_LINE: Code.ON_OLDER_LINE}


def issue_items(facts: ReleaseFacts) -> Iterator[Owned]:
    for issue in facts.issues:
        item = _to_sign_off(facts, Section.RELEASE, Code.RELEASE_BLOCKER, str(issue.number))
        item = replace(
            item,
            subject=f"#{issue.number} {shorten(issue.title, 100)}",
            summary=f"It is open, and labelled “{issue.label}”.",
            next_step="Close it, move it to another milestone, or sign off on shipping with it.",
            url=issue.url,
        )
        yield item, issue.owner


def open_pull_items(facts: ReleaseFacts, policy: Policy) -> Iterator[Owned]:
    """A draft holds nothing up, unless it has a requested pick."""
    offered = {pull.number: pull for pull in facts.pulls if not pull.draft}
    for pull in offered.values():
        yield _open_pull(pull, facts, policy), pull.author
    for conflict in facts.survey.pull_conflicts:
        if conflict.first in offered and conflict.second in offered:
            first, second = offered[conflict.first], offered[conflict.second]
            pair = f"#{first.number} and #{second.number}"
            item = replace(
                _to_sign_off(facts, Section.OPEN_PULLS, Code.PULLS_CONFLICT, pair),
                summary=f"Each merges, but not both: they collide in {listing(conflict.files)}.",
                next_step="Merge one and rebase the other, or sign off on shipping without them.",
                url=second.url,
                links=tuple(Link(f"#{each.number}", each.url) for each in (first, second)),
            )
            yield item, second.author


def request_items(facts: ReleaseFacts) -> Iterator[Owned]:
    drafts = {pull.number for pull in facts.pulls if pull.draft}
    for entry in facts.survey.ledger:
        is_asked_for = entry.via is not Via.PULL
        in_draft = entry.stage is Stage.IN_PULL and entry.pull in drafts and is_asked_for
        if entry.stage in OUTSTANDING or in_draft:
            yield _request(entry, facts), entry.owner


def step_items(facts: ReleaseFacts, policy: Policy) -> Iterator[Item]:
    for step in dict.fromkeys(policy.manual_steps):
        yield replace(
            _to_sign_off(facts, Section.STEPS, Code.MANUAL_STEP, step),
            summary="The policy asks for this before each release.",
            next_step="Once it is done, a release manager ticks it.",
        )


def is_for_another_release(item_key: str, facts: ReleaseFacts) -> bool:
    return item_key.startswith(_AFTER) and not item_key.startswith(_release_of(facts))


def _release_of(facts: ReleaseFacts) -> str:
    return f"{_AFTER}{facts.last_tag.sha if facts.last_tag else ''}:"


def _to_sign_off(facts: ReleaseFacts, section: Section, code: Code, subject: str) -> Item:
    """Its key holds the last tag, so that the next release asks again."""
    return Item(
        key=f"{_release_of(facts)}{code}:{subject}",
        section=section,
        code=code,
        state=State.BLOCKED,
        subject=subject,
        summary="",
        remedy=Remedy.SIGN_OFF,
        reach=Reach.RELEASE,
    )


def _open_pull(pull: OpenPull, facts: ReleaseFacts, policy: Policy) -> Item:
    way_out = f"Merge it, close it, or {_WITHOUT}."
    summary = {
        State.READY: "It has passed the gate, and is not merged yet.",
        State.WAITING: f"{pull.headline}.",
        State.BLOCKED: f"It is blocked. {pull.headline}.",
        None: "It is open, and the gate's verdict on it is not known.",
    }[pull.state]
    # Shipping without it drops these too, so a sign-off does not cover those that come later.
    held = [e for e in facts.survey.ledger if e.pull == pull.number and e.via is not Via.PULL]
    if held:
        summary += f" It brings {listing((each.name for each in held), 8)}."
    keys = " ".join(sorted(each.key for each in held))
    holding = f":{hashlib.sha256(keys.encode()).hexdigest()[:20]}" if held else ""
    item = replace(
        _to_sign_off(facts, Section.OPEN_PULLS, Code.OPEN_PULL, f"{pull.number}{holding}"),
        subject=f"#{pull.number} {shorten(pull.title, 100)}",
        summary=summary,
        next_step=way_out,
        url=pull.url,
    )
    if pull.state is State.BLOCKED:
        return item
    deadline = pull.since + timedelta(hours=policy.deadline_hours)
    return waiting_until(item, deadline, facts.now, way_out)


def _request(entry: Entry, facts: ReleaseFacts) -> Item:
    conflicts = entry.stage is Stage.CONFLICTS
    code = _UNASKED.get(entry.via, Code.REQUEST_CONFLICTS if conflicts else Code.NOT_PICKED)
    standing, action = _standing(entry)
    return replace(
        _to_sign_off(facts, Section.REQUESTS, code, entry.key),
        subject=f"{entry.name} {shorten(entry.title, 100)}",
        summary=f"{entry.origin}. {standing}",
        next_step=f"{action}. Or decline it, or {_WITHOUT}.",
        url=entry.url,
        conflicts=entry.conflicts,
        prerequisites=entry.prerequisites if conflicts else None,
        command=entry.command,
    )


def _standing(entry: Entry) -> tuple[str, str]:
    """Where a request stands, and what would get it into the release."""
    if entry.stage is Stage.REQUESTED and entry.commits:
        return (
            "Neither main nor this line has it.",
            "If it is needed, land it on main or pick it by hand",
        )
    if entry.stage is Stage.REQUESTED:
        return "It has not landed on main yet.", "Land it there"
    if entry.stage is Stage.IN_PULL:
        return f"It is in the draft #{entry.pull}.", "Finish that PR"
    if entry.stage is Stage.APPLIES:
        return "It applies cleanly.", "Open the next round"
    where = f"It conflicts in {listing(each.path for each in entry.conflicts)}."
    if entry.waits_for:
        return where, f"Merge {entry.awaited} first: it needs picks that are there"
    if needed := entry.prerequisites.commits:
        return where, f"Pick {name_commits(needed)} first: replay shows that it then applies"
    if entry.prerequisites.cut_short:
        where += " The search for a missing earlier commit was cut short."
    return where, "Pick it by hand"
