"""Slack over HTTP: the Web API, incoming webhooks, response URLs and a page per channel."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug import Request, Response

from gatekeeper.sandbox.html import render
from gatekeeper.sandbox.slack import blocks
from gatekeeper.sandbox.slack.messages import BOT_ID, BOT_USER_ID, TEAM_ID, Channel, Message
from gatekeeper.sandbox.traffic import exchange_of, json_reply

if TYPE_CHECKING:
    from gatekeeper.sandbox.slack.workspace import Slack

Json = dict[str, Any]
MAX_UPDATE_TEXT = 4000
MAX_RESPONSES, RESPONSE_LIFETIME = 5, 30 * 60
SCOPES = "chat:write,channels:read,channels:history,groups:read,groups:history,commands"
WEBHOOK_STATUS = {
    "no_service": 404,
    "expired_url": 404,
    "used_url": 404,
    "channel_is_archived": 410,
}


class SlackError(Exception):
    def __init__(self, code: str, details: Iterable[str] = (), retry_after: int = 0) -> None:
        super().__init__(code)
        self.code, self.details, self.retry_after = code, list(details), retry_after


class SlackApi:
    def __init__(self, slack: Slack) -> None:
        self._slack = slack
        self._updated_at: list[float] = []
        self._methods: dict[str, Callable[[Json], Json]] = {
            "auth.test": self._test_auth,
            "chat.postMessage": self._post_message,
            "chat.update": self._update,
            "chat.delete": self._delete,
            "conversations.history": self._history,
            "conversations.info": lambda sent: {"channel": self._channel(sent).as_json()},
            "conversations.list": self._list_channels,
        }

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        area, _, rest = request.path[1:].partition("/")
        exchange_of(request).is_write = area in ("services", "commands") or rest.startswith("chat.")
        with self._slack.lock:
            try:
                reply = self._route(request, area, rest)
            except SlackError as error:
                reply = _refusal(error, is_api=area == "api")
        return reply(environ, start_response)

    def _route(self, request: Request, area: str, rest: str) -> Response:
        if area == "api":
            sent = _arguments(request)
            self._authenticate(request, sent)
            if rest not in self._methods:
                raise SlackError("unknown_method")
            result = {"ok": True} | self._methods[rest](sent)
            return json_reply(result, headers={"X-OAuth-Scopes": SCOPES})
        if area == "services":
            return self._incoming_webhook(rest, _arguments(request))
        if area == "commands":
            return self._respond(rest, _arguments(request))
        channel = self._slack.find_channel(rest or "releases")
        if not channel or area not in ("", "archives"):
            raise SlackError("no_service")
        return render("channel.html", channel=channel, channels=self._slack.channels.values())

    def _authenticate(self, request: Request, sent: Json) -> None:
        token = request.authorization.token if request.authorization else sent.get("token")
        if token != self._slack.bot_token:
            raise SlackError("invalid_auth" if token else "not_authed")

    def _channel(self, sent: Json, *, by_name: bool = False, as_member: bool = False) -> Channel:
        """Only chat.postMessage takes a channel's name. The other methods need its id."""
        channel = self._slack.find_channel(sent.get("channel", ""))
        is_hidden = not channel or (channel.private and not channel.member)
        if not channel or is_hidden or not (by_name or sent["channel"] == channel.id):
            raise SlackError("channel_not_found")
        if as_member and not channel.member:
            raise SlackError("not_in_channel")
        return channel

    def _test_auth(self, sent: Json) -> Json:
        ids = {"team_id": TEAM_ID, "user_id": BOT_USER_ID, "bot_id": BOT_ID}
        return {"url": f"{self._slack.url}/", "team": "Sandbox", "user": "gatekeeper", **ids}

    def _append(self, channel: Channel, sent: Json) -> Message:
        if rate := self._slack.posts_per_second:
            _pace([float(message.ts) for message in channel.messages], 1, 1 / rate)
        channel.messages.append(_message(sent))
        return channel.messages[-1]

    def _post_message(self, sent: Json) -> Json:
        channel = self._channel(sent, by_name=True, as_member=True)
        if channel.archived:
            raise SlackError("is_archived")
        message = self._append(channel, sent)
        return {"channel": channel.id, "ts": message.ts, "message": message.as_json()}

    def _update(self, sent: Json) -> Json:
        channel, new = self._channel(sent, as_member=True), _message(sent)
        message = _named(channel, sent)
        if len(new.text) > MAX_UPDATE_TEXT:
            raise SlackError("msg_too_long")
        if most := self._slack.updates_per_minute:
            _pace(self._updated_at, most, 60)
        self._updated_at.append(time.time())
        message.text, message.blocks = new.text, new.blocks
        message.metadata = new.metadata or message.metadata
        message.edits += 1
        return {"channel": channel.id, "ts": message.ts, "message": message.as_json()}

    def _delete(self, sent: Json) -> Json:
        channel = self._channel(sent, as_member=True)
        channel.messages.remove(message := _named(channel, sent))
        return {"channel": channel.id, "ts": message.ts}

    def _history(self, sent: Json) -> Json:
        oldest, latest = float(sent.get("oldest") or 0), float(sent.get("latest") or "inf")
        bounds = (oldest, latest) if _is_set(sent, "inclusive") else ()
        messages = [
            message.as_json(_is_set(sent, "include_all_metadata"))
            for message in reversed(self._channel(sent, as_member=True).messages)
            if (oldest < float(message.ts) < latest or float(message.ts) in bounds)
            and not message.thread_ts
        ]
        return _page(sent, "messages", messages)

    def _list_channels(self, sent: Json) -> Json:
        with_private = "private_channel" in sent.get("types", "")
        channels = [
            channel.as_json()
            for channel in self._slack.channels.values()
            if not channel.private or (with_private and channel.member)
        ]
        return _page(sent, "channels", channels)

    def _incoming_webhook(self, path: str, sent: Json) -> Response:
        channel = self._slack.find_channel(path.partition("/")[0])
        if not channel or not channel.webhook_url.endswith(f"/services/{path}"):
            raise SlackError("no_service")
        if channel.archived:
            raise SlackError("channel_is_archived")
        self._append(channel, sent)
        return Response("ok")

    def _respond(self, key: str, sent: Json) -> Response:
        command = self._slack.commands.get(key)
        if not command or time.time() > command.sent_at + RESPONSE_LIFETIME:
            raise SlackError("expired_url")
        if len(command.responses) >= MAX_RESPONSES:
            raise SlackError("used_url")
        command.responses.append(_message(sent))
        return Response("ok")


def _arguments(request: Request) -> Json:
    """Arguments come as JSON, or as a form whose nested values are JSON."""
    try:
        sent: Json = json.loads(request.get_data() or "{}") if request.is_json else {}
        sent = request.values.to_dict() | sent
        nested = (key for key in ("blocks", "metadata") if isinstance(sent.get(key), str))
        return sent | {key: json.loads(sent[key]) for key in nested}
    except (TypeError, ValueError) as error:
        raise SlackError("invalid_payload") from error


def _is_set(sent: Json, name: str) -> bool:
    return str(sent.get(name)).lower() in ("1", "true")


def _message(sent: Json) -> Message:
    layout, metadata = sent.get("blocks") or [], sent.get("metadata")
    if details := list(blocks.problems(layout)):
        raise SlackError("invalid_blocks", details)
    if sum(map(len, blocks.texts(layout))) > blocks.MAX_TOTAL_TEXT:
        raise SlackError("msg_blocks_too_long")
    if not layout and not sent.get("text"):
        raise SlackError("no_text")
    if metadata and not {"event_type", "event_payload"} <= set(metadata):
        raise SlackError("invalid_metadata_format")
    return Message(sent.get("text") or "", layout, metadata, sent.get("thread_ts"))


def _pace(times: list[float], most: int, span: float) -> None:
    if len(times) >= most and (wait := times[-most] + span - time.time()) > 0:
        raise SlackError("ratelimited", retry_after=math.ceil(wait))


def _page(sent: Json, key: str, items: list[Json]) -> Json:
    start = int(sent.get("cursor") or 0)
    end = start + int(sent.get("limit") or 100)
    cursor = {"next_cursor": str(end) if end < len(items) else ""}
    return {key: items[start:end], "has_more": end < len(items), "response_metadata": cursor}


def _refusal(error: SlackError, is_api: bool) -> Response:
    headers = {"Retry-After": str(error.retry_after)} if error.retry_after else {}
    if not is_api:
        return Response(
            error.code, 429 if headers else WEBHOOK_STATUS.get(error.code, 400), headers
        )
    body = {"ok": False, "error": error.code, "response_metadata": {"messages": error.details}}
    return json_reply(body, 429 if headers else 200, headers)


def _named(channel: Channel, sent: Json) -> Message:
    message = next((each for each in channel.messages if each.ts == sent.get("ts")), None)
    if not message:
        raise SlackError("message_not_found")
    return message
