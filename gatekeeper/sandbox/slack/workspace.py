"""Channels and their messages, and the slash commands that people type."""

import hmac
import json
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from gatekeeper.sandbox.server import Server, post
from gatekeeper.sandbox.slack import blocks
from gatekeeper.sandbox.slack.api import SlackApi
from gatekeeper.sandbox.slack.messages import TEAM_ID, Channel, Message
from gatekeeper.sandbox.traffic import Traffic

# Takes the headers and the body, and returns the status and the body of its answer.
CommandReceiver = Callable[[dict[str, str], bytes], tuple[int, bytes]]
ACKNOWLEDGE_WITHIN = 3


@dataclass
class CommandReply:
    status: int = 0
    content: bytes = b""
    responses: list[Message] = field(default_factory=list)
    sent_at: float = field(default_factory=time.time)

    @property
    def body(self) -> Any:
        """The acknowledgement: parsed if it is JSON, else as text."""
        return json.loads(self.content) if self.content[:1] == b"{" else self.content.decode()

    @property
    def plain(self) -> str:
        """All that the person got to read."""
        body = self.body if isinstance(self.body, dict) else {"text": self.body}
        first = [body.get("text", ""), *blocks.texts(body.get("blocks"))]
        return "\n".join(filter(None, first + [each.plain for each in self.responses]))


class Slack:
    def __init__(self, port: int = 0) -> None:
        self.bot_token = f"xoxb-sandbox-{secrets.token_hex(12)}"
        self.signing_secret = secrets.token_hex(16)
        # Slack allows about 1 and 50. They are off by default, as tests play days in seconds.
        self.posts_per_second: float | None = None
        self.updates_per_minute: int | None = None
        self.channels: dict[str, Channel] = {}
        self.commands: dict[str, CommandReply] = {}
        self.lock = threading.Lock()
        traffic = Traffic(SlackApi(self))
        self.journal, self.faults = traffic.journal, traffic.faults
        self._server = Server(traffic, port, threads=4)
        self.url = self._server.url
        self.api_url = f"{self.url}/api/"
        self.add_channel("releases")

    def close(self) -> None:
        self._server.close()

    def add_channel(self, name: str, *, member: bool = True, private: bool = False) -> Channel:
        """`member` says whether the bot has been invited. Adding a channel twice is harmless."""
        name = name.removeprefix("#")
        channel = Channel(f"C{len(self.channels) + 1:010}", name, self.url, member, private)
        return self.channels.setdefault(name, channel)

    def find_channel(self, key: str) -> Channel | None:
        by_id = (channel for channel in self.channels.values() if channel.id == key)
        return self.channels.get(key.removeprefix("#")) or next(by_id, None)

    def slash_command(
        self,
        receiver: str | CommandReceiver,
        text: str,
        *,
        channel: str = "releases",
        user: str = "manager",
        age: float = 0,
        secret: str | None = None,
    ) -> CommandReply:
        """Type `/gatekeeper TEXT`. `age` and `secret` make a stale or wrongly signed request."""
        key, where = secrets.token_hex(), self.add_channel(channel)
        reply = self.commands[key] = CommandReply()
        form = {
            "command": "/gatekeeper",
            "text": text,
            "team_id": TEAM_ID,
            "channel_id": where.id,
            "channel_name": where.name,
            "user_id": f"U{user.upper()}",
            "user_name": user,
            "response_url": f"{self.url}/commands/{key}",
        }
        body, stamp = urlencode(form).encode(), str(int(time.time() - age))
        signed = f"v0:{stamp}:".encode() + body
        signature = hmac.new((secret or self.signing_secret).encode(), signed, "sha256")
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "X-Slack-Request-Timestamp": stamp,
            "X-Slack-Signature": f"v0={signature.hexdigest()}",
        }
        if isinstance(receiver, str):
            answer = post(receiver, headers, body, ACKNOWLEDGE_WITHIN)
            reply.status, reply.content = answer.status_code, answer.content
        else:
            reply.status, reply.content = receiver(headers, body)
        return reply
