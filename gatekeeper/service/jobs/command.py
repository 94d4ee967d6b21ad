"""Carries out a comment's commands or a press of a button, and answers.

Each step is stored before and after it is taken, so a retry neither repeats nor skips one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import structlog

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.gate import markdown
from gatekeeper.gate.codes import State
from gatekeeper.gate.commands import MOST_COMMANDS, Order, Typo, Verb, parse_commands
from gatekeeper.gate.verdict import worst
from gatekeeper.github.errors import BadCredentials
from gatekeeper.service import check_text, doubts, due
from gatekeeper.service.commands import chores, decisions, replies, strangers
from gatekeeper.service.commands.request import Refusal, Request
from gatekeeper.service.context import Repo, Service
from gatekeeper.service.gather.snapshot import take_snapshot
from gatekeeper.service.policies import stored_rules
from gatekeeper.store import groups, inbox, pulls, shown
from gatekeeper.store.columns import utc_now
from gatekeeper.store.inbox import Command, Step
from gatekeeper.store.leases import Lease, LeaseLost
from gatekeeper.store.queue import mark_due, status

LOOK_AGAIN_AFTER = timedelta(minutes=10)
# A fault of ours that outlasts this many tries is owned up to. An outage is always waited out.
MOST_TRIES = 5

_HANDLERS: dict[Verb, Callable[[Request], str]] = {
    Verb.RERUN: chores.rerun,
    Verb.UPDATE: chores.update,
    Verb.RECHECK: chores.recheck,
    Verb.PICK: chores.pick,
    Verb.HELP: chores.show_help,
    Verb.WAIVE: decisions.clear,
    Verb.APPROVE: decisions.clear,
    Verb.OVERRIDE: decisions.override,
    Verb.REVOKE: decisions.revoke,
}
_BUTTONS = {check_text.RERUN: Verb.RERUN, check_text.UPDATE: Verb.UPDATE}

log = structlog.get_logger()


def run(service: Service, lease: Lease) -> datetime | None:
    repo = service.repo(lease.task.repo_id)
    with service.database.reading() as conn:
        command = inbox.pending_command(conn, lease.task.repo_id, lease.task.key)
        first = command and inbox.next_in_line(conn, command)
    if repo is None or command is None:
        return None
    allowance = strangers.allowance(repo, command.author)
    if first and first != command.id:
        _wait_for(repo, first)
        return utc_now() + LOOK_AGAIN_AFTER
    if command.trusted is None and allowance.must_wait:
        return utc_now() + LOOK_AGAIN_AFTER
    if repo.record.policy_commit is None:
        take_snapshot(repo)
        return utc_now()
    turn, orders = _Turn(repo, lease, command), _orders(command)
    if orders and command.trusted is None and not allowance.ignores_author:
        turn.save(replace(command, trusted=strangers.is_trusted(repo, command.author)))
    welcome = turn.command.trusted or turn.command.steps or allowance.answers_stranger
    if orders and welcome and (number := command.number or _pull_of_button(repo, command)):
        turn.carry_out(orders, number)
        turn.answer(number)
    turn.finish()
    return None


def _wait_for(repo: Repo, earlier: str) -> None:
    """A `revoke` must not overtake its `waive`, which wakes it when it is done."""
    task = due.command(repo.id, earlier)
    with repo.database.transaction() as conn:
        # Uninstalling the App for a while drops the tasks of pending commands.
        if status(conn, task) is None:
            mark_due(conn, task)


def _orders(command: Command) -> Sequence[Order | Typo]:
    if command.comment_id is None:
        return [Order(_BUTTONS.get(command.text, Verb.RECHECK))]
    return parse_commands(command.text)


def _pull_of_button(repo: Repo, command: Command) -> int | None:
    """A check is on a commit. Of the PRs that share one, it shows the worst verdict."""
    head = command.head or ""
    with repo.database.reading() as conn:
        records = pulls.with_head(conn, repo.id, head)
        if live := [each for each in records if each.status == "open"]:
            state = worst(State(each.state) for each in live)
            return next(each.number for each in live if each.state == state)
        group = groups.get(conn, repo.id, head)
        return group.pull if group else shown.pull_that_had(conn, repo.id, head)


@dataclass
class _Turn:
    repo: Repo
    lease: Lease
    command: Command

    def save(self, command: Command) -> None:
        with self.repo.database.transaction() as conn:
            self.lease.hold(conn)
            inbox.save_progress(conn, command)
        self.command = command

    def carry_out(self, orders: Sequence[Order | Typo], number: int) -> None:
        if len(orders) > MOST_COMMANDS:
            text = f"A comment holds {MOST_COMMANDS} commands at most, so none was carried out."
            self._note(0, Step("refused", text))
            return
        for position, order in enumerate(orders):
            earlier = next(iter(self.command.steps[position:]), None)
            if isinstance(order, Typo):
                self._note(position, Step("refused", _did_you_mean(order)))
            elif earlier is None or earlier.status == "begun":
                self._note(position, self._attempt(position, order, number, earlier))

    def answer(self, number: int) -> None:
        command, issues = self.command, self.repo.api.issues
        if stored_rules(self.repo.record).policy.observing:
            return
        refused = any(step.status == "refused" for step in command.steps)
        # The check itself shows what a button has done.
        if (refused or command.comment_id) and any(step.reply for step in command.steps):
            self._reply(number)
        if command.comment_id and not refused:
            with replies.unless_refused(command):
                issues.react(command.comment_id, "+1")

    def finish(self) -> None:
        with self.repo.database.transaction() as conn:
            self.lease.hold(conn)
            inbox.save_progress(conn, replace(self.command, done_at=utc_now()))
            if waiting := inbox.next_in_line(conn, self.command):
                mark_due(conn, due.command(self.repo.id, waiting))

    def _note(self, position: int, step: Step) -> None:
        steps = self.command.steps
        self.save(replace(self.command, steps=(*steps[:position], step, *steps[position + 1 :])))

    def _attempt(self, position: int, order: Order, number: int, begun: Step | None) -> Step:
        def begin(step: Step) -> None:
            self._note(position, step)

        try:
            request = Request(self.repo, self.command, number, order, begun, begin)
            return Step("done", _HANDLERS[order.verb](request))
        except (Unavailable, BadCredentials, LeaseLost):
            raise
        except Refusal as error:
            cause = str(error)
        except GatekeeperError as error:
            cause = markdown.text(str(error))
        except Exception:
            if self.lease.failures + 1 < MOST_TRIES:
                raise
            log.exception("command failed", command=self.command.id)
            cause = "Gatekeeper kept failing at it; its administrator can see more in its log."
        return Step("refused", f"`{order.verb}` was not carried out. {cause}")

    def _reply(self, number: int) -> None:
        """One in doubt is left to a task of its own, so that it holds up no later command."""
        was_sent, self.command = self.command.reply_sent, replace(self.command, reply_sent=True)
        look_up = due.lost_reply(self.repo.id, self.command.id, number)
        with self.repo.database.transaction() as conn:
            self.lease.hold(conn)
            inbox.save_progress(conn, self.command)
            doubts.about_to_send(conn, look_up)
        if was_sent:
            return
        note = doubts.answered
        try:
            with replies.unless_refused(self.command):
                replies.send(self.repo, self.command, number)
        except Unavailable as error:
            log.warning("reply unconfirmed", command=self.command.id, reason=str(error))
            note = doubts.unanswered
        with self.repo.database.transaction() as conn:
            note(conn, look_up)


def _did_you_mean(typo: Typo) -> str:
    guess = f" Did you mean `/gatekeeper {typo.closest}`?" if typo.closest else ""
    typed = markdown.text(typo.typed)
    return f"“{typed}” is not a command.{guess} `/gatekeeper help` lists them all."
