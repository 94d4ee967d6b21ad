"""A release's report: the one value that Slack, the page's preview and the terminal render.

Its text is plain, short and on one line, but untrusted, so each renderer escapes it. It quotes no
finding, since those may come from a CI that its readers can't see.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.grouping import grouped
from gatekeeper.gate.ledger import Entry, Stage
from gatekeeper.gate.release import Obstacle, Release
from gatekeeper.gate.verdict import Item, Remedy
from gatekeeper.gate.verdict import Section as Part
from gatekeeper.gate.waivers import Waiver
from gatekeeper.gate.words import count, listing, shorten

MOST_BLOCKERS, MOST_LINES = 20, 8
NAME_LENGTH, SUBJECT_LENGTH, DETAIL_LENGTH = 100, 100, 200
MANAGERS = "release managers"

# Their labels say it all.
_SELF_EXPLAINING = (Code.MANUAL_STEP, Code.RELEASE_BLOCKER)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_GRANTED = {Remedy.OVERRIDE: "Overridden", Remedy.WAIVER: "Waived", Remedy.SIGN_OFF: "Signed off"}


@dataclass(frozen=True, slots=True)
class Line:
    label: str
    subject: str
    url: str = ""
    detail: str = ""
    # Who must act, or who did.
    owner: str = ""
    # Set for what is still open.
    state: State | None = None


@dataclass(frozen=True, slots=True)
class Section:
    heading: str
    lines: tuple[Line, ...]
    # How many lines were left off.
    more: int = 0


@dataclass(frozen=True, slots=True)
class Report:
    repository: str
    branch: str
    # The release's page. Empty where there is no service to link to.
    url: str
    state: State
    title: str
    summary: str
    # The commit that it speaks of.
    commit: str
    # When the release was judged, in the policy's time zone.
    as_of: str
    sections: tuple[Section, ...]


@dataclass(frozen=True, slots=True)
class OpenRow:
    keys: frozenset[str]
    subject: str
    url: str
    state: State


@dataclass(frozen=True, slots=True)
class Standing:
    """What a report saw, for a later one to tell what has changed."""

    at: datetime
    ready: bool
    rows: tuple[OpenRow, ...]
    landed: frozenset[str]
    tag: str | None


@dataclass(frozen=True, slots=True)
class Place:
    repository: str
    # The repository on GitHub, and the release in Gatekeeper.
    html_url: str
    page: str
    timezone: str


def standing_of(release: Release, at: datetime) -> Standing:
    rows = tuple(
        OpenRow(
            frozenset(item.key for item in each.row.items),
            tidy(each.row.subject, SUBJECT_LENGTH),
            each.url,
            each.row.lead.state,
        )
        for each in release.obstacles
    )
    landed = frozenset(entry.key for entry in _landed(release))
    return Standing(at, release.state is State.READY, rows, landed, _newest_tag(release))


def make_report(release: Release, place: Place, before: Standing | None) -> Report:
    obstacles = release.obstacles
    blocked = [_obstacle(each) for each in obstacles if each.row.lead.state is State.BLOCKED]
    waiting = [_obstacle(each) for each in obstacles if each.row.lead.state is State.WAITING]
    sections = [section("Blockers", blocked, MOST_BLOCKERS), section("Waiting", waiting)]
    if before:
        heading = f"Changes since {local_time(before.at, place.timezone)}"
        sections.append(section(heading, list(_changes(release, before)) or [Line("", "None")]))
    since = f" since {tidy(release.last_tag.name, NAME_LENGTH)}" if release.last_tag else ""
    sections.append(section(f"Waived and signed off{since}", _waived(release, place)))
    branch = tidy(release.branch, NAME_LENGTH)
    return Report(
        repository=tidy(place.repository, NAME_LENGTH),
        branch=branch,
        url=place.page,
        state=release.state,
        title=f"{branch} {_answer(release)}",
        summary=_summary(release, len(blocked), len(waiting)),
        commit=release.verdict.head[:10],
        as_of=local_time(release.judged_at, place.timezone),
        sections=tuple(each for each in sections if each.lines),
    )


def is_merely_unread(release: Release) -> bool:
    """Nothing is known against it but that its facts can't be read just now."""
    return release.state is not State.READY and all(map(_is_outage, release.verdict.open_items))


def tidy(untrusted: str, length: int) -> str:
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", shorten(untrusted, length))


def local_time(moment: datetime, timezone: str) -> str:
    local = moment.astimezone(ZoneInfo(timezone))
    return f"{local:%a} {local.day} {local:%b, %H:%M %Z}"


def _answer(release: Release) -> str:
    tagged = release.tagged_as and f"is tagged as {tidy(release.tagged_as, 30)}"
    if release.state is State.READY:
        return tagged or "is ready to tag"
    if tagged:
        return f"{tagged}, and has open items"
    return "is not ready" if release.state is State.BLOCKED else "is not ready yet"


def _summary(release: Release, blocked: int, waiting: int) -> str:
    pulls, outstanding = len(release.pulls), len(release.outstanding)
    parts = [
        (True, count(blocked, "blocker") if blocked else "Nothing blocks it"),
        (waiting, f"{waiting} waiting"),
        (pulls, count(pulls, "open PR")),
        (outstanding, f"{count(outstanding, 'change')} to pick"),
    ]
    return " · ".join(text for shown, text in parts if shown)


def section(heading: str, lines: Sequence[Line], most: int = MOST_LINES) -> Section:
    return Section(heading, tuple(map(_tidied, lines[:most])), max(len(lines) - most, 0))


def _tidied(line: Line) -> Line:
    subject, detail = tidy(line.subject, SUBJECT_LENGTH), tidy(line.detail, DETAIL_LENGTH)
    return Line(line.label, subject, line.url, detail, tidy(line.owner, NAME_LENGTH), line.state)


def _obstacle(obstacle: Obstacle) -> Line:
    row, owner = obstacle.row, listing(obstacle.owners) or MANAGERS
    return Line(row.label, row.subject, obstacle.url, _detail(row.lead), owner, row.lead.state)


def _detail(item: Item) -> str:
    if _is_outage(item):
        # Its summary quotes an error, which may name the service's own hosts and files.
        return item.next_step
    return "" if item.code in _SELF_EXPLAINING else item.summary


def _is_outage(item: Item) -> bool:
    return item.section is Part.RELEASE and item.code is Code.UNREADABLE


def _changes(release: Release, before: Standing) -> Iterator[Line]:
    now = standing_of(release, release.judged_at)
    was = {key: row.state for row in before.rows for key in row.keys}
    still_open = {key for row in now.rows for key in row.keys}
    if now.tag and now.tag != before.tag:
        yield Line("Tagged", now.tag)
    new, worse = [], []
    for row in now.rows:
        states = {was[key] for key in row.keys if key in was}
        if not states:
            new.append(row)
        elif row.state is State.BLOCKED and State.BLOCKED not in states:
            worse.append(row)
    landed = [entry for entry in _landed(release) if entry.key not in before.landed]
    cleared = [row for row in before.rows if not row.keys & still_open]
    yield from _folded("New", [(row.subject, row.url) for row in new])
    yield from _folded("Now blocking", [(row.subject, row.url) for row in worse])
    yield from _folded("Cleared", [(row.subject, row.url) for row in cleared])
    yield from _folded("Landed", [(f"{each.name} {each.title}", each.url) for each in landed])


def _folded(label: str, changes: Sequence[tuple[str, str]]) -> list[Line]:
    """Many changes of one kind take one line, so that they can't crowd out the others."""
    if len(changes) <= 2:
        return [Line(label, subject, url) for subject, url in changes]
    names = listing((shorten(subject, 40) for subject, _ in changes), 4)
    return [Line(label, count(len(changes), "item"), detail=names)]


def _waived(release: Release, place: Place) -> list[Line]:
    """A line for each decision, however many items it covered. The gravest and newest first."""
    standing = (each for each in reversed(release.waivers) if not each.revoked_at)
    decisions = grouped(standing, lambda each: (each.remedy, each.pull, each.author, each.reason))
    ranked = sorted(decisions.values(), key=lambda group: list(_GRANTED).index(group[0].remedy))
    return [_decision(group, place) for group in ranked]


def _decision(waivers: Sequence[Waiver], place: Place) -> Line:
    lead = waivers[0]
    subject = listing((shorten(each.subject, 70) for each in waivers), 1)
    url = f"{place.html_url}/pull/{lead.pull}" if lead.pull else ""
    subject = f"{subject} in #{lead.pull}" if lead.pull else subject
    return Line(_GRANTED[lead.remedy], subject, url, lead.reason, lead.author)


def _landed(release: Release) -> list[Entry]:
    return [entry for entry in release.ledger if entry.stage is Stage.LANDED]


def _newest_tag(release: Release) -> str | None:
    return release.tagged_as or (release.last_tag.name if release.last_tag else None)
