"""What callers send. Unknown fields are refused, so a misspelt one is never silently ignored."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from gatekeeper.service.waive import LONGEST_REASON, MOST_DAYS, Decision
from gatekeeper.web.pages.paging import LARGEST_NUMBER


def _whole(value: object) -> object:
    """JSON does not tell 7.0 from 7."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


Number = Annotated[int, Field(ge=1, le=LARGEST_NUMBER)]
JsonNumber = Annotated[Number, BeforeValidator(_whole)]
Days = Annotated[int, Field(ge=1, le=MOST_DAYS), BeforeValidator(_whole)]
Name = Annotated[str, Field(min_length=1, max_length=1_000)]
Reason = Annotated[str, Field(min_length=1, max_length=LONGEST_REASON)]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class ShownRow(Input):
    row: Name = Field(description="The row's `id`.")
    digest: Name = Field(description="The row's `digest`. If that has changed, the answer is 409.")


class Clearing(ShownRow):
    reason: Reason
    days: Days | None = Field(None, description="By default, the policy's.")

    def decision(self, login: str, whole_release: bool = False) -> Decision:
        return Decision(login, self.reason, whole_release, self.days)
