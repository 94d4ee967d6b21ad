"""Ticks one of the team's manual steps. A tick is a sign-off, so it is revoked like one."""

from gatekeeper.gate.codes import Code
from gatekeeper.service.context import Repo
from gatekeeper.service.ledger import stored_release
from gatekeeper.service.waive import Decision, Outdated, clear_on_release


def tick(repo: Repo, branch: str, item_key: str, login: str, note: str = "") -> None:
    verdict = stored_release(repo, branch).verdict
    steps = [i for i in verdict.items if i.code is Code.MANUAL_STEP and i.key == item_key]
    if not steps:
        raise Outdated("That step is no longer on the checklist. Look at it again.")
    if steps[0].open:
        decision = Decision(login, note.strip() or "Done.")
        clear_on_release(repo, branch, verdict.head, steps, decision)
