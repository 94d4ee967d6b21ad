"""What a handler is given, and how it is bound to a path."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, urlencode

from werkzeug import Request, Response
from werkzeug.routing import Map, Rule

from gatekeeper.sandbox.github.accounts import Caller
from gatekeeper.sandbox.github.errors import Refused, found
from gatekeeper.sandbox.github.views import Json
from gatekeeper.sandbox.traffic import json_reply

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.hub import GitHub
    from gatekeeper.sandbox.github.repository import Repository

T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[..., object])
MAX_PER_PAGE = 100


@dataclass(frozen=True)
class Endpoint:
    handler: Callable[..., Any]
    # An App permission (any of several, joined by |), or `app`, `user`, `installation`, `anyone`.
    needs: str
    # The least role that a person must have. By default: read to read, and write to write.
    role: str | None


class Routes(Map):
    def __call__(
        self, method: str, path: str, needs: str = "anyone", role: str | None = None
    ) -> Callable[[Handler], Handler]:
        """`~` at the start of a path stands for /repos/{owner}/{repo}."""

        def register(handler: Handler) -> Handler:
            whole = path.replace("~", "/repos/<owner>/<name>")
            self.add(Rule(whole, methods=[method], endpoint=Endpoint(handler, needs, role)))
            return handler

        return register


api = Routes()
web = Routes()


@dataclass
class Call:
    github: GitHub
    request: Request
    caller: Caller = field(default_factory=Caller)
    target: Repository | None = None

    @property
    def repo(self) -> Repository:
        return found(self.target)

    @property
    def login(self) -> str:
        if not self.caller.user:
            raise Refused(401, "Requires authentication")
        return self.caller.user.login

    @cached_property
    def body(self) -> Json:
        try:
            body = json.loads(self.request.get_data() or "{}")
        except ValueError as error:
            raise Refused(400, "Problems parsing JSON") from error
        if not isinstance(body, dict | None):
            raise Refused(400, "Body should be a JSON object")
        return body or {}

    def require(self, name: str, kind: type[T]) -> T:
        value = self.body.get(name)
        if not isinstance(value, kind) or value == "":
            raise Refused(422, f'Invalid request.\n\n"{name}" wasn\'t supplied.')
        return value

    def arg(self, name: str, default: str = "") -> str:
        return self.request.args.get(name) or default

    def wants(self, name: str, *values: object) -> bool:
        """Whether an item passes a query's filter. An empty filter is no filter."""
        return not self.arg(name) or self.arg(name) in map(str, values)

    def is_since(self, moment: datetime) -> bool:
        return not self.arg("since") or moment >= parse_time(self.arg("since"))

    def page(
        self,
        items: Sequence[T],
        show: Callable[[T], object],
        key: str | None = None,
        **extra: object,
    ) -> Response:
        """One page of a list. With `key`, it is wrapped in an object that has `total_count`."""
        size = min(max(self.request.args.get("per_page", 30, int), 1), MAX_PER_PAGE)
        page = max(self.request.args.get("page", 1, int), 1)
        last = math.ceil(len(items) / size)
        shown = [show(item) for item in items[(page - 1) * size : page * size]]
        reply = json_reply({"total_count": len(items), key: shown} | extra if key else shown)
        links = {"prev": page - 1, "first": 1} if page > 1 else {}
        links |= {"next": page + 1, "last": last} if page < last else {}
        if links:
            url, query = self.request.host_url[:-1] + quote(self.request.path), self.request.args
            reply.headers["Link"] = ", ".join(
                f'<{url}?{urlencode(query.to_dict() | {"page": number})}>; rel="{relation}"'
                for relation, number in links.items()
            )
        return reply


def parse_time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except (TypeError, ValueError) as error:
        raise Refused(422, f"{text} is not an ISO 8601 time.") from error
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
