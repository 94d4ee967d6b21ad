"""The two ways into a channel: a bot, which can edit and read back, and an incoming webhook.

Neither retries. slack-sdk would by default, and a repeated post is a doubled one.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import URLError

from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.slack.blocks import Message
from gatekeeper.slack.errors import Refused, Uncertain, error_of

TIMEOUT_SECONDS = 15
EVENT_TYPE = "gatekeeper_report"
_CHANNEL_ID = re.compile(r"[CG][A-Z0-9]{8,}")
_ERROR_CODE = re.compile(r"[a-z_]{1,80}")


@dataclass(frozen=True, slots=True)
class Address:
    """Where a message is. Empty if that is not known, and then it can't be edited."""

    channel_id: str = ""
    ts: str = ""


def spelled(channel: str) -> str:
    """An id as it is, and a name as `#name`, however it was typed."""
    channel = channel.strip()
    return channel if _CHANNEL_ID.fullmatch(channel) else f"#{channel.lstrip('#').lower()}"


class Bot:
    def __init__(self, token: str, api_url: str, channel: str) -> None:
        self._client = WebClient(token, api_url, TIMEOUT_SECONDS, retry_handlers=[])
        self.channel = spelled(channel)

    def post(self, message: Message, marker: str) -> Address:
        """`marker` is what `find` knows the message by."""
        with _translated(self.channel):
            reply = self._client.chat_postMessage(
                channel=self.channel.removeprefix("#"),
                text=message.text,
                blocks=message.blocks,
                metadata={"event_type": EVENT_TYPE, "event_payload": {"marker": marker}},
                parse="none",
                unfurl_links=False,
                unfurl_media=False,
            )
        return Address(reply["channel"], reply["ts"])

    def update(self, address: Address, message: Message) -> None:
        with _translated(self.channel):
            self._client.chat_update(
                channel=address.channel_id,
                ts=address.ts,
                text=message.text,
                blocks=message.blocks,
                parse="none",
            )

    def delete(self, address: Address) -> None:
        with _translated(self.channel):
            self._client.chat_delete(channel=address.channel_id, ts=address.ts)

    def find(self, marker: str, since: datetime) -> Address | None:
        channel_id = self._described()["id"]
        with _translated(self.channel):
            for page in self._client.conversations_history(
                channel=channel_id,
                oldest=f"{since.timestamp():.6f}",
                include_all_metadata=True,
                limit=200,
            ):
                for message in page["messages"]:
                    payload = (message.get("metadata") or {}).get("event_payload") or {}
                    if payload.get("marker") == marker:
                        return Address(channel_id, message["ts"])
        return None

    def check(self) -> str:
        """Say what will work, or raise what won't."""
        with _translated(self.channel):
            reply = self._client.auth_test()
        scopes = _header(reply.headers, "x-oauth-scopes").replace(",", " ").split()
        channel = self._described()
        history = "groups:history" if channel.get("is_private") else "channels:history"
        for needed in ("chat:write", history):
            if scopes and needed not in scopes:
                raise Refused("missing_scope", self.channel, needed)
        if channel.get("is_archived"):
            raise Refused("is_archived", self.channel)
        if not channel.get("is_member"):
            raise Refused("not_in_channel", self.channel)
        return f"The bot {reply['user']} of {reply['team']} can post to {self.channel}."

    def _described(self) -> Mapping[str, Any]:
        with _translated(self.channel):
            if self.channel.startswith("#"):
                return self._named(self.channel[1:])
            return dict(self._client.conversations_info(channel=self.channel)["channel"])

    def _named(self, name: str) -> Mapping[str, Any]:
        # One kind at a time, so that a public channel needs no scope for private ones.
        for kind in ("public_channel", "private_channel"):
            for page in self._client.conversations_list(types=kind, limit=999):
                for channel in page["channels"]:
                    if channel["name"] == name:
                        return dict(channel)
        raise Refused("channel_not_found", self.channel)


class Webhook:
    """Posts to the one channel that it was made for, and says nothing of which that is."""

    channel = "the webhook's channel"

    def __init__(self, url: str) -> None:
        self._client = WebhookClient(url, TIMEOUT_SECONDS, retry_handlers=[])

    def post(self, message: Message, marker: str) -> Address:
        with _translated(self.channel):
            reply = self._client.send(
                text=message.text, blocks=message.blocks, unfurl_links=False, unfurl_media=False
            )
        if reply.status_code != HTTPStatus.OK:
            raise self._error(reply.status_code, reply.body.strip(), reply.headers)
        return Address()

    def check(self) -> str:
        return (
            "Reports go to the incoming webhook's own channel, and are never edited. "
            "Only a post can test it: use `gatekeeper report OWNER/REPO BRANCH --post`."
        )

    def _error(self, status: int, body: str, headers: Mapping[str, object]) -> GatekeeperError:
        # Any other body may be a page that quotes the address, which is a secret.
        code = body if _ERROR_CODE.fullmatch(body) else f"HTTP {status}"
        return error_of(status, code, self.channel, _header(headers, "retry-after"))


@contextmanager
def _translated(channel: str) -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        reply = error.response
        body = reply.data if isinstance(reply.data, dict) else {}
        code = str(body.get("error", ""))
        raise error_of(
            reply.status_code,
            code if _ERROR_CODE.fullmatch(code) else "",
            channel,
            _header(reply.headers, "retry-after"),
            str(body.get("needed", "that this needs")),
        ) from None
    except URLError as error:
        # urllib raises this only until the request has been written, so nothing was posted.
        raise Unavailable(f"Slack can't be reached ({error.reason}). Check the network.") from None
    except (OSError, HTTPException, ValueError):
        raise Uncertain("Slack's answer did not arrive whole. Try again later.") from None


def _header(headers: Mapping[str, object], name: str) -> str:
    return next((str(value) for key, value in headers.items() if key.lower() == name), "")
