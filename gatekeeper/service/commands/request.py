"""One command being carried out, and what its author could have seen."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate import markdown
from gatekeeper.gate.commands import Order
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.rows import Row, rows
from gatekeeper.gate.verdict import Item, Remedy, Verdict
from gatekeeper.gate.words import shorten
from gatekeeper.github.errors import NotFound
from gatekeeper.service.context import Repo
from gatekeeper.service.policies import stored_rules
from gatekeeper.service.waive import open_pull
from gatekeeper.store import groups, shown
from gatekeeper.store.inbox import Command, Step
from gatekeeper.store.pulls import PullRecord
from gatekeeper.store.shown import Shown

# Whoever sends a comment began it about this long before, looking at what stood then.
TYPING_TIME = timedelta(minutes=1)
# GitHub's times are in whole seconds, by another clock.
CLOCK_SLACK = timedelta(seconds=2)
MOST_LISTED = 10

_VERBS: dict[Remedy | None, str] = {Remedy.WAIVER: "waive", Remedy.SIGN_OFF: "approve"}


class Refusal(GatekeeperError):
    """Unlike that of other errors, its message is Markdown."""


@dataclass(frozen=True)
class Standing:
    """The PR's present verdict, which is of the head that the command was given on."""

    pull: PullRecord
    verdict: Verdict
    shown: Shown

    def since(self, item: Item) -> datetime:
        return self.shown.item_since(item)

    def pushed_after(self, moment: datetime) -> bool:
        return self.shown.replaced_another and self.shown.since > moment

    def rows_named(self, ids: Sequence[str]) -> list[Row]:
        every = {row.id: row for row in rows(self.verdict.open_items)}
        if unknown := [each for each in ids if each not in every]:
            raise Refusal(f"No open item has the ID `{unknown[0]}`.{self.choices()}")
        return [every[each] for each in ids]

    def choices(self) -> str:
        """The commands that would clear something now, ready to copy."""
        lines = [
            f"`/gatekeeper {_VERBS[row.lead.remedy]} {row.id} REASON` for {describe(row)}"
            for row in rows(self.verdict.open_items)
            if row.lead.remedy in _VERBS
        ]
        return f" These can be cleared:\n\n{bullets(lines)}" if lines else ""


@dataclass(frozen=True)
class Request:
    repo: Repo
    command: Command
    # The issue or PR that it is about.
    number: int
    order: Order
    # What an earlier try had set out to do when it was cut short.
    begun: Step | None
    # Stores what this try is about to do.
    begin: Callable[[Step], None]

    @property
    def login(self) -> str:
        return self.command.author

    @property
    def policy(self) -> Policy:
        return stored_rules(self.repo.record).policy

    @cached_property
    def written_at(self) -> datetime:
        """A webhook can be late, or be delivered again days after."""
        if self.command.comment_id is None:
            return self.command.received_at
        try:
            comment = self.repo.api.issues.get_comment(self.command.comment_id)
        except NotFound:
            raise Refusal("The comment with this command was deleted: nothing was done.") from None
        return min(comment.created_at + CLOCK_SLACK, self.command.received_at)

    def standing(self) -> Standing:
        pull, verdict = open_pull(self.repo, self.number)
        with self.repo.database.reading() as conn:
            seen = shown.latest(conn, self.repo.id, self.number)
            queued = groups.get(conn, self.repo.id, self.command.head or "")
        if queued:
            raise Refusal("That check is of the merge queue's commit. Queue this PR again.")
        if seen is None or self.command.head is None:
            raise Refusal("This PR had not been judged yet. Read its check, and then ask again.")
        heads = {self.command.head, verdict.head, self.repo.api.pulls.get(self.number).head_sha}
        if len(heads) > 1 or seen.since > self.written_at:
            raise Refusal("This PR has a newer commit now. Read its check, and then ask again.")
        return Standing(pull, verdict, seen)


def describe(row: Row) -> str:
    return f"{row.label}: {markdown.text(shorten(row.subject, 200))}"


def bullets(lines: Iterable[str]) -> str:
    every = list(lines)
    if len(every) > MOST_LISTED:
        every[MOST_LISTED:] = [f"and {len(every) - MOST_LISTED} more"]
    return "\n".join(f"- {line}" for line in every)
