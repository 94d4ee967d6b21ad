"""The commands of release managers: waive, approve, override and revoke."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from gatekeeper.gate import markdown
from gatekeeper.gate.codes import State
from gatekeeper.gate.commands import Order, Verb, parse_commands
from gatekeeper.gate.rows import Row, rows
from gatekeeper.gate.verdict import Item, Reach, Remedy
from gatekeeper.gate.waivers import OVERRIDE_KEY, Waiver
from gatekeeper.gate.words import shorten
from gatekeeper.service import waive
from gatekeeper.service.commands.request import (
    TYPING_TIME,
    Refusal,
    Request,
    Standing,
    bullets,
    describe,
)
from gatekeeper.service.managers import require_manager
from gatekeeper.service.waive import Decision
from gatekeeper.store import inbox, pulls, waivers
from gatekeeper.store.columns import utc_now
from gatekeeper.store.inbox import Step

_JUST_PUSHED = (
    "A new commit arrived less than a minute before this command, so it may not be the one you "
    "meant. Read its check, and ask again in a minute."
)


def clear(request: Request) -> str:
    """Waive or sign off."""
    if reply := _took_effect(request):
        return reply
    require_manager(request.repo, request.policy, request.login)
    is_waiver = request.order.verb is Verb.WAIVE
    remedy = Remedy.WAIVER if is_waiver else Remedy.SIGN_OFF
    standing = request.standing()
    _require_not_overtaken(request)
    chosen = _chosen_rows(request, standing, remedy)
    for row in chosen:
        _require_seen(request, standing, row)
    reason = _reason(request, default="" if is_waiver else "Approved in a comment")
    items = [item for row in chosen for item in row.items]
    lines = (f"{describe(row)} (to undo: `/gatekeeper revoke {row.id}`)" for row in chosen)
    reply = f"{'Waived' if is_waiver else 'Signed off'}:\n\n{bullets(lines)}"
    request.begin(Step("begun", reply, tuple(item.key for item in items)))
    waive.clear_on_pull(request.repo, standing.pull, items, Decision(request.login, reason))
    return reply


def override(request: Request) -> str:
    if reply := _took_effect(request):
        return reply
    require_manager(request.repo, request.policy, request.login)
    standing = request.standing()
    _require_not_overtaken(request)
    if standing.pushed_after(request.written_at - TYPING_TIME):
        raise Refusal(_JUST_PUSHED)
    head, decision = standing.verdict.head, Decision(request.login, _reason(request))
    reply = f"Overrode the gate for {head[:10]} alone. To undo: `/gatekeeper revoke override`."
    request.begin(Step("begun", reply, (OVERRIDE_KEY,)))
    waive.override(request.repo, standing.pull, head, decision)
    return reply


def revoke(request: Request) -> str:
    """It can only take a green away, so it holds whichever head the PR has by now."""
    require_manager(request.repo, request.policy, request.login)
    step = request.begun
    if step is None:
        chosen = _revocable(request)
        lines = (
            markdown.text(shorten(each.subject, 200)) + ("" if each.pull else " (on every PR)")
            for each in chosen
        )
        step = Step("begun", f"Revoked:\n\n{bullets(lines)}", tuple(str(w.id) for w in chosen))
        request.begin(step)
    reason = request.order.reason or "Revoked in a comment"
    waive.revoke(request.repo, [int(each) for each in step.targets], request.login, reason)
    return step.reply


def _took_effect(request: Request) -> str | None:
    """The reply of an earlier try that was cut short after it had stored its waivers."""
    if request.begun is None:
        return None
    made = any(
        each.author == request.login
        and each.item_key in request.begun.targets
        and each.created_at >= request.command.received_at
        for each in _waivers(request)
    )
    return request.begun.reply if made else None


def _require_not_overtaken(request: Request) -> None:
    """A command that comes late must not undo a revocation that was made after it."""
    with request.repo.database.reading() as conn:
        later = inbox.overtakers(conn, request.command)
    orders = (order for each in later for order in parse_commands(each.text))
    times = filter(None, (each.revoked_at for each in _waivers(request)))
    if any(isinstance(order, Order) and order.verb is Verb.REVOKE for order in orders) or any(
        request.written_at < at < request.command.received_at for at in times
    ):
        raise Refusal("It arrived late, after a revocation on this PR. Ask again if you mean it.")


def _waivers(request: Request) -> list[Waiver]:
    with request.repo.database.reading() as conn:
        pull = pulls.get(conn, request.repo.id, request.number)
        return waivers.bearing_on(conn, request.repo.id, pull.base, pull.number) if pull else []


def _chosen_rows(request: Request, standing: Standing, remedy: Remedy) -> list[Row]:
    order = request.order
    if order.ids:
        chosen = [_cleared_by(remedy, row.items) for row in standing.rows_named(order.ids)]
        if not all(row.items for row in chosen):
            raise Refusal(f"`{order.verb}` does not apply to that item.{standing.choices()}")
        return chosen
    blocking = [item for item in standing.verdict.items if item.state is State.BLOCKED]
    chosen = rows(_cleared_by(remedy, blocking).items)
    if not chosen:
        raise Refusal(f"`{order.verb}` applies to nothing that blocks.{standing.choices()}")
    if len(chosen) > 1 and not order.targets:
        raise Refusal(f"Say which item you mean, or `all`.{standing.choices()}")
    return chosen


def _cleared_by(remedy: Remedy, items: Sequence[Item]) -> Row:
    return Row(tuple(item for item in items if item.remedy is remedy))


def _require_seen(request: Request, standing: Standing, row: Row) -> None:
    began_typing = request.written_at - TYPING_TIME
    if any(standing.since(item) > request.written_at for item in row.items):
        when = "after you wrote this"
    elif not _is_familiar(row, standing, began_typing, named=bool(request.order.ids)):
        when = "less than a minute before you wrote this"
    elif standing.pushed_after(began_typing) and any(i.reach is Reach.COMMIT for i in row.items):
        # Such an item has the same ID on every head.
        raise Refusal(_JUST_PUSHED)
    else:
        return
    raise Refusal(
        f"{describe(row)} appeared or changed {when}, so nothing was cleared. Read it, and then "
        f"ask again.{standing.choices()}"
    )


def _is_familiar(row: Row, standing: Standing, moment: datetime, named: bool) -> bool:
    """Knowing a row's ID shows that it was seen, but not what has joined it since."""
    old = [item for item in row.items if standing.since(item) <= moment]
    if not named:
        return len(old) == len(row.items)
    return not old or set(map(_gist, row.items)) == set(map(_gist, old))


def _gist(item: Item) -> tuple[object, ...]:
    """Equal for jobs that failed in the very same way."""
    marks = frozenset(finding.fingerprint for finding in item.findings)
    return item.code, item.stopped_early, marks or item.key


def _reason(request: Request, default: str = "") -> str:
    if request.order.reason.strip("`<>[]") == "REASON":
        raise Refusal("Put your reason in place of `REASON`.")
    return request.order.reason or default


def _revocable(request: Request) -> list[Waiver]:
    _, verdict = waive.open_pull(request.repo, request.number)
    now, order = utc_now(), request.order
    standing = [
        each
        for each in _waivers(request)
        if each.holds(now)
        # The author's own may come from a command that was still waiting its turn.
        and (each.created_at <= request.written_at or each.author == request.login)
    ]
    if order.ids:
        keys = {item.key for item in verdict.items if _ids_of(item) & set(order.ids)}
        chosen = [each for each in standing if each.item_key in keys]
    elif not order.targets and order.rest.lower().partition(" ")[0].strip(":,.") == "override":
        chosen = [each for each in standing if each.item_key == OVERRIDE_KEY]
    else:
        chosen = [each for each in standing if each.pull == request.number]
    if not chosen:
        raise Refusal("No such waiver, sign-off or override is in force on this PR.")
    return chosen


def _ids_of(item: Item) -> set[str]:
    """A row's ID changes when it is cleared, and people may have either."""
    return {Row((item,)).id, Row((replace(item, state=State.BLOCKED),)).id}
