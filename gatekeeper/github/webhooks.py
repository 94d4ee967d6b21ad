"""Checking a webhook's signature, and reading its payload as an event."""

import hmac

from pydantic import ValidationError
from pydantic_core import from_json

from gatekeeper.errors import GatekeeperError
from gatekeeper.github import events
from gatekeeper.github.models import first_fault

# GitHub sends nothing larger.
MAX_PAYLOAD_BYTES = 25 * 2**20

_BY_NAME: dict[str, type[events.Event]] = {
    "check_run": events.CheckRunEvent,
    "check_suite": events.CheckSuiteEvent,
    "installation": events.InstallationEvent,
    "installation_repositories": events.InstallationEvent,
    "issue_comment": events.CommentEvent,
    "issues": events.IssueEvent,
    "merge_group": events.MergeGroupEvent,
    "ping": events.Ping,
    "pull_request": events.PullEvent,
    "pull_request_review": events.PullEvent,
    "push": events.PushEvent,
    "repository": events.RepositoryEvent,
    "status": events.StatusEvent,
    "workflow_job": events.WorkflowJobEvent,
    "workflow_run": events.WorkflowRunEvent,
}
_BY_ACTION: dict[tuple[str, str], type[events.Event] | None] = {
    ("check_run", "requested_action"): events.ButtonEvent,
    ("check_run", "rerequested"): events.ButtonEvent,
    ("check_suite", "rerequested"): events.SuiteButtonEvent,
    # Every push opens an empty suite for every App.
    ("check_suite", "requested"): None,
}
# What a manifest asks for. Every App gets the others unasked.
SUBSCRIPTIONS = tuple(name for name in _BY_NAME if not name.startswith(("installation", "ping")))


class ForgedWebhook(GatekeeperError):
    """Its signature is missing or wrong."""


class MalformedWebhook(GatekeeperError):
    """It is not what GitHub sends for an event of that name."""


def verify(secret: str, body: bytes, signature: str | None) -> None:
    """Check the `X-Hub-Signature-256` header against the raw body."""
    if not secret:
        raise ForgedWebhook(
            "No webhook can be trusted without a secret. Set GITHUB_WEBHOOK_SECRET."
        )
    expected = "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()
    if not hmac.compare_digest(expected.encode(), (signature or "").encode(errors="replace")):
        raise ForgedWebhook(
            "The X-Hub-Signature-256 header is missing or wrong. "
            "Give the App and GITHUB_WEBHOOK_SECRET the same secret."
        )


def parse(name: str | None, body: bytes) -> events.Event | None:
    """The event that the `X-GitHub-Event` header names, or None if it is of no interest."""
    if not name:
        raise MalformedWebhook("The X-GitHub-Event header is missing. Send the event's name in it.")
    if name not in _BY_NAME:
        return None
    try:
        payload = from_json(body)
    except ValueError:
        payload = None
    if not isinstance(payload, dict):
        raise MalformedWebhook(
            f"The {name} payload is not a JSON object. Set the content type to application/json."
        )
    model = _BY_ACTION.get((name, str(payload.get("action"))), _BY_NAME[name])
    try:
        # By path alone, so that a top-level key never stands in for a nested one of its name.
        return model.model_validate(payload, by_name=False) if model else None
    except ValidationError as error:
        raise MalformedWebhook(
            f"The {name} payload is malformed ({first_fault(error)}). Send it as GitHub does."
        ) from None
