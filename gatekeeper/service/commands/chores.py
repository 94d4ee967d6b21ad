"""The commands that decide nothing: rerun, update, recheck, pick and help."""

from gatekeeper.gate import markdown
from gatekeeper.service import due, ledger
from gatekeeper.service.commands.request import Refusal, Request
from gatekeeper.service.managers import require_writer
from gatekeeper.service.rerun import request_rerun, update_branch
from gatekeeper.store import groups, pulls, reruns
from gatekeeper.store.inbox import Step

HELP = """Start a line of a comment with one of these. The check shows each item's ID.

| Command | What it does | Who |
|---|---|---|
| `/gatekeeper rerun [ID]` | Runs failed jobs again | Write access |
| `/gatekeeper update` | Merges the base into this PR | Write access |
| `/gatekeeper recheck` | Judges this PR again | Write access, or its author |
| `/gatekeeper pick BRANCH` | Asks for this PR to be picked into a release | Write access |
| `/gatekeeper waive [ID\\|all] REASON` | Lets a failure pass | Release managers |
| `/gatekeeper approve [ID\\|all] [REASON]` | Signs off an item | Release managers |
| `/gatekeeper override REASON` | Passes this commit, whatever blocks it | Release managers |
| `/gatekeeper revoke [ID\\|override] [REASON]` | Undoes any of those three | Release managers |"""


def rerun(request: Request) -> str:
    repo, order = request.repo, request.order
    require_writer(repo, request.policy, request.login)
    if order.rest and not order.targets:
        # It may be a job's name, and rerunning everything in its place is dear.
        raise Refusal("`rerun` takes an item's ID, or nothing to rerun all that failed.")
    standing = request.standing()
    named = [item for row in standing.rows_named(order.ids) for item in row.items]
    sent = _runs_sent(request, standing.verdict.head) if request.begun else set()
    items = [
        item
        for item in named or standing.verdict.open_items
        if item.can_rerun and item.run and item.run.id not in sent
        if standing.since(item) <= request.written_at
    ]
    if sent and not items:
        return "The rerun has been asked for."
    request.begin(Step("begun"))
    said = request_rerun(repo, request.number, standing.verdict.head, items, request.login)
    return markdown.text(said)


def update(request: Request) -> str:
    """GitHub updates only the head that it is told of, so a retry can't merge twice."""
    require_writer(request.repo, request.policy, request.login)
    if request.begun and _has_moved(request):
        return "The branch has been updated."
    head = request.standing().verdict.head
    request.begin(Step("begun"))
    return markdown.text(update_branch(request.repo, request.number, head, request.login))


def recheck(request: Request) -> str:
    repo, command = request.repo, request.command
    with repo.database.reading() as conn:
        pull = pulls.get(conn, repo.id, request.number)
    if not (pull and pull.author.lower() == request.login.lower()):
        require_writer(repo, request.policy, request.login)
    if not (pull and pull.status == "open"):
        _require_gated(request)
    with repo.database.transaction() as conn:
        twins = [each.number for each in pulls.with_head(conn, repo.id, command.head or "")]
        for number in sorted({request.number, *twins}):
            due.wake_pull(conn, repo.id, number)
        if group := groups.get(conn, repo.id, command.head or ""):
            due.wake_group(conn, repo.id, group.head)
    return ""


def pick(request: Request) -> str:
    if not (words := request.order.rest.split()):
        raise Refusal("Name the release branch: `/gatekeeper pick BRANCH`.")
    branch = words[0].strip("`'\"").rstrip(".,")
    return markdown.text(ledger.request_pick(request.repo, request.number, branch, request.login))


def show_help(request: Request) -> str:
    return HELP


def _runs_sent(request: Request, head: str) -> set[str]:
    """The runs that an earlier try of this command has had rerun."""
    with request.repo.database.reading() as conn:
        records = reruns.of_pull(conn, request.repo.id, request.number, head)
    return {
        each.run.id
        for each in records
        if each.requested_by == request.login and not each.refusal
        if each.requested_at >= request.command.received_at
    }


def _has_moved(request: Request) -> bool:
    return request.repo.api.pulls.get(request.number).head_sha != request.command.head


def _require_gated(request: Request) -> None:
    api = request.repo.api
    if api.issues.get(request.number).is_pull:
        pull = api.pulls.get(request.number)
        if pull.is_open and request.policy.gates(pull.base_ref):
            return
    raise Refusal(f"#{request.number} is not an open PR into a release branch.")
