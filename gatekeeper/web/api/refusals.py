"""Every refusal has one shape, and a status that says what to do about it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from flask import Blueprint, Response, jsonify
from pydantic import Field, ValidationError

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.gate.verdict_json import Shape
from gatekeeper.gate.words import shorten
from gatekeeper.web.access import SignInNeeded
from gatekeeper.web.problems import message_of, status_of

LARGEST_BODY = 64 * 2**10
MOST_MISTAKES = 5
DEFAULT_RETRY_SECONDS = 30

_NO_TOKEN = (
    "That needs a person's GitHub token which GitHub still accepts. "
    "Send it as `Authorization: Bearer TOKEN`."
)


class Problem(Shape):
    message: str = Field(description="The cause and the remedy, as plain text.")


class Malformed(GatekeeperError):
    """The request does not fit its description."""


class Missing(GatekeeperError):
    """A repository that the caller may see has no such thing."""


@contextmanager
def naming_mistakes(part: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        # No value is quoted, in case a token was pasted into the wrong place.
        mistakes = " ".join(
            f"{shorten('.'.join(map(str, each['loc'])), 40) or part}: {each['msg']}."
            for each in error.errors()[:MOST_MISTAKES]
        )
        raise Malformed(f"Correct the {part}. {mistakes} See /api/openapi.json.") from None


def handle_refusals(blueprint: Blueprint) -> None:
    """The app itself answers unknown addresses, rate limits and faults, in the same shape."""
    blueprint.register_error_handler(GatekeeperError, _refused)
    blueprint.register_error_handler(413, _too_large)


def _refused(error: GatekeeperError) -> Response:
    if isinstance(error, SignInNeeded):
        return _problem(401, _NO_TOKEN, {"WWW-Authenticate": "Bearer"})
    headers = {}
    if isinstance(error, Unavailable):
        headers["Retry-After"] = str(math.ceil(error.retry_after or DEFAULT_RETRY_SECONDS))
    return _problem(_status(error), message_of(error), headers)


def _status(error: GatekeeperError) -> int:
    if isinstance(error, Malformed):
        return 400
    if isinstance(error, Missing):
        return 404
    return 422 if status_of(error) == 400 else status_of(error)


def _too_large(_error: Exception) -> Response:
    return _problem(413, f"A body may hold {LARGEST_BODY // 2**10} KB. Shorten it.", {})


def _problem(status: int, message: str, headers: dict[str, str]) -> Response:
    response = jsonify(Problem(message=message).plain())
    response.status_code = status
    response.headers.update(headers)
    return response
