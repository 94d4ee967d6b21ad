"""What can go wrong with Slack, in words that say what to do about it."""

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.gate.words import shorten

_INVITE = "Type `/invite @Gatekeeper` there."
_TOKEN = "Slack does not accept SLACK_BOT_TOKEN. Copy the app's Bot User OAuth Token again."
_WEBHOOK = "Slack does not know SLACK_WEBHOOK_URL. Add a new incoming webhook, and set it there."
_ARCHIVED = "The channel {channel} is archived. Unarchive it, or choose another."
_RESTRICTED = "A Slack administrator has restricted posting in {channel}. Ask them to allow it."
_FROZEN = "Slack no longer lets the last report be edited. The next report is a new message."

_MEANINGS = {
    "not_in_channel": f"The bot is not a member of {{channel}}. {_INVITE}",
    "channel_not_found": (
        "Slack has no channel {channel} that the bot can see. Correct `channel` in the policy or, "
        "if it is private, invite the bot."
    ),
    "missing_scope": "The bot lacks the scope {needed}. Add it to the Slack app, and reinstall it.",
    "message_not_found": "The last report was deleted in Slack. The next one is a new message.",
    **dict.fromkeys(("cant_update_message", "edit_window_closed"), _FROZEN),
    **dict.fromkeys(("is_archived", "channel_is_archived"), _ARCHIVED),
    **dict.fromkeys(("restricted_action", "action_prohibited"), _RESTRICTED),
    **dict.fromkeys(("no_service", "no_service_id", "no_active_hooks", "invalid_token"), _WEBHOOK),
    **dict.fromkeys(
        ("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"), _TOKEN
    ),
}
# Slack says of these that part of the request may have taken effect.
_INDEFINITE = ("internal_error", "fatal_error", "service_unavailable", "request_timeout")
_UNEDITABLE = ("message_not_found", "cant_update_message", "edit_window_closed")
_RATE_LIMITED = ("ratelimited", "rate_limited")
TOO_MANY_REQUESTS = 429
SERVER_ERROR = 500


class Refused(GatekeeperError):
    """Slack did nothing, and will go on refusing until someone acts."""

    def __init__(self, code: str, channel: str, needed: str = "") -> None:
        meaning = _MEANINGS.get(code, "Slack refused the request for {channel}: {code}.")
        super().__init__(meaning.format(channel=channel, needed=needed, code=shorten(code, 80)))
        self.code = code


class Uneditable(Refused):
    """This message can't be changed any more, though a new one can be posted."""


class Uncertain(Unavailable):
    """The request left, and no clear answer came. It may have taken effect."""


def error_of(
    status: int, code: str, channel: str, retry_after: str = "", needed: str = ""
) -> GatekeeperError:
    """`code` is empty if the answer was not one of Slack's."""
    if status == TOO_MANY_REQUESTS or code in _RATE_LIMITED:
        seconds = int(retry_after) if retry_after.isdecimal() else None
        return Unavailable("Slack's rate limit is reached. Try again in a minute.", seconds)
    if status >= SERVER_ERROR or code in _INDEFINITE or not code:
        return Uncertain(f"Slack gave no clear answer (HTTP {status}). Try again later.")
    return (Uneditable if code in _UNEDITABLE else Refused)(code, channel, needed)
