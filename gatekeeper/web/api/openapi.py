"""The API's description. It is made on first use, since that takes longer than starting up."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from types import GenericAlias
from typing import TYPE_CHECKING, Any, get_args, get_origin

from flask import Response, jsonify
from werkzeug.routing import Rule

from gatekeeper.web.api.addresses import LARGEST_IN_ADDRESS
from gatekeeper.web.api.operations import OPERATIONS, Operation, blueprint
from gatekeeper.web.api.paging import Page
from gatekeeper.web.api.refusals import LARGEST_BODY, Problem
from gatekeeper.web.serving import current_service

if TYPE_CHECKING:
    from spectree import SpecTree

_INTRODUCTION = (
    "All that Gatekeeper's pages show and do. Send a GitHub token as `Authorization: Bearer`; "
    "without one, only public repositories can be read. All text is plain and untrusted. "
    "An action takes effect when the PR or release has been judged again."
)
_REFUSALS = {
    400: "The query or the body does not fit this description.",
    401: "The token is missing where one is needed, or GitHub does not accept it.",
    403: "The caller lacks the role, or the token was not made for this repository.",
    404: "It does not exist, or the caller may not see it.",
    409: "It has changed since the caller read it. Read it again, and then decide.",
    413: f"The body is larger than {LARGEST_BODY // 2**10} KB.",
    422: "The request is well formed, but can't be carried out.",
    429: "Too many calls.",
    500: "Gatekeeper ran into a fault.",
    503: "GitHub or the database does not answer.",
}
_RETRY = {"Retry-After": {"description": "In seconds.", "schema": {"type": "integer"}}}
_LINK = {"Link": {"description": "The `next` page, if any.", "schema": {"type": "string"}}}
_NUMBER = {"type": "integer", "minimum": 1, "maximum": LARGEST_IN_ADDRESS}
_VARIABLES = {
    "owner": "The repository's owner.",
    "name": "The repository's name.",
    "number": "The PR's number.",
    "branch": "The release branch. Its slashes may be escaped or left as they are.",
    "waiver_id": "The waiver's `id`.",
}


@blueprint.get("/openapi.json")
def describe() -> Response:
    return jsonify(_description() | {"servers": [{"url": current_service().settings.public_url}]})


@cache
def _description() -> dict[str, Any]:
    from spectree import SpecTree
    from spectree.plugins.flask_plugin import FlaskPlugin

    class OperationsOnly(FlaskPlugin):
        def parse_func(self, route: Rule) -> Iterator[tuple[str, object]]:
            if found := OPERATIONS.get(route.endpoint):
                yield found.method, _described(tree, found)

    scheme = {"name": "github", "data": {"type": "http", "scheme": "bearer"}}
    # It is never registered with the app, which would add pages that load scripts from a CDN.
    tree = SpecTree(
        backend=OperationsOnly,
        title="Gatekeeper",
        version=version("release-gatekeeper"),
        description=_INTRODUCTION,
        annotations=False,
        naming_strategy=lambda model: model.__name__,
        nested_naming_strategy=lambda _parent, child: child,
        validation_error_model=Problem,
        security_schemes=[scheme],
    )
    description: dict[str, Any] = tree.spec
    for path in description["paths"].values():
        for each in path.values():
            _refine(each, OPERATIONS[f"{blueprint.name}.{each['operationId']}"])
    return description


def _described(tree: "SpecTree", operation: Operation) -> object:
    from spectree import Response as Replies

    hints, handler, refusals = operation.hints, operation.handler, _refusals(operation)
    returned = hints["return"]
    shape = GenericAlias(list, get_args(returned)) if _is_paged(operation) else returned
    replies = {f"HTTP_{status}": (Problem, _REFUSALS[status]) for status in refusals}
    return tree.validate(
        query=hints.get("query"),
        json=hints.get("body"),
        resp=Replies(**{f"HTTP_{operation.status}": shape}, **replies),
        validation_error_status=refusals[0],
        tags=[handler.__module__.rpartition(".")[2]],
        operation_id=handler.__name__,
        path_parameter_descriptions=_VARIABLES,
    )(handler)


def _refusals(operation: Operation) -> list[int]:
    by_argument = {
        "query": {400},
        "body": {400, 409, 413},
        "grant": {404},
        "actor": {403, 404, 422},
    }
    statuses = (by_argument.get(name, set()) for name in operation.hints)
    return sorted({401, 429, 500, 503}.union(*statuses))


def _is_paged(operation: Operation) -> bool:
    return get_origin(operation.hints["return"]) is Page


def _refine(described: dict[str, Any], operation: Operation) -> None:
    """Add what spectree has no way to say."""
    replies = described["responses"]
    replies["429"]["headers"] = replies["503"]["headers"] = _RETRY
    if _is_paged(operation):
        replies["200"]["headers"] = _LINK
    described["security"] = [{"github": []}, *([] if "actor" in operation.hints else [{}])]
    for parameter in described["parameters"]:
        if parameter["in"] == "path":
            is_number = operation.hints.get(parameter["name"]) is int
            parameter["schema"] = _NUMBER if is_number else {"type": "string", "minLength": 1}
        # A query can leave a value out, but has no way to write null.
        elif "anyOf" in parameter["schema"]:
            parameter["schema"] = parameter["schema"]["anyOf"][0]
