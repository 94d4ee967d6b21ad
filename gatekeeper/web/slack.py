"""Takes Slack's slash command. Its signature stands in for a session."""

import structlog
from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from gatekeeper.errors import Unavailable
from gatekeeper.service import slack_status
from gatekeeper.slack.blocks import note_message
from gatekeeper.slack.commands import MAX_BODY_BYTES, ForgedCommand, read_command
from gatekeeper.web.serving import current_service

blueprint = Blueprint("slack", __name__)
log = structlog.get_logger()


@blueprint.post("/slack/commands")
def command() -> ResponseReturnValue:
    service = current_service()
    secret = service.settings.slack_signing_secret
    if secret is None:
        return {"message": "The slash command is not set up. Set SLACK_SIGNING_SECRET."}, 503
    request.max_content_length = MAX_BODY_BYTES
    typed = read_command(
        secret.get_secret_value(),
        request.get_data(),
        request.headers.get("X-Slack-Request-Timestamp", ""),
        request.headers.get("X-Slack-Signature", ""),
    )
    try:
        message = slack_status.answer(service, typed)
    except Unavailable as error:
        # Slack shows the person no answer but a 200.
        log.warning("slash command not answered", reason=str(error))
        message = note_message("Gatekeeper's database does not answer. Try again shortly.")
    return {"response_type": "ephemeral", "text": message.text, "blocks": message.blocks}


@blueprint.errorhandler(ForgedCommand)
def _forged(error: ForgedCommand) -> ResponseReturnValue:
    return {"message": str(error)}, 401
