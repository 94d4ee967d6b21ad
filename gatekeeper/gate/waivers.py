"""What release managers have waived, signed off or overridden, and what each of those covers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.findings import Finding
from gatekeeper.gate.grouping import grouped
from gatekeeper.gate.verdict import Clearance, Item, Reach, Remedy, Section

OVERRIDE_KEY = "override"


@dataclass(frozen=True, slots=True)
class Waiver:
    remedy: Remedy
    author: str
    reason: str
    created_at: datetime
    branch: str
    item_key: str
    subject: str
    code: Code
    # None for the whole release.
    pull: int | None
    # Set where it holds for one commit only.
    head: str | None = None
    findings: tuple[Finding, ...] = ()
    # The manager saw that the failure kept tests from running.
    stopped_early: bool = False
    # Its findings come from a CI that is not public.
    private: bool = False
    expires_at: datetime | None = None
    revoked_by: str | None = None
    revoked_at: datetime | None = None
    id: int = 0

    def holds(self, now: datetime) -> bool:
        return self.revoked_at is None and (self.expires_at is None or now < self.expires_at)

    @property
    def clearance(self) -> Clearance:
        return Clearance(self.author, self.reason, self.id)


def apply_waivers(
    items: Iterable[Item], waivers: Sequence[Waiver], head: str, now: datetime
) -> list[Item]:
    """`waivers` are those of this PR and of its whole release, oldest first."""
    holding = (waiver for waiver in waivers if waiver.holds(now) and waiver.head in (None, head))
    by_key = grouped(holding, lambda waiver: waiver.item_key)
    cleared = [_clear(item, by_key.get(item.key, [])) for item in items]
    if overrides := [waiver for waiver in by_key.get(OVERRIDE_KEY, []) if waiver.head == head]:
        return _override(cleared, overrides[-1])
    return cleared


def _clear(item: Item, waivers: list[Waiver]) -> Item:
    covering = _covering(item, waivers) if item.open else []
    if not covering:
        return item
    return replace(
        _made_ready(item, covering),
        code=Code.WAIVED if item.remedy is Remedy.WAIVER else item.code,
    )


def _covering(item: Item, waivers: list[Waiver]) -> list[Waiver]:
    """The waivers that together cover the whole item; none if any of it is left over."""
    fitting = [waiver for waiver in waivers if _fits(waiver, item)]
    if not item.unexplained:
        return [waiver for waiver in fitting if waiver.code is item.code][-1:]
    left, covering = set(item.unexplained), []
    for waiver in reversed(fitting):
        if covered := left & {finding.fingerprint for finding in waiver.findings}:
            left -= covered
            covering.append(waiver)
    return [] if left else covering


def _fits(waiver: Waiver, item: Item) -> bool:
    # A waiver of known findings says nothing about a log that could not be read whole.
    too_wide = item.reach is Reach.COMMIT and waiver.head is None
    hides_untested = item.stopped_early and not waiver.stopped_early
    return waiver.remedy is item.remedy and not too_wide and not hides_untested


def _made_ready(item: Item, waivers: Sequence[Waiver]) -> Item:
    ends = [waiver.expires_at for waiver in waivers if waiver.expires_at]
    return replace(
        item,
        state=State.READY,
        next_step="",
        cleared_by=tuple(waiver.clearance for waiver in waivers),
        changes_at=min(ends, default=None),
    )


def _override(items: list[Item], override: Waiver) -> list[Item]:
    notice = Item(
        key=OVERRIDE_KEY,
        section=Section.PULL,
        code=Code.OVERRIDDEN,
        state=State.READY,
        subject="Emergency override",
        summary="A release manager passed this commit, whatever blocks it.",
    )
    passed = [_made_ready(item, [override]) if item.open else item for item in items]
    return [_made_ready(notice, [override]), *passed]
