"""A verdict, arranged for a page: what blocks first, and the rest folded."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.grouping import grouped
from gatekeeper.gate.rows import Row, rows
from gatekeeper.gate.runs import JobKey
from gatekeeper.gate.verdict import Item, Reach, Remedy, Section, Verdict, digest
from gatekeeper.gate.waivers import OVERRIDE_KEY
from gatekeeper.store import queue
from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Connection
from gatekeeper.web.pages.paging import Page, page_of

# In the order that a pipeline shows its jobs.
_TONES = ("blocked", "waiting", "excused", "ready", "skipped")
_PLAINLY_GOOD = (Code.PASSED, Code.FIXED, Code.FAITHFUL, Code.ALREADY_PRESENT)
_ONLY_IN_GRID = (Code.PASSED, Code.SKIPPED)


@dataclass(frozen=True, slots=True)
class Tile:
    """One pipeline in the grid."""

    name: str
    # Each with its tone, the worst first.
    jobs: list[tuple[str, Item]]

    @property
    def id(self) -> int:
        return zlib.crc32(self.name.encode(errors="replace"))

    @property
    def tone(self) -> str:
        return self.jobs[0][0]

    @property
    def tally(self) -> str:
        counts = Counter("passed" if tone == "ready" else tone for tone, _ in self.jobs)
        return ", ".join(f"{number} {word}" for word, number in counts.items())


class Checklist:
    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict
        listed = rows(item for item in verdict.items if item.code not in _ONLY_IN_GRID)
        self.counts = Counter(row.lead.state for row in listed)
        self.open: Page[Row] = page_of([row for row in listed if row.lead.open], "open")
        settled = [row for row in listed if not row.lead.open]
        notable = [row for row in settled if row.lead.code is not Code.FAITHFUL]
        faithful = [row for row in settled if row.lead.code is Code.FAITHFUL]
        self.cleared = page_of(notable, "cleared")
        self.faithful = page_of(faithful, "faithful")
        self.tiles = _tiles(verdict.items)
        self._override = _waiver_ids(item for item in verdict.items if item.key == OVERRIDE_KEY)

    @property
    def digest(self) -> str:
        return digest(self.verdict.head, self.verdict.open_items)

    @property
    def failing_jobs(self) -> list[JobKey]:
        leads = (row.lead for row in (*self.open.entries, *self.cleared.entries))
        return [lead.job for lead in leads if lead.job and lead.findings]

    def open_rows(self, state: State) -> list[Row]:
        return [row for row in self.open.entries if row.lead.state == state]

    def revocable(self, row: Row) -> list[int]:
        """An override clears many rows, and is revoked on its own."""
        ids = _waiver_ids(row.items)
        return sorted(ids if row.lead.key == OVERRIDE_KEY else ids - self._override)

    @staticmethod
    def can_widen(row: Row) -> bool:
        return any(i.remedy is Remedy.WAIVER and i.reach is Reach.PULL for i in row.items)


def tone_of(item: Item) -> str:
    if item.open or item.code in _PLAINLY_GOOD:
        return item.state.value
    return "skipped" if item.code in (Code.SKIPPED, Code.CONSEQUENCE) else "excused"


def gist(headline: str) -> str:
    """A verdict's title without the state, for where that stands beside it."""
    rest = headline.removeprefix("Ready: ").removeprefix("Waiting: ")
    return rest[:1].upper() + rest[1:]


def is_due(conn: Connection, task: queue.Task) -> bool:
    """Whether the page is about to change."""
    status = queue.status(conn, task)
    return bool(status and (status.running or (status.due_at and status.due_at <= utc_now())))


def _waiver_ids(items: Iterable[Item]) -> set[int]:
    return {each.waiver_id for item in items for each in item.cleared_by if each.waiver_id}


def _tiles(items: Sequence[Item]) -> list[Tile]:
    def severity(job: tuple[str, Item]) -> int:
        return _TONES.index(job[0])

    jobs = [(tone_of(i), i) for i in items if i.section is Section.PIPELINES and i.pipeline]
    by_pipeline = grouped(sorted(jobs, key=severity), lambda job: job[1].pipeline)
    return [Tile(name, its_jobs) for name, its_jobs in by_pipeline.items()]
