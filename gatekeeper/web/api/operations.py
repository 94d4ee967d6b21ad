"""Turns a typed function into a route. Its signature is also the operation's description.

It takes the route's variables, and any of: `viewer`; `grant` to read a repository; `actor` to act
on one; `query` and `body`, as models. It returns a `Shape`, or a `Page` of them.
"""

import codecs
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from flask import Blueprint, Response, jsonify, request

from gatekeeper.gate.verdict_json import Shape
from gatekeeper.web.api.addresses import add_converters
from gatekeeper.web.api.callers import actor_of, admitted_viewer, grant_of
from gatekeeper.web.api.paging import Page, link_header
from gatekeeper.web.api.refusals import LARGEST_BODY, Malformed, handle_refusals, naming_mistakes

Handler = TypeVar("Handler", bound=Callable[..., Shape | Page[Any]])

blueprint = Blueprint("api", __name__, url_prefix="/api")
_rules: list[str] = []
add_converters(blueprint, _rules)
handle_refusals(blueprint)


@dataclass(frozen=True)
class Operation:
    method: str
    status: int
    handler: Callable[..., Shape | Page[Any]]
    hints: dict[str, Any]

    def answer(self, **variables: object) -> Response:
        result = self.handler(**self._arguments(variables))
        if isinstance(result, Page):
            response = jsonify([entry.plain() for entry in result.entries])
            if result.links:
                response.headers["Link"] = link_header(result)
        else:
            response = jsonify(result.plain())
        response.status_code = self.status
        response.vary.add("Authorization")
        return response

    def _arguments(self, variables: dict[str, object]) -> dict[str, object]:
        viewer = admitted_viewer()
        full_name = f"{variables.get('owner')}/{variables.get('name')}"
        # In this order, so that a stranger learns nothing from a mistake in the request.
        sources: dict[str, Callable[[], object]] = {
            "viewer": lambda: viewer,
            "grant": lambda: grant_of(viewer, full_name),
            "actor": lambda: actor_of(viewer, full_name),
            "query": self._query,
            "body": self._body,
        }
        made = {name: source() for name, source in sources.items() if name in self.hints}
        return {name: value for name, value in variables.items() if name in self.hints} | made

    def _query(self) -> object:
        if any(len(values) > 1 for values in request.args.listvalues()):
            raise Malformed("The query repeats a parameter. Give each one once.")
        with naming_mistakes("query"):
            return self.hints["query"].model_validate_strings(request.args.to_dict())

    def _body(self) -> object:
        """JSON whatever its Content-Type says, since `curl -d` calls it a form."""
        request.max_content_length = LARGEST_BODY
        data = request.get_data().removeprefix(codecs.BOM_UTF8)
        with naming_mistakes("body"):
            return self.hints["body"].model_validate_json(data)


# By endpoint.
OPERATIONS: dict[str, Operation] = {}


def operation(method: str, rule: str, status: int = 200) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        made = Operation(method, status, handler, get_type_hints(handler))
        OPERATIONS[f"{blueprint.name}.{handler.__name__}"] = made
        _rules.append(rule)
        blueprint.add_url_rule(rule, handler.__name__, made.answer, methods=[method])
        return handler

    return register
