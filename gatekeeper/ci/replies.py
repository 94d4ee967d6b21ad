"""Base models for the JSON of outside providers. Each adapter declares only what it reads."""

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_camel


class Reply(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, fields: object) -> object:
        if isinstance(fields, dict):
            return {name: value for name, value in fields.items() if value is not None}
        return fields


class CamelReply(Reply):
    model_config = ConfigDict(alias_generator=to_camel)
