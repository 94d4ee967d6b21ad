"""What the models of GitHub's replies share.

A field that a verdict rests on has no default, so a reply that lacks it is refused.
"""

from collections.abc import Iterable
from typing import Annotated, Any, TypeVar

from pydantic import (
    AliasPath,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)

from gatekeeper.errors import Unavailable

SHA_PATTERN = r"^([0-9a-f]{40}|[0-9a-f]{64})$"

Id = Annotated[int, Field(gt=0, lt=2**63)]
Sha = Annotated[str, StringConstraints(pattern=SHA_PATTERN)]
Text = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]
Time = AwareDatetime
MaybeTime = Annotated[AwareDatetime | None, BeforeValidator(lambda value: value or None)]
NullIsEmpty = BeforeValidator(lambda value: () if value is None else value)
LabelName = Annotated[
    str, BeforeValidator(lambda label: label.get("name") if isinstance(label, dict) else label)
]


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True, populate_by_name=True, defer_build=True, hide_input_in_errors=True
    )


M = TypeVar("M", bound=Model)


def at(path: str, default: object = ...) -> Any:
    """A field that is nested in the reply, as in `at("user.login", "")`."""
    first, *rest = path.split(".")
    return Field(default, validation_alias=AliasPath(first, *rest))


def first_fault(error: ValidationError) -> str:
    """Names the field and its fault, and never quotes the value."""
    fault = error.errors(include_input=False)[0]
    place = ".".join(map(str, fault["loc"]))
    return f"{place}: {fault['msg']}" if place else fault["msg"]


def parse(model: type[M], value: object) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise Unavailable(
            f"GitHub's reply is not a valid {model.__name__} ({first_fault(error)}). "
            "Check GITHUB_API_URL, or try again later."
        ) from None


def parse_all(model: type[M], values: Iterable[object]) -> list[M]:
    return [parse(model, value) for value in values]
