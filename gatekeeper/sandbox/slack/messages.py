"""What a channel holds."""

import secrets
import time
from dataclasses import dataclass, field
from typing import Any

from gatekeeper.sandbox.slack.blocks import Block, texts

TEAM_ID, BOT_ID, BOT_USER_ID = "T0000000001", "B0000000001", "U0000000001"


@dataclass
class Message:
    text: str
    blocks: list[Block]
    metadata: dict[str, Any] | None = None
    thread_ts: str | None = None
    ts: str = field(default_factory=lambda: f"{time.time():.6f}")
    edits: int = 0

    @property
    def plain(self) -> str:
        """The message as one string: its blocks' text, or else its own."""
        return "\n".join(texts(self.blocks)) or self.text

    def as_json(self, with_metadata: bool = True) -> dict[str, Any]:
        shown = {
            "type": "message",
            "user": BOT_USER_ID,
            "bot_id": BOT_ID,
            "ts": self.ts,
            "text": self.text,
            "blocks": self.blocks,
            "thread_ts": self.thread_ts,
            "metadata": self.metadata if with_metadata else None,
        }
        return {key: value for key, value in shown.items() if value or key == "text"}


@dataclass
class Channel:
    id: str
    name: str
    site: str
    member: bool
    private: bool
    archived: bool = False
    messages: list[Message] = field(default_factory=list)
    webhook_key: str = field(default_factory=secrets.token_hex, repr=False)

    @property
    def html_url(self) -> str:
        return f"{self.site}/archives/{self.id}"

    @property
    def webhook_url(self) -> str:
        return f"{self.site}/services/{self.id}/{self.webhook_key}"

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "name": self.name,
            "is_channel": True,
            "is_member": self.member,
            "is_private": self.private,
            "is_archived": self.archived,
        }
