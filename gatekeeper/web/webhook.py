"""Takes GitHub's webhooks. The answer is shown in the App's list of deliveries."""

import uuid
from functools import partial

import structlog
from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import RequestEntityTooLarge

from gatekeeper.errors import Unavailable
from gatekeeper.github import webhooks
from gatekeeper.service import intake
from gatekeeper.web.serving import current_service, shared

LONGEST_DELIVERY_ID = 100

blueprint = Blueprint("webhook", __name__)
log = structlog.get_logger()


@blueprint.post("/webhooks/github")
def receive() -> ResponseReturnValue:
    service = current_service()
    secret = service.settings.github_webhook_secret
    if secret is None:
        return _answer(
            503,
            "No webhook secret is set up. Open the link that `gatekeeper serve` prints, "
            "or set GITHUB_WEBHOOK_SECRET.",
        )
    request.max_content_length = webhooks.MAX_PAYLOAD_BYTES
    body, headers = request.get_data(cache=False), request.headers
    webhooks.verify(secret.get_secret_value(), body, headers.get("X-Hub-Signature-256"))
    name = headers.get("X-GitHub-Event", "")
    event = webhooks.parse(name, body)
    delivery = headers.get("X-GitHub-Delivery", "")[:LONGEST_DELIVERY_ID] or str(uuid.uuid4())
    arrival = intake.Delivery(delivery, name, event)
    shared().webhooks.submit(arrival, partial(intake.receive, service))
    if event:
        log.info("webhook accepted", delivery=delivery, kind=name, action=event.action)
    return _answer(202, "Accepted." if event else "Ignored: Gatekeeper has no use for this event.")


@blueprint.errorhandler(webhooks.ForgedWebhook)
def _forged(error: webhooks.ForgedWebhook) -> ResponseReturnValue:
    return _answer(401, str(error))


@blueprint.errorhandler(webhooks.MalformedWebhook)
def _malformed(error: webhooks.MalformedWebhook) -> ResponseReturnValue:
    return _answer(400, str(error))


@blueprint.errorhandler(RequestEntityTooLarge)
def _oversized(_error: RequestEntityTooLarge) -> ResponseReturnValue:
    limit = webhooks.MAX_PAYLOAD_BYTES // 2**20
    return _answer(413, f"The payload is over {limit} MB, which is more than GitHub sends.")


@blueprint.errorhandler(Unavailable)
def _unavailable(error: Unavailable) -> ResponseReturnValue:
    log.warning("webhook not stored", reason=str(error))
    return _answer(503, "The database does not answer. The next sweep catches up with this event.")


def _answer(status: int, message: str) -> ResponseReturnValue:
    return {"message": message}, status
