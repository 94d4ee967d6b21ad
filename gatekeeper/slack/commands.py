"""Slash commands, as Slack signs and sends them."""

from dataclasses import dataclass
from html import unescape
from urllib.parse import parse_qsl

from slack_sdk.signature import SignatureVerifier

from gatekeeper.errors import GatekeeperError

MAX_BODY_BYTES = 64 * 1024
# What Slack sends in place of a name, for any conversation of that kind.
_NOT_NAMES = ("directmessage", "privategroup")


class ForgedCommand(GatekeeperError):
    """It did not come from our Slack app just now."""


@dataclass(frozen=True, slots=True)
class Command:
    words: tuple[str, ...]
    channel_id: str
    # As `#name`; empty where Slack does not tell it.
    channel_name: str


def read_command(secret: str, body: bytes, timestamp: str, signature: str) -> Command:
    # A time of hundreds of digits would overflow in the verifier.
    well_formed = body.isascii() and signature.isascii() and timestamp.isdecimal()
    verify = SignatureVerifier(secret).is_valid
    if not (well_formed and len(timestamp) < 20 and verify(body, timestamp, signature)):
        raise ForgedCommand(
            "The signature is wrong or over five minutes old. Check SLACK_SIGNING_SECRET, "
            "and this machine's clock."
        )
    form = dict(parse_qsl(body.decode()))
    name = form.get("channel_name", "")
    return Command(
        words=tuple(word.strip("`") for word in unescape(form.get("text", "")).split()),
        channel_id=form.get("channel_id", ""),
        channel_name=f"#{name}" if name and name not in _NOT_NAMES else "",
    )
