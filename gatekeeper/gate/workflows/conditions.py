"""What the `if:` of a job or step means for failures, and for one event and branch."""

import re

from gatekeeper.gate.workflows.expressions import Context, Value, holds

DRAFT = "github.event.pull_request.draft"

_STATUS_CALL = re.compile(r"\b(always|success|failure|cancelled)\(\s*\)")
_RESULT = re.compile(r"\b(?:needs|steps)\.[\w-]+\.(?:result|outcome|conclusion)\b")


def _holds_after(condition: str, result: str, status: str) -> bool | None:
    """When the earlier jobs or steps ended in `result`, and the whole is in `status`."""
    context: dict[str, Value] = {
        "always()": True,
        "job.status": status,
        "needs.*.result": [result],
        **{f"{name}()": name == status for name in ("success", "failure", "cancelled")},
        **dict.fromkeys(_RESULT.findall(condition.lower()), result),
    }
    return holds(condition, context)


def only_on_failure(condition: str) -> bool:
    # `needs.a.result == 'skipped'` is also false when all went well, yet awaits no failure.
    if not re.search(r"failure|cancelled|!\s*success|!=\s*'success'", condition.lower()):
        return False
    if _holds_after(condition, "success", "success") is not False:
        return False
    return any(_holds_after(condition, end, end) is not False for end in ("failure", "cancelled"))


def runs_after_failure(condition: str) -> bool:
    """Whether a failure of what it needs can't be the reason why it was skipped."""
    if not _STATUS_CALL.search(condition.lower()):
        return False
    after = [_holds_after(condition, result, "failure") for result in ("failure", "skipped")]
    if "needs" in condition.lower():
        return all(after) or (only_on_failure(condition) and after[0] is not False)
    return False not in after


def event_context(event: str, branch: str) -> Context:
    """For an ordinary PR into `branch`, with no labels, or for a push to it."""
    if not event.startswith("pull_request"):
        return certain_context(event, branch)
    return {
        **certain_context(event, branch),
        DRAFT: False,
        "github.event.pull_request.merged": False,
        "github.event.pull_request.labels.*.name": [],
    }


def certain_context(event: str, branch: str) -> Context:
    """What is true of any healthy run for a PR into `branch`, or for a push to it."""
    context: dict[str, Value] = {
        "always()": True,
        "success()": True,
        "failure()": False,
        "cancelled()": False,
    }
    if event == "workflow_call":
        return context
    context["github.event_name"] = event
    if event == "push":
        context |= {"github.ref": f"refs/heads/{branch}", "github.ref_name": branch}
    elif event.startswith("pull_request"):
        context |= {"github.base_ref": branch, "github.event.pull_request.base.ref": branch}
    if event == "pull_request":
        context["github.ref"] = "refs/pull/1/merge"
    return context
